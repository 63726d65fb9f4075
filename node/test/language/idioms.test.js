'use strict';
// Everyday JavaScript that GPU.js does not have.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { encodeProgram } = require('../../lib/compiler');
const { assertAgrees } = require('./support');

const LIST = [3, 1, 4, NaN, 5, 1];
const ROWS = [
  [1, 2, 3],
  [6, 5, 4],
];
const WORDS = Uint32Array.of(0, 16785408, 16777217, 2 ** 31 - 1, 2 ** 32 - 1, 4000000001);
const literal = (valueAt) => `[${Array.from({ length: 40 }, (_, i) => valueAt(i))}]`;

/** Each body sees `list`, `rows`, `words`, `x`, and `word`, which is `words[x]`. */
const BODIES = {
  'optional members': [
    'return [rows[x]?.[1] ?? -1, rows[x - 1]?.length ?? -1, (rows[x] ?? rows[0])[2]];',
    'return [this.constants.view?.zoom ?? 4, this.constants.none?.zoom.x ?? 4];',
    'let n = 0; const o = x > 2 ? { v: [7, 8] } : null; return [o?.v[n++] ?? -1, n];',
    'return rows[x]?.reduce((sum, v) => sum + v, 0) ?? -1;',
  ],
  'rows past the edge': [
    "return [+(rows[x] === undefined), +(rows[x] != null), +(rows[x] === null), +(typeof rows[x] === 'undefined')];",
  ],
  'array methods': [
    'return [list.indexOf(x), +list.includes(x), +list.includes(NaN), list.at(-1 - x)];',
    'return [+list.some((v) => v > x), +rows[1].every((v) => v > x), list.find((v) => v > x) ?? -1];',
    'const v = [1, 2, 3]; return v.map((e, i, all) => { v[2] = x; return e + all[0]; });',
    'let v; if (x > 2) v = list[x]; return [+Number.isNaN(v), +isNaN(v), +Number.isInteger(x > 2)];',
    'return rows.findIndex((row) => row.findIndex((v) => v === x) >= 0);',
    'return rows[x % 2].reduce((product, v, i) => product * v + i);',
    'return [Math.max(...rows[x % 2]), Math.min(...list), Math.min.apply(Math, rows[1])];',
    'const v = [x, 3, 9, 1, 4, 4]; v.sort((p, q) => p - q).reverse(); return v[x];',
    'const v = [0, 1, 2].map((id) => ({ id, key: (id * x) % 2 })); return v.sort((p, q) => p.key - q.key).map(({ id }) => id);',
  ],
  'call and apply': [
    'function f(n) { return this.thread.x + n; } return [f.call(this, 1), f.apply({ thread: { x: 5 } }, [x])];',
  ],
  'rounding what came from whole numbers': [
    'return [Math.floor(Math.sqrt(word)), Math.floor((Math.sqrt(8 * word + 1) - 1) / 2)];',
    'return Math.floor(Math.sqrt((2 * word) / 2));',
    'return [Math.floor(word * 0.5), (word * 0.25) | 0, Math.ceil(Math.log2(word + 1))];',
    'return [Math.floor(Math.fround(word)), Float32Array.of(word)[0] | 0];',
  ],
  'long literals': [
    `const t = ${literal((i) => (i - 9) * 5e7)}; return t[word % t.length] + new Array(t.length).length;`,
    `return [${literal((i) => i / 8)}[x * 7], ${literal((i) => i * 1e9)}[x * 7]];`,
    `const t = new Uint8Array(${literal((i) => i * 9)}); return t[x * 7];`,
    `const t = ${literal((i) => i)}; t[x]++; return t[2];`,
    `const t = ${literal((i) => i)}; ({ v: t[x] } = { v: 9 }); return t[2];`,
    `const t = ${literal((i) => i)}, same = t; same[x] = 9; return t[2];`,
  ],
  'objects with methods that a loop changes': [
    'const g = { s: x + 1, next() { return (this.s = (this.s * 75) % 65537); } }; let t = 0; for (let i = 0; i < 3; i++) for (let j = 0; j < x; j++) if (j !== 1) t += g.next(); return t;',
    'const from = (v) => ({ at: 1, v, next() { return { done: this.at > 2, value: this.v[this.at++ % 3] }; } }); let s = 0; for (let it = from(rows[0]), step; !(step = it.next()).done; ) s += step.value; return s;',
  ],
};

for (const [name, bodies] of Object.entries(BODIES)) {
  test(name, () => {
    const settings = { outputType: 'Float64Array', constants: { view: { zoom: 2 } } };
    for (const body of bodies) {
      const source = `function (list, rows, words) { const { x } = this.thread, word = words[x]; ${body} }`;
      assertAgrees(source, settings, LIST, ROWS, WORDS);
    }
  });
}

test('a long literal that is only read is not part of the code', () => {
  const source = `function () { const t = ${literal((i) => 777000 + i)}; return t[this.thread.x]; }`;
  const tables = {};
  const program = encodeProgram({ kernel: source }, tables);
  assert.equal(Object.values(tables)[0][39], 777039);
  assert.doesNotMatch(program, /"value":777039/);
});
