'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { test } = require('node:test');
const { GPU, configure, startProfile, statistics, stopProfile } = require('../..');
const support = require('./support');

const { F } = support;
const gpu = new GPU();
const [add, addOne, double] = [support.add, support.addOne, support.double].map((source) =>
  gpu.createKernel(source, { output: [2] }),
);
const halves = gpu.createKernelMap(
  { half: 'function half(v) { return v / 2; }' },
  'function (a) { return half(a[this.thread.x]) + 1; }',
  { output: [2] },
);

test('combined kernels nest, and leave their parts as they were', () => {
  const inner = gpu.combineKernels(add, double, (a, b) => double(add(a, b)));
  const outer = gpu.combineKernels(inner, halves, (a) => halves(inner(inner(a, a), a)));
  assert.deepEqual(inner([1, 2], [3, 4]), F(8, 12));
  assert.deepEqual(outer([1, 2]), { result: F(6, 11), half: F(5, 10) });
  assert.deepEqual(double([1, 2]), F(2, 4));
  const method = gpu.combineKernels(function () {
    return double(this.values);
  });
  assert.deepEqual({ values: [1, 2], method }.method(), F(2, 4));
  assert.throws(() => new GPU({ mode: 'async' }).combineKernels(() => {}), /async/);
});

test('a chain fuses into one launch, unless fusion is off', (t) => {
  t.after(() => configure({ fusion: 'auto' }));
  const chain = gpu.combineKernels((a) => addOne(double(addOne(a))));
  const launches = (fusion) => {
    configure({ fusion });
    const before = statistics().launches;
    assert.deepEqual(chain([1, 2]), F(5, 7));
    return statistics().launches - before;
  };
  assert.deepEqual([launches('off'), launches('always')], [3, 1]);
  assert.match(chain.explain([1, 2]), /fus/);
});

test('a pipeline is traced once, and again after setConstants', async () => {
  let traces = 0;
  const pipeline = gpu.createPipeline(
    function (u, q) {
      traces++;
      for (let i = 0; i < this.constants.rounds; i++) u = add(u, q);
      return { u, both: [double(u), q] };
    },
    { constants: { rounds: 3 } },
  );
  const given = [1, 2];
  const calls = [pipeline(given, [10, 20]), pipeline([0, 0], [1, 1])];
  given.fill(9);
  assert.deepEqual(await calls[0], { u: F(31, 62), both: [F(62, 124), F(10, 20)] });
  assert.deepEqual((await calls[1]).u, F(3, 3));
  assert.deepEqual((await pipeline.setConstants({ rounds: 1 })([0, 0], [1, 1])).u, F(1, 1));
  assert.deepEqual([traces, pipeline.backend], [2, 'gpu']);
  await pipeline.destroy();
  await assert.rejects(pipeline([0, 0], [1, 1]), /destroyed/);
});

test('pipelines nest, with maps, combined kernels and the library inside', async () => {
  const inner = gpu.createPipeline((a) => halves(a).half);
  const combined = gpu.combineKernels((a) => double(inner(a)));
  const outer = gpu.createPipeline((a) => gpu.cumsum(add(combined(a), inner(a))));
  assert.deepEqual(combined([2, 4]), F(2, 4));
  assert.deepEqual(await outer([2, 4]), F(3, 9));
});

test('a pipeline that breaks a rule rejects, naming the rule', async () => {
  let stranger;
  await gpu.createPipeline((a) => (stranger = double(a)))([1, 2]);
  const foreign = new GPU().createKernel(support.double, { output: [2] });
  assert.throws(() => gpu.createPipeline('text'), /function/);
  for (const [source, rule] of [
    [(a) => double(a)[0], /cannot be read during orchestration/],
    [(a) => double(a).toArray(), /cannot be read during orchestration/],
    [(a) => double(a) + 1, /arithmetic/],
    [(a) => add(a, [Math.random(), 0]), /Math.random/],
    [(a) => foreign(a), /same GPU/],
    [(a) => add(a, stranger), /another trace/],
    [async (a) => double(a), /async/],
    [(a) => gpu.createKernel(support.double)(a), /output/],
    [() => 5, /must return/],
  ]) {
    await assert.rejects(gpu.createPipeline(source)([1, 2]), rule);
  }
});

test('iterate stops on its condition or at its limit', async () => {
  const passed = gpu.createKernel((a, bound) => (a[0] > bound ? 1 : 0), { output: [1] });
  const run = (start, limit) =>
    gpu.iterate(start, (a) => double(a), { limit, until: (next) => passed(next, 1000) });
  const early = run([1, 3], 50);
  assert.deepEqual(
    [early.state.toArray(), early.rounds, early.converged],
    [F(1024, 3072), 10, true],
  );
  const late = run([1, 3], 4);
  assert.deepEqual([late.state.toArray(), late.rounds, late.converged], [F(16, 48), 4, false]);
  const { state } = gpu.iterate({ a: [0, 1], b: [1, 1] }, ({ a, b }) => ({ b: add(a, b), a: b }), {
    limit: 10,
  });
  assert.deepEqual(state.a.toArray(), F(55, 89));

  const pipeline = gpu.createPipeline((a, b) =>
    gpu.iterate(a, (sum) => add(sum, b), { limit: 99, until: (next) => passed(next, 10) }),
  );
  assert.deepEqual(await pipeline([0, 0], [4, 1]), { state: F(12, 3), rounds: 3, converged: true });
  assert.throws(() => gpu.iterate([1, 2], double, {}), /limit/);
  const noise = gpu.createKernel(() => Math.random(), { output: [2] });
  assert.throws(() => gpu.iterate([1, 2], () => noise(), { limit: 2 }), /Math.random/);
});

test('a profile is a trace that names the launches', (t) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'cellwise-'));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  const file = path.join(folder, 'trace.json');
  startProfile(file);
  double([1, 2]);
  stopProfile();
  assert.ok(JSON.parse(fs.readFileSync(file, 'utf8')).some(({ ph }) => ph === 'X'));
});

test("in mode 'cpu' a combined function may index its kernels' results", () => {
  const plain = new GPU({ mode: 'cpu' });
  const twice = plain.createKernel(support.double, { output: [2] });
  assert.deepEqual(plain.combineKernels(twice, (a) => twice([twice(a)[1], 0]))([1, 2]), F(8, 0));
});

test('a kernel in the middle of a chain warns, once', async (t) => {
  const warn = t.mock.method(console, 'warn', () => {});
  for (const [i, wrap] of [gpu.combineKernels, gpu.createPipeline].entries()) {
    const [middle, last] = [
      `function middle${i}(a) { return a[this.thread.x]; }`,
      support.double,
    ].map((source) => gpu.createKernel(source, { output: [50000] }));
    const chain = wrap.call(gpu, (a) => last(middle(a)));
    for (let call = 0; call < 2; call++) {
      await chain([1]);
      assert.equal(warn.mock.callCount(), i + 1);
    }
    assert.match(warn.mock.calls[i].arguments[0], /middle/);
  }
});
