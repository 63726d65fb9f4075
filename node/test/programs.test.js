'use strict';
// Whole programs of the kinds that GPU.js's users write.

const assert = require('node:assert/strict');
const Module = require('node:module');
const { test } = require('node:test');
const cellwise = require('../..');
const { matrix } = require('./support');

const { GPU, statistics } = cellwise;

function product(a, b) {
  let sum = 0;
  for (let i = 0; i < this.constants.size; i++) sum += a[this.thread.y][i] * b[i][this.thread.x];
  return sum;
}

function assertProduct(rows, a, b, scale = 1) {
  for (let i = 0; i < 200; i++) {
    const [y, x] = [(i * 7919) % a.length, (i * 104729) % a.length];
    assert.equal(rows[y][x], scale * a[y].reduce((sum, value, k) => sum + value * b[k][x], 0));
  }
}

test('a product kept as a texture through the 0.x methods, and then scaled', (t) => {
  t.mock.method(console, 'warn', () => {});
  const [a, b] = [3, 7].map((seed) => matrix(512, 512, (y, x) => (y * seed + x * x) % 10));
  const gpu = new GPU();
  const texture = gpu
    .createKernel(product, { constants: { size: 512 } })
    .dimensions([512, 512])
    .outputToTexture(true)(a, b);
  assertProduct(texture.toArray(), a, b);
  const scale = gpu
    .createKernel(function (c) {
      return c[this.thread.y][this.thread.x] * 2;
    })
    .dimensions([512, 512]);
  assertProduct(scale(texture), a, b, 2);
});

test('a product cut into blocks by hand makes its kernel anew, and compiles once', () => {
  const [n, size] = [2000, 500];
  const [a, b] = [3, 7].map((seed) => matrix(n, n, (y, x) => (y * seed + x * x) % 10));
  const block = (whole, top, left) =>
    whole.slice(top, top + size).map((row) => row.slice(left, left + size));
  const c = matrix(n, n, () => 0);
  let afterFirst;
  for (let top = 0; top < n; top += size) {
    for (let left = 0; left < n; left += size) {
      for (let k = 0; k < n; k += size) {
        const kernel = new GPU().createKernel(product, {
          output: [size, size],
          constants: { size },
        });
        kernel(block(a, top, k), block(b, k, left)).forEach((row, y) =>
          row.forEach((value, x) => (c[top + y][left + x] += value)),
        );
        afterFirst ??= statistics();
      }
    }
  }
  assertProduct(c, a, b);
  const { compiles, diskHits, plans } = statistics();
  assert.deepEqual(
    [compiles, diskHits, plans],
    [afterFirst.compiles, afterFirst.diskHits, afterFirst.plans],
  );
});

test('brain.js trains on cellwise under the name gpu.js', async (t) => {
  const load = Module._load;
  t.mock.method(Module, '_load', (name, ...rest) =>
    name === 'gpu.js' ? cellwise : load(name, ...rest),
  );
  t.mock.method(console, 'warn', () => {});
  // The weights start at random, and some starts do not converge.
  let state = 7;
  t.mock.method(Math, 'random', () => (state = (state * 48271) % 2147483647) / 2147483647);
  const brain = require('brain.js');
  const { feedForward, input, lstmCell, output, target } = brain.layer;
  const xor = [
    [0, 0],
    [0, 1],
    [1, 0],
    [1, 1],
  ].map(([p, q]) => ({ input: [p, q], output: [p ^ q] }));

  const data = xor.map((row) => ({ input: row.input, output: [Math.max(...row.input)] }));
  for (const hiddenLayers of [[3], [4, 9], [9, 4]]) {
    await t.test(
      `NeuralNetworkGPU with layers ${hiddenLayers} learns as NeuralNetwork does`,
      () => {
        const [plain, ours] = [brain.NeuralNetwork, brain.NeuralNetworkGPU].map((Network) => {
          state = 7;
          const net = new Network({ hiddenLayers });
          const { error } = net.train(data, {
            iterations: 3000,
            errorThresh: 1e-9,
            learningRate: 0.6,
          });
          return [error, ...data.map((row) => net.run(row.input)[0])];
        });
        assert.deepEqual(ours.slice(1).map(Math.round), [0, 1, 1, 1]);
        ours.forEach((value, i) =>
          assert.ok(Math.abs(value - plain[i]) < 1e-3, `${value} and ${plain[i]}`),
        );
      },
    );
  }

  await t.test('FeedForward', () => {
    const net = new brain.FeedForward({
      praxisOpts: { decayRate: 0.99 },
      inputLayer: () => input({ height: 2 }),
      hiddenLayers: [
        (layer) => feedForward({ height: 4 }, layer),
        (layer) => feedForward({ height: 1 }, layer),
      ],
      outputLayer: (layer) => target({ height: 1 }, layer),
    });
    net.train(xor, { iterations: 3000, errorThresh: 0.01, errorCheckInterval: 50 });
    assert.deepEqual(
      xor.map((row) => Math.round(net.run(row.input)[0][0])),
      [0, 1, 1, 0],
    );
  });

  await t.test('Recurrent', () => {
    const net = new brain.Recurrent({
      inputLayer: () => input({ height: 1 }),
      hiddenLayers: [(layer, recurrent) => lstmCell({ height: 3 }, layer, recurrent)],
      outputLayer: (layer) => output({ height: 1 }, layer),
    });
    const errors = [];
    net.train([[[0.1], [0.2], [0.3], [0.4]]], {
      iterations: 100,
      errorThresh: 1e-6,
      errorCheckInterval: 1,
      callbackPeriod: 1,
      callback: ({ error }) => errors.push(error),
    });
    assert.ok(errors.at(-1) < errors[1] / 2, `${errors[1]} to ${errors.at(-1)}`);
  });
});
