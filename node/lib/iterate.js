'use strict';

const addon = require('./addon');
const { FLOAT32 } = require('./elements');
const { Handle } = require('./handle');
const { describe } = require('./rows');
const { scope, within } = require('./scope');
const { LoopOutcome } = require('./script');
const { Texture, idsOf } = require('./texture');
const { isTexture, leavesOf, mapFields, mapLeaves } = require('./tree');
const { capture, isHostArray, isRecord } = require('./values');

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
 * Plain arrays take the element type of their counterpart in `like`.
 * @param {any} state @param {any} like @param {number} device @returns {any}
 */
function captureState(state, like, device) {
  if (isTexture(state)) return state;
  if (state && isHostArray(state)) {
    const real = like?.layout.element ?? FLOAT32;
    return capture(state, { label: 'the state of iterate', real }, device);
  }
  if (isRecord(state) && Object.keys(state).length > 0)
    return mapFields(state, (field, key) => captureState(field, like?.[key], device));
  throw new Error(
    `the state of iterate must be an array or a texture, or an object of those, not ${describe(state)}`,
  );
}

/** Leaves a round whose step gave other element types than the state has. */
class Retype {
  /** @param {any} next */
  constructor(next) {
    this.next = next;
  }
}

/**
 * @param {any} model The first state, as textures.
 * @param {(state: any) => any} step
 * @param {Options} options
 * @param {boolean} mayRetype
 */
function loop(model, step, { limit, until }, mayRetype) {
  const first = leavesOf(model, isTexture);
  /** @param {number[]} ids @param {Texture[]} like */
  const stateOf = (ids, like) => {
    const textures = ids.map(
      (id, i) => new Texture(new Handle(id), like[i].layout, like[i].kernel),
    );
    return mapLeaves(model, isTexture, () => textures.shift());
  };
  let last = first;
  const ended = addon.iterate(idsOf(first), limit, (standIns) =>
    within({ chainDepth: scope.chainDepth + 1, isRecordingRound: true }, () => {
      const previous = stateOf(standIns, first);
      const next = step(previous);
      last = texturesLike(next, model);
      if (mayRetype && last.some(({ layout }, i) => layout.element !== first[i].layout.element))
        throw new Retype(next);
      if (!until) return idsOf(last);
      const done = until(next, previous);
      if (!isTexture(done))
        throw new Error(`\`until\` must give a kernel's result of one cell, not ${describe(done)}`);
      last = [...last, done];
      return idsOf(last);
    }),
  );
  /** @param {'rounds' | 'converged'} field */
  const outcome = (field) =>
    ended.loop === undefined ? ended[field] : new LoopOutcome(ended.loop, field);
  return {
    state: stateOf(ended.ids, last),
    rounds: outcome('rounds'),
    converged: outcome('converged'),
  };
}

/**
 * Repeats a chain on the device.
 * @param {any} start An array or a texture, or an object of those.
 * @param {(state: any) => any} step
 * @param {Options} options
 * @param {number} device
 * @returns {any}
 */
function iterate(start, step, options, device) {
  const { limit, until } = options ?? {};
  if (!Number.isSafeInteger(limit) || limit < 0)
    throw new Error('iterate needs a `limit`: the most rounds to run, as a whole number');
  if (scope.trace) {
    return scope.trace.recordLoop(start, step, until, (state, tracedStep, tracedUntil) =>
      iterate(state, tracedStep, { limit, until: tracedUntil }, device),
    );
  }
  try {
    return loop(captureState(start, undefined, device), step, options, true);
  } catch (thrown) {
    if (!(thrown instanceof Retype)) throw thrown;
    return loop(captureState(start, thrown.next, device), step, options, false);
  }
}

module.exports = { iterate };
