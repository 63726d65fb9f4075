'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { GPU } = require('../../..');
const { assertAgrees, plain, run } = require('./support');

const TWO = { output: [2] };

test('functions declared after the return, and inside each other', () => {
  assertAgrees(
    'function () { return outer(this.thread.x); function outer(v) { return inner(v) + inner(0.5); function inner(w) { return w * 2; } } }',
  );
});

test('inner functions see and change the variables around them', () => {
  assertAgrees(
    'function () { let n = 0; const next = () => ++n + this.thread.x; const twice = (f) => f() * f(); return twice(next) + n; }',
  );
});

test('added functions see this, and take a different array at each call', () => {
  function pick(values) {
    return values[this.thread.x] * this.constants.gain + this.output.x;
  }
  const settings = { ...TWO, functions: [pick], constants: { gain: 10 } };
  assert.deepEqual(
    run('function (a, b) { return pick(a) - pick(b[0]); }', settings, [5, 6], [Int8Array.of(1, 3)]),
    [40, 30],
  );
});

test('default and rest parameters', () => {
  assertAgrees(
    'function () { function f(a, b = a + 1, ...more) { return a * b + more.length; } return f(this.thread.x) + f(1, 2, 3, 4) + f(2, undefined); }',
  );
});

test('of two functions with one name the later wins, and a given name wins over the source', () => {
  const gpu = new GPU()
    .addFunction('function f() { return 1; }')
    .addFunction('function g(v) { return v[1]; }', {
      name: 'f',
      argumentTypes: { v: 'Array(2)' },
      returnType: 'Number',
    });
  assert.deepEqual(plain(gpu.createKernel('function () { return f([1, 2]); }', TWO)()), [2, 2]);
});

test('arrow functions and methods as kernels', () => {
  const holder = {
    twice(a) {
      return a[this.thread.x] * 2;
    },
    'odd name'(a) {
      return a[1];
    },
  };
  assert.deepEqual(run(holder.twice, TWO, [1, 2]), [2, 4]);
  assert.deepEqual(run(holder['odd name'], TWO, [1, 2]), [2, 2]);
  assert.deepEqual(run('a => a[this.thread.x]', TWO, [1, 2]), [1, 2]);
});

test('transpiled, bundled, instrumented and CRLF sources', () => {
  const settings = { ...TWO, functions: ['function add(a, b) { return a + b; }'] };
  for (const source of [
    'function (a) {\r\n  // the sum\r\n  return add(a[this.thread.x], 10);\r\n};\r\n// end',
    'function (a) { "use strict"; return (0, _lib.add)(a[this.thread.x], 10); }',
    'function (a) { const f = function t() { for (var t, i = 0; i < 2; i++) t = 10; return t; }; return a[this.thread.x] + f(); }',
    'function (a) { return lib_1.add(a[_this.thread["x"]], 10); }',
    'function (a) { var _this2 = this, f = __name(function () { return _this2.thread.x; }, "f"); return a[f()] + 10; }',
    'function (a) { var _a = _slicedToArray(a, 2), p = _a[0]; return __spreadArray([p], [_a[1]], false)[this.thread.x] + 10; }',
    'function (a) { function f(v) { var d = arguments.length > 1 && arguments[1] !== undefined ? arguments[1] : 10; return v + d; } return f(a[this.thread.x]); }',
    'function (a) { function f(v, d) { if (d === void 0) { d = 10; } return v + d; } return f(a[this.thread.x]); }',
    'function (a) { cov_1x().f[0]++; return (cov_1x().b[0][1]++, a[this.thread.x]) + 10; }',
  ]) {
    assert.deepEqual(run(source, settings, [1, 2]), [11, 12], source);
  }
});

test('a kernel map holds what the last call returned, or 0', () => {
  const maps = {
    doubled: 'function twice(v) { return v * 2; }',
    pair: 'function (v) { return [v, 1]; }',
  };
  const source =
    'function () { twice(9); twice(this.thread.x); if (this.thread.x) pair(3)[1] = 5; return 7; }';
  const { result, doubled, pair } = new GPU().createKernelMap(maps, source, TWO)();
  assert.deepEqual([result, doubled, pair].map(plain), [
    [7, 7],
    [0, 2],
    [
      [0, 0],
      [3, 1],
    ],
  ]);
});
