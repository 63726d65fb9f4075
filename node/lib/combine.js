'use strict';

const addon = require('./addon');
const { scope, within } = require('./scope');
const { handleOf } = require('./texture');
const { isTexture, leavesOf, readAll } = require('./tree');

/** What reading a group of textures would run. @param {any} tree */
function explainAll(tree) {
  return addon.explainArrays(
    leavesOf(tree, isTexture).map((texture) => handleOf(texture).id),
    false,
  );
}

/**
 * Within `source` every kernel gives textures. The outermost combined call reads them.
 * @param {Function} source
 */
function combine(source) {
  /** @param {any[]} args */
  const chain = (args) => within({ chainDepth: scope.chainDepth + 1 }, () => source(...args));
  /** @param {any[]} args */
  const combined = (...args) =>
    scope.trace || scope.chainDepth > 0 ? chain(args) : readAll(chain(args));
  /** @param {any[]} args */
  combined.explain = (...args) => explainAll(chain(args));
  return combined;
}

module.exports = { combine, explainAll };
