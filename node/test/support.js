'use strict';

const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const path = require('node:path');

const root = path.join(__dirname, '../..');

const F = (...values) => Float32Array.from(values);

function double(values) {
  return values[this.thread.x] * 2;
}

function addOne(values) {
  return values[this.thread.x] + 1;
}

function add(a, b) {
  return a[this.thread.x] + b[this.thread.x];
}

function matrix(height, width, valueAt) {
  return Array.from({ length: height }, (_, y) =>
    Array.from({ length: width }, (_, x) => valueAt(y, x)),
  );
}

function assertRows(actual, expected) {
  assert.deepEqual(
    actual,
    expected.map((row) => Float32Array.from(row)),
  );
}

/** Runs a script in a process of its own, which must exit by itself, and gives what it printed. */
function runNode(args, options) {
  return execFileSync(process.execPath, args, {
    cwd: root,
    encoding: 'utf8',
    timeout: 300_000,
    ...options,
  });
}

module.exports = { F, add, addOne, assertRows, double, matrix, root, runNode };
