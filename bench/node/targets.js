'use strict';
// The headline jobs, each written the naive way.

const { Grid, kernelOf, oneKernel, random } = require('./job');

/** @typedef {import('./job').Source} Source */

/** @type {Source} */
function product(a, b) {
  let sum = 0;
  for (let k = 0; k < this.constants.n; k++) sum += a[this.thread.y][k] * b[k][this.thread.x];
  return sum;
}

/** @type {Source} */
function sweep(u, q) {
  const x = this.thread.x;
  const y = this.thread.y;
  if (x === 0 || y === 0 || x === this.constants.last || y === this.constants.last) return u[y][x];
  return 0.25 * (u[y][x - 1] + u[y][x + 1] + u[y - 1][x] + u[y + 1][x] + q[y][x]);
}

/** @type {Source} */
function relax(distance) {
  let best = distance[this.thread.x];
  for (let u = 0; u < this.constants.n; u++)
    best = Math.min(best, distance[u] + this.constants.weights[u][this.thread.x]);
  return best;
}

/** @param {number} n */
const digits = (n) => Array.from({ length: n }, () => Array.from(random(n, 0, 9.99), Math.floor));
/** @param {number} n @param {number} count */
const squares = (n, count) => ({
  output: [n, n],
  args: Array.from({ length: count }, () => new Grid(n, n)),
});
/** Reads what GPU.js's CPU modes give as arrays already. @param {any} result */
const read = (result) => result.toArray?.() ?? result;

/** @param {boolean} asPipeline @returns {import('./job').Job['start']} */
function jacobi(asPipeline) {
  return (gpu, n, input) => {
    const sweeps = 512;
    const [u, q] = [new Grid(n, n), new Grid(n, n, random(n * n, 0, 1e-3))];
    const kernel = kernelOf(gpu, sweep, [n, n], {
      constants: { last: n - 1 },
      pipeline: !asPipeline,
      immutable: true,
    });
    const upload = kernelOf(
      gpu,
      function (a) {
        return a[this.thread.y][this.thread.x];
      },
      [n, n],
      { pipeline: true, immutable: true },
    );
    /** @param {any} heat @param {any} source */
    const solve = (heat, source) => {
      for (let i = 0; i < sweeps; i++) heat = kernel(heat, source);
      return heat;
    };
    const run = asPipeline
      ? gpu.createPipeline(solve)
      : (/** @type {any} */ a, /** @type {any} */ b) => read(solve(upload(a), upload(b)));
    let [from, to] = [u.flat.slice(), u.flat.slice()];
    for (let i = 0; i < sweeps; i++, [from, to] = [to, from]) {
      for (let y = 1; y < n - 1; y++) {
        for (let at = y * n + 1; at < y * n + n - 1; at++)
          to[at] = 0.25 * (from[at - 1] + from[at + 1] + from[at - n] + from[at + n] + q.flat[at]);
      }
    }
    return {
      call: () => run(input(u.flat, u.size), input(q.flat, q.size)),
      expected: (x, y) => from[y * n + x],
    };
  };
}

