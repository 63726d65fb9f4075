'use strict';
// Each cell adds up everything above it. The compiler turns that into one pass down the columns.

const assert = require('node:assert');
const { GPU } = require('..');

const [width, height] = [1920, 1080];
const pixels = Uint32Array.from({ length: width * height }, (_, i) => (i * 7) % 256);

const sumDown = new GPU().createKernel(
  /** @this {import('..').IKernelFunctionThis<{pixels: Uint32Array, width: number}>} */
  function () {
    const { pixels, width } = this.constants;
    const row = Math.floor(this.thread.x / width);
    const col = this.thread.x % width;
    let sum = 0;
    for (let r = 1; r <= row; r++) sum += pixels[(r - 1) * width + col];
    return sum + pixels[this.thread.x];
  },
  { output: [width * height], constants: { pixels, width }, outputType: 'Uint32Array' },
);

const expected = pixels.slice();
for (let i = width; i < expected.length; i++) expected[i] += expected[i - width];
assert.deepStrictEqual(sumDown(), expected);
console.log(sumDown.explain());
