'use strict';
// Functions that a kernel may call without adding them, written in the language of kernels.

const SAME_ARRAY = '(array) => array';
const COPY = '(array) => [...array]';
const MERGE = `(...parts) => {
  let all = {};
  parts.map((part) => { all = { ...all, ...part }; });
  return all;
}`;
const DEFINE = '(object, key, value) => { object[key] = value; return object; }';

/** Babel, TypeScript, SWC and esbuild define these outside the function that they transpile. */
const TRANSPILER_HELPERS = {
  _slicedToArray: SAME_ARRAY,
  _sliced_to_array: SAME_ARRAY,
  _toArray: SAME_ARRAY,
  _to_array: SAME_ARRAY,
  __read: SAME_ARRAY,
  _toConsumableArray: COPY,
  _to_consumable_array: COPY,
  _arrayLikeToArray: COPY,
  __spreadArray: '(first, second) => [...first, ...second]',
  _objectSpread: MERGE,
  _objectSpread2: MERGE,
  _object_spread: MERGE,
  _object_spread_props: MERGE,
  _extends: MERGE,
  __assign: MERGE,
  __spreadValues: MERGE,
  __spreadProps: MERGE,
  _defineProperty: DEFINE,
  _define_property: DEFINE,
  __pow: '(base, exponent) => base ** exponent',
  __name: '(named) => named',
};

/** @type {(test: string, found: string, otherwise: string, parameter?: string) => string} */
const search = (test, found, otherwise, parameter = 'test') => `(array, ${parameter}) => {
  for (let i = 0; i < array.length; i++) if (${test}) return ${found};
  return ${otherwise};
}`;
const PASSES = 'test(array[i], i, array)';

/** src/javascript calls `Array.some` for `array.some(...)`, if the number of arguments fits. */
const ARRAY_METHODS = {
  at: '(array, i) => array[i <= -1 ? Math.trunc(i) + array.length : i]',
  some: search(PASSES, 'true', 'false'),
  every: search(`!${PASSES}`, 'false', 'true'),
  find: search(PASSES, 'array[i]', 'undefined'),
  findIndex: search(PASSES, 'i', '-1'),
  indexOf: search('array[i] === value', 'i', '-1', 'value'),
  includes: search(
    'array[i] === value || (array[i] !== array[i] && value !== value)',
    'true',
    'false',
    'value',
  ),
  reduce: `(array, combine) => {
    let total = array[0];
    for (let i = 1; i < array.length; i++) total = combine(total, array[i], i, array);
    return total;
  }`,
  reverse: `(array) => {
    for (let i = 0; i < array.length >> 1; i++) {
      const j = array.length - 1 - i;
      [array[i], array[j]] = [array[j], array[i]];
    }
    return array;
  }`,
  // Swaps of neighbours are stable, and every cell makes them at the same places.
  sort: `(array, compare) => {
    for (let i = 1; i < array.length; i++) {
      for (let j = i; j > 0; j--) {
        const left = array[j - 1], right = array[j], swaps = compare(right, left) < 0;
        array[j - 1] = swaps ? right : left;
        array[j] = swaps ? left : right;
      }
    }
    return array;
  }`,
};

/**
 * @param {string} text
 * @returns {import('./types').Definition[]} What the text mentions.
 */
function preludeFor(text) {
  const methods = new Set(text.match(/\b[a-zA-Z]+(?=\s*\()/g));
  return [
    ...Object.entries(TRANSPILER_HELPERS).filter(([name]) => text.includes(name)),
    ...Object.entries(ARRAY_METHODS)
      .filter(([name]) => methods.has(name))
      .map(([name, source]) => [`Array.${name}`, source]),
  ].map(([name, source]) => ({ name, source }));
}

module.exports = { preludeFor };
