'use strict';
// Settings and counters of the whole process.

const addon = require('./addon');

const FUSION_LEVELS = ['off', 'auto', 'always'];

/** @param {{fusion?: 'off' | 'auto' | 'always', memoryLimit?: number}} settings */
function configure({ fusion, memoryLimit }) {
  if (fusion !== undefined) {
    if (!FUSION_LEVELS.includes(fusion))
      throw new Error(`fusion must be one of ${FUSION_LEVELS.join(', ')}`);
    addon.setFusion(FUSION_LEVELS.indexOf(fusion));
  }
  if (memoryLimit !== undefined) addon.setMemoryLimit(memoryLimit);
}

const { startProfile, statistics, stopProfile } = addon;

module.exports = { configure, startProfile, statistics, stopProfile };
