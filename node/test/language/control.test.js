'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { assertAgrees, assertRefused, run } = require('./support');

const PROGRAMS = {
  'names that GLSL reserves': `function () {
    const $ = 1, _ = 2, a__b = 3, int = 4, float = 5, bool = 6, native = 7, texture = 8, größe = 9;
    debugger;
    return $ + _ + a__b + int + float + bool + native + texture + größe;
  }`,
  'an argument and a constant of one name':
    'function (n) { n += this.thread.x; return n * this.constants.n; }',
  'nested loops that share a name': `function () {
    let s = 0;
    for (let i = 0; i < 3; i++) { s += i; for (let i = 0; i < this.thread.x; i++) s += 10; }
    return s;
  }`,
  'var outside its block': `function () {
    if (this.thread.x > 1) { var v = 5; }
    for (var i = 0; i < this.thread.x; i++) var last = i;
    return [v, i, last];
  }`,
  'a variable with no first value': `function () {
    let best;
    let found = null;
    for (let i = 0; i < this.thread.x; i++) {
      if (best === undefined || i % 3 > best) best = i % 3;
      if (i === 2) found = [i, 7];
    }
    return [best ?? -1, found ? found[1] : 0];
  }`,
  'a function that returns only on some paths': `function () {
    function hit(v) { if (v % 2) return { at: v }; }
    function half(v) { if (v < 3) return v / 2; }
    const found = hit(this.thread.x);
    return [found ? found.at : -1, +(typeof found === 'object'), half(this.thread.x) ?? 9];
  }`,
  'switch falls through, and default may come first': `function () {
    let v = 0;
    switch (this.thread.x) { default: v += 1; case 0: case 1: v += 10; break; case 2: v += 100; case 3: return v - 1; }
    switch (v) { default: v *= 2; }
    switch (v) {}
    return v;
  }`,
  'continue runs the update, also from a switch': `function (n) {
    let s = 0;
    for (let i = 0; i < n * 2; i++) { switch (i % 3) { case 0: continue; case 1: break; default: s++; } s += i; }
    return s;
  }`,
  labels: `function () {
    let s = 0;
    rows: for (let i = 0; i < 5; i++) {
      for (let j = 0; ; j++) { if (j > i) continue rows; if (i + j === this.thread.x + 2) break rows; s += j; }
    }
    done: { if (s > 1) break done; s = -1; }
    return s;
  }`,
  'return from nested loops': `function () {
    for (let i = 1; i < 3; i++) { let j = 0; do { if (i * j === this.thread.x) return [i, j + 0.5]; } while (++j < 3); }
    return [-1, -1];
  }`,
  'a fraction that takes several rounds to spread': `function () {
    let a = 0, b = 0, c = 0;
    for (let i = 0; i < this.thread.x; i++) { a = b; b = c; c += 0.25; }
    return a;
  }`,
  'a loop that never starts, and one that never repeats': `function () {
    let s = 1;
    while (false) s = 2;
    for (;;) { s += this.thread.x; break; }
    return s;
  }`,
  'a while loop past a thousand rounds':
    'function () { let v = 3000 * this.thread.x + 0.5, n = 0; while (v > 0) { v -= 1; n++; } return n; }',
  'minified statements':
    'function(t){for(var e=0,r=0,n=this.thread.x;r<t;)e+=r++,n>2&&(e*=2),n?e++:e--;return r=e,r+1}',
  'destructuring from this': `function () {
    const { thread: { x, y: row }, output: { x: width }, constants: { n, missing = 4 } } = this;
    const { floor, PI } = Math;
    return x + row + width * n + missing + floor(PI);
  }`,
  'destructuring assignment': `function () {
    let [a, , b = 9, c = 8] = [this.thread.x, 0, 2];
    for (let i = 0; i < 3; i++) [a, b] = [b, a + b];
    const [first, ...rest] = [a, b, c];
    return [first, ...rest];
  }`,
};

for (const [name, source] of Object.entries(PROGRAMS)) {
  test(name, () =>
    assertAgrees(source, { constants: { n: 3 } }, ...(/^function ?\(\)/.test(source) ? [] : [4])),
  );
}

test('a path with no return gives 0', () => {
  assert.deepEqual(
    run('function () { if (this.thread.x === 1) return 5; }', { output: [3] }),
    [0, 5, 0],
  );
  assert.deepEqual(
    run('function () { if (this.thread.x) return [1, 2]; return; }', { output: [2] }),
    [
      [0, 0],
      [1, 2],
    ],
  );
  const search =
    'function () { function find(n) { for (let i = 0; i < 3; i++) if (i === n) return i + 1; } return find(this.thread.x); }';
  assert.deepEqual(run(search), [1, 2, 3, 0, 0, 0]);
  assert.deepEqual(
    run('function () { function none() {} return +(none() === 0); }', { output: [1] }),
    [1],
  );
});

test('loopMaxIterations ends an uncounted loop, and leaves a counted one alone', () => {
  const settings = { output: [1], loopMaxIterations: 5 };
  assert.deepEqual(
    run('function (v) { let n = 0; while (v * v > 0) n++; return n; }', settings, 0.5),
    [5],
  );
  assertAgrees(
    'function (n) { let s = 0; for (let i = 0; i < n; i++) s += i; return s; }',
    settings,
    80,
  );
  assertAgrees('function (n) { let s = 0, i = n; while (i--) s += i; return s; }', settings, 80);
  assertAgrees(
    'function (n) { let s = 0, i = 0; do s += i; while (++i < n / 2); return s; }',
    settings,
    81,
  );
});

test('a loop that never ends is an error that names its line', () => {
  assertRefused(
    /kernel:2: error\[runaway-loop\]/,
    'function (v) {\nwhile (v > 0) v = v * v + 1; return v; }',
    { output: [1] },
    0.5,
  );
});
