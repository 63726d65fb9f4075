'use strict';
// A 2000 x 2000 product written the naive way, then scaled with no trip to the host.

const assert = require('node:assert');
const { GPU } = require('..');

const n = 2000;
const random = () =>
  Array.from({ length: n }, () => Array.from({ length: n }, () => Math.floor(Math.random() * 10)));
const [a, b] = [random(), random()];

const gpu = new GPU();
const multiply = gpu.createKernel(
  /** @param {number[][]} a @param {number[][]} b */
  function (a, b) {
    let sum = 0;
    for (let k = 0; k < b.length; k++) sum += a[this.thread.y][k] * b[k][this.thread.x];
    return sum;
  },
  { output: [n, n], pipeline: true },
);
const scale = gpu.createKernel(
  /** @param {number[][]} c @param {number} factor */
  function (c, factor) {
    return c[this.thread.y][this.thread.x] * factor;
  },
  { output: [n, n] },
);

scale(multiply(a, b), 0.5);
const start = performance.now();
const half = /** @type {Float32Array[]} */ (scale(multiply(a, b), 0.5));
const seconds = (performance.now() - start) / 1000;

for (let y = 0; y < n; y += 97) {
  const x = (y * 31) % n;
  assert.strictEqual(half[y][x], a[y].reduce((sum, value, k) => sum + value * b[k][x], 0) / 2);
}
console.log(multiply.explain(a, b));
console.log(`${((2 * n ** 3) / seconds / 1e9).toFixed(0)} GFLOP/s, from nested arrays to rows`);
