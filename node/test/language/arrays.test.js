'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { input } = require('../../..');
const { assertAgrees, assertRefused, kernel, plain, run } = require('./support');

const TABLE = [
  [1, 2, 3],
  [4, 5, 6],
];
const SIX = [3, 1, 4, 1, 5, 9];

const PROGRAMS = {
  'a vector indexed at run time':
    'function (a) { const v = [1, 2, 3]; v[this.thread.x % 3] += a[2]; return v[(this.thread.x >> 1) % 3]; }',
  'a matrix, straight from a call': `function (a) {
    function turn(s) { return [[1, s], [-s, 1]]; }
    const m = turn(a[0]);
    m[this.thread.x % 2][1] = 7;
    return [turn(2)[this.thread.x % 2][this.thread.x >> 2], m[0][1], m[1][1]];
  }`,
  'a vector is shared by its copies and with functions': `function (a) {
    function bump(v) { v[1]++; }
    const v = [a[0], 0], w = v;
    w[0] = 8; bump(v);
    return [v[0], w[1], +(v === w), +(v === [...v])];
  }`,
  'sharing that depends on the cell': `function (a) {
    const u = [0, 0], v = [1, 1], either = a[this.thread.x] > 3 ? u : v;
    either[0] = 5;
    v[1] = 6;
    return [u[0], v[0], either[1]];
  }`,
  'a row of a local matrix is shared':
    'function (a) { const m = [[1, 2], [3, 4]], row = m[this.thread.x % 2]; row[0] = a[0]; return [m[0][0], m[1][0]]; }',
  'a sort in a local array': `function (a) {
    const n = this.constants.n, v = new Array(n);
    for (let i = 0; i < n; i++) v[i] = a[(i * 5 + this.thread.x) % 6] * (i % 4);
    for (let i = 0; i < n; i++) for (let j = 1; j < n - i; j++) if (v[j - 1] > v[j]) [v[j - 1], v[j]] = [v[j], v[j - 1]];
    return v[n >> 1];
  }`,
  'two long rows that swap': `function (a) {
    let last = new Array(100).fill(1), next = new Array(100).fill(0);
    for (let round = 0; round < this.thread.x; round++) {
      for (let i = 0; i < last.length; i++) next[i] = last[(i + 1) % 100] + last[i] * a[i % 6];
      [last, next] = [next, last];
    }
    return last[7];
  }`,
  'a long row made anew in each round': `function (a) {
    let last = new Float32Array(70);
    for (let round = 0; round < this.thread.x; round++) {
      const next = new Float32Array(70);
      for (let i = 0; i < 3; i++) next[i] = last[(i + 1) % 3] + a[i];
      last = next;
    }
    return last[0];
  }`,
  'local typed arrays convert what they store': `function (a) {
    const bytes = new Uint8Array(8), words = Int32Array.of(1, 2);
    bytes[this.thread.x] = a[this.thread.x] * 100; bytes[9] = 1;
    words[1] = -2.75;
    return [bytes[this.thread.x], bytes[0], words[1]];
  }`,
  'a table of rows': `function (a) {
    const t = Array.from({ length: 3 }, () => new Array(6).fill(0));
    for (let i = 1; i < 3; i++) for (let j = 0; j < 6; j++) t[i][j] = t[i - 1][(j + 1) % 6] + a[j];
    return t[2][this.thread.x];
  }`,
  'arrays that grow in loops of known length': `function (a) {
    const all = [], rows = [[], []];
    for (let y = 0; y < 2; y++) for (const x of [0, 1, 2]) { if (x === y) continue; all.push(a[x + y]); rows[y][rows[y].length] = x; }
    return [all[this.thread.x % 4], rows[this.thread.x % 2][1], all.slice(-3, -1).length];
  }`,
  'rows of different lengths': `function (a) {
    const t = Array.from({ length: 3 }, (_, i) => new Array(5 + i).fill(i));
    t[2][this.thread.x] = a[0];
    return t[2][3] + t[1].length;
  }`,
  'arrays of booleans': `function (a) {
    const seen = new Array(70).fill(false), some = new Array(10);
    seen[a[this.thread.x]] = some[a[this.thread.x]] = true;
    return [+(seen[1] === true), +(some[1] === true), +(some[1] === false)];
  }`,
  'a method of a local object':
    'function (a) { const o = { output: a[0], add(v) { this.output += v; } }; o.add(this.thread.x); return o.output; }',
  'methods of arrays': `function (a) {
    const v = [a[0], this.thread.x].concat([5], 6).slice(1).map((x, i) => x * 2 + i);
    v.push(a.reduce((sum, x, i) => sum + x * i, 0));
    a.forEach((x) => { v[0] += x; });
    return v;
  }`,
  'local objects':
    'function (a) { const p = { x: a[0], y: 1 }, q = { ...p, y: 2 }, r = p; r.x += this.thread.x; return [p.x, q.x, q.y]; }',
};

