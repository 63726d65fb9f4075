'use strict';
// Walks over acorn's trees.

/**
 * In the order of the text.
 * @param {any} node
 * @returns {{ field: string, child: any }[]}
 */
function childrenOf(node) {
  return Object.entries(node)
    .flatMap(([field, value]) => [value].flat().map((child) => ({ field, child })))
    .filter(({ field, child }) => child?.type && !(node.shorthand && field === 'key'))
    .sort((a, b) => a.child.start - b.child.start);
}

/**
 * The node and everything inside it, outer ones first.
 * @param {any} root
 * @returns {any[]}
 */
function nodesIn(root) {
  const nodes = [root];
  for (const node of nodes) for (const { child } of childrenOf(node)) nodes.push(child);
  return nodes;
}

/**
 * Whether the node in this field of `parent` is assigned to.
 * @param {any} parent
 * @param {string} field
 */
const isTarget = ({ type }, field) =>
  field === 'left' ? /^(Assignment|ForOf)/.test(type) : /^(Update|ArrayPattern|Rest)/.test(type);

module.exports = { childrenOf, isTarget, nodesIn };
