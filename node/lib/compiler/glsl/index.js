'use strict';
// Translates GLSL native functions into the JavaScript of kernels. Only identifiers and numbers
// pass from one text to the other.

const { excerpt } = require('../parse');
const { Expressions } = require('./expressions');
const { parseGlsl } = require('./parse');
const { GlslError, TYPES, adopt, convert, restartNames, zero } = require('./values');

/** @typedef {import('./values').Type} Type */
/** @typedef {import('./expressions').Signature} Signature */

/**
 * @param {any} prototype
 * @returns {any[]}
 */
const parametersOf = (prototype) =>
  (prototype.parameters ?? []).filter(
    (/** @type {any} */ each) => each.specifier.specifier.token !== 'void',
  );

class Translator extends Expressions {
  declared = 0;
  /** @type {Type} */
  resultType = TYPES.void;

  /**
   * Gives a variable a name that no other has, and that no GLSL name can be.
   * @param {string} name
   * @param {Type} type
   */
  declare(name, type) {
    const code = `${name}$${this.declared++}`;
    this.scopes[0].set(name, { type, code });
    return code;
  }

  /** @param {() => string} translate */
  inScope(translate) {
    this.scopes.unshift(new Map());
    const code = translate();
    this.scopes.shift();
    return code;
  }

  /** @param {any[]} nodes */
  program(nodes) {
    const isFunction = (/** @type {any} */ node) => node.type === 'function';
    const globals = this.statements(nodes.filter((node) => !isFunction(node)));
    const functions = nodes.filter(isFunction);
    this.signatures = functions.map(({ prototype }) => this.signature(prototype));
    const bodies = functions.map((node, i) => this.definition(node, this.signatures[i]));
    // JavaScript cannot tell overloads apart, and calls the first.
    const entries = this.signatures.filter(
      ({ name }, i, all) => all.findIndex((each) => each.name === name) === i,
    );
    return [globals, ...bodies, ...entries.map((signature) => this.entry(signature))].join('\n');
  }

  /**
   * @param {any} prototype
   * @returns {Signature}
   */
  signature(prototype) {
    this.reach(prototype);
    const name = prototype.header.name.identifier;
    return {
      name,
      code: `${name}$${this.declared++}`,
      result: this.type(prototype.header.returnType.specifier),
      parameters: parametersOf(prototype).map(({ specifier, quantifier, qualifier }) => ({
        type: this.type(specifier, quantifier),
        isOut: qualifier.some((/** @type {any} */ { token }) => token.endsWith('out')),
      })),
    };
  }

  /**
   * @param {any} node
   * @param {Signature} signature
   */
  definition(node, { code, parameters, result }) {
    this.resultType = result;
    return this.inScope(() => {
      const names = parametersOf(node.prototype)
        .map(({ identifier }, i) =>
          this.declare(identifier?.identifier ?? 'unused', parameters[i].type),
        )
        .join(', ');
      const body = this.statement(node.body);
      const hasOut = parameters.some(({ isOut }) => isOut);
      return `function ${code}(${names}) ${hasOut ? `{ return [(() => ${body})(), ${names}]; }` : body}`;
    });
  }

  /**
   * The function as a kernel calls it.
   * @param {Signature} signature
   */
  entry({ name, code, parameters }) {
    if (parameters.some(({ isOut }) => isOut)) return '';
    const given = parameters.map(({ type }, i) => ({ type, code: `argument${i + 1}` }));
    const passed = given.map((value) => adopt(value).code).join(', ');
    return `function ${name}(${given.map((value) => value.code).join(', ')}) { return ${code}(${passed}); }`;
  }

  /** @param {any} node */
  struct({ typeName, declarations }) {
    const fields = declarations.flatMap((/** @type {any} */ { declaration }) =>
      declaration.declarations.map((/** @type {any} */ { identifier, quantifier }) => [
        identifier.identifier,
        this.type(declaration.specified_type.specifier, quantifier),
      ]),
    );
    const byName = new Map(fields);
    const name = typeName?.identifier;
    this.structs.set(name, { name, fields: [...byName.keys()], parts: [...byName.values()] });
  }

