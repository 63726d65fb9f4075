'use strict';
// Results may be grouped in arrays and plain objects. These walk such groups.

const addon = require('./addon');
const { Texture, idsOf } = require('./texture');

/** Whether it is a row of numbers too long to be a group of results. @param {any[]} list */
function isData(list) {
  return list.length > 16 && typeof list[0] === 'number' && typeof list.at(-1) === 'number';
}

/** @param {object} object @param {(value: any, key: string) => any} change */
function mapFields(object, change) {
  return Object.fromEntries(
    Object.entries(object).map(([key, value]) => [key, change(value, key)]),
  );
}

/**
 * The same grouping, with each leaf changed. Groups with no leaf are kept as they are.
 * @template Leaf
 * @param {any} tree
 * @param {(value: any) => value is Leaf} isLeaf
 * @param {(leaf: Leaf) => any} change
 * @returns {any}
 */
function mapLeaves(tree, isLeaf, change) {
  if (isLeaf(tree)) return change(tree);
  if (!tree || typeof tree !== 'object') return tree;
  const isArray = Array.isArray(tree);
  if (isArray ? isData(tree) : Object.getPrototypeOf(tree) !== Object.prototype) return tree;
  const entries = Object.entries(tree).map(([key, value]) => [
    key,
    mapLeaves(value, isLeaf, change),
  ]);
  if (entries.every(([key, value]) => value === tree[key])) return tree;
  return isArray ? entries.map(([, value]) => value) : Object.fromEntries(entries);
}

/** @template Leaf @param {any} tree @param {(value: any) => value is Leaf} isLeaf */
function leavesOf(tree, isLeaf) {
  /** @type {Leaf[]} */
  const leaves = [];
  mapLeaves(tree, isLeaf, (leaf) => (leaves.push(leaf), leaf));
  return leaves;
}

/** @param {any} value @returns {value is Texture} */
function isTexture(value) {
  return value instanceof Texture;
}

/** Plans all the textures of a group together, and reads them. @param {any} tree */
function readAll(tree) {
  const textures = leavesOf(tree, isTexture);
  if (textures.length > 1) addon.wait(idsOf(textures));
  return mapLeaves(tree, isTexture, (texture) =>
    texture.kernel?.flat ? texture.toFlatArray() : texture.toArray(),
  );
}

module.exports = { isTexture, leavesOf, mapFields, mapLeaves, readAll };
