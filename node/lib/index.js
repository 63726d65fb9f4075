'use strict';

const { GPU } = require('./gpu');
const { Input, input } = require('./input');
const { CPUKernel, HeadlessGLKernel, Kernel } = require('./kernel');
const { configure, startProfile, statistics, stopProfile } = require('./process');
const { Texture } = require('./texture');
const { alias, utils } = require('./utils');

/** GPU.js lists its shader plugins here. Math.random() needs none. */
const plugins = { mathRandom: {} };

// Node finds the named exports for `import` in this literal.
module.exports = {
  CPUKernel,
  GPU,
  HeadlessGLKernel,
  Input,
  Kernel,
  Texture,
  alias,
  configure,
  input,
  plugins,
  startProfile,
  statistics,
  stopProfile,
  utils,
};
