'use strict';

const addon = require('./addon');
const { scope, within } = require('./scope');
const { idsOf } = require('./texture');
const { isTexture, leavesOf, readAll } = require('./tree');

/** What reading a group of textures would run. @param {any} tree */
function explainAll(tree) {
  return addon.explainArrays(idsOf(leavesOf(tree, isTexture)), false);
}

/**
 * Within `source` every kernel gives textures. The outermost combined call reads them.
 * @param {Function} source
 * @param {boolean} hasTextures If not, `source` may index its kernels' results, as in GPU.js.
 */
function combine(source, hasTextures) {
  /** @param {unknown} self @param {any[]} args */
  const chain = (self, args) =>
    within({ chainDepth: scope.chainDepth + 1 }, () => source.apply(self, args));
  /** @this {unknown} @param {any[]} args */
  function combined(...args) {
    if (scope.trace || scope.chainDepth > 0) return chain(this, args);
    return readAll(hasTextures ? chain(this, args) : source.apply(this, args));
  }
  /** @param {any[]} args */
  combined.explain = (...args) => explainAll(chain(undefined, args));
  return combined;
}

module.exports = { combine, explainAll };
