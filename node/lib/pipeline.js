'use strict';

const { scope } = require('./scope');
const { settle } = require('./texture');
const { Trace } = require('./trace');
const { isTexture, leavesOf, mapLeaves } = require('./tree');

/** A function over kernels that is traced at its first call, and runs away from the event loop. */
class Pipeline {
  destroyed = false;
  executorKind = 'generic';
  fallbackReason = null;
  /** @type {Trace | null} */
  plan = null;
  /** Calls settle in the order they were made. @type {Promise<unknown>} */
  #previous = Promise.resolve();

  /** @param {import('./gpu').GPU} gpu @param {Function} source @param {Record<string, any>} constants */
  constructor(gpu, source, constants) {
    this.gpu = gpu;
    this.source = source;
    this.constants = constants;
  }

  /** @param {any[]} args */
  #orchestrate(args) {
    if (this.source.constructor.name !== 'Function')
      throw new Error("a pipeline's function cannot be async or a generator");
    return this.source.apply({ constants: this.constants }, args);
  }

  /** Gives textures. @param {any[]} args */
  chain(args) {
    if (this.destroyed) throw new Error('this pipeline was destroyed, so it cannot be called');
    if (scope.trace) return this.#orchestrate(args);
    if (args.length < this.source.length) {
      throw new Error(
        `not enough arguments for this pipeline: it takes ${this.source.length} and was given ${args.length}`,
      );
    }
    if (this.plan?.count !== args.length) {
      this.plan = new Trace(this.gpu, (standIns) => this.#orchestrate(standIns), args.length);
    }
    return this.plan.replay(scope.resolve?.(args) ?? args);
  }

  /** @param {ArrayLike<any>} args */
  async call(args) {
    const result = this.chain(Array.from(args));
    const textures = leavesOf(result, isTexture);
    const as = textures.every(({ kernel }) => kernel?.flat) ? 'flat' : 'nested';
    const reading = this.#previous.then(() => settle(textures, as));
    this.#previous = reading.then(
      () => {},
      () => {},
    );
    try {
      const arrays = await reading;
      return mapLeaves(result, isTexture, () => arrays.shift());
    } finally {
      for (const texture of textures) texture.delete();
    }
  }

  /** @param {Record<string, any>} constants */
  setConstants(constants) {
    return Object.assign(this, { constants, plan: null });
  }

  async destroy() {
    Object.assign(this, { destroyed: true, plan: null });
    this.gpu.pipelines.delete(this);
    await this.#previous;
  }
}

/** @param {Pipeline} pipeline */
function shortcutTo(pipeline) {
  /** @param {any[]} args */
  const shortcut = (...args) =>
    scope.trace || scope.chainDepth > 0 ? pipeline.chain(args) : pipeline.call(args);
  return Object.defineProperties(
    shortcut,
    Object.getOwnPropertyDescriptors({
      pipeline,
      executorKind: pipeline.executorKind,
      fallbackReason: null,
      get plan() {
        return pipeline.plan;
      },
      get backend() {
        return pipeline.plan && pipeline.gpu.Kernel.mode;
      },
      /** @param {Record<string, any>} constants */
      setConstants(constants) {
        pipeline.setConstants(constants);
        return shortcut;
      },
      /** @param {any[]} args */
      explain: (...args) => require('./combine').explainAll(pipeline.chain(args)),
      destroy: () => pipeline.destroy(),
    }),
  );
}

module.exports = { Pipeline, shortcutTo };
