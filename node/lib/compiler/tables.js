'use strict';
// A long literal array that is only read becomes a constant, so that no cell has to build it.

const { childrenOf, isTarget, nodesIn } = require('./tree');

/** src/javascript keeps shorter ones in registers. */
const SHORTEST = 33;
const TYPED_ARRAY = /^(U?[Ii]nt(8|16|32)|Uint8Clamped|Float(32|64))Array$/;

/**
 * The elements of `[1, 2, ...]` or `new Uint8Array([1, 2, ...])`, if it is long.
 * @param {any} node
 * @returns {ArrayLike<number> | undefined}
 */
function tableOf(node) {
  const isTyped = node?.type === 'NewExpression' && TYPED_ARRAY.test(node.callee.name);
  const list = isTyped ? node.arguments[0] : node;
  if (list?.type !== 'ArrayExpression' || list.elements.length < SHORTEST) return undefined;
  /** @type {number[]} */
  const values = list.elements.map((/** @type {any} */ each) =>
    each?.operator === '-' && typeof each.argument?.value === 'number'
      ? -each.argument.value
      : each?.value,
  );
  if (values.some((value) => typeof value !== 'number')) return undefined;
  if (isTyped) return /** @type {any} */ (globalThis)[node.callee.name].from(values);
  if (!values.every(Number.isInteger)) return values;
  return [Int32Array, Uint32Array]
    .map((Type) => Type.from(values))
    .find((table) => table.every((value, i) => value === values[i]));
}

/**
 * @param {{ source: string, ast: any }[]} functions
 * @param {Record<string, ArrayLike<number>>} tables Receives the constants.
 * @returns {Map<any, any>} The nodes to encode in place of others.
 */
function liftTables(functions, tables) {
  const replacements = new Map();
  for (const { source, ast } of functions) {
    if (source.split(',', SHORTEST).length < SHORTEST) continue;
    const nodes = nodesIn(ast);
    // Each array that is subscripted or measured, and the node that does so.
    const readers = new Map();
    const writes = new Set();
    for (const parent of nodes) {
      for (const { field, child } of childrenOf(parent)) {
        const isPattern = parent.type === 'ObjectPattern' || writes.has(parent);
        if (isTarget(parent, field) || (isPattern && /^(properties|value)$/.test(field))) {
          writes.add(child);
        } else if (child.object && field !== 'callee') {
          if (child.computed || child.property.name === 'length') readers.set(child.object, child);
        }
      }
    }
    for (const { id, init, object, computed } of nodes) {
      const literal = id?.name ? init : computed && readers.has(object) ? object : null;
      const table = tableOf(literal);
      if (!table) continue;
      const uses = id ? nodes.filter((node) => node.name === id.name && node !== id) : [];
      if (!uses.every((use) => readers.has(use))) continue;
      const name = `table ${Object.keys(tables).length + 1}`;
      tables[name] = table;
      replacements.set(literal, {
        type: 'MemberExpression',
        start: literal.start,
        object: { type: 'Identifier', name: 'this.constants' },
        property: { type: 'Identifier', name },
      });
      for (const reader of uses.map((use) => readers.get(use))) {
        if (!reader.computed) replacements.set(reader, { type: 'Literal', value: table.length });
      }
    }
  }
  return replacements;
}

module.exports = { liftTables };
