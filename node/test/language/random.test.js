'use strict';
// CELLWISE_RANDOM_KERNELS sets how many kernels are tried, and CELLWISE_RANDOM_SEED the first.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { generate } = require('./generator');
const { evaluate, run } = require('./support');

const count = Number(process.env.CELLWISE_RANDOM_KERNELS ?? 40);
const first = Number(process.env.CELLWISE_RANDOM_SEED ?? 1);

test(`${count} random kernels agree with plain JavaScript`, () => {
  for (let seed = first; seed < first + count; seed++) {
    const { source, settings, args } = generate(seed);
    const expected = evaluate(source, settings, ...args);
    assert.deepEqual(run(source, settings, ...args), expected, `seed ${seed}:\n${source}`);
  }
});