for (const [name, source] of Object.entries(PROGRAMS)) {
  test(name, () => assertAgrees(source, { constants: { n: 25 } }, SIX));
}

test('.r, .g, .b and .a are elements', () => {
  assert.deepEqual(
    run('function () { const c = [1, 2, 3, 4]; c.g += c.a; return [c.b, c[1], c.r]; }', {
      output: [1],
    }),
    [[3, 6, 1]],
  );
});

test('length, for...of and rows in variables', () => {
  assertAgrees(
    'function (t) { let s = t.length * 100 + t[0].length; for (const row of t) for (const v of row) s += v; return s; }',
    {},
    TABLE,
  );
  assertAgrees(
    'function (t) { const row = t[this.thread.x % 2], [p, q] = row; return row[2] * p + q; }',
    {},
    TABLE,
  );
});

test('a row is true if it exists', () => {
  assertAgrees(
    'function (t) { const y = this.thread.x - 1; return (t[y] && t[y][1]) || -1; }',
    {},
    [
      [0, 5],
      [0, 6],
    ],
  );
});

test('an array chosen at run time', () => {
  assertAgrees(
    'function (a, b) { const from = this.thread.x % 2 ? a : b; return from[1] + from.length; }',
    {},
    [0.5, 1.5],
    Int8Array.of(7, -8, 9),
  );
});

test('plain objects as arguments and constants', () => {
  const constants = { light: { power: 3, at: [1, 2] } };
  assertAgrees(
    'function ({ gain, on }, p) { return on ? gain * p.data[1] + this.constants.light.at[1] : 0; }',
    { constants },
    { gain: 0.5, on: true },
    { data: [1, 8] },
  );
});

test('declared vectors, with the real shape winning', () => {
  const points = [
    [1, 2],
    [3, 4],
  ];
  assert.deepEqual(
    run('function (v) { return v; }', { output: [1], argumentTypes: ['Array(3)'] }, [1, 2, 3]),
    [[1, 2, 3]],
  );
  for (const type of ['Array1D(2)', 'Array2D(3)']) {
    assert.deepEqual(
      run(
        'function (p) { return p[this.thread.x]; }',
        { output: [2], argumentTypes: [type] },
        points,
      ),
      points,
    );
  }
  const brighten = 'function (p) { const own = p[this.thread.x]; own[0] += 1; return own; }';
  assert.deepEqual(run(brighten, { output: [2], argumentTypes: ['Array1D(2)'] }, points), [
    [2, 2],
    [4, 4],
  ]);
  assert.deepEqual(
    run('function (p) { return p[1]; }', { output: [1], returnType: 'Array(2)' }, points),
    [[3, 4]],
  );
  assertAgrees('function (a) { return a[0][1][this.thread.x % 2][1]; }', {}, [[points, points]]);
});

