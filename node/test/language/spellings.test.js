'use strict';
// Rewrites match what a loop does, so every spelling of a job gets the same algorithm.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { evaluate, kernel, plain } = require('./support');

const N = 160;
const flat = Float32Array.from({ length: N * N }, (_, i) => (i * i + (i >> 5)) % 10);
const rows = Array.from({ length: N }, (_, y) => flat.subarray(y * N, (y + 1) * N));

/** Each body sees `a`, `flat`, `n`, `x` and `y`. */
const JOBS = [
  {
    algorithm: /contraction of/,
    output: [N, N],
    bodies: [
      'let s = 0, k = 0; while (k < n) { s = a[k][x] * a[y][k] + s; k += 1; } return s;',
      'let s = 0, k = a.length; while (k--) s += a[y][k] * a[k][x]; return s;',
      'let s = 0, k = 0; do s += a[y][k] * a[k][x]; while (++k !== n); return s;',
      'let s = 0; for (let k = 0; k < 1000; k++) { if (k >= n) break; s += a[y][k] * a[k][x]; } return s;',
      'for (let s = 0, k = 0; ; k++) { if (k === n) return s; s += a[y][k] * a[k][x]; }',
      'let s = 0; for (let p = y * n, q = x, end = p + n; p < end; p++, q += n) s += flat[p] * flat[q]; return s;',
      'let s = 0; const [w, h] = this.constants.size; for (let k = 0; k < w; k++) s += flat[y * w + k] * flat[k * h + x]; return s;',
      'return a[y].reduce((s, v, k) => s + v * a[k][x], 0);',
      'for(var t,e=1/0,r=0;r<n;r++)(t=a[y][r]+a[r][x])<e&&(e=t);return e',
    ],
  },
  {
    algorithm: /contraction of/,
    output: [N * N],
    bodies: ['for(var t=x/n|0,e=x-t*n,r=0,o=0;o<n;)r+=flat[t*n+o]*flat[o++*n+e];return r'],
  },
  {
    algorithm: /scan along y/,
    output: [N, N],
    bodies: [
      'let s = 0, r = y; while (r >= 0) s += a[r--][x]; return s;',
      'let s = 0; for (let r = 0; r < n; r++) { if (r > y) break; s += a[r][x]; } return s;',
    ],
  },
  {
    algorithm: /scan along y/,
    output: [N * N],
    bodies: [
      'let s = 0; for (let r = 1; r <= Math.floor(x / n); r++) s += flat[(r - 1) * n + (x % n)]; return s + flat[x];',
    ],
  },
  {
    algorithm: /shared rows/,
    output: [N, N],
    bodies: [
      'const row = a[y]; let top = row[0]; for (const v of row) if (v > top) top = v; return row[x] - top;',
      'return a[y][x] - Math.max(...a[y]) + a[y].reduce((s, v) => s + v);',
    ],
  },
  {
    algorithm: /reduction of/,
    output: [1],
    bodies: [
      'let s = 0; for (const v of flat) { if (v < 3) continue; s += v; } return s;',
      'const t = [0, 0]; flat.forEach((v) => { t[0] += v; t[1] += v * v; }); return t;',
      'let best = { v: -1, at: -1 }; flat.forEach((v, at) => { if (v > best.v) best = { v, at }; }); return best.at;',
    ],
  },
];

for (const { algorithm, output, bodies } of JOBS) {
  for (const body of bodies) {
    test(body, () => {
      const source = `function (a, flat, n) { const { x, y } = this.thread; ${body} }`;
      const settings = { output, constants: { size: [N, N] } };
      const made = kernel(source, settings);
      assert.match(made.explain(rows, flat, N), algorithm);
      assert.deepEqual(plain(made(rows, flat, N)), evaluate(source, settings, rows, flat, N));
    });
  }
}
