'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs/promises');
const { test } = require('node:test');
const { GPU, statistics } = require('../..');
const { F, add, addOne, double, matrix, assertRows, runNode } = require('./support');

const gpu = new GPU({ mode: 'async' });

function churn(values) {
  let value = values[this.thread.x];
  for (let i = 0; i < 200000; i++) value = Math.sin(value);
  return value;
}

test('calls capture their arguments, and reject on errors', async () => {
  const kernel = gpu.createKernel(double, { output: [5000] });
  const values = new Float32Array(5000).fill(1);
  const pending = kernel(values);
  values.fill(7);
  assert.deepEqual(await pending, new Float32Array(5000).fill(2));
  await assert.rejects(kernel(null), /null/);
  assert.equal((await kernel.setPipeline(true)(values)).toArray()[0], 14);
  await assert.rejects(kernel.setBoundary('error')([1]), /values/);
  const sync = new GPU().createKernel(double, { output: [1] });
  assert.deepEqual(await sync.exec([2]), F(4));
  await assert.rejects(sync.exec(), /arguments/);
});

test('a pending call is deaf to later settings, deletes and destroys', async () => {
  const texture = await gpu.createKernel(double, { output: [2], pipeline: true })([1, 2]);
  const kernel = gpu.createKernel((a) => [a[0], a[1]], { output: [1] });
  const pipeline = gpu.createPipeline((a) => kernel(a));
  const pending = [kernel(texture), pipeline(texture), kernel.setFlat(true)(texture)];
  texture.delete();
  kernel.setOutput([3]).destroy();
  pipeline.destroy();
  assert.deepEqual(await Promise.all(pending), [[F(2, 4)], [F(2, 4)], F(2, 4)]);
});

test('large results arrive in rows of their own', async () => {
  const table = matrix(600, 601, (y, x) => y * 1000 + x);
  const copy = gpu.createKernel(
    function (a) {
      return a[this.thread.y][this.thread.x];
    },
    { output: [601, 600] },
  );
  assertRows(await copy(table), table);
  assertRows(await gpu.createPipeline((a) => gpu.transpose(gpu.transpose(a)))(table), table);
});

test('no call runs on the event loop, whatever its size', async () => {
  const step = gpu.createKernel(addOne, { output: [70000] });
  const sum = gpu.createKernel(add, { output: [2] });
  const passed = gpu.createKernel((a) => (a[0] > 204 ? 1 : 0), { output: [1] });
  const pipeline = gpu.createPipeline((a) => {
    for (let i = 0; i < 200; i++) a = step(a);
    return gpu.iterate(a, step, { limit: 9, until: (next) => passed(next) }).rounds;
  });
  const large = new Float32Array(70000);
  // It launches nothing, and holds the background until the event loop turns.
  const blocker = gpu.createPipeline((a) => a)([1]);
  const before = statistics().launches;
  const pending = [sum([1, 2], [3, 4]), step(large), pipeline(large), blocker];
  assert.equal(statistics().launches, before);
  assert.equal((await Promise.all(pending))[2], 5);
});

test('calls settle in order, and leave threads for files', async () => {
  const slow = gpu.createKernel(churn, { output: [64] });
  const sum = gpu.createKernel(add, { output: [2] });
  const large = new Float32Array(64).fill(1);
  const order = [];
  const calls = [0, 1, 2, 3, 4].map((i) => slow(large).then(() => order.push(i)));
  calls.push(sum([1, 2], [3, 4]).then(() => order.push(5)));
  await fs.stat(__filename);
  assert.ok(order.length < 6, 'a file operation waited for every kernel');
  await Promise.all(calls);
  assert.deepEqual(order, [0, 1, 2, 3, 4, 5]);
});

test('a picture follows a call that was not awaited', async () => {
  const paint = gpu.createKernel(
    function (red) {
      this.color(red, 0, 0);
    },
    { output: [1, 1], graphical: true },
  );
  paint(0);
  paint(1);
  assert.deepEqual(await paint.getPixels(), Uint8ClampedArray.of(255, 0, 0, 255));
});

test('a process or a worker may end while calls are pending', () => {
  const start = `
    const gpu = new (require(process.cwd()).GPU)({ mode: 'async' });
    const slow = gpu.createKernel(${churn}, { output: [64] });
    for (let i = 0; i < 3; i++) slow(new Float32Array(64).fill(1));`;
  for (const delay of [0, 5, 20]) {
    const exit = `${start} setTimeout(() => { console.log('left'); process.exit(); }, ${delay});`;
    assert.equal(runNode(['-e', exit]).trim(), 'left');
  }
  const tell = `require('node:worker_threads').parentPort.postMessage(0);`;
  const jobs = [start + tell, `${start + tell} for (slow.setAsyncMode(false);;) slow([1]);`];
  const script = `
    const { Worker } = require('node:worker_threads');
    for (const job of ${JSON.stringify(jobs)}) {
      const worker = new Worker(job, { eval: true, stderr: true });
      worker.on('message', () => worker.terminate().then(() => console.log('ended')));
    }`;
  assert.equal(runNode(['-e', script]), 'ended\nended\n');
});
