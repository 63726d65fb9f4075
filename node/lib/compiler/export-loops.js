'use strict';
// loopMaxIterations ends only the loops that cannot be counted, and only the compiler knows which
// those are. So an exported loop that passes the limit throws, unless it is plainly counted.

const { nodesIn } = require('./tree');

/** @param {any} node */
const isLoop = ({ type }) => /^(For|While|DoWhile)Statement$/.test(type);

/**
 * `for (let i = 0; i < n; i++)`, where nothing else assigns to `i` or to what the bound names.
 * @param {any} loop
 * @param {any} root
 */
function isPlainlyCounted({ init, test, update, body }, root) {
  const start = init?.declarations?.find(
    (/** @type {any} */ { id }) => id.name === test?.left?.name,
  );
  if (!Number.isInteger(start?.init?.value) || !/^<=?$/.test(test.operator)) return false;
  if (update?.operator !== '++' || update.argument.name !== start.id.name) return false;
  const assignedIn = (/** @type {any} */ scope) =>
    nodesIn(scope)
      .filter(({ type }) => /^(Assignment|Update|ForOf)/.test(type))
      .flatMap((node) => nodesIn(node.left ?? node.argument).map(({ name }) => name))
      .filter(Boolean);
  const assigned = assignedIn(root);
  const isFixed = (/** @type {any} */ node) =>
    /^(Identifier|Literal|ThisExpression|MemberExpression|BinaryExpression)$/.test(node.type) &&
    !(node.computed && !node.property.raw) &&
    !['Infinity', ...assigned].includes(node.name);
  return nodesIn(test.right).every(isFixed) && !assignedIn(body).includes(start.id.name);
}

/**
 * Makes a loop count its rounds. The count is declared outside any labels, which must stay on it.
 * @param {string} text Of `child`.
 * @param {{ root: any, parent: any, field: string, child: any }} place
 * @param {number} limit
 * @returns {string}
 */
function guardLoop(text, { root, parent, field, child }, limit) {
  const startsLoop = isLoop(child) || child.type === 'LabeledStatement';
  const counted =
    startsLoop && parent.type !== 'LabeledStatement' ? `{ let $$rounds = 0; ${text} }` : text;
  if (!isLoop(parent) || field !== 'body' || isPlainlyCounted(parent, root)) return counted;
  const message = `A loop passed loopMaxIterations (${limit}), which an exported kernel cannot apply. End the loop with a test of its own.`;
  return `{ if (++$$rounds > ${limit}) throw new Error(${JSON.stringify(message)}); ${counted} }`;
}

module.exports = { guardLoop };
