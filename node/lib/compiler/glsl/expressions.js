'use strict';

const { binary, builtIn, choose, unary } = require('./operations');
const values = require('./values');

const { GlslError, TYPES, bind, compose, convert, partsOf, scalar } = values;

/** @typedef {import('./values').Type} Type */
/** @typedef {import('./values').Value} Value */
/** @typedef {Value & { set?: (value: Value) => Value }} Place */
/**
 * @typedef {object} Signature
 * @property {string} name
 * @property {string} code
 * @property {Type} result
 * @property {{ type: Type, isOut: boolean }[]} parameters
 */

/**
 * The parser nests `a.x[0]++` to the right; this gives its steps in order.
 * @param {any} node
 * @returns {any[]}
 */
const stepsOf = (node) =>
  node.type === 'postfix' ? [node.expression, ...stepsOf(node.postfix)] : [node];

class Expressions {
  /** @type {Map<string, Value>[]} The innermost first. */
  scopes = [new Map()];
  /** @type {Map<string, Type>} */
  structs = new Map();
  /** @type {Signature[]} */
  signatures = [];
  /** @type {{ line: number, column: number }} */
  position = { line: 1, column: 1 };

  /** @param {any} node */
  reach(node) {
    this.position = node.location?.start ?? this.position;
  }

  /**
   * @param {any} node A type specifier.
   * @param {any[]} [sizes] The `[n]` that follow a declared name.
   * @param {number} [implied] The size that `[]` stands for.
   * @returns {Type}
   */
  type(node, sizes, implied) {
    const { token, identifier, typeName } = node.specifier;
    const name = token ?? identifier ?? typeName?.identifier;
    const type = TYPES[name] ?? this.structs.get(name);
    if (!type) throw new GlslError(`the type ${name} is not supported`);
    return [...(sizes ?? []), ...(node.quantifier ?? [])].reduceRight((element, { expression }) => {
      const size = expression ? this.arraySize(expression) : implied;
      if (!size || size > 1024)
        throw new GlslError('the size of an array must be a number from 1 to 1024');
      return { name: `${element.name}[${size}]`, parts: Array(size).fill(element) };
    }, type);
  }

  /**
   * @param {any} node
   * @returns {number}
   */
  arraySize(node) {
    return Number(/^\((\d+)\)$/.exec(this.expression(node).code)?.[1]);
  }

  /**
   * @param {any} node
   * @returns {Value}
   */
  expression(node) {
    this.reach(node);
    switch (node.type) {
      case 'bool_constant':
        return scalar('bool', node.token);
      case 'int_constant':
      case 'uint_constant': {
        const number = Number(node.token.replace(/u$/i, '').replace(/^0(?=\d)/, '0o'));
        return /u$/i.test(node.token) ? scalar('uint', number >>> 0) : scalar('int', number | 0);
      }
      case 'float_constant':
      case 'double_constant':
        return scalar('float', `Math.fround(${parseFloat(node.token)})`);
      case 'group':
        return this.expression(node.expression);
      case 'identifier':
      case 'postfix':
        return this.place(node, (place) => place);
      case 'unary':
        return /^(\+\+|--)$/.test(node.operator.literal)
          ? this.place(node.expression, (place) => this.step(place, node.operator.literal, true))
          : unary(node.operator.literal, this.expression(node.expression));
      case 'binary':
        return binary(
          node.operator.literal,
          this.expression(node.left),
          this.expression(node.right),
        );
      case 'ternary':
        return choose(
          ...[node.expression, node.left, node.right].map((part) => this.expression(part)),
        );
      case 'assignment':
        return this.place(node.left, (place) => {
          const operator = node.operator.literal.slice(0, -1);
          const value = this.expression(node.right);
          return this.assign(place, operator ? binary(operator, place, value) : value);
        });
      case 'function_call':
        return this.call(node);
      default:
        throw new GlslError(`${node.type.replaceAll('_', ' ')} is not supported`);
    }
  }

  /**
   * @param {Place} place
   * @param {Value} value
   */
  assign({ type, set }, value) {
    if (!set) throw new GlslError('this cannot be assigned to');
    return set(convert(value, type));
  }

  /**
   * @param {Place} place
   * @param {string} operator
   * @param {boolean} givesNew
   * @returns {Value}
   */
  step(place, operator, givesNew) {
    return bind([place], (old) => {
      // Without the wrapping of `+`, so that the compiler can count a loop's rounds.
      const next = values.each([old], ({ type, code }) =>
        scalar(type.name, `${code} ${operator[0]} 1`),
      );
      const assigned = this.assign(place, next);
      return givesNew ? assigned : binary(',', assigned, old);
    });
  }

