'use strict';

/** @typedef {import('./types').ParsedFunction} ParsedFunction */

const MAX_SOURCE_LENGTH = 4 << 20;
const MAX_CACHED_LENGTH = 8 << 20;

/** @type {Map<string, ParsedFunction>} */
const cache = new Map();
let cachedLength = 0;

/**
 * Parses statements, with an error that shows the line.
 * @param {string} text
 * @returns {any[]}
 */
function parseStatements(text) {
  if (text.length > MAX_SOURCE_LENGTH) {
    throw new Error(`The source has ${text.length} characters; the limit is ${MAX_SOURCE_LENGTH}.`);
  }
  try {
    return require('acorn').parse(text, { ecmaVersion: 'latest' }).body;
  } catch (error) {
    if (error instanceof RangeError) {
      throw new Error('The source is nested too deeply to parse.', { cause: error });
    }
    const { message, loc } = /** @type {any} */ (error);
    throw new Error(`Syntax error: ${message}\n${excerpt(text, loc.line, loc.column)}`, {
      cause: error,
    });
  }
}

/**
 * A line of `text`, cut to fit, over a caret.
 * @param {string} text
 * @param {number} line From 1.
 * @param {number} column From 0.
 */
function excerpt(text, line, column) {
  const from = Math.max(0, column - 60);
  const shown = (text.split(/\r\n?|\n/)[line - 1] ?? '').slice(from, from + 100);
  return `    ${shown.replaceAll('\t', ' ')}\n    ${' '.repeat(column - from)}^`;
}

/**
 * @param {string} text
 * @returns {{ source: string, ast: any }}
 */
function parseExpression(text) {
  const statements = parseStatements(`(${text}\n)`);
  const ast = statements.length === 1 ? statements[0].expression : null;
  if (!/^(Arrow)?FunctionExpression$/.test(ast?.type)) {
    throw new Error(`Expected the source of one function, but got:\n${excerpt(text, 1, 0)}`);
  }
  return { source: `(${text}\n)`, ast };
}

/**
 * A method's text lacks the word `function`, and its name need not be an identifier.
 * @param {string} text
 */
function parseFunctionOrMethod(text) {
  try {
    const parsed = parseExpression(text);
    return { ...parsed, name: parsed.ast.id?.name ?? '' };
  } catch (error) {
    const key = /^\s*(?:([\p{ID_Continue}$#]+)|'[^']*'|"[^"]*"|\[[^\]]*\])\s*(?=\()/u.exec(text);
    if (!key || key[1] === 'function') throw error;
    return { ...parseExpression(`function ${text.slice(key[0].length)}`), name: key[1] ?? '' };
  }
}

/**
 * Parses a function, an arrow function, a method, or the text of one.
 * @param {import('./types').Source} source
 * @returns {ParsedFunction} Shared between callers, who must not change it.
 */
function parseFunction(source) {
  const text = String(source);
  const known = cache.get(text);
  if (known) return known;
  if (/^function[^{]*\{\s*\[native code\]\s*\}$/.test(text)) {
    throw new Error('A bound or built-in function has no source to compile. Pass the original.');
  }
  const { name, source: wrapped, ast } = parseFunctionOrMethod(withoutSemicolon(text));
  /** @type {any[]} */
  const parameters = ast.params;
  const optional = parameters.findIndex(({ type }) => type === 'AssignmentPattern');
  const parsed = {
    name,
    parameters: parameters.map((node, i) => (node.left ?? node).name ?? `argument${i}`),
    required: optional < 0 ? parameters.length : optional,
    source: wrapped,
    ast,
  };
  if ((cachedLength += text.length) > MAX_CACHED_LENGTH) {
    cache.clear();
    cachedLength = text.length;
  }
  cache.set(text, parsed);
  return parsed;
}

/** @param {string} text */
function withoutSemicolon(text) {
  const trimmed = text.trim();
  return trimmed.endsWith(';') ? trimmed.slice(0, -1) : trimmed;
}

module.exports = { excerpt, parseFunction, parseStatements };
