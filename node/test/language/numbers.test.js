'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { assertAgrees, assertNear, evaluate, kernel, run } = require('./support');

const EXACT = { outputType: 'Float64Array' };

test('division is real, and a whole quotient is exact', () => {
  assertAgrees('function (n) { return this.thread.x / n; }', { argumentTypes: ['Integer'] }, 4);
  assertAgrees('function () { return (this.thread.x * 49) / 49; }', { output: [200] });
  assertAgrees('function (a) { return a[this.thread.x] / 49; }', {}, [49, 98, 147, 196, 343, 4900]);
  assertAgrees('function () { return Math.floor((this.thread.x + 2 ** 40) / 3); }', EXACT);
});

test('a remainder has the sign of its dividend, and may be a fraction or NaN', () => {
  assertAgrees('function () { return (this.thread.x - 3) % -2; }');
  assertAgrees('function () { return (this.thread.x * -1.25) % 2; }');
  assertAgrees('function () { return 7 % this.thread.x; }');
});

test('every assignment operator, and ++ and -- as values', () => {
  for (const operator of '+ - * / % ** << >> >>> & | ^ && || ??'.split(' ')) {
    assertAgrees(
      `function () { let v = this.thread.x - 2; return (v ${operator}= 3) + v; }`,
      EXACT,
    );
  }
  assertAgrees('function () { let i = this.thread.x; return i++ * 100 + ++i * 10 + i-- - --i; }');
});

test('bit operations are on 32 bits', () => {
  const words = Int32Array.of(0, -1, 16777217, 305419897, 2147483647, -2147483648);
  for (const operator of ['&', '|', '^', '<<', '>>', '>>>']) {
    assertAgrees(
      `function (w) { return w[this.thread.x] ${operator} (this.thread.x * 7 - 4); }`,
      EXACT,
      words,
    );
  }
  assertAgrees('function (a) { return ~a[this.thread.x] + (1 << 31); }', EXACT, [
    -2.5,
    NaN,
    Infinity,
    2 ** 32,
    2 ** 31,
    7.9,
  ]);
  assertAgrees(
    'function (w) { return Math.imul(w[this.thread.x], 0x9e3779b1) + Math.clz32(w[this.thread.x]); }',
    EXACT,
    words,
  );
});

test('whole numbers are exact to 2^53 and rounded beyond', () => {
  assertAgrees(
    'function (n) { let s = n; for (let i = 0; i < this.thread.x; i++) s = s * 1103515245 + 12345; return s; }',
    EXACT,
    77,
  );
  assertAgrees(
    'function () { return 2 ** (this.thread.x * 9) + Math.pow(3, this.thread.x * 5); }',
    EXACT,
  );
});

test('powers of two are exact over the whole range', () => {
  assertAgrees('function () { return 2 ** (this.thread.x - 1080); }', { output: [2110], ...EXACT });
  const exponents = [NaN, Infinity, -Infinity, 1e9, -1e9, 3];
  assertAgrees('function (a) { return 2 ** Math.floor(a[this.thread.x]); }', {}, exponents);
});

test('a value stays whole on the paths that no fraction reaches', () => {
  assertAgrees(
    `function () {
      let n = 16777217 + this.thread.x;
      if (this.thread.x === 2) { n = 0.5; return n; }
      return n % 10;
    }`,
  );
});

test('functions of Math agree with JavaScript, also outside their domains', () => {
  const values = [0, 0.1, 0.5, 0.9, 1, -1, 2, -8, 100, Infinity, -Infinity, NaN];
  const names = Object.getOwnPropertyNames(Math).filter(
    (name) => Math[name].length === 1 && name !== 'f16round',
  );
  for (const name of names) {
    const source = `function (a) { return Math.${name}(a[this.thread.x]); }`;
    const settings = { output: [values.length] };
    assertNear(
      run(source, settings, values),
      evaluate(source, settings, Float32Array.from(values)),
      name,
    );
  }
});

