'use strict';
// The steady heat of a plate with one hot edge, by Jacobi sweeps until it stops changing.

const assert = require('node:assert');
const { GPU } = require('..');

const n = 65;
const gpu = new GPU();

const sweep = gpu.createKernel(
  /** @param {number[][]} u */
  function (u) {
    const { x, y } = this.thread;
    if (x === 0 || y === 0 || x === this.output.x - 1 || y === this.output.y - 1) return u[y][x];
    return 0.25 * (u[y][x - 1] + u[y][x + 1] + u[y - 1][x] + u[y + 1][x]);
  },
  { output: [n, n] },
);
const settled = gpu.createKernel(
  /** @param {number[][]} next @param {number[][]} previous */
  function (next, previous) {
    let change = 0;
    for (let y = 0; y < next.length; y++) {
      for (let x = 0; x < next[y].length; x++)
        change = Math.max(change, Math.abs(next[y][x] - previous[y][x]));
    }
    return change < 1e-3 ? 1 : 0;
  },
  { output: [1] },
);

const plate = Array.from({ length: n }, (_, y) => new Float32Array(n).fill(y === 0 ? 100 : 0));
const { state, rounds, converged } = gpu.iterate(
  plate,
  (u) => Array.from({ length: 16 }).reduce((heat) => sweep(/** @type {typeof u} */ (heat)), u),
  { limit: 10000, until: settled },
);

// Turning the plate four ways and adding gives 100 everywhere, so its centre is at 25.
const centre = /** @type {Float32Array[]} */ (state.toArray())[32][32];
assert.ok(converged && Math.abs(centre - 25) < 0.2);
console.log(`the centre is at ${centre.toFixed(2)} after ${16 * rounds} sweeps`);
