'use strict';
// Draws rings, blurs them with a 5 x 5 filter, and writes rings.ppm.

const assert = require('node:assert');
const fs = require('node:fs');
const { GPU } = require('..');

const output = [640, 480];
const gpu = new GPU();

const draw = gpu.createKernel(
  function () {
    return Math.floor(Math.hypot(this.thread.x - 320, this.thread.y - 240) / 12) % 2;
  },
  { output, pipeline: true },
);
const blur = gpu.createKernel(
  /** @param {number[][]} image @param {number[]} taps */
  function (image, taps) {
    let light = 0;
    for (let j = 0; j < 5; j++) {
      for (let i = 0; i < 5; i++)
        light += image[this.thread.y + j - 2][this.thread.x + i - 2] * taps[j] * taps[i];
    }
    this.color(light, 0.5 * light + 0.2, 1 - light);
  },
  { output, graphical: true, boundary: 'clamp' },
);

blur(
  draw(),
  [1, 4, 6, 4, 1].map((tap) => tap / 16),
);
const rgb = blur.getPixels().filter((_, i) => i % 4 !== 3);
assert.ok(rgb.some((byte, i) => i % 3 === 0 && byte > 0 && byte < 255));
fs.writeFileSync(
  'rings.ppm',
  Buffer.concat([Buffer.from(`P6 ${output.join(' ')} 255\n`), Buffer.from(rgb)]),
);
console.log('wrote rings.ppm');
