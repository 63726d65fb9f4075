'use strict';
// What a benchmark job is, and the data it runs on.

/**
 * @typedef {object} Running
 * @property {() => any} call Host arrays in and out. It may give a promise.
 * @property {(x: number, y: number) => number} expected
 */

/**
 * @typedef {object} Job
 * @property {string} name
 * @property {{cpu?: number[], gpu?: number[]}} sizes
 * @property {{cpu?: number, gpu?: number}} [target] Times GPU.js, at the first size.
 * @property {boolean} [againstDefault] On a CPU, the peer is GPU.js's default mode, not its best.
 * @property {number} [outliers] The share of cells that may differ, where rounding is amplified.
 * @property {(gpu: any, n: number, input: (flat: any, size: number[]) => any) => Running} start
 */

/** @typedef {(this: import('../..').IKernelFunctionThis<any>, ...args: any[]) => any} Source */

let state = 1;

/** @param {number} length */
function random(length, low = 0, high = 1) {
  const values = new Float32Array(length);
  for (let i = 0; i < length; i++) {
    state = (state * 48271) % 2147483647;
    values[i] = low + ((high - low) * state) / 2147483647;
  }
  return values;
}

/** A flat array that is passed as an Input, and read by the reference as rows. */
class Grid {
  /** @param {number} width @param {number} height @param {Float32Array | Uint32Array} [flat] */
  constructor(width, height, flat = random(width * height)) {
    this.flat = flat;
    this.size = [width, height];
    this.rows = Array.from({ length: height }, (_, y) => flat.subarray(y * width, (y + 1) * width));
  }
}

/** @param {any} gpu @param {Source} source @param {number[]} output @param {object} [settings] */
function kernelOf(gpu, source, output, settings) {
  // GPU.js ends loops at 1,000 rounds unless told otherwise.
  const limit = 'devices' in gpu.constructor ? {} : { loopMaxIterations: 1e8 };
  return gpu.createKernel(source, { output, ...limit, ...settings });
}

/**
 * A job that is one kernel, checked against the same function run as plain JavaScript.
 * @param {Source} source
 * @param {(n: number) => {output: number[], args?: any[], constants?: object, math?: string}} setUp
 * @returns {Job['start']}
 */
function oneKernel(source, setUp) {
  return (gpu, n, input) => {
    const { output, args = [], constants, math } = setUp(n);
    const settings = { constants: { n, ...constants }, math };
    const kernel = kernelOf(gpu, source, output, settings);
    const given = args.map((arg) => (arg instanceof Grid ? input(arg.flat, arg.size) : arg));
    const plain = args.map((arg) => (arg instanceof Grid ? arg.rows : arg));
    const size = { x: output[0], y: output[1] ?? 1, z: 1 };
    return {
      call: () => kernel(...given),
      expected: (x, y) =>
        source.apply(
          /** @type {any} */ ({ thread: { x, y, z: 0 }, output: size, ...settings }),
          plain,
        ),
    };
  };
}

module.exports = { Grid, kernelOf, oneKernel, random };
