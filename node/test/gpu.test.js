'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const cellwise = require('../..');
const { F, addOne, double, runNode } = require('./support');

const { GPU, HeadlessGLKernel, alias, input, plugins, utils } = cellwise;

test('import and require give the same names', () => {
  const names = runNode([
    '--input-type=module',
    '-e',
    `import * as all from './node/lib/index.js'; console.log(Object.keys(all).join())`,
  ]);
  for (const name of Object.keys(cellwise)) assert.ok(names.trim().split(',').includes(name), name);
  assert.equal(typeof plugins, 'object');
  assert.equal(HeadlessGLKernel.features.kernelMap, true);
  assert.equal(typeof HeadlessGLKernel.features.maxTextureSize, 'number');
});

test('support flags are those of GPU.js with headless GL', () => {
  for (const name of ['GPU', 'HeadlessGL', 'KernelMap', 'SinglePrecision'])
    assert.equal(GPU[`is${name}Supported`], true);
  for (const name of ['WebGL', 'WebGL2', 'Canvas', 'OffscreenCanvas', 'GPUHTMLImageArray'])
    assert.equal(GPU[`is${name}Supported`], false);
});

test('modes', () => {
  for (const settings of [undefined, null, {}, { mode: undefined }, { mode: null }])
    assert.equal(new GPU(settings).mode, 'gpu');
  for (const [mode, inner] of Object.entries({
    gpu: 'gpu',
    headlessgl: 'gpu',
    cpu: 'cpu',
    dev: 'cpu',
  })) {
    const gpu = new GPU({ mode });
    const kernel = gpu.createKernel(double, { output: [2] });
    assert.equal(gpu.mode, mode);
    assert.equal(kernel.kernel.constructor.mode, inner);
    assert.deepEqual(kernel([1, 2]), F(2, 4));
    assert.deepEqual(gpu.kernels, [kernel.kernel]);
  }
  for (const mode of ['auto', 'webgl', 'nonsense'])
    assert.throws(() => new GPU({ mode }), /not supported/);
});

test('devices are listed and chosen, and a missing one is an error', () => {
  assert.equal(GPU.devices.filter(({ isDefault }) => isDefault).length, 1);
  for (const { name } of GPU.devices) {
    const kernel = new GPU({ device: name }).createKernel(double, { output: [2] });
    assert.deepEqual(kernel([1, 2]), F(2, 4));
    assert.match(kernel.explain([1, 2]), new RegExp(name));
  }
  assert.throws(() => new GPU({ device: 'cuda:99' }), /cuda:99/);
});

test('the canvas and context appear with the first kernel', () => {
  const gpu = new GPU();
  assert.deepEqual([gpu.canvas, gpu.context], [null, null]);
  const kernel = gpu.createKernel(function () {});
  assert.ok(gpu.canvas && gpu.canvas === kernel.canvas && gpu.context === kernel.context);
  assert.equal(gpu.context.getError(), 0);
});

test('dev mode calls the function itself', () => {
  const gpu = new GPU({ mode: 'dev' });
  const seen = [];
  const kernel = gpu.createKernel(
    function (a, b) {
      seen.push(this.thread.y);
      return [a[this.thread.y][0], b[0] + this.constants.c];
    },
    { output: [1, 2], constants: { c: 10 } },
  );
  kernel.build([[1]], [1]);
  const texture = new GPU().createKernel(addOne, { output: [1], pipeline: true })([4]);
  assert.deepEqual(kernel(input([1, 2], [1, 2]), texture), [[F(1, 15)], [F(2, 15)]]);
  assert.deepEqual(seen, [0, 1]);
  assert.throws(() => gpu.createPipeline(() => {}), /dev/);
});

test('alias and getMinifySafeName', () => {
  const renamed = alias('triple', (x) => x * 3);
  assert.equal(renamed(2), 6);
  assert.match(String(renamed), /^function triple\(x\)/);
  const kernel = new GPU().createKernel('function () { return triple(2); }', {
    output: [1],
    functions: [renamed],
  });
  assert.deepEqual(kernel(), F(6));
  assert.equal(
    utils.getMinifySafeName(() => double),
    'double',
  );
  assert.equal(
    utils.getMinifySafeName(function () {
      return addOne;
    }),
    'addOne',
  );
  assert.throws(() => utils.getMinifySafeName(() => double(1)), /identifier/);
});

test('destroying', async () => {
  const gpu = new GPU();
  const [first, second] = [double, addOne].map((source) =>
    gpu.createKernel(source, { output: [1] }),
  );
  first.destroy();
  assert.deepEqual(gpu.kernels, [second.kernel]);
  assert.throws(() => first([1]), /destroyed/);
  const destroyed = gpu.destroy();
  assert.deepEqual(second([1]), F(2));
  await destroyed;
  assert.deepEqual(gpu.kernels, []);
});

test('workers share kernels and devices, and the process exits by itself', () => {
  const script = `
    const { Worker } = require('node:worker_threads');
    const job = \`
      const { parentPort, workerData } = require('node:worker_threads');
      const gpu = new (require(process.cwd()).GPU)();
      const step = gpu.createKernel(function (a) { return a[this.thread.x] + 1; }, { output: [300000], pipeline: true });
      let state = new Float32Array(300000).fill(workerData);
      for (let i = 0; i < 50; i++) state = step(state);
      parentPort.postMessage(state.toArray()[299999]);\`;
    let total = 0;
    for (let i = 0; i < 4; i++) new Worker(job, { eval: true, workerData: i }).on('message', (n) => (total += n));
    process.on('exit', () => console.log(total));`;
  assert.equal(runNode(['-e', script]).trim(), '206');
});

test('kernels made in a loop and never destroyed hold steady memory', () => {
  const gpu = new GPU();
  const kept = gpu.createKernel(double, { output: [1] });
  const table = new Float32Array(1 << 20).fill(3);
  let peak = 0;
  for (let i = 0; i < 600; i++) {
    const settings = { output: [1], constants: { table } };
    const owner = i % 2 ? gpu : new GPU();
    assert.equal(
      owner.createKernel('function () { return this.constants.table[9]; }', settings)()[0],
      3,
    );
    peak = Math.max(peak, cellwise.statistics().bytesInUse);
  }
  assert.ok(peak < 2 ** 29, `${peak} bytes`);
  assert.equal(gpu.kernels[0], kept.kernel);
});
