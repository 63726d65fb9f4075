'use strict';
// The calls that a pipeline's function made, written down once and made again at each call.

const { cellsOf } = require('./launch');
const { scope, within } = require('./scope');
const { isTexture, leavesOf, mapLeaves } = require('./tree');
const { capture } = require('./values');
const { FLOAT32, FLOAT64 } = require('./elements');

/** @typedef {import('./kernel').Kernel} Kernel */
/** @typedef {{trace: Trace, slot: number, key?: string | number}} Origin */
/** @typedef {{action: (args: any[]) => any, args: any[], slot: number, mayCloseOver: boolean}} Step */

/** Where each stand-in's value will come from. @type {WeakMap<object, Origin>} */
const origins = new WeakMap();

/** @param {any} value @returns {value is object} */
function isStandIn(value) {
  return origins.has(value);
}

/** @returns {never} */
function refuseRead() {
  throw new Error(
    'pipeline intermediate results cannot be read during orchestration: pass them to kernels, or return them',
  );
}

/** @type {ProxyHandler<object>} */
const UNREADABLE = {
  get(_, key) {
    if (key !== Symbol.toPrimitive) refuseRead();
    throw new Error(
      'pipeline intermediate results cannot be used in arithmetic or conditions: use this.constants, or iterate',
    );
  },
  set: refuseRead,
  has: refuseRead,
  ownKeys: refuseRead,
};

class Trace {
  /** @type {Step[]} */
  steps = [];
  /** The last step that uses each slot. @type {number[]} */
  lastUse = [];
  /** Plain arrays are kept as float64 if any kernel wants them so. */
  real = FLOAT32;

  /**
   * @param {import('./gpu').GPU} gpu
   * @param {(args: any[]) => any} orchestrate
   * @param {number} count Of arguments.
   */
  constructor(gpu, orchestrate, count) {
    this.gpu = gpu;
    this.count = count;
    const args = Array.from({ length: count }, (_, slot) => this.#standIn({ slot }));
    const { random } = Math;
    Math.random = () => {
      throw new Error(
        "Math.random() during a pipeline's orchestration would give one number for every call: draw it in a kernel",
      );
    };
    try {
      this.result = within({ trace: this }, () => orchestrate(args));
    } finally {
      Math.random = random;
    }
    const returned = leavesOf(this.result, isStandIn);
    if (returned.length === 0)
      throw new Error(
        "a pipeline's function must return the result of a kernel, or an array or object of them",
      );
    this.#noteUses(returned, Infinity);
  }

  /** @param {Omit<Origin, 'trace'>} origin */
  #standIn(origin) {
    const standIn = new Proxy(Object.create(null), UNREADABLE);
    origins.set(standIn, { ...origin, trace: this });
    return standIn;
  }

  /** @param {object[]} standIns @param {number} step */
  #noteUses(standIns, step) {
    for (const standIn of standIns) {
      const { trace, slot } = /** @type {Origin} */ (origins.get(standIn));
      if (trace !== this)
        throw new Error('this intermediate result belongs to another trace of a pipeline');
      this.lastUse[slot] = step;
    }
  }

  /**
   * Writes down one operation. What is not a stand-in is frozen as it is now.
   * @param {(args: any[]) => any} action
   * @param {any[]} args
   * @param {{keys?: (string | number)[], mayCloseOver?: boolean}} [options] `keys` are those of a
   *   result that is an object. `mayCloseOver` says that it may use any earlier result.
   * @returns {any}
   */
  record(action, args, { keys, mayCloseOver = false } = {}) {
    const slot = this.count + this.steps.length;
    const frozen = args.map((value) => {
      const standIns = leavesOf(value, isStandIn);
      this.#noteUses(standIns, this.steps.length);
      if (standIns.length > 0) return value;
      return isTexture(value)
        ? value.clone()
        : capture(value, { label: 'an argument in a pipeline', real: this.real }, 0);
    });
    this.steps.push({ action, args: frozen, slot, mayCloseOver });
    if (!keys) return this.#standIn({ slot });
    return Object.fromEntries(keys.map((key) => [key, this.#standIn({ slot, key })]));
  }

  /** @param {Kernel} kernel @param {any[]} args */
  recordKernel(kernel, args) {
    if (kernel.gpu !== this.gpu)
      throw new Error('a pipeline can only call kernels of the same GPU instance');
    if (kernel.graphical) throw new Error('a pipeline cannot call a graphical kernel');
    cellsOf(kernel);
    if (kernel.precision === 'double') this.real = FLOAT64;
    // The function may resize a kernel between its calls.
    const { output } = kernel;
    /** @param {any[]} values */
    const action = (values) => {
      const current = kernel.output;
      kernel.output = output;
      try {
        return kernel.chain(values);
      } finally {
        kernel.output = current;
      }
    };
    const keys = kernel.subKernels
      ? ['result', ...kernel.subKernels.map(({ property }) => property)]
      : undefined;
    return this.record(action, args, { keys });
  }

  /** Makes the calls, and gives the result as textures that the caller owns. @param {any[]} args */
  replay(args) {
    const slots = args.map((value, i) =>
      isTexture(value)
        ? value.clone()
        : capture(value, { label: `argument ${i + 1} of the pipeline`, real: this.real }, 0),
    );
    /** @param {object} standIn */
    const valueOf = (standIn) => {
      const { slot, key } = /** @type {Origin} */ (origins.get(standIn));
      return key === undefined ? slots[slot] : slots[slot][key];
    };
    /** @param {any[]} values */
    const resolve = (values) => values.map((value) => mapLeaves(value, isStandIn, valueOf));
    /** @param {number} slot */
    const release = (slot) => {
      // Textures inside an object argument are the caller's own.
      const owned =
        slot < this.count && !isTexture(slots[slot]) ? [] : leavesOf(slots[slot], isTexture);
      for (const texture of owned) texture.delete();
    };
    const closes = this.steps.some(({ mayCloseOver }) => mayCloseOver);
    try {
      within({ chainDepth: scope.chainDepth + 1, resolve: closes ? resolve : null }, () => {
        this.steps.forEach(({ action, args: values, slot }, step) => {
          slots[slot] = action(resolve(values));
          for (const value of closes ? [] : values) {
            const origin = origins.get(value);
            if (origin && this.lastUse[origin.slot] === step) release(origin.slot);
          }
        });
      });
      return mapLeaves(resolve([this.result])[0], isTexture, (texture) => texture.clone());
    } finally {
      slots.forEach((_, slot) => release(slot));
    }
  }
}

module.exports = { Trace };
