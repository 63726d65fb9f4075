'use strict';
// The function that createKernel gives. Its methods and properties are those of its inner kernel.

const { Kernel } = require('./kernel');
const { setterOf } = require('./settings');

/** @typedef {{(...args: any[]): any, kernel: any}} Shortcut */

const prototype = Object.create(Function.prototype);

const model = /** @type {any} */ (new Kernel(''));
for (const name of [...Object.keys(model), 'argumentNames']) {
  const setter = setterOf(name);
  const replaces = setter in model && name !== 'functions' && name !== 'nativeFunctions';
  Object.defineProperty(prototype, name, {
    /** @this {Shortcut} */
    get() {
      return this.kernel[name];
    },
    /** @this {Shortcut} */
    set(value) {
      if (replaces) this.kernel[setter](value);
      else this.kernel.change({ [name]: value });
    },
  });
}

for (const owner of [Object.getPrototypeOf(Kernel.prototype), Kernel.prototype]) {
  for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(owner))) {
    if (typeof value !== 'function' || name === 'constructor') continue;
    /** @this {Shortcut} @param {any[]} args */
    prototype[name] = function (...args) {
      const result = this.kernel[name](...args);
      return result === this.kernel ? this : result;
    };
  }
}

/** @param {Kernel} kernel @returns {Shortcut} */
function shortcutTo(kernel) {
  /** @param {any[]} args */
  const shortcut = (...args) => kernel.invoke(args);
  shortcut.kernel = kernel;
  return Object.setPrototypeOf(shortcut, prototype);
}

module.exports = { shortcutTo };
