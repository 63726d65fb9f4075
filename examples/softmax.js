'use strict';
// Every cell finds its row's maximum and sum. The compiler does that once a row.

const assert = require('node:assert');
const { GPU } = require('..');

const [width, height] = [1000, 500];
const scores = Array.from({ length: height }, () =>
  Float32Array.from({ length: width }, () => Math.random() * 8),
);

const softmax = new GPU().createKernel(
  /** @param {number[][]} scores */
  function (scores) {
    const row = scores[this.thread.y];
    let top = -Infinity;
    for (const score of row) top = Math.max(top, score);
    let sum = 0;
    for (const score of row) sum += Math.exp(score - top);
    return Math.exp(row[this.thread.x] - top) / sum;
  },
  { output: [width, height] },
);

for (const row of /** @type {Float32Array[]} */ (softmax(scores))) {
  assert.ok(Math.abs(row.reduce((sum, share) => sum + share) - 1) < 1e-5);
}
console.log(softmax.explain(scores));
