'use strict';
// A network with one hidden layer learns y = sin(3a) * b. Only the loss comes back to the host.

const assert = require('node:assert');
const { GPU } = require('..');

/** @typedef {import('..').Texture} Texture */

const [samples, units] = [256, 24];
const gpu = new GPU();
/** @type {(output: number[], source: import('..').KernelFunction<any[]>) => (...args: any[]) => Texture} */
const kernel = (output, source) =>
  /** @type {any} */ (gpu.createKernel(source, { output, pipeline: true }));

const hiddenOf = kernel([units, samples], function (inputs, first) {
  let sum = 0;
  for (let i = 0; i < 3; i++) sum += inputs[this.thread.y][i] * first[i][this.thread.x];
  return Math.tanh(sum);
});
const errorOf = kernel([samples], function (hidden, second, wanted) {
  let sum = 0;
  for (let j = 0; j < second.length; j++) sum += hidden[this.thread.x][j] * second[j];
  return sum - wanted[this.thread.x];
});
const lossOf = kernel([1], function (error) {
  let sum = 0;
  for (const miss of error) sum += miss * miss;
  return sum / error.length;
});
const stepFirst = kernel([units, 3], function (first, second, inputs, hidden, error, rate) {
  const { x, y } = this.thread;
  let slope = 0;
  for (let s = 0; s < error.length; s++)
    slope += inputs[s][y] * (error[s] * (1 - hidden[s][x] ** 2));
  return first[y][x] - (rate * second[x] * slope) / error.length;
});
const stepSecond = kernel([units], function (second, hidden, error, rate) {
  let slope = 0;
  for (let s = 0; s < error.length; s++) slope += error[s] * hidden[s][this.thread.x];
  return second[this.thread.x] - (rate * slope) / error.length;
});

/** @type {(output: number[], randomSeed: number, spread: number) => any} */
const noise = (output, randomSeed, spread) =>
  gpu.createKernel('(spread) => (2 * Math.random() - 1) * spread', {
    output,
    randomSeed,
    pipeline: true,
  })(spread);

const inputs = kernel([3, samples], function (points) {
  return this.thread.x === 2 ? 1 : points[this.thread.y][this.thread.x];
})(noise([2, samples], 1, 1));
const wanted = kernel([samples], function (inputs) {
  return Math.sin(3 * inputs[this.thread.x][0]) * inputs[this.thread.x][1];
})(inputs);
let [first, second] = [noise([units, 3], 2, 2), noise([units], 3, 0.1)];

const losses = [];
for (let epoch = 0; epoch <= 3000; epoch++) {
  const hidden = hiddenOf(inputs, first);
  const error = errorOf(hidden, second, wanted);
  if (epoch % 1000 === 0) losses.push(lossOf(error).toFlatArray()[0]);
  [first, second] = [
    stepFirst(first, second, inputs, hidden, error, 0.5),
    stepSecond(second, hidden, error, 0.1),
  ];
}
assert.ok(losses[3] < losses[0] / 10);
console.log(`loss: ${losses.map((loss) => loss.toFixed(4)).join(', ')}`);
