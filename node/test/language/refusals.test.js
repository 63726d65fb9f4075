'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { assertAgrees, assertRefused, kernel } = require('./support');

const BODIES = [
  [/`gain` is not defined/, 'return gain;'],
  [/`scale` is not defined/, 'return scale(1);'],
  [/`total` is not declared/, 'total = 1;'],
  [/recursion/, 'function f(n) { return g(n); } function g(n) { return f(n); } return f(1);'],
  [/recursion/, 'const f = (g) => f(() => g()); return f(() => 1);'],
  [/cannot call `sort`/, 'return [2, 10].sort()[0];'],
  [/cannot call `indexOf`/, 'return a.indexOf(1, 2);'],
  [/cannot contain `\?\.\(\)`/, 'return Math.abs?.(n);'],
  [/cannot write into an argument/, 'a[0] = 1;'],
  [/cannot write into an argument/, 'this.constants.n++;'],
  [/`n` is a number, but it is indexed/, 'return n[0];'],
  [/`constants` has no `size`/, 'return this.constants.size;'],
  [/argument 2, `q`, was not passed/, 'const f = (p, q) => p + q; return f(1);'],
  [/a number is needed here, but this is an array/, 'return a + 1;'],
  [/this is a string/, 'return "1";'],
  [/cannot return a boolean/, 'return n > 1;'],
  [/not a matrix/, 'return [[1, 2], [3, 4]];'],
  [/not an array of 5/, 'return [1, 2, 3, 4, 5];'],
  [/an array has no `x`/, 'return [1, 2].x;'],
  [/a number on one path and an array of 2 on another/, 'return n ? 1 : [1, 2];'],
  [/full length at once/, 'const v = []; for (let i = 0; i < n; i++) v.push(i); return v[0];'],
  [/must be known before/, 'return new Array(n)[0];'],
  [/a boolean on one path/, 'return (a[0] && n > 2) === true ? 1 : 0;'],
  [/`c` is a constant/, 'const c = 1; c = 2;'],
  [/before its declaration/, 'const p = q, q = 1;'],
  [/has ended/, 'const make = (v) => () => v; return make(1)();'],
  [/cannot contain `for...in`/, 'for (const key in a) return 1;'],
  [/cannot contain `throw`/, 'if (n) throw 1;'],
  [/BigInt/, 'return 1n;'],
  [/cannot call `Math.gamma`/, 'return Math.gamma(1);'],
  [/`lib` is not defined/, 'const f = () => 1; return lib.f();'],
];

for (const [cause, body] of BODIES) {
  test(`refuses ${body}`, () => {
    assertRefused(cause, `function (a, n) { ${body} }`, { constants: { n: 1 } }, [1, 2], 3);
  });
}

test('a refusal shows the function, the line and a caret', () => {
  const functions = [
    'function shade(v) {\r\n\tconst é = "😀";\r\n\t/* 😀 */ return v * gain;\r\n}',
  ];
  assert.throws(kernel('function () { return shade(1); }', { functions }), ({ message }) => {
    const [head, line, caret] = message.split('\n');
    assert.match(head, /^shade:3: /);
    assert.equal([...line].slice(caret.indexOf('^')).join(''), 'gain;');
    return true;
  });
});

test('code past a limit is refused', () => {
  const doubling = Array.from(
    { length: 60 },
    (_, i) => `function f${i + 1}(v) { return f${i}(v) + f${i}(v + 1); }`,
  );
  assertRefused(
    /too large/,
    `function () { function f0(v) { return v; } ${doubling.join('')} return f60(this.thread.x); }`,
  );
  assertRefused(/nested/, `function () { return ${'1 + '.repeat(1500)}1; }`);
  assertRefused(/from 0 to 16384 elements/, 'function () { return new Array(1e9)[0]; }');
  assertRefused(
    /holds too much/,
    `function () { let v = [1, 1]; ${'v = [v, v];'.repeat(60)} return 1; }`,
  );
  assertRefused(
    /nested too deeply/,
    'function (n) { let v; while (n--) v = [v]; return 1; }',
    {},
    3,
  );
});

test('deeply nested loops are well within the limits', () => {
  const heads = Array.from({ length: 24 }, (_, i) => `for (let i${i} = 0; i${i} < n; i${i}++)`);
  assertAgrees(`function (n) { let s = 0; ${heads.join(' ')} s += 0.5; return s; }`, {}, 1);
});
