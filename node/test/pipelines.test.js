'use strict';
// What a pipeline keeps from one call to the next, and what it must not.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { GPU, statistics } = require('../..');
const support = require('./support');

const { F } = support;
const gpu = new GPU();
const kernelOf = (source, settings) => gpu.createKernel(source, { output: [2], ...settings });
const [add, double] = [support.add, support.double].map((source) => kernelOf(source));

function shifted(a) {
  return a[this.thread.x] + this.constants.by[0];
}

test('numbers, kinds and sizes may change between calls', async () => {
  const scale = kernelOf(function (a, options) {
    return a[this.thread.x] * options.gain + a.length;
  });
  const pipeline = gpu.createPipeline((a, options) => scale(a, options));
  const texture = kernelOf(support.double, { pipeline: true })([1, 2]);
  assert.deepEqual(await pipeline([1, 2], { gain: 2 }), F(4, 6));
  assert.deepEqual(await pipeline([3, 4], { gain: 2 }), F(8, 10));
  assert.deepEqual(await pipeline([3, 4], { gain: Infinity }), F(Infinity, Infinity));
  // Typed arrays are compared by their bytes, and each device has its own pattern for NaN.
  assert.deepEqual([...(await pipeline([3, 4], { gain: NaN }))], [NaN, NaN]);
  assert.deepEqual(await pipeline(Int8Array.of(2, 4, 6), { gain: 0.5 }), F(4, 5));
  assert.deepEqual(await pipeline(texture, { gain: 0.5 }), F(3, 4));
  assert.deepEqual(texture.toArray(), F(2, 4));
});

test('each call draws new random numbers', async () => {
  const noise = kernelOf(() => Math.random(), { randomSeed: 1 });
  const expected = [noise(), noise()];
  noise.setRandomSeed(1);
  const pipeline = gpu.createPipeline(() => noise());
  assert.deepEqual([await pipeline(), await pipeline()], expected);
});

test("a kernel's constants may change between calls, and between steps", async () => {
  const by = kernelOf(support.double, { pipeline: true })([5, 5]);
  const shift = kernelOf(shifted, { constants: { by } });
  const pipeline = gpu.createPipeline((a) => shift(a));
  assert.deepEqual(await pipeline([1, 2]), F(11, 12));
  by.clear();
  assert.deepEqual(await pipeline([1, 2]), F(1, 2));
  shift.setConstants({ by: [3] });
  assert.deepEqual(await pipeline([1, 2]), F(4, 5));
  const steps = gpu.createPipeline((a) =>
    [10, 200].reduce((sum, each) => shift.setConstants({ by: [each] })(sum), a),
  );
  assert.deepEqual(await steps([1, 2]), F(211, 212));
});

test('what the function closes over is frozen as each call met it', async () => {
  const table = [1, 1];
  const pipeline = gpu.createPipeline((a) => {
    let step = double(a);
    const { state } = gpu.iterate({ sum: a }, ({ sum }) => ({ sum: add(sum, step) }), { limit: 3 });
    step = add(state.sum, table);
    table.fill(100);
    return [7, add(step, table), 8];
  });
  assert.deepEqual(await pipeline([1, 2]), [7, F(108, 115), 8]);
  table.fill(0);
  assert.deepEqual(await pipeline(F(1, 2)), [7, F(108, 115), 8]);
});

test('an array that every round uses is kept once', async () => {
  const table = new Float32Array(1 << 18).fill(1);
  const before = statistics().bytesInUse;
  const pipeline = gpu.createPipeline((a) => {
    for (let i = 0; i < 100; i++) a = add(a, table);
    return a;
  });
  assert.deepEqual(await pipeline([0, 1]), F(100, 101));
  assert.ok(statistics().bytesInUse - before < 10 * table.byteLength);
});

test('a result may have a length that depends on the data', async () => {
  const pipeline = gpu.createPipeline((a) => gpu.compact(double(a)));
  assert.deepEqual([await pipeline([0, 2]), await pipeline([1, 2])], [F(4), F(2, 4)]);
});

test('an error in one call spoils no other', async () => {
  const strict = kernelOf(support.addOne, { boundary: 'error' });
  const pipeline = gpu.createPipeline((a) => double(strict(a)));
  const [bad, refused, good] = [pipeline([1]), pipeline(null), pipeline([1, 2])];
  await Promise.all([assert.rejects(bad, /addOne/), assert.rejects(refused, /null/)]);
  assert.deepEqual(await good, F(4, 6));
  assert.deepEqual(double([1, 2]), F(2, 4));
});

test('plain arrays reach double-precision kernels whole', async () => {
  const exact = kernelOf(support.add, { precision: 'double' });
  const [tenths, zeros] = [
    [0.1, 0.2],
    [0, 0],
  ];
  const expected = Float64Array.from(tenths);
  const loop = (start, by) => gpu.iterate(start, (a) => exact(a, by), { limit: 1 }).state;
  assert.deepEqual(loop(tenths, zeros).toArray(), expected);
  assert.deepEqual(await gpu.createPipeline(loop)(tenths, zeros), expected);
  assert.deepEqual(await gpu.createPipeline((by) => loop(tenths, by))(zeros), expected);
  assert.deepEqual(await gpu.createPipeline((a) => exact(a, tenths))(zeros), expected);
  assert.equal(gpu.sum(tenths, { precision: 'double' }), 0.1 + 0.2);
  const shift = kernelOf(shifted, { constants: { by: [0.1] } });
  shift(zeros);
  assert.deepEqual(shift.setPrecision('double')(zeros), Float64Array.of(0.1, 0.1));
  const whole = kernelOf(support.addOne, { outputType: Int32Array });
  const { state } = gpu.iterate([2 ** 24 + 1, 0], whole, { limit: 2 });
  assert.deepEqual(state.toArray(), Int32Array.of(2 ** 24 + 3, 2));
});

test('a pipeline may be the step of a loop', () => {
  const fourfold = gpu.createPipeline((a) => double(double(a)));
  assert.deepEqual(gpu.iterate([1, 2], fourfold, { limit: 2 }).state.toArray(), F(16, 32));
});

test('its constants are those it was given, not what they become', async () => {
  const constants = { by: [1, 1] };
  const pipeline = gpu.createPipeline(
    function (a) {
      return add(a, this.constants.by);
    },
    { constants },
  );
  constants.by = [9, 9];
  assert.deepEqual(await pipeline([1, 2]), F(2, 3));
});
