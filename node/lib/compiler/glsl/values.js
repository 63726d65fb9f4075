'use strict';
// GLSL values as JavaScript text. Vectors, matrices, arrays and structs all become arrays that are
// never changed in place, which gives them GLSL's value semantics.

/**
 * @typedef {object} Type
 * @property {string} name
 * @property {string} [base] Of a scalar, a vector or a matrix: float, int, uint or bool.
 * @property {Type[]} [parts] Components, columns, elements or fields.
 * @property {string[]} [fields]
 */
/** @typedef {{ type: Type, code: string }} Value */

/** A fault in the GLSL. It gains its place in the source where it is caught. */
class GlslError extends Error {}

/** @type {Record<string, Type>} */
const TYPES = Object.assign(Object.create(null), { void: { name: 'void' } });
for (const [base, prefix] of Object.entries({ float: '', int: 'i', uint: 'u', bool: 'b' })) {
  TYPES[base] = { name: base, base };
  for (const size of [2, 3, 4]) {
    const name = `${prefix}vec${size}`;
    TYPES[name] = { name, base, parts: Array(size).fill(TYPES[base]) };
  }
}
for (const size of [2, 3, 4]) {
  const name = `mat${size}`;
  TYPES[name] = { name, base: 'float', parts: Array(size).fill(TYPES[`vec${size}`]) };
}

/**
 * @param {string} base
 * @param {number} size
 */
function vectorType(base, size) {
  const type = TYPES[size === 1 ? base : `${base === 'float' ? '' : base[0]}vec${size}`];
  if (!type) throw new GlslError(`a vector cannot have ${size} components`);
  return type;
}

/** @param {Value} value */
const isMatrix = ({ type }) => /^mat\d$/.test(type.name);

/**
 * @param {string} base
 * @param {string | number} code
 * @returns {Value}
 */
const scalar = (base, code) => ({ type: TYPES[base], code: `(${code})` });

/**
 * @param {Type} type
 * @param {Value[]} parts
 * @returns {Value}
 */
const compose = (type, parts) => ({ type, code: `[${parts.map(({ code }) => code).join(', ')}]` });

/**
 * @param {Value} value
 * @returns {Value[]}
 */
const partsOf = ({ type, code }) =>
  (type.parts ?? []).map((part, i) => ({ type: part, code: `${code}[${i}]` }));

/**
 * @param {Value} value
 * @returns {Value[]}
 */
const scalarsOf = (value) => (value.type.parts ? partsOf(value).flatMap(scalarsOf) : [value]);

let temporaries = 0;

/**
 * Evaluates each value once, in order, so that `use` may mention them freely.
 * @param {Value[]} values
 * @param {(...named: Value[]) => Value} use
 * @returns {Value}
 */
function bind(values, use) {
  if (values.every(({ code }) => /^(\$\d+(\[\d+\])*|\([\d.]+\))$/.test(code)))
    return use(...values);
  const named = values.map(({ type }) => ({ type, code: `$${temporaries++}` }));
  const { type, code } = use(...named);
  const list = (/** @type {Value[]} */ each) => each.map((value) => value.code).join(', ');
  return { type, code: `((${list(named)}) => ${code})(${list(values)})` };
}

/** Makes the names of temporaries, and so the text, the same for the same source. */
function restartNames() {
  temporaries = 0;
}

/**
 * Applies a function of scalars to each component; a scalar operand serves every component.
 * @param {Value[]} operands
 * @param {(...scalars: Value[]) => Value} apply
 * @returns {Value}
 */
function each(operands, apply) {
  const odd = operands.find(({ type }) => !type.base);
  if (odd) throw new GlslError(`a number or a vector is needed here, not ${odd.type.name}`);
  const model = operands.find(({ type }) => type.parts);
  if (!model) return apply(...operands);
  const size = partsOf(model).length;
  if (operands.some(({ type }) => type.parts && type.parts.length !== size)) {
    throw new GlslError(`${operands.map(({ type }) => type.name).join(' and ')} differ in size`);
  }
  return bind(operands, (...named) => {
    const at = (/** @type {number} */ i) => named.map((value) => partsOf(value)[i] ?? value);
    const parts = Array.from({ length: size }, (_, i) => each(at(i), apply));
    return compose(isMatrix(model) ? model.type : vectorType(`${parts[0].type.base}`, size), parts);
  });
}

/** @type {Record<string, (code: string) => string>} */
const CASTS = {
  float: (code) => `Math.fround(${code})`,
  int: (code) => `${code} | 0`,
  uint: (code) => `${code} >>> 0`,
  bool: (code) => `!!${code}`,
};

/**
 * Turns what JavaScript passes into a value of this type.
 * @param {Value} value
 * @returns {Value}
 */
function adopt(value) {
  const { name, parts } = value.type;
  return parts
    ? compose(value.type, partsOf(value).map(adopt))
    : scalar(name, CASTS[name](value.code));
}

/**
 * @param {Value} value
 * @param {Type} type
 * @returns {Value}
 */
function convert(value, type) {
  if (value.type.name === type.name) return value;
  const { base } = type;
  if (
    !base ||
    value.type.parts?.length !== type.parts?.length ||
    isMatrix(value) !== isMatrix({ ...value, type })
  ) {
    throw new GlslError(`${type.name} is needed here, not ${value.type.name}`);
  }
  return each([value], ({ code }) => scalar(base, CASTS[base](code)));
}

/**
 * @param {Type} type
 * @returns {Value}
 */
const zero = (type) =>
  type.parts ? compose(type, type.parts.map(zero)) : convert(scalar('int', 0), type);

/**
 * A call such as `vec4(v.xy, 0, 1)`.
 * @param {Type} type
 * @param {Value[]} operands
 * @returns {Value}
 */
function construct(type, operands) {
  const parts = type.parts ?? [];
  if (!type.base) {
    if (operands.length !== parts.length)
      throw new GlslError(`${type.name} has ${parts.length} parts`);
    return compose(
      type,
      parts.map((part, i) => convert(operands[i], part)),
    );
  }
  return bind(operands, (...named) => {
    const scalars = named.flatMap(scalarsOf);
    const from = named.length === 1 && isMatrix(named[0]) ? partsOf(named[0]).map(partsOf) : null;
    let next = 0;
    /** @type {(wanted: Type, path: number[]) => Value} */
    const build = (wanted, path) => {
      if (wanted.parts) {
        return compose(
          wanted,
          wanted.parts.map((part, i) => build(part, [...path, i])),
        );
      }
      const [column, row] = path;
      let source = scalars[scalars.length === 1 ? 0 : next++];
      if (path.length === 2 && from)
        source = from[column]?.[row] ?? scalar('int', +(column === row));
      if (path.length === 2 && scalars.length === 1 && column !== row) source = scalar('int', 0);
      if (!source) throw new GlslError(`there are too few numbers for ${type.name}`);
      return convert(source, wanted);
    };
    return build(type, []);
  });
}

module.exports = {
  GlslError,
  TYPES,
  adopt,
  bind,
  compose,
  construct,
  convert,
  each,
  isMatrix,
  partsOf,
  restartNames,
  scalar,
  scalarsOf,
  vectorType,
  zero,
};
