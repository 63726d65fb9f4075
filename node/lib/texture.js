'use strict';

const addon = require('./addon');
const { countOf, elementWithCode, uninitialized } = require('./elements');
const { Handle } = require('./handle');
const { nest } = require('./rows');
const { staging } = require('./staging');

/**
 * How a kernel sees an array.
 * @typedef {object} Layout
 * @property {import('./elements').Element} element
 * @property {readonly number[]} shape Slowest axis first, with a vector's components last.
 * @property {number} width The components of a cell, or 0 if it is a number.
 * @property {'nested' | 'input' | 'pixels'} form
 * @property {boolean} [isFromHost] Then a declared type may make vectors of it.
 */

/** A result that stays on the device. It is a value: no later call changes it. */
class Texture {
  /**
   * @param {Handle} handle
   * @param {Layout} layout
   * @param {import('./kernel').Kernel | null} [kernel]
   */
  constructor(handle, layout, kernel = null) {
    /** Shared with its clones; null once deleted. @type {Handle | null} */
    this.texture = handle;
    this.layout = layout;
    this.kernel = kernel;
  }

  get type() {
    const { width } = this.layout;
    if (width === 0 && this.kernel?.precision === 'unsigned') return 'NumberTexture';
    if (width === 0 && this.kernel?.optimizeFloatMemory) return 'MemoryOptimizedNumberTexture';
    return `ArrayTexture(${width || 1})`;
  }

  get output() {
    const { shape, width } = this.layout;
    return shape.slice(0, width ? -1 : undefined).reverse();
  }

  get dimensions() {
    return [...this.output, 1, 1].slice(0, 3);
  }

  get size() {
    const [x, y, z] = this.dimensions;
    return [x, y * z];
  }

  get context() {
    return this.kernel?.context ?? null;
  }

  toArray() {
    const { element, shape } = this.layout;
    if (shape.length === 1) return this.toFlatArray();
    return nest(element, shape, {
      data: readInto(this, staging(element, countOf(shape))),
      start: 0,
    });
  }

  /** All elements in one typed array, x fastest. */
  toFlatArray() {
    const { element, shape } = this.layout;
    return readInto(this, uninitialized(element, countOf(shape)));
  }

  clone() {
    const handle = handleOf(this);
    handle.users++;
    return new Texture(handle, this.layout, this.kernel);
  }

  clear() {
    const old = handleOf(this);
    this.texture = new Handle(addon.zerosLike(old.id));
    old.release();
  }

  delete() {
    this.texture?.release();
    this.texture = null;
  }

  /**
   * What reading it would run: the calls, what fuses, and each transfer.
   * @param {{code?: boolean}} [options]
   */
  explain({ code = false } = {}) {
    return addon.explainArrays([handleOf(this).id], code);
  }
}

/** @param {Texture} texture @param {string} [name] */
function handleOf(texture, name = 'this texture') {
  if (texture.texture) return texture.texture;
  throw new Error(`${name} was deleted, so it cannot be used`);
}

/** @param {Texture} texture @param {import('./elements').TypedArray} data */
function readInto(texture, data) {
  addon.read(handleOf(texture).id, data);
  texture.kernel?.checkNotices();
  return data;
}

/** A texture for an array that the addon made. @param {number} id */
function textureWithId(id) {
  const [code, ...shape] = addon.describe(id);
  return new Texture(new Handle(id), {
    element: elementWithCode(code),
    shape,
    width: 0,
    form: 'nested',
  });
}

/**
 * Computes textures away from the event loop, and then reads them unless `as` is 'texture'.
 * @param {Texture[]} textures
 * @param {'texture' | 'nested' | 'flat'} as
 * @returns {Promise<any[]>}
 */
async function settle(textures, as) {
  const layouts = as === 'texture' ? [] : textures.map(({ layout }) => layout);
  const flats = layouts.map(({ element, shape }) => uninitialized(element, countOf(shape)));
  await addon.readAsync(
    textures.map((texture) => handleOf(texture).id),
    flats,
  );
  for (const { kernel } of textures) kernel?.checkNotices();
  if (as === 'texture') return textures;
  return layouts.map(({ element, shape }, i) =>
    as === 'flat' || shape.length === 1
      ? flats[i]
      : nest(element, shape, { data: flats[i], start: 0 }),
  );
}

module.exports = { Texture, handleOf, settle, textureWithId };