test('an Input is flat data', () => {
  const flat = input(Float32Array.from(SIX), [3, 2]);
  assert.deepEqual(run('function (a) { return a[0][this.thread.x]; }', {}, flat), SIX);
  assert.deepEqual(run('function (a) { return a[this.thread.x]; }', {}, flat), SIX);
});

test('too few or too many subscripts read flat data', () => {
  assert.deepEqual(
    run('function (t) { let v = t[this.thread.x]; if (v > 4) v = 0; return v; }', {}, TABLE),
    [1, 2, 3, 4, 0, 0],
  );
  assert.deepEqual(
    run('function (t) { return t[1][this.thread.x]; }', { output: [3] }, [TABLE, TABLE]),
    [4, 5, 6],
  );
  assert.deepEqual(run('function (a) { return a[0][this.thread.x]; }', {}, SIX), SIX);
});

test('a fractional subscript is truncated', () => {
  assert.deepEqual(
    run('function (a) { return a[this.thread.x / 2] + a[this.thread.x * 0.25] * 10; }', {}, SIX),
    [33, 33, 31, 31, 14, 14],
  );
});

test('a read past an edge follows the boundary, in arguments and local arrays alike', () => {
  const expected = {
    zero: [0, 1, 2, 3, 0, 0],
    clamp: [1, 1, 2, 3, 3, 3],
    wrap: [3, 1, 2, 3, 1, 2],
    mirror: [1, 1, 2, 3, 3, 2],
  };
  const source = 'function (a) { return [a[this.thread.x - 1], [1, 2, 3][this.thread.x - 1]]; }';
  for (const [boundary, values] of Object.entries(expected)) {
    assert.deepEqual(
      run(source, { boundary }, [1, 2, 3]),
      values.map((v) => [v, v]),
    );
  }
  assertRefused(/out-of-bounds/, 'function () { return [1, 2][this.thread.x]; }', {
    boundary: 'error',
  });
});

test('a row past the edge of a local table reads as 0', () => {
  const source =
    'function () { const t = [0, 1].map(() => new Array(70).fill(5)); return t[this.thread.x][1]; }';
  assert.deepEqual(run(source, { output: [3], boundary: 'zero' }), [5, 5, 0]);
});

test('a write that would lengthen a local array at run time is an error', () => {
  assertRefused(
    /out-of-bounds/,
    'function () { const v = [0, 0]; v[this.thread.x] = 1; return v[this.thread.x]; }',
  );
});

test('an image passes through this.color unchanged', () => {
  const image = { width: 1, height: 2, data: Uint8ClampedArray.of(1, 2, 3, 4, 250, 128, 0, 255) };
  const copy = kernel(
    'function (image) { const p = image[this.thread.y][this.thread.x]; this.color(p.r, p[1], p.b, p.a); }',
    { output: [1, 2], graphical: true },
  );
  copy(image);
  assert.deepEqual(copy.getPixels(), image.data);
});

test('colours are clamped and rounded, and the last call wins', () => {
  const paint = kernel(
    'function () { this.color(1, 1, 1); this.thread.x ? this.color(0.25, 0.5, 0.75) : this.color(-1, 2, NaN, 0.5); }',
    { output: [2, 1], graphical: true },
  );
  paint();
  assert.deepEqual(plain(paint.getPixels()), [0, 255, 0, 128, 64, 128, 191, 255]);
});

test('scatter', () => {
  assert.deepEqual(
    run(
      'function (a, bins) { Atomics.add(bins, a[this.thread.x] % 3, 2); }',
      {},
      SIX,
      Int32Array.of(1, 0, 0),
    ),
    [5, 6, 2],
  );
  assert.deepEqual(
    run(
      'function (a, best) { this.scatter.max(best[this.thread.x % 2], 1, a[this.thread.x]); }',
      {},
      SIX,
      TABLE,
    ),
    [
      [1, 5, 3],
      [4, 9, 6],
    ],
  );
  assertRefused(/cannot be read/, 'function (t) { this.scatter.min(t, 0, t[1]); }', {}, SIX);
});
