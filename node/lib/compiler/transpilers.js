'use strict';
// Undoes what transpilers write that a kernel cannot contain. Lines keep their numbers.
//
//   var it = helper(list), step;                        var it = { items: list, at: 0 }, step;
//   try {                                               {
//     for (it.s(); !(step = it.n()).done; ) body          for (0; it.at < it.items.length &&
//   } catch (error) { ... } finally { ... }                    (step = { value: it.items[it.at++] }); ) body }
//
// A loop is known by its form, since a minifier renames the helper.

const { nodesIn } = require('./tree');

/** @typedef {(node: { start: number, end: number }, text: string) => void} Replace */

/** An imported function: `(0, module.f)`, `module["f"]`, `Object(module.f)` or `module()`. */
const IMPORT = /^(?:0,\s*|Object\()?([\w$]+)(?:\.([\w$]+)|\[["']([A-Za-z_$][\w$]*)["']\]|\(\))\)?$/;
const HELPER_MODULE =
  /_(slicedToArray|toConsumableArray|objectSpread|defineProperty)(\d+$|\w*__WEBPACK_IMPORTED)/;

/**
 * A plain name for a function that a bundler imports.
 * @param {string} callee
 * @returns {string | null} Null if the text needs no change.
 */
function importedName(callee) {
  const [, module, name, quoted] = IMPORT.exec(callee) ?? [];
  const helper = HELPER_MODULE.exec(module ?? '');
  if (helper) return `_${helper[1]}`;
  return quoted || (name && callee.startsWith('Object(')) ? `${module}.${name ?? quoted}` : null;
}

/** @param {any} node */
const lastOf = (node) => node?.expressions?.at(-1) ?? node;

/**
 * The variable and its value, if the node gives one a value.
 * @param {any} node
 */
const bindingOf = (node) => ({
  name: (node.id ?? (node.operator === '=' ? node.left : null))?.name,
  value: lastOf(node.init ?? node.right),
});

/**
 * The iterator in `it()`, `it.n()` or `it.next()`.
 * @param {any} node
 * @returns {string | undefined}
 */
function advanced(node) {
  if (node?.type !== 'CallExpression' || node.arguments.length > 0) return undefined;
  const { name, object, property } = node.callee;
  return name ?? (/^n(ext)?$/.test(property?.name) ? object.name : undefined);
}

/** @type {(statement: any) => any} */
const unlabeled = (statement) =>
  statement.label && statement.body ? unlabeled(statement.body) : statement;

/** @type {(node: any, loop: any) => boolean} */
const isTryAround = (node, loop) => node.finalizer && node.block.body.map(unlabeled).includes(loop);

/**
 * @param {any} loop
 * @param {any[]} nodes All of the function.
 * @param {Replace} replace
 * @returns {boolean} Whether it was a `for...of`.
 */
function restoreLoop(loop, nodes, replace) {
  const done = loop.test?.operator === '!' ? loop.test.argument : null;
  if (done?.property?.name !== 'done') return false;
  // Babel advances in the test, and TypeScript in the update.
  const step = bindingOf(loop.update ?? done.object);
  const iterator = advanced(step.value);
  if (!iterator || !step.name) return false;
  const made = nodes
    .filter((node) => node.end <= loop.test.start && bindingOf(node).name === iterator)
    .sort((a, b) => a.end - b.end)
    .map((node) => bindingOf(node).value)
    .at(-1);
  const list = made?.type === 'CallExpression' ? made.arguments[0] : null;
  // An iterator of the user's own has no `finally` around it, and cannot be a function.
  const isTranspiled = step.value.callee.name || nodes.some((node) => isTryAround(node, loop));
  if (!list || !isTranspiled) return false;

  replace({ start: made.start, end: list.start }, '({ items: (');
  replace({ start: list.end, end: made.end }, '), at: 0 })');
  for (const node of loop.init ? nodesIn(loop.init) : []) {
    if (node.callee?.object?.name === iterator && node !== made) replace(node, '0');
  }
  const next = `${step.name} = { value: ${iterator}.items[${iterator}.at++] }`;
  replace(loop.test, `${iterator}.at < ${iterator}.items.length && (${next})`);
  if (loop.update) replace(loop.update, '');
  return true;
}

/**
 * @param {string} source
 * @param {any} root
 * @returns {string | null} Null if there is nothing to undo.
 */
function untranspile(source, root) {
  if (!/\.done\b|\.default\b|\[["']|Object\(|__WEBPACK/.test(source)) return null;
  /** @type {{ start: number, end: number, text: string }[]} */
  const edits = [];
  /** @type {Replace} */
  const replace = ({ start, end }, text) => {
    edits.push({ start, end, text: text + source.slice(start, end).replace(/[^\r\n]/g, '') });
  };
  const nodes = nodesIn(root);
  const restored = nodes.filter(
    (node) => node.type === 'ForStatement' && restoreLoop(node, nodes, replace),
  );
  for (const node of nodes) {
    if (restored.some((loop) => isTryAround(node, loop))) {
      replace({ start: node.start, end: node.block.start }, '');
      replace({ start: node.block.end, end: node.end }, '');
    }
    const name = node.callee && importedName(source.slice(node.callee.start, node.callee.end));
    if (name) replace(node.callee, name);
  }
  if (edits.length === 0) return null;
  let text = '';
  let end = 0;
  for (const edit of edits.sort((a, b) => a.start - b.start)) {
    if (edit.start < end) continue;
    text += source.slice(end, edit.start) + edit.text;
    end = edit.end;
  }
  return text + source.slice(end);
}

module.exports = { untranspile };
