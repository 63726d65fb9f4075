'use strict';
// A kernel with its settings fixed: its program, its constants, and a variant for each list of
// argument kinds.

const addon = require('./addon');
const { encodeProgram, parseFunction } = require('./compiler');
const { CLAMPED, FLOAT32, FLOAT64, elementNamed, elementWithCode } = require('./elements');
const { Handle } = require('./handle');
const { capture, declare, freeze, typeName } = require('./values');

/** @typedef {import('./compiler/types').Kind} Kind */
/** @typedef {import('./kernel').Kernel} Kernel */
/** @typedef {import('./addon').Lowered & {handle: Handle}} Lowered */

const MAX_SHARED = 256;

/** By program and variant, oldest first, so that a kernel made again is not lowered again. @type {Map<string, Lowered>} */
const shared = new Map();

/** @param {string} program @param {string} variant */
function lower(program, variant) {
  const key = variant + program;
  let lowered = shared.get(key);
  if (!lowered) {
    const made = addon.lower(program, variant);
    lowered = { ...made, handle: new Handle(made.id) };
  }
  shared.delete(key);
  shared.set(key, lowered);
  if (shared.size > MAX_SHARED) shared.delete(/** @type {string} */ (shared.keys().next().value));
  return lowered;
}

/** @param {Kernel} kernel @returns {import('./compiler/types').Program} */
function programOf(kernel) {
  return {
    kernel: kernel.source,
    returnType: kernel.declaredReturnType,
    functions: kernel.functions,
    maps: kernel.subKernels?.map(({ property, source }) => ({ key: property, source })),
    nativeFunctions: kernel.nativeFunctions,
    injectedNative: kernel.injectedNative,
  };
}

class Build {
  /** @type {Map<string, Lowered>} */
  #variants = new Map();
  /** @type {Kind[]} */
  #lastKinds = [];
  /** @type {Lowered | null} */
  last = null;
  /** The constants that are arrays, by slot. @type {import('./texture').Texture[]} */
  constantArrays = [];

  /** @param {Kernel} kernel */
  constructor(kernel) {
    const real = kernel.precision === 'double' ? FLOAT64 : FLOAT32;
    const { parameters, required } = parseFunction(kernel.source);
    this.program = encodeProgram(programOf(kernel));
    this.required = required;
    this.parameters = parameters.map((name, i) =>
      declare(`argument ${name}`, kernel.declaredArgumentTypes?.[i], real),
    );
    this.device = kernel.device ? addon.findDevice(kernel.device) : 0;
    this.outputType = kernel.outputType ? elementNamed(kernel.outputType) : undefined;
    if (kernel.graphical) this.outputType = kernel.pipeline ? FLOAT32 : elementNamed('Uint8Array');
    this.settings = {
      constants: this.#freezeConstants(kernel, real),
      precision: kernel.precision,
      math: kernel.math,
      boundary: kernel.boundary ?? undefined,
      loopMaxIterations: Math.min(
        Math.ceil(Number(kernel.loopMaxIterations)) || 0,
        Number.MAX_SAFE_INTEGER,
      ),
      outputType: this.outputType === CLAMPED ? 'u8clamped' : this.outputType?.name,
      graphical: Boolean(kernel.graphical),
    };
  }

  /** @param {Kernel} kernel @param {import('./elements').Element} real */
  #freezeConstants(kernel, real) {
    const captured = (kernel.capturedConstants ??= new Map());
    return Object.entries(kernel.constants ?? {}).map(([name, value]) => {
      const declared = kernel.declaredConstantTypes?.[name];
      const parameter = declare(`constant ${name}`, declared, real);
      if (!captured.has(name)) captured.set(name, capture(value, parameter, this.device));
      kernel.constantTypes = {
        ...kernel.constantTypes,
        [name]: declared ?? typeName(value, kernel.strictIntegers),
      };
      return { name, ...freeze(captured.get(name), parameter, this.constantArrays) };
    });
  }

  /** @param {Kind[]} kinds */
  variant(kinds) {
    const last = this.#lastKinds;
    let same = kinds.length === last.length;
    for (let i = 0; same && i < kinds.length; i++) same = kinds[i] === last[i];
    if (same && this.last) return this.last;

    const variant = JSON.stringify({ arguments: kinds, ...this.settings });
    const lowered = this.#variants.get(variant) ?? lower(this.program, variant);
    if (this.#variants.size < MAX_SHARED) this.#variants.set(variant, lowered);
    this.#lastKinds = kinds;
    return (this.last = lowered);
  }

  /** @param {number} code */
  elementOfOutput(code) {
    if (code === FLOAT32.code) return FLOAT32;
    return code === this.outputType?.code ? this.outputType : elementWithCode(code);
  }
}

module.exports = { Build, programOf };
