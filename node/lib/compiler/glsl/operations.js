'use strict';
// GLSL's operators and built-in functions.

const values = require('./values');

const { GlslError, TYPES, bind, compose, convert, each, isMatrix, partsOf, scalar } = values;

/** @typedef {import('./values').Value} Value */
/** @typedef {(...operands: Value[]) => Value} Operation */

/** @param {Value[]} operands */
const commonBase = (operands) =>
  ['float', 'uint', 'int'].find((base) => operands.some(({ type }) => type.base === base)) ??
  'bool';

/**
 * @param {string} operator
 * @returns {Operation}
 */
const onScalars = (operator) => (a, b) => {
  const base = /^(<<|>>)$/.test(operator) ? `${a.type.base}` : commonBase([a, b]);
  if (/^([<>]=?|[=!]=|&&|\|\|)$/.test(operator))
    return scalar('bool', `${a.code} ${operator} ${b.code}`);
  if (operator === '^^') return scalar('bool', `${a.code} != ${b.code}`);
  if (base === 'float') return scalar(base, `${a.code} ${operator} ${b.code}`);
  if (operator === '>>' && base === 'uint') return scalar(base, `${a.code} >>> ${b.code}`);
  const exact =
    operator === '*' ? `Math.imul(${a.code}, ${b.code})` : `(${a.code} ${operator} ${b.code})`;
  return scalar(base, `${exact} ${base === 'uint' ? '>>>' : '|'} 0`);
};

/**
 * @param {string} operator
 * @returns {Operation}
 */
const componentwise = (operator) => (a, b) => each([a, b], onScalars(operator));
const [add, subtract, times, divide] = ['+', '-', '*', '/'].map(componentwise);
const float = (/** @type {number} */ number) => scalar('float', number);

/**
 * @param {string} operator
 * @param {Value} vector
 */
const fold = (operator, vector) =>
  bind([vector], (named) => values.scalarsOf(named).reduce((a, b) => onScalars(operator)(a, b)));

/** @type {Operation} */
const dot = (a, b) => fold('+', times(a, b));

/** @type {Operation} */
function multiply(a, b) {
  if (!a.type.parts || !b.type.parts || (!isMatrix(a) && !isMatrix(b))) return times(a, b);
  if (a.type.parts.length !== b.type.parts.length) {
    throw new GlslError(`${a.type.name} and ${b.type.name} differ in size`);
  }
  return bind([a, b], (left, right) => {
    if (isMatrix(right)) {
      const product = isMatrix(left) ? multiply : dot;
      return compose(
        left.type,
        partsOf(right).map((column) => product(left, column)),
      );
    }
    const terms = partsOf(left).map((column, i) => times(column, partsOf(right)[i]));
    return terms.reduce((sum, term) => add(sum, term));
  });
}

/**
 * @param {string} operator
 * @param {Value} a
 * @param {Value} b
 * @returns {Value}
 */
function binary(operator, a, b) {
  if (operator === ',') return { type: b.type, code: `(${a.code}, ${b.code})` };
  if (operator === '*') return multiply(a, b);
  const result = componentwise(operator)(a, b);
  if (operator === '==') return fold('&&', result);
  return operator === '!=' ? fold('||', result) : result;
}

/**
 * @param {string} operator
 * @param {Value} operand
 */
const unary = (operator, operand) =>
  each([operand], ({ type, code }) =>
    scalar(type.name, `${operator}${code}${type.name === 'uint' ? ' >>> 0' : ''}`),
  );

/** Functions of each component, as JavaScript in `x`, `y` and `z`. */
const FORMULAS = {
  radians: 'x * (Math.PI / 180)',
  degrees: 'x * (180 / Math.PI)',
  atan: ['Math.atan(x)', 'Math.atan2(x, y)'],
  pow: 'Math.pow(x, y)',
  exp2: 'Math.pow(2, x)',
  inversesqrt: '1 / Math.sqrt(x)',
  fract: 'x - Math.floor(x)',
  mod: 'x - y * Math.floor(x / y)',
  min: 'Math.min(x, y)',
  max: 'Math.max(x, y)',
  clamp: 'Math.min(Math.max(x, y), z)',
  mix: 'x * (1 - z) + y * z',
  step: 'y < x ? 0 : 1',
  smoothstep: '((t) => t * t * (3 - 2 * t))(Math.min(Math.max((z - x) / (y - x), 0), 1))',
  ...Object.fromEntries(
    'sin cos tan asin acos sinh cosh tanh asinh acosh atanh exp log log2 sqrt abs sign floor ceil trunc round'
      .split(' ')
      .map((name) => [name, `Math.${name}(x)`]),
  ),
};

