'use strict';

const addon = require('./addon');
const { programOf } = require('./build');
const launch = require('./launch');
const { scope } = require('./scope');
const { Settings } = require('./settings');
const { settle } = require('./texture');

const NOTICES = [
  "read past the edge of an array, which gave 0; set boundary: 'error' to find where, or 'zero' if it is meant",
  'ended a loop early, at its loopMaxIterations',
];

/** The inner object of a kernel function, and the calling conventions of GPU.js's modes. */
class Kernel extends Settings {
  static mode = 'gpu';
  static isSupported = true;
  static features = Object.freeze({
    kernelMap: true,
    isFloatRead: true,
    isTextureFloat: true,
    isDrawBuffers: true,
    isIntegerDivisionAccurate: true,
    isSpeedTacticSupported: true,
    channelCount: 8,
    maxTextureSize: 16384,
  });

  /** @type {import('./gpu').GPU | null} */
  gpu = null;
  built = false;
  destroyed = false;
  fallbackReason = null;
  /** What the last graphical call drew. @type {import('./texture').Texture | null} */
  picture = null;
  /** The notices that were reported already, as bits. */
  warned = 0;

  /** Whether `pipeline` gives textures, or plain arrays as GPU.js's CPU modes do. */
  get hasTextures() {
    return true;
  }

  /** @param {any[]} args @returns {any} */
  invoke(args) {
    if (scope.trace) return scope.trace.recordKernel(this, args);
    if (scope.chainDepth > 0 && !this.graphical) return this.chain(args);
    return this.asyncMode ? this.invokeAsync(args) : this.invokeNow(args);
  }

  /** Gives textures, whatever the settings. @param {any[]} args */
  chain(args) {
    this.checkAlive();
    const values = scope.resolve?.(args) ?? args;
    return launch.label(this, values, launch.record(this, values));
  }

  /** @param {any[]} args */
  invokeNow(args) {
    this.checkAlive();
    if (this.graphical) return require('./picture').show(this, launch.record(this, args)[0]);
    const results =
      this.pipeline && this.hasTextures ? launch.record(this, args) : launch.run(this, args);
    return launch.label(this, args, results);
  }

  /** The arguments are captured before this returns. @param {any[]} args */
  async invokeAsync(args) {
    this.checkAlive();
    const textures = launch.record(this, args);
    if (this.graphical) {
      const settled = settle(textures, 'texture');
      const shown = require('./picture').show(this, textures[0]);
      await settled;
      return shown;
    }
    const labelled = launch.label(this, args, textures);
    if (this.pipeline && this.hasTextures) return settle(textures, 'texture').then(() => labelled);
    try {
      const arrays = await settle(textures, this.flat ? 'flat' : 'nested');
      if (labelled === textures[0]) return arrays[0];
      return Object.fromEntries(
        Object.entries(labelled).map(([key, texture]) => [key, arrays[textures.indexOf(texture)]]),
      );
    } finally {
      for (const texture of textures) texture.delete();
    }
  }

  /** @param {any[]} args */
  run(...args) {
    return this.invoke(args);
  }

  /** @param {any[]} args */
  async exec(...args) {
    return this.invoke(args);
  }

  /** @param {any[]} args */
  build(...args) {
    launch.prepare(this, args);
  }

  /** The device, the plan, and which rewrites fired, for a call with these arguments. @param {any[]} args */
  explain(...args) {
    return launch.explain(this, args, false);
  }

  /** The same, with the generated code. @param {any[]} args */
  explainCode(...args) {
    return launch.explain(this, args, true);
  }

  /** @param {boolean} [flip] */
  getPixels(flip = false) {
    const { pixelsOf, pixelsOfAsync } = require('./picture');
    return this.asyncMode ? pixelsOfAsync(this, flip) : pixelsOf(this, flip);
  }

  toJSON() {
    return require('./json').toJSON(this);
  }

  /** Self-contained JavaScript. @param {any[]} args */
  toString(...args) {
    if (!this.built && args.length > 0) this.build(...args);
    launch.cellsOf(this);
    return require('./compiler/export').exportKernel(programOf(this), /** @type {any} */ (this));
  }

  destroy() {
    const kernels = this.gpu?.kernels ?? [];
    if (kernels.includes(this)) kernels.splice(kernels.indexOf(this), 1);
    this.change({ capturedConstants: null, picture: null, destroyed: this.hasTextures });
  }

  checkAlive() {
    if (this.destroyed) throw new Error('this kernel was destroyed, so it cannot be called');
  }

  /** Reports what calls that ran late have noticed. */
  checkNotices() {
    const lowered = this.currentBuild?.last;
    if (lowered) this.warnOf(addon.notices(lowered.id) ?? 0);
  }

  /** @param {number} notices */
  warnOf(notices) {
    const fresh = notices & ~this.warned;
    if (fresh === 0) return;
    this.warned |= fresh;
    const name = require('./compiler').parseFunction(this.source).name;
    NOTICES.forEach((text, bit) => {
      if (fresh & (1 << bit))
        console.warn(`cellwise: ${name ? `kernel ${name}` : 'a kernel'} ${text}`);
    });
  }
}

class HeadlessGLKernel extends Kernel {}

class CPUKernel extends Kernel {
  static mode = 'cpu';

  get hasTextures() {
    return false;
  }
}

/** Runs the user's own function object, cell by cell, so that closures and breakpoints work. */
class DevKernel extends CPUKernel {
  /** @param {any[]} args */
  invoke(args) {
    // Text is never evaluated, and a map's entries need the compiler to see the calls.
    if (typeof this.source !== 'function' || this.subKernels) return super.invoke(args);
    const run = () =>
      require('./dev').runInLoops(this, /** @type {Function} */ (this.source), args);
    return this.asyncMode ? (async () => run())() : run();
  }
}

module.exports = { CPUKernel, DevKernel, HeadlessGLKernel, Kernel };
