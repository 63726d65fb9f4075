'use strict';
// Times a training step of brain.js on a 784-512-10 net: plain, on GPU.js, and on cellwise.
//
//   CELLWISE_DEVICE=cpu node bench/node/brain.js

const { random } = require('./job');

/** A fresh copy of brain.js, which finds `library` under the name gpu.js. @param {object} library */
function brainOn(library) {
  const [peer, brain] = ['gpu.js', 'brain.js'].map((name) => require.resolve(name));
  Object.assign(require.cache[peer] ?? {}, { exports: library });
  delete require.cache[brain];
  return require(brain);
}

/** The least time of a step, in ms. @param {any} Network */
function measure(Network) {
  const data = [{ input: random(784), output: random(10) }];
  const net = new Network({ hiddenLayers: [512] });
  const times = Array.from({ length: 5 }, () => {
    const start = performance.now();
    const { iterations } = net.train(data, { iterations: 50, errorThresh: 1e-30 });
    return (performance.now() - start) / iterations;
  });
  return Math.min(...times);
}

const [peer, ours] = [require('gpu.js'), require('../..')].map(brainOn);
console.log('| Network | Step, ms |\n|---|--:|');
for (const [name, Network] of [
  ['NeuralNetwork', peer.NeuralNetwork],
  ['NeuralNetworkGPU on GPU.js', peer.NeuralNetworkGPU],
  ['NeuralNetworkGPU on cellwise', ours.NeuralNetworkGPU],
]) {
  console.log(`| ${name} | ${measure(Network).toPrecision(3)} |`);
}