/**
 * @param {string} name
 * @param {Value[]} operands
 * @returns {Value | undefined}
 */
function formula(name, operands) {
  const arity = (/** @type {string} */ text) => new Set(text.match(/\b[xyz]\b/g)).size;
  const text = Object.entries(FORMULAS)
    .flatMap(([known, texts]) => (known === name ? texts : []))
    .find((candidate) => arity(candidate) === operands.length);
  if (!text) return undefined;
  const base = /^(abs|sign|min|max|clamp)$/.test(name) ? commonBase(operands) : 'float';
  return each(operands, (...scalars) =>
    bind(scalars, (...named) => {
      const code = text.replace(/\b[xyz]\b/g, (letter) => named['xyz'.indexOf(letter)].code);
      return scalar(base, base === 'float' ? `Math.fround(${code})` : code);
    }),
  );
}

/** @type {Operation} */
const root = (x) => scalar('float', `Math.sqrt(${x.code})`);
/** @type {Operation} */
const length = (v) => bind([v], (named) => root(dot(named, named)));

/** @type {Operation} */
const choose = (test, ifTrue, ifFalse) => {
  const type = ifTrue.type.base === 'float' ? ifTrue.type : ifFalse.type;
  return {
    type,
    code: `(${test.code} ? ${convert(ifTrue, type).code} : ${convert(ifFalse, type).code})`,
  };
};

/** @type {Record<string, Operation>} */
const FUNCTIONS = {
  dot,
  length,
  distance: (a, b) => length(subtract(a, b)),
  normalize: (v) => divide(v, length(v)),
  cross(a, b) {
    const turned = (/** @type {Value} */ v, /** @type {number} */ by) =>
      compose(
        TYPES.vec3,
        [0, 1, 2].map((i) => partsOf(convert(v, TYPES.vec3))[(i + by) % 3]),
      );
    return subtract(times(turned(a, 1), turned(b, 2)), times(turned(a, 2), turned(b, 1)));
  },
  reflect: (ray, normal) => subtract(ray, times(times(float(2), dot(normal, ray)), normal)),
  refract: (ray, normal, eta) =>
    bind([dot(normal, ray)], (cosine) =>
      bind(
        [subtract(float(1), times(times(eta, eta), subtract(float(1), times(cosine, cosine))))],
        (k) =>
          choose(
            binary('<', k, float(0)),
            values.zero(ray.type),
            subtract(times(eta, ray), times(add(times(eta, cosine), root(k)), normal)),
          ),
      ),
    ),
  faceforward: (normal, ray, reference) =>
    choose(binary('<', dot(reference, ray), float(0)), normal, unary('-', normal)),
  matrixCompMult: times,
  transpose: (m) =>
    values.construct(
      m.type,
      partsOf(m).flatMap((_, row) => partsOf(m).map((column) => partsOf(column)[row] ?? column)),
    ),
  lessThan: componentwise('<'),
  lessThanEqual: componentwise('<='),
  greaterThan: componentwise('>'),
  greaterThanEqual: componentwise('>='),
  equal: componentwise('=='),
  notEqual: componentwise('!='),
  any: (v) => fold('||', v),
  all: (v) => fold('&&', v),
  not: (v) => unary('!', v),
};

/**
 * @param {string} name
 * @param {Value[]} operands
 * @returns {Value | undefined} Nothing if GLSL has no such function of that many operands.
 */
function builtIn(name, operands) {
  if (!Object.hasOwn(FUNCTIONS, name)) return formula(name, operands);
  return FUNCTIONS[name].length === operands.length ? bind(operands, FUNCTIONS[name]) : undefined;
}

module.exports = { binary, builtIn, choose, unary };
