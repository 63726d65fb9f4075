'use strict';

const { parseFunction, parseStatements } = require('./parse');

/** @typedef {import('./types').Program} Program */
/** @typedef {import('./types').Definition} Definition */

/**
 * One function of a program.
 * @typedef {object} Unit
 * @property {string} name
 * @property {string} source The text that positions in `ast` refer to.
 * @property {any} ast
 * @property {(string | null)[]} [argumentTypes]
 * @property {string | null} [returnType]
 */

/**
 * Top-level declarations of native code.
 * @typedef {{ source: string, statements: any[], glsl: boolean }} Library
 */

/**
 * @param {Definition} definition
 * @returns {Unit}
 */
function unitOf({ source, name, argumentTypes, returnType }) {
  const parsed = parseFunction(source);
  return {
    name: name || parsed.name || (typeof source === 'function' ? source.name : ''),
    source: parsed.source,
    ast: parsed.ast,
    argumentTypes: Array.isArray(argumentTypes)
      ? argumentTypes
      : parsed.parameters.map((parameter) => argumentTypes?.[parameter] ?? null),
    returnType,
  };
}

/**
 * GLSL is never valid JavaScript, since its declarations start with two words.
 * @param {string} source
 * @returns {Library}
 */
function libraryOf(source) {
  try {
    return { source, statements: parseStatements(source), glsl: false };
  } catch (error) {
    if (/^\s*function\b/.test(source)) throw error;
    return { source, statements: require('./glsl').translate(source), glsl: true };
  }
}

/**
 * Parses everything that a kernel can call. Later functions and libraries hide earlier ones.
 * @param {Program} program
 * @returns {{ kernel: Unit, functions: Unit[], maps: Unit[], libraries: Library[] }}
 */
function parseProgram(program) {
  const functions = (program.functions ?? []).map(unitOf);
  const libraries = program.injectedNative ? [libraryOf(program.injectedNative)] : [];
  for (const native of program.nativeFunctions ?? []) {
    const text = String(native.source);
    if (typeof native.source === 'function' || /^\s*(function\b|\()/.test(text)) {
      functions.push(unitOf(native));
    } else {
      libraries.push(libraryOf(text));
    }
  }
  return {
    kernel: unitOf({ source: program.kernel, returnType: program.returnType }),
    functions,
    maps: (program.maps ?? []).map(({ key, source }) =>
      unitOf({ source, name: parseFunction(source).name || String(key) }),
    ),
    libraries,
  };
}

/**
 * JSON has no BigInt and no Infinity, which `1e999` is.
 * @param {string} _key
 * @param {unknown} value
 */
function encodable(_key, value) {
  if (typeof value === 'bigint') return null;
  if (typeof value === 'string') return value.toWellFormed?.() ?? value;
  return value === Infinity ? { infinite: true } : value;
}

/**
 * The text of `Request::program`.
 * @param {Program} program
 * @returns {string}
 */
function encodeProgram(program) {
  const parsed = parseProgram(program);
  try {
    return JSON.stringify(parsed, encodable);
  } catch (error) {
    throw new Error('The source is nested too deeply to compile.', { cause: error });
  }
}

module.exports = { encodeProgram, parseProgram };
