'use strict';

const addon = require('./addon');
const { FLOAT32 } = require('./elements');
const { Handle } = require('./handle');
const { describe } = require('./rows');
const { scope, within } = require('./scope');
const { Texture, handleOf } = require('./texture');
const { isTexture, leavesOf, mapLeaves } = require('./tree');
const { capture } = require('./values');

/**
 * @typedef {object} Options
 * @property {number} limit
 * @property {(next: any, previous: any) => any} [until] Gives one cell, which is not 0 to stop.
 */

/** The state's textures, in the order of the keys of `model`. @param {any} state @param {any} model @returns {Texture[]} */
function texturesLike(state, model) {
  if (isTexture(model)) {
    if (isTexture(state)) return [state];
    throw new Error(
      `the step of iterate must give a kernel's result for each array of the state, not ${describe(state)}`,
    );
  }
  return Object.keys(model).flatMap((key) => texturesLike(state?.[key], model[key]));
}

/**
 * Repeats a chain on the device.
 * @param {any} start An array or a texture, or an object of those.
 * @param {(state: any) => any} step
 * @param {Options} options
 * @param {number} device
 * @returns {{state: any, rounds: number, converged: boolean}}
 */
function iterate(start, step, options, device) {
  const { limit, until } = options ?? {};
  if (!Number.isSafeInteger(limit) || limit < 0)
    throw new Error('iterate needs a `limit`: the most rounds to run, as a whole number');
  if (scope.trace) {
    const keys = ['state', 'rounds', 'converged'];
    return scope.trace.record(([state]) => iterate(state, step, options, device), [start], {
      keys,
      mayCloseOver: true,
    });
  }
  const given = scope.resolve?.([start])[0] ?? start;
  const model = capture(given, { label: 'the state of iterate', real: FLOAT32 }, device);
  const first = leavesOf(model, isTexture);
  if (first.length === 0)
    throw new Error('the state of iterate must be an array or a texture, or an object of those');
  /** @param {number[]} ids @param {Texture[]} like */
  const stateOf = (ids, like) => {
    const textures = ids.map(
      (id, i) => new Texture(new Handle(id), like[i].layout, like[i].kernel),
    );
    return mapLeaves(model, isTexture, () => textures.shift());
  };

  let last = first;
  const idsOf = (/** @type {Texture[]} */ textures) =>
    textures.map((texture) => handleOf(texture).id);
  const { ids, rounds, converged } = addon.iterate(idsOf(first), limit, (standIns) =>
    within({ chainDepth: scope.chainDepth + 1, isRecordingRound: true }, () => {
      const previous = stateOf(standIns, first);
      const next = step(previous);
      last = texturesLike(next, model);
      if (!until) return idsOf(last);
      const done = until(next, previous);
      if (!isTexture(done))
        throw new Error(`\`until\` must give a kernel's result of one cell, not ${describe(done)}`);
      last = [...last, done];
      return idsOf(last);
    }),
  );
  return { state: stateOf(ids, last), rounds, converged };
}

module.exports = { iterate };
