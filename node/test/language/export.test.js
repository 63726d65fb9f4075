'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { GPU, input } = require('../../..');
const { generate } = require('./generator');
const { evaluate, kernel, plain } = require('./support');

const load = (text, given) => new Function(`return ${text}`)()(given);

function assertExports(source, settings, ...args) {
  const original = kernel(source, settings);
  const exported = load(original.toString(...args), { constants: settings.constants });
  assert.deepEqual(exported(...args), original(...args));
}

const TABLE = [
  [1, 2, 3],
  [4, 5, 6],
];

test('results have the shapes of the original', () => {
  for (const output of [[3], [3, 2], [3, 2, 2], [1, 1]]) {
    assertExports(
      'function (n, on) { if (on) return this.thread.x + this.thread.z * n; }',
      { output },
      0.5,
      true,
    );
    assertExports(
      'function () { if (this.thread.x !== 1) return [this.thread.y, this.output.x]; }',
      { output },
    );
  }
  assertExports('function () { return this.thread.x * 100; }', { outputType: Uint8Array });
});

test('reads mean what they mean in the original', () => {
  const read =
    'function (t) { const row = t[1]; return [t[this.thread.x], t[0][this.thread.x], row[this.thread.x / 2], t.length]; }';
  assertExports(read, { boundary: 'zero' }, TABLE);
  assertExports(read, { boundary: 'mirror' }, TABLE);
  assertExports(read, { boundary: 'zero' }, input(TABLE.flat(), [3, 2]));
  assertExports(
    'function (p, v) { const c = p[this.thread.x]; c.r += v.g; return c; }',
    { output: [2], argumentTypes: ['Array1D(3)', 'Array(2)'] },
    TABLE,
    [7, 8],
  );
});

test('textures are arguments and constants', () => {
  const texture = kernel('function () { return [this.thread.x, 2]; }', { pipeline: true })();
  assertExports(
    'function (t) { return [t[this.thread.x][0], this.constants.t[1].g]; }',
    { constants: { t: texture } },
    texture,
  );
  assertExports('function (t) { return t[this.thread.x]; }', {}, texture);
});

test('numbers and vectors are frozen, and arrays are supplied', () => {
  const source =
    'function () { const { n, on, v, a } = this.constants; return [n, +on, v[1], a[0]]; }';
  const settings = {
    output: [1],
    constants: { n: -Infinity, on: false, v: [1, 2], a: [3] },
    constantTypes: { v: 'Array(2)' },
  };
  const text = kernel(source, settings).toString();
  const constants = { n: 9, on: true, v: [9, 9], a: [4] };
  assert.deepEqual(plain(load(text, { constants })()), [[-Infinity, 0, 2, 4]]);
  assert.throws(load(text), /constant a/);
});

test('added and native functions come along', () => {
  const settings = {
    functions: ['function column() { return this.thread.x; }', 'function nothing() {}'],
    nativeFunctions: [
      { name: 'half', source: 'vec2 half(int v) { vec2 r = vec2(v / 2); r.y += 1.; return r; }' },
    ],
  };
  assertExports(
    'function () { return half((0, lib.column)() + nothing() + _this.thread.x * 2); }',
    settings,
  );
});

test('kernel maps', () => {
  const source = 'function (n) { twice(n); return twice(this.thread.x) + 1; }';
  const twice = 'function twice(v) { return v * 2; }';
  for (const maps of [{ doubled: twice }, [twice]]) {
    const original = new GPU({ mode: 'cpu' }).createKernelMap(maps, source, { output: [3] });
    assert.deepEqual(load(original.toString(4), {})(4), original(4));
  }
});

test('graphical kernels', () => {
  const original = kernel('function () { this.color(this.thread.x / 4, this.thread.y, 2); }', {
    output: [3, 2],
    graphical: true,
  });
  original();
  const exported = load(original.toString(), { canvas: {}, context: {} });
  assert.equal(exported(), undefined);
  assert.deepEqual(exported.getPixels(), original.getPixels());
  assert.deepEqual(exported.getPixels(true), original.getPixels(true));
});

test('random kernels keep their meaning', () => {
  for (let seed = 1; seed <= 40; seed++) {
    const { source, settings, args } = generate(seed);
    const exported = load(kernel(source, settings).toString());
    assert.deepEqual(plain(exported(...args)), evaluate(source, settings, ...args), `seed ${seed}`);
  }
});

test('a seed gives the numbers that the original draws, call after call', () => {
  for (const precision of ['single', 'double']) {
    const source = 'function () { const { random } = Math; return [random(), Math.random()]; }';
    const original = kernel(source, { output: [3, 2], randomSeed: 0.1, precision });
    const first = original();
    const exported = load(original.toString());
    assert.deepEqual([exported(), exported()], [first, original()]);
  }
});

test('a loop that loopMaxIterations might end throws, and no other', () => {
  const source = `function (n, m) {
    let total = 0;
    rows: for (let i = 0; i < n; i++) for (let j = m; j > 1; j /= 2) if (total++ % 7) continue rows;
    for (let j = m; j > 1; j /= 2) total++;
    return total;
  }`;
  const settings = { loopMaxIterations: 5 };
  assertExports(source, settings, 20, 32);
  assert.throws(() => load(kernel(source, settings).toString())(20, 64), /loopMaxIterations/);
});

test('a method keeps its own `this`, and a missing row is undefined', () => {
  const source = `function (t) {
    const { x } = this.thread, o = { n: x, twice() { return this.n * 2; } }
    t?.[0]
    return [o.twice(), t[x]?.[1] ?? -1, t[x] === undefined ? 1 : 0, t[x] ? t[x].indexOf(5) : 9];
  }`;
  assertExports(source, {}, TABLE);
});
