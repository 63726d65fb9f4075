'use strict';
// The warnings that a kernel gives, once each.

const addon = require('./addon');
const { parseFunction } = require('./compiler');

/** @typedef {import('./kernel').Kernel} Kernel */
/** @typedef {import('./build').Lowered} Lowered */

const NOTICES = [
  "read past the edge of an array, which gave 0; set boundary: 'error' to find where, or 'zero' if it is meant",
  'ended a loop early, at its loopMaxIterations',
];
const MAX_EXPECTED = 256;

/** The kernels with calls that may not have run yet. @type {Map<Lowered, Kernel>} */
const expected = new Map();

/** @param {Kernel} kernel @param {import('./addon').Notices} notices */
function warnOf(kernel, notices = 0) {
  const fresh = notices & ~kernel.warned;
  if (fresh === 0) return;
  kernel.warned |= fresh;
  const { name } = parseFunction(kernel.source);
  NOTICES.forEach((text, bit) => {
    if (fresh & (1 << bit))
      console.warn(`cellwise: ${name ? `kernel ${name}` : 'a kernel'} ${text}`);
  });
}

/** @param {Kernel} kernel @param {Lowered} lowered */
function expectNotices(kernel, lowered) {
  if (expected.size === MAX_EXPECTED) collectNotices();
  expected.set(lowered, kernel);
}

/** Reports what calls that ran late have noticed. */
function collectNotices() {
  if (expected.size === 0) return;
  for (const [lowered, kernel] of expected) warnOf(kernel, addon.notices(lowered.id));
  expected.clear();
}

module.exports = { collectNotices, expectNotices, warnOf };
