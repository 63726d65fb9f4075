'use strict';
// What the kernel calls being made are a part of.

const scope = {
  /** Within a combined kernel, a pipeline or `iterate`, results stay on the device. */
  chainDepth: 0,
  /** Within `iterate`, a call stands for every round. */
  isRecordingRound: false,
  /** While a pipeline is traced, calls are written down and not made. @type {import('./trace').Trace | null} */
  trace: null,
  /** While a script is written, calls go into it and give stand-ins. @type {import('./script').Script | null} */
  script: null,
};

/**
 * Runs `action` with some of the scope changed.
 * @template T
 * @param {Partial<typeof scope>} changes
 * @param {() => T} action
 */
function within(changes, action) {
  const outer = { ...scope };
  Object.assign(scope, changes);
  try {
    return action();
  } finally {
    Object.assign(scope, outer);
  }
}

module.exports = { scope, within };
