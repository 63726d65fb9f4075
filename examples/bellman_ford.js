'use strict';
// Shortest paths on a dense matrix and on an edge list. The rounds run on the device until nothing
// changes; if they never settle, the graph has a negative cycle.

const assert = require('node:assert');
const { GPU } = require('..');

/** @typedef {{from: number, to: number, weight: number}} Edge */

const nodes = 300;
const gpu = new GPU();

const relaxDense = gpu.createKernel(
  /** @param {number[]} distance @param {number[][]} weights */
  function (distance, weights) {
    let best = distance[this.thread.x];
    for (let u = 0; u < distance.length; u++)
      best = Math.min(best, distance[u] + weights[u][this.thread.x]);
    return best;
  },
  { output: [nodes] },
);
const relaxEdges = gpu.createKernel(
  /** @param {number[]} next @param {number[]} distance @param {number[]} from @param {number[]} to @param {number[]} weight */
  function (next, distance, from, to, weight) {
    const edge = this.thread.x;
    this.scatter.min(next, to[edge], distance[from[edge]] + weight[edge]);
  },
);
const unchanged = gpu.createKernel(
  /** @param {number[]} next @param {number[]} previous */
  function (next, previous) {
    let changes = 0;
    for (let i = 0; i < next.length; i++) if (next[i] !== previous[i]) changes++;
    return changes === 0 ? 1 : 0;
  },
  { output: [1] },
);

const start = Float32Array.from({ length: nodes }, (_, node) => (node === 0 ? 0 : Infinity));

/** The distances from node 0, or null if there is a negative cycle. @param {(distance: import('..').Texture) => unknown} round */
function solve(round) {
  const { state, converged } = gpu.iterate(start, round, { limit: nodes, until: unchanged });
  return converged ? state.toArray() : null;
}

/** @param {Edge[]} edges */
function onMatrix(edges) {
  const weights = Array.from({ length: nodes }, () => new Float32Array(nodes).fill(Infinity));
  for (const { from, to, weight } of edges) weights[from][to] = Math.min(weights[from][to], weight);
  return solve((distance) => relaxDense(distance, weights));
}

/** @param {Edge[]} edges */
function onEdgeList(edges) {
  const from = Int32Array.from(edges, (edge) => edge.from);
  const to = Int32Array.from(edges, (edge) => edge.to);
  const weight = edges.map((edge) => edge.weight);
  relaxEdges.setOutput([edges.length]);
  return solve((distance) => relaxEdges(distance, distance, from, to, weight));
}

/** @param {Edge[]} edges */
function dijkstra(edges) {
  const distance = start.slice();
  const open = new Set(distance.keys());
  while (open.size > 0) {
    const nearest = [...open].reduce((a, b) => (distance[b] < distance[a] ? b : a));
    open.delete(nearest);
    for (const { from, to, weight } of edges) {
      if (from === nearest) distance[to] = Math.min(distance[to], distance[from] + weight);
    }
  }
  return distance;
}

const below = (/** @type {number} */ bound) => Math.floor(Math.random() * bound);
const edges = Array.from({ length: 5 * nodes }, () => ({
  from: below(nodes),
  to: below(nodes),
  weight: 1 + below(99),
}));
const cycle = [
  { from: 0, to: 1, weight: 2 },
  { from: 1, to: 0, weight: -3 },
];
for (const shortest of [onMatrix, onEdgeList]) {
  assert.deepStrictEqual(shortest(edges), dijkstra(edges));
  assert.strictEqual(shortest([...edges, ...cycle]), null);
  console.log(`${shortest.name}: agrees with Dijkstra, and reports the negative cycle`);
}
