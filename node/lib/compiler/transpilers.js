'use strict';
// Babel, TypeScript, SWC and esbuild call helpers that they define outside the function they
// transpile. These stand in for them.

const SAME_ARRAY = '(array) => array';
const COPY = '(array) => [...array]';

const HELPERS = {
  _slicedToArray: SAME_ARRAY,
  _sliced_to_array: SAME_ARRAY,
  __read: SAME_ARRAY,
  _toConsumableArray: COPY,
  _to_consumable_array: COPY,
  __spreadArray: '(first, second) => [...first, ...second]',
  __pow: '(base, exponent) => base ** exponent',
  __name: '(named) => named',
};

/**
 * @param {string} text
 * @returns {import('./types').Definition[]} The helpers that the text mentions.
 */
function helpersFor(text) {
  return Object.entries(HELPERS)
    .filter(([name]) => text.includes(name))
    .map(([name, source]) => ({ name, source }));
}

module.exports = { helpersFor };