  /** @param {any} node */
  variables({ specified_type: { specifier, qualifiers }, declarations }) {
    const tokens = (qualifiers ?? []).map((/** @type {any} */ { token }) => token);
    if (tokens.includes('uniform') || tokens.includes('varying')) {
      throw new GlslError('uniforms and varyings are not supported; pass an argument');
    }
    if (specifier.specifier.type === 'struct') this.struct(specifier.specifier);
    const declared = declarations.map(
      (/** @type {any} */ { identifier, quantifier, initializer }) => {
        const initial = initializer && this.expression(initializer);
        const type = this.type(specifier, quantifier, initial?.type.parts?.length);
        const value = initial ? convert(initial, type) : zero(type);
        const code = this.declare(identifier.identifier, type);
        // A constant stands for its digits, so that it can be the size of an array.
        if (tokens.includes('const') && /^\(\d+\)$/.test(value.code)) {
          this.scopes[0].set(identifier.identifier, value);
        }
        return `${code} = ${value.code}`;
      },
    );
    return declared.length > 0 ? `let ${declared.join(', ')};` : ';';
  }

  /** @param {any[]} nodes */
  statements(nodes) {
    return nodes.map((node) => this.statement(node)).join('\n');
  }

  /**
   * @param {any} node
   * @returns {string}
   */
  statement(node) {
    this.reach(node);
    const code = (/** @type {any} */ part) => (part ? this.expression(part).code : '');
    const block = (/** @type {any[]} */ nodes) =>
      this.inScope(() => `{\n${this.statements(nodes)}\n}`);
    switch (node.type) {
      case 'preprocessor':
      case 'precision':
      case 'function_prototype':
        return ';';
      case 'compound_statement':
        return block(node.statements);
      case 'declaration_statement':
        return this.statement(node.declaration);
      case 'declarator_list':
        return this.variables(node);
      case 'expression_statement':
        return `${code(node.expression)};`;
      case 'if_statement':
        return `if (${code(node.condition)}) ${block([node.body])} else ${block(node.else?.slice(1) ?? [])}`;
      case 'for_statement':
        return this.inScope(() => {
          const start = node.init ? this.statement(node.init) : ';';
          return `for (${start} ${code(node.condition)}; ${code(node.operation)}) ${block([node.body])}`;
        });
      case 'while_statement':
        return `while (${code(node.condition)}) ${block([node.body])}`;
      case 'do_statement':
        return `do ${block([node.body])} while (${code(node.expression)});`;
      case 'switch_statement':
        return `switch (${code(node.expression)}) ${block(node.cases)}`;
      case 'switch_case':
        return `case ${code(node.test)}: ${this.statements(node.statements)}`;
      case 'default_case':
        return `default: ${this.statements(node.statements)}`;
      case 'break_statement':
        return 'break;';
      case 'continue_statement':
        return 'continue;';
      case 'return_statement':
        return node.expression
          ? `return ${convert(this.expression(node.expression), this.resultType).code};`
          : 'return;';
      default:
        return `${code(node)};`;
    }
  }
}

/** The last translation, since every kernel of a GPU has the same native code. */
let last = { source: '', code: '' };

/**
 * @param {string} source Declarations in GLSL.
 * @returns {string} Declarations in JavaScript, with a function for each in the source.
 */
function translate(source) {
  if (source === last.source) return last.code;
  const { text, declarations, problem, position } = parseGlsl(source);
  const translator = new Translator();
  try {
    if (!declarations) throw new GlslError(problem);
    restartNames();
    last = { source, code: translator.program(declarations) };
    return last.code;
  } catch (error) {
    const { line, column } = position ?? translator.position;
    const { message } = /** @type {Error} */ (error);
    throw new Error(`In a native function: ${message}\n${excerpt(text, line, column - 1)}`, {
      cause: error,
    });
  }
}

module.exports = { translate };
