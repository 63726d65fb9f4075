'use strict';

const assert = require('node:assert/strict');
const { GPU } = require('../../..');

/** Nested plain arrays, with one zero. */
function plain(value) {
  if (typeof value === 'number') return value + 0;
  return Array.from(value.toArray?.() ?? value, plain);
}

function kernel(source, settings) {
  return new GPU().createKernel(source, { output: [6], ...settings });
}

const run = (source, settings, ...args) => plain(kernel(source, settings)(...args));

/** What the function gives as plain JavaScript, called once for each cell. */
function evaluate(source, { output = [6], constants, outputType = 'Float32Array' }, ...args) {
  const body = typeof source === 'string' ? new Function(`return ${source}`)() : source;
  const [width, height = 1] = output;
  const stored = (value) =>
    value?.length
      ? plain(globalThis[outputType].from(value))
      : globalThis[outputType].of(value)[0] + 0;
  const self = (x, y) => ({
    thread: { x, y, z: 0 },
    output: { x: width, y: height, z: 1 },
    constants,
  });
  const row = (y) => Array.from({ length: width }, (_, x) => stored(body.apply(self(x, y), args)));
  return output.length === 1 ? row(0) : Array.from({ length: height }, (_, y) => row(y));
}

function assertAgrees(source, settings = {}, ...args) {
  assert.deepEqual(
    run(source, settings, ...args),
    evaluate(source, settings, ...args),
    String(source),
  );
}

/** Equal to within float32's error in a few operations, and exactly where it is not finite. */
function assertNear(actual, expected, label = '') {
  const numbers = [actual].flat(3);
  [expected].flat(3).forEach((want, i) => {
    const isNear = Math.abs(numbers[i] - want) <= 2e-6 * Math.max(Math.abs(want), 1e-3);
    assert.ok(
      Number.isFinite(want) ? isNear : Object.is(numbers[i], want),
      `${label}[${i}] is ${numbers[i]}, not ${want}`,
    );
  });
}

function assertRefused(cause, source, settings, ...args) {
  const made = kernel(source, settings);
  assert.throws(() => made(...args), cause, String(source).slice(0, 200));
}

module.exports = { assertAgrees, assertNear, assertRefused, evaluate, kernel, plain, run };