test('functions of two numbers agree with JavaScript', () => {
  const values = [0, 0.5, 1, -1, 2, -2, 3, Infinity, -Infinity, NaN];
  const settings = { output: [values.length, values.length] };
  for (const name of ['pow', 'atan2', 'hypot', 'min', 'max', 'atan']) {
    const source = `function (a) { return Math.${name}(a[this.thread.y], a[this.thread.x]); }`;
    assertNear(run(source, settings, values), evaluate(source, settings, values), name);
  }
  for (const exponent of [0, 1, 2, 3, -1, 0.5]) {
    const source = `function (a) { return a[this.thread.x] ** ${exponent}; }`;
    assertNear(run(source, settings, values), evaluate(source, settings, values), source);
  }
  assert.equal(run('function () { return Math.atan2(1, 2); }')[0].toFixed(7), '0.4636476');
});

test('min, max and hypot take any number of arguments', () => {
  assertAgrees(
    'function () { return Math.max(1, this.thread.x, 2.5) + Math.min(...[4, this.thread.x, 3]); }',
  );
  assertAgrees('function () { return Math.min(this.thread.x, Math.min()) + Math.hypot(2, 3, 6); }');
});

test('round sends halves upward', () => {
  const values = Float32Array.of(0.5, -0.5, 2.5, -2.5, 0.49999997, 8388609);
  assertAgrees('function (a) { return Math.round(a[this.thread.x]); }', {}, values);
});

test('constants of Math and Number', () => {
  for (const name of ['E', 'PI', 'LN2', 'LN10', 'LOG2E', 'LOG10E', 'SQRT2', 'SQRT1_2']) {
    assertAgrees(`function () { return Math.${name}; }`, { output: [1] });
  }
  assertAgrees('function () { return [Infinity, NaN, -1e999, Number.MAX_SAFE_INTEGER]; }', EXACT);
  assertAgrees(
    'function (a) { const v = a[this.thread.x]; return isNaN(v) + 2 * isFinite(v) + 4 * Number.isInteger(v); }',
    {},
    [NaN, Infinity, 1, 1.5, -0, 3],
  );
});

test('random numbers are below 1, differ, and repeat for a seed', () => {
  const source =
    'function () { let r = 0; for (let i = 0; i <= this.thread.x % 2; i++) r = Math.random(); return [r, Math.random()]; }';
  const draw = () => run(source, { output: [500], randomSeed: 7 }).flat();
  const numbers = draw();
  assert.ok(numbers.every((number) => number >= 0 && number < 1));
  assert.ok(new Set(numbers).size > 990);
  assert.deepEqual(draw(), numbers);
});

test('double precision keeps every fraction in float64', () => {
  const settings = { precision: 'double', math: 'strict', constants: { c: 0.1 }, ...EXACT };
  assertAgrees(
    'function (a, s) { return a[this.thread.x] * s + this.constants.c + Math.fround(0.1); }',
    settings,
    [0.1, 0.2, 0.3, 1e-200, 5, 6],
    0.7,
  );
});

test('outputType stores as that typed array does', () => {
  const values = Float32Array.of(-1.5, 2.5, 255.5, 300, 3e9, NaN);
  for (const Type of [
    Int8Array,
    Uint8Array,
    Uint8ClampedArray,
    Int16Array,
    Uint32Array,
    Int32Array,
  ]) {
    const made = kernel('function (a) { return a[this.thread.x]; }', { outputType: Type.name });
    assert.deepEqual(made(values), Type.from(values));
  }
});

test('numbers as conditions, and the values of && and ||', () => {
  const values = [0, NaN, 2, -0.5, Infinity, 0];
  assertAgrees('function (a) { return a[this.thread.x] ? 1 : !a[this.thread.x] + 1; }', {}, values);
  assertAgrees(
    'function (a) { return [a[this.thread.x] || 7, a[this.thread.x] && 8]; }',
    {},
    values,
  );
  assertAgrees(
    'function (on) { return [on === 1 ? 1 : 0, on == 1 ? 1 : 0, on + on, +(on !== true)]; }',
    {},
    true,
  );
});

test('a whole number is compared exactly with a quotient', () => {
  for (const operator of ['<', '<=', '>', '>=', '===']) {
    assertAgrees(
      `function (n) { return [+(this.thread.x ${operator} n / 2), +(2.5 ${operator} this.thread.x), +(n / 7 ${operator} this.thread.x)]; }`,
      {},
      7,
    );
  }
});