  /**
   * Evaluates the subscripts in `node` once, and lets `use` read and assign to it.
   * @param {any} node
   * @param {(place: Place) => Value} use
   * @returns {Value}
   */
  place(node, use) {
    this.reach(node);
    if (node.type === 'group') return this.place(node.expression, use);
    if (node.type === 'postfix') {
      return this.place(node.expression, (whole) => this.follow(whole, stepsOf(node.postfix), use));
    }
    if (node.type !== 'identifier') return bind([this.expression(node)], use);
    const variable = this.scopes.find((scope) => scope.has(node.identifier))?.get(node.identifier);
    if (!variable) throw new GlslError(`${node.identifier} is not declared`);
    const { type, code } = variable;
    return use({ type, code, set: (value) => ({ type, code: `(${code} = ${value.code})` }) });
  }

  /**
   * @param {Place} whole
   * @param {any[]} steps
   * @param {(place: Place) => Value} use
   * @returns {Value}
   */
  follow(whole, [step, ...rest], use) {
    if (!step) return use(whole);
    if (step.type === 'literal')
      return this.follow(this.step(whole, step.literal, false), rest, use);
    const parts = partsOf(whole);
    /** @type {(part: Value, changed: (value: Value) => Value) => Value} */
    const descend = (part, changed) => {
      const set = (/** @type {Value} */ value) =>
        bind([value], (named) => binary(',', this.assign(whole, changed(named)), named));
      return this.follow({ ...part, set }, rest, use);
    };
    if (step.type === 'quantifier') {
      if (parts.length === 0) throw new GlslError(`${whole.type.name} cannot be indexed`);
      return bind([this.expression(step.expression)], (index) =>
        descend({ type: parts[0].type, code: `${whole.code}[${index.code}]` }, (value) => ({
          type: whole.type,
          code: `((copy) => ((copy[${index.code}] = ${value.code}), copy))(${whole.code}.slice())`,
        })),
      );
    }
    /** @type {string} */
    const name = step.selection.identifier;
    const picked = whole.type.fields
      ? [whole.type.fields.indexOf(name)]
      : [...name].map((letter) => 'xyzwrgbastpq'.indexOf(letter) % 4);
    if (picked.some((i) => !parts[i])) throw new GlslError(`${whole.type.name} has no ${name}`);
    const chosen = picked.map((i) => parts[i]);
    const isOne = picked.length === 1;
    const part = isOne
      ? chosen[0]
      : compose(values.vectorType(`${whole.type.base}`, picked.length), chosen);
    return descend(part, (value) =>
      compose(
        whole.type,
        parts.map((old, i) => (isOne ? [value] : partsOf(value))[picked.indexOf(i)] ?? old),
      ),
    );
  }

  /**
   * @param {any} node
   * @returns {Value}
   */
  call(node) {
    /** @type {any[]} */
    const given = (node.args ?? []).filter(
      (/** @type {any} */ { type }) => !/^(literal|keyword)$/.test(type),
    );
    const operands = given.map((operand) => this.expression(operand));
    this.reach(node);
    const { specifier, identifier } = node.identifier;
    const name = specifier?.token ?? specifier?.identifier ?? identifier;
    if (!name) throw new GlslError('methods are not supported');
    if (TYPES[name] || this.structs.has(name)) {
      return values.construct(this.type(node.identifier, [], operands.length), operands);
    }
    const candidates = this.signatures.filter(
      (each) => each.name === name && each.parameters.length === operands.length,
    );
    const exact = candidates.find(({ parameters }) =>
      parameters.every(({ type }, i) => type.name === operands[i].type.name),
    );
    const standard = exact ? undefined : builtIn(name, operands);
    if (standard) return standard;
    const signature = exact ?? (candidates.length === 1 ? candidates[0] : undefined);
    if (!signature) {
      throw new GlslError(
        `there is no function ${name}(${operands.map(({ type }) => type.name).join(', ')})`,
      );
    }

    const { code, parameters, result } = signature;
    const passed = parameters.map(({ type }, i) => convert(operands[i], type).code);
    const called = { type: result, code: `${code}(${passed.join(', ')})` };
    if (!parameters.some(({ isOut }) => isOut)) return called;
    // A function with `out` parameters gives all its parameters back, after its result.
    return bind([called], (all) =>
      parameters.reduceRight(
        (after, { type, isOut }, i) => {
          const write = (/** @type {Place} */ place) =>
            this.assign(place, { type, code: `${all.code}[${i + 1}]` });
          return isOut ? binary(',', this.place(given[i], write), after) : after;
        },
        { type: result, code: `${all.code}[0]` },
      ),
    );
  }
}

module.exports = { Expressions };