/** @type {import('./job').Job[]} */
module.exports = [
  {
    name: 'call of 16 cells',
    sizes: { cpu: [16], gpu: [16] },
    target: { cpu: 1, gpu: 5 },
    againstDefault: true,
    start: oneKernel(
      function (a) {
        return a[this.thread.x] * 2;
      },
      (n) => ({ output: [n], args: [random(n)] }),
    ),
  },
  {
    name: 'product, nested arrays',
    sizes: { cpu: [2000, 512], gpu: [2000] },
    target: { cpu: 50, gpu: 3.5 },
    start: oneKernel(product, (n) => ({ output: [n, n], args: [digits(n), digits(n)] })),
  },
  {
    name: 'product, flat arrays',
    sizes: { cpu: [512, 333], gpu: [4096, 1001] },
    target: { cpu: 10, gpu: 10 },
    start: oneKernel(product, (n) => squares(n, 2)),
  },
  {
    name: 'running sum',
    sizes: { cpu: [2048, 301], gpu: [4096] },
    target: { cpu: 10, gpu: 10 },
    start: oneKernel(
      function (p) {
        let sum = 0;
        for (let r = 0; r <= this.thread.y; r++) sum += p[r][this.thread.x];
        return sum;
      },
      (n) => squares(n, 1),
    ),
  },
  {
    name: 'softmax',
    sizes: { cpu: [1024, 301] },
    target: { cpu: 10 },
    start: oneKernel(
      function (a) {
        let top = -1e30;
        for (let i = 0; i < this.constants.n; i++) top = Math.max(top, a[this.thread.y][i]);
        let sum = 0;
        for (let i = 0; i < this.constants.n; i++) sum += Math.exp(a[this.thread.y][i] - top);
        return Math.exp(a[this.thread.y][this.thread.x] - top) / sum;
      },
      (n) => squares(n, 1),
    ),
  },
  {
    name: 'sum',
    sizes: { cpu: [1 << 24, 100003] },
    target: { cpu: 10 },
    start: oneKernel(
      function (a) {
        let sum = 0;
        for (let i = 0; i < this.constants.n; i++) sum += a[i];
        return sum;
      },
      (n) => ({ output: [1], args: [random(n, -1, 1.5)] }),
    ),
  },
  {
    name: 'chain of four',
    sizes: { cpu: [4096, 501] },
    target: { cpu: 3 },
    start(gpu, n, input) {
      const [a, b, c, d] = [0, 1, 2, 3].map(() => new Grid(n, n, random(n * n, -1)));
      const settings = { pipeline: true, immutable: true };
      const add = kernelOf(
        gpu,
        function (p, q) {
          return p[this.thread.y][this.thread.x] + q[this.thread.y][this.thread.x];
        },
        [n, n],
        settings,
      );
      const [times, timesAgain] = [0, 1].map(() =>
        kernelOf(
          gpu,
          function (p, q) {
            return p[this.thread.y][this.thread.x] * q[this.thread.y][this.thread.x];
          },
          [n, n],
          settings,
        ),
      );
      const relu = kernelOf(
        gpu,
        function (p) {
          return Math.max(p[this.thread.y][this.thread.x], 0);
        },
        [n, n],
      );
      const layer = gpu.combineKernels(add, times, timesAgain, relu, (/** @type {any[]} */ ...v) =>
        relu(timesAgain(times(add(v[0], v[1]), v[2]), v[3])),
      );
      const given = [a, b, c, d].map(({ flat, size }) => input(flat, size));
      return {
        call: () => layer(...given),
        expected: (x, y) =>
          Math.max((a.rows[y][x] + b.rows[y][x]) * c.rows[y][x] * d.rows[y][x], 0),
      };
    },
  },
  {
    name: 'Bellman-Ford, 32 rounds',
    sizes: { cpu: [2048, 301] },
    target: { cpu: 10 },
    start(gpu, n) {
      const constants = { n, weights: new Grid(n, n, random(n * n, 1, 1000)).rows };
      const round = kernelOf(gpu, relax, [n], { constants, pipeline: true, immutable: true });
      const start = Float32Array.from({ length: n }, (_, node) => (node === 0 ? 0 : 1e9));
      /** @param {(distance: any) => any} step */
      const solve = (step) =>
        read(Array.from({ length: 32 }).reduce((distance) => step(distance), start));
      const expected = solve((distance) =>
        start.map((_, x) =>
          relax.call(/** @type {any} */ ({ thread: { x }, constants }), distance),
        ),
      );
      return { call: () => solve(round), expected: (x) => expected[x] };
    },
  },
  {
    name: 'Jacobi, pipeline',
    sizes: { cpu: [1024], gpu: [1024] },
    target: { cpu: 10, gpu: 10 },
    start: jacobi(true),
  },
  {
    name: 'Jacobi, loop of calls',
    sizes: { cpu: [1024] },
    target: { cpu: 10 },
    start: jacobi(false),
  },
  {
    name: 'Mandelbrot',
    sizes: { cpu: [1024, 201] },
    target: { cpu: 7 },
    outliers: 0.05,
    start: oneKernel(
      function () {
        const cr = (3 * this.thread.x) / this.constants.n - 2;
        const ci = (3 * this.thread.y) / this.constants.n - 1.5;
        let re = 0;
        let im = 0;
        let rounds = 0;
        while (rounds < 256 && re * re + im * im <= 4) {
          const next = re * re - im * im + cr;
          im = 2 * re * im + ci;
          re = next;
          rounds++;
        }
        return rounds;
      },
      (n) => ({ output: [n, n] }),
    ),
  },
  {
    name: 'n-body',
    sizes: { cpu: [8192, 1001] },
    target: { cpu: 5 },
    start: oneKernel(
      function (px, py, pz, mass) {
        let fx = 0;
        let fy = 0;
        let fz = 0;
        for (let j = 0; j < this.constants.n; j++) {
          const dx = px[j] - px[this.thread.x];
          const dy = py[j] - py[this.thread.x];
          const dz = pz[j] - pz[this.thread.x];
          const r = 1 / Math.sqrt(dx * dx + dy * dy + dz * dz + 0.01);
          const pull = mass[j] * r * r * r;
          fx += dx * pull;
          fy += dy * pull;
          fz += dz * pull;
        }
        return Math.sqrt(fx * fx + fy * fy + fz * fz);
      },
      (n) => ({ output: [n], args: [random(n), random(n), random(n), random(n)], math: 'fast' }),
    ),
  },
  {
    name: 'convolution 5x5',
    sizes: { cpu: [2048, 301] },
    target: { cpu: 10 },
    start: oneKernel(
      function (image, taps) {
        let sum = 0;
        for (let j = 0; j < 5; j++) {
          for (let i = 0; i < 5; i++) {
            const y = Math.min(Math.max(this.thread.y + j - 2, 0), this.constants.n - 1);
            const x = Math.min(Math.max(this.thread.x + i - 2, 0), this.constants.n - 1);
            sum += image[y][x] * taps[j * 5 + i];
          }
        }
        return sum;
      },
      (n) => ({ output: [n, n], args: [new Grid(n, n), random(25)] }),
    ),
  },
];
