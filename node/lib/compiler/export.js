'use strict';
// kernel.toString(): the user's functions as plain JavaScript, with what GPU.js adds to the
// language spelt out.

const { elementNamed } = require('../elements');
const { instantiate } = require('./export-runtime');
const { parseProgram } = require('./program');

/**
 * Whether the node in this field of `parent` is assigned to.
 * @param {any} parent
 * @param {string} field
 */
const isTarget = ({ type }, field) =>
  field === 'left' ? /^(Assignment|ForOf)/.test(type) : /^(Update|ArrayPattern|Rest)/.test(type);

/**
 * @param {string} source
 * @param {any} root
 * @param {Set<string>} functionNames
 * @returns {string}
 */
function rewrite(source, root, functionNames) {
  /** @type {(node: any, inPattern?: boolean) => string} The node's text, its children rewritten. */
  const splice = (node, inPattern) => {
    const children = Object.entries(node)
      .flatMap(([field, value]) => [value].flat().map((child) => ({ field, child })))
      .filter(({ field, child }) => child?.type && !(node.shorthand && field === 'key'))
      .sort((a, b) => a.child.start - b.child.start);
    let text = '';
    let end = node.start;
    for (const { field, child } of children) {
      text += source.slice(end, child.start);
      const assigned =
        isTarget(node, field) || node.type === 'ObjectPattern' || (inPattern && field === 'value');
      const visited = visit(child, assigned);
      const isBody =
        field === 'body' && /Function/.test(node.type) && child.type === 'BlockStatement';
      // No value is 0 in arithmetic and missing to `??`, which is what null is.
      text += isBody ? `${visited.slice(0, -1)}\n;return null; }` : visited;
      end = child.end;
    }
    return text + source.slice(end, node.end);
  };

  /** @type {(node: any, assigned?: boolean) => string} */
  const visit = (node, assigned) => {
    if (node.type === 'ThisExpression') return '$$cell';
    if (node.type === 'ReturnStatement' && !node.argument) return 'return null;';
    if (node.type === 'CallExpression') {
      const { object, property, computed } = node.callee.expressions?.at(-1) ?? node.callee;
      const isImported = object?.type === 'Identifier' && !(object.name in globalThis) && !computed;
      if (isImported && functionNames.has(property.name) && !(property.name in Array.prototype)) {
        return ` ${property.name}(${node.arguments.map((/** @type {any} */ each) => `(${visit(each)})`).join(', ')})`;
      }
    }
    if (node.type !== 'MemberExpression') return splice(node, assigned);
    const name = node.computed ? '' : node.property.name;
    if (
      (name === 'scatter' && node.object.type === 'ThisExpression') ||
      node.object.name === 'Atomics'
    ) {
      throw new Error('A kernel that scatters cannot be exported with toString(). Use toJSON().');
    }
    if (/^[rgba]$/.test(name)) return ` $$channels((${visit(node.object)})).${name}`;
    if (!node.computed || assigned) return splice(node);
    const operands = [];
    let holder = node;
    for (; holder.type === 'MemberExpression' && holder.computed; holder = holder.object) {
      operands.unshift(holder.property);
    }
    return ` $$at(${[holder, ...operands].map((each) => `(${visit(each)})`).join(', ')})`;
  };
  return visit(root);
}

/**
 * A constant as text. What the caller of the export has to supply is `null`.
 * @param {any} value
 * @param {string | null} [type]
 * @param {Record<string, string | null | undefined>} [types] Of an object's fields.
 * @returns {string}
 */
function freeze(value, type, types) {
  if (typeof value === 'boolean') return String(value);
  if (typeof value === 'number') return String(type === 'Integer' ? Math.trunc(value) : value);
  if (/^Array\([2-4]\)$/.test(type ?? '') && value?.length) return `[${Array.from(value, Number)}]`;
  const prototype = value && Object.getPrototypeOf(value);
  if (!value || (prototype && Object.getPrototypeOf(prototype)) || (value.data && value.width))
    return 'null';
  const fields = Object.entries(value).map(
    ([name, part]) => `[${JSON.stringify(name)}]: ${freeze(part, types?.[name])}`,
  );
  return `{ ${fields.join(', ')} }`;
}

/**
 * The text of a function that takes `{ constants, canvas, context }` and gives the kernel.
 * @param {import('./types').Program} program
 * @param {import('./types').ExportSettings} settings
 * @returns {string}
 */
function exportKernel(program, settings) {
  const { kernel, functions, maps, libraries } = parseProgram(program);
  const isIdentifier = (/** @type {string} */ name) =>
    /^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u.test(name);
  const declared = libraries.flatMap(({ statements }) => statements.map(({ id }) => id?.name));
  const names = new Set([...[...functions, ...maps].map(({ name }) => name), ...declared]);
  const text = (/** @type {{ source: string, ast: any }} */ { source, ast }) =>
    rewrite(source, ast, names);

  const definitions = [
    ...functions.map((unit) => [unit.name, text(unit)]),
    ...maps.map((unit, i) => [
      unit.name,
      `(...given) => $$record(${i + 1}, (${text(unit)})(...given))`,
    ]),
  ].filter(([name]) => isIdentifier(name) && !declared.includes(name));
  const lines = [
    ...definitions.map(([name, value]) => `var ${name} = ${value};`),
    ...libraries.flatMap(({ source, statements }) =>
      statements.map((ast) => `${text({ source, ast })};`),
    ),
    `return ${text(kernel)};`,
  ].join('\n');
  const aliasesOfThis = [...new Set(lines.match(/\b_this\d*\b/g))].map(
    (name) => `var ${name} = $$cell;\n`,
  );

  const { output, graphical, boundary, declaredConstantTypes: constantTypes } = settings;
  const real = settings.precision === 'double' ? 'Float64Array' : 'Float32Array';
  /** @type {import('./types').Exported} */
  const exported = {
    output,
    graphical,
    boundary,
    textures: settings.pipeline && settings.hasTextures,
    argumentTypes: settings.declaredArgumentTypes,
    constantTypes,
    returnType: program.returnType,
    maps: (program.maps ?? []).map(({ key }) => key),
    result: elementNamed(settings.outputType ?? real).Array.name,
  };
  return `function (given) {
const define = ($$cell, $$at, $$channels, $$record) => {
${aliasesOfThis.join('')}${lines}
};
return (${instantiate})(${JSON.stringify(exported)}, ${freeze({ ...settings.constants }, null, constantTypes ?? {})}, define, given);
}`;
}

module.exports = { exportKernel };
