'use strict';

/**
 * What an exported kernel needs beside the user's functions. Its text is copied into the export,
 * so it may refer to nothing outside itself.
 * @param {import('./types').Exported} settings
 * @param {any} frozen The constants that cannot change.
 * @param {(cell: any, ...helpers: any[]) => Function} define
 * @param {{ constants?: any, canvas?: any, context?: any }} [given]
 */
function instantiate(settings, frozen, define, given) {
  const { output, graphical, boundary } = settings;
  const [width, height = 1, depth = 1] = output;
  const Result = /** @type {any} */ (globalThis)[settings.result];
  /** @type {(value: any) => boolean} */
  const isArray = (value) => Array.isArray(value) || ArrayBuffer.isView(value);

  /** @type {(index: number, size: number) => number} NaN stands for a place that reads as 0. */
  const inside = (index, size) => {
    if (index >= 0 && index < size) return index;
    const modulo = (/** @type {number} */ period) => ((index % period) + period) % period;
    if (boundary === 'error')
      throw new RangeError(`Index ${index} is outside an array of ${size}.`);
    if (boundary === 'clamp') return Math.min(Math.max(index, 0), size - 1);
    if (boundary === 'wrap') return modulo(size);
    return boundary === 'mirror'
      ? Math.min(modulo(2 * size), 2 * size - 1 - modulo(2 * size))
      : NaN;
  };

  /** An array argument, or a row of one. */
  class View {
    /**
     * @param {{ data: ArrayLike<number>, shape: number[], flat?: boolean, vectors?: boolean }} source
     * @param {number[]} subscripts
     */
    constructor(source, subscripts) {
      this.source = source;
      this.subscripts = subscripts;
      this.length = source.shape[subscripts.length];
    }

    /** @returns {any} */
    settle() {
      const { shape, vectors } = this.source;
      return this.subscripts.length < shape.length - (vectors ? 1 : 0) ? this : this.valueOf();
    }

    /** @returns {any} */
    valueOf() {
      const { source, subscripts } = this;
      const { data, shape } = source;
      if (source.vectors && subscripts.length < shape.length) {
        return Array.from({ length: shape[shape.length - 1] }, (_, i) =>
          new View({ ...source, vectors: false }, [...subscripts, i]).valueOf(),
        );
      }
      const isFlat = source.flat || subscripts.length !== shape.length;
      const offset = subscripts.reduce((sum, index, i) => {
        const size = shape[shape.length - subscripts.length + i] ?? 1;
        return sum * size + (isFlat ? index : inside(index, size));
      }, 0);
      return data[isFlat ? inside(offset, data.length) : offset] ?? 0;
    }

    *[Symbol.iterator]() {
      for (let i = 0; i < this.length; i++) yield at(this, i);
    }
  }
  const methods = 'at concat every find findIndex forEach includes indexOf map reduce slice some';
  for (const name of methods.split(' ')) {
    /** @type {any} */ (View.prototype)[name] = function (/** @type {any[]} */ ...rest) {
      return /** @type {any} */ ([...this])[name](...rest);
    };
  }

  /** @type {(holder: any, ...keys: any[]) => any} */
  const at = (holder, ...keys) => {
    if (holder instanceof View && typeof keys[0] !== 'string') {
      return new View(holder.source, [...holder.subscripts, ...keys.map(Math.trunc)]).settle();
    }
    const [key, ...rest] = keys;
    const part =
      typeof key === 'string' ? holder[key] : (holder[inside(Math.trunc(key), holder.length)] ?? 0);
    return rest.length > 0 ? at(part, ...rest) : part;
  };

  /** Lets `.r`, `.g`, `.b` and `.a` reach the elements of a vector. */
  const channels = (/** @type {any} */ holder) => {
    if (!isArray(holder) && !(holder instanceof View)) return holder;
    const index = (/** @type {string | symbol} */ name) => 'rgba'.indexOf(String(name));
    return new Proxy(holder, {
      get: (_, name) => at(holder, index(name)),
      set: (_, name, value) => Reflect.set(holder, index(name), value),
    });
  };

  /** @type {(value: any, type?: string | null) => any} */
  const adopt = (value, type) => {
    if (typeof value !== 'object' || value === null)
      return type === 'Integer' ? Math.trunc(value) : value;
    const vectors = /\([2-4]\)/.test(value.type ?? type ?? '');
    if (value.value && value.size) {
      const { x, y, z } = value.size;
      const shape = (x ? [x, y, z].filter(Boolean) : [...value.size]).reverse();
      return new View({ data: value.value, shape, flat: true }, []);
    }
    if (value.data && value.width) {
      const row = value.width * 4;
      const data = Float32Array.from(
        value.data,
        (_, i) => value.data[(value.height - 1 - Math.floor(i / row)) * row + (i % row)] / 255,
      );
      return new View({ data, shape: [value.height, value.width, 4], vectors: true }, []);
    }
    const nested = value.toArray && !isArray(value) ? value.toArray() : value;
    if (!isArray(nested)) {
      return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, adopt(part)]));
    }
    const shape = [];
    for (let row = nested; isArray(row); row = row[0]) shape.push(row.length);
    /** @type {(rows: any) => number[]} */
    const flatten = (rows) => (isArray(rows[0]) ? rows.flatMap(flatten) : Array.from(rows));
    const data = flatten(nested);
    if (data.length !== shape.reduce((count, size) => count * size)) {
      throw new Error('The rows of an array must all have the same length.');
    }
    const last = shape[shape.length - 1];
    return new View({ data, shape, vectors: vectors && last >= 2 && last <= 4 }, []).settle();
  };

  /** @type {(fixed: any, supplied: any, types?: any) => any} */
  const merge = (fixed, supplied, types) => {
    const constants = {};
    for (const [name, value] of Object.entries(fixed)) {
      const part = supplied?.[name];
      const isObject = value !== null && typeof value === 'object' && !isArray(value);
      const merged = isObject ? merge(value, part) : (value ?? adopt(part, types?.[name]));
      Object.defineProperty(constants, name, {
        enumerable: true,
        get() {
          if (merged === undefined) throw new Error(`Pass the constant ${name} in \`constants\`.`);
          return merged;
        },
      });
    }
    return constants;
  };

  let pixels = new Uint8ClampedArray(graphical ? width * height * 4 : 0);
  const thread = { x: 0, y: 0, z: 0 };
  const cell = {
    thread,
    output: { x: width, y: height, z: depth },
    constants: merge(frozen, given?.constants, settings.constantTypes),
    color(/** @type {any[]} */ ...parts) {
      const [r, g, b, a = 1] = parts.length === 1 ? parts[0] : parts;
      if (graphical)
        pixels.set(
          [r, g, b, a].map((part) => Math.round(part * 255)),
          (thread.y * width + thread.x) * 4,
        );
    },
  };

  /** @type {any[][]} The cells of the result, and then of each map. */
  let columns = [];
  let position = 0;
  /** @type {(column: number, value: any) => any} */
  const record = (column, value) => {
    const isVector =
      value instanceof View && /\([2-4]\)/.test(settings.returnType ?? '') && column === 0;
    const held = value instanceof View && !isVector ? value.valueOf() : value;
    columns[column][position] = isArray(held) || isVector ? Result.from(held) : held;
    return value;
  };

  /** A row past the edge of its array is undefined to a test. */
  const tested = (/** @type {any} */ value) => {
    if (!(value instanceof View) || value.source.flat || /clamp|wrap|mirror/.test(boundary ?? ''))
      return value;
    const exists = value.subscripts.every(
      (index, i) => index >= 0 && index < value.source.shape[i],
    );
    return exists ? value : undefined;
  };

  // The generator of src/ir/random.cpp, so that a seed gives the numbers that the kernel draws.
  const stream = settings.seed?.stream ?? 0;
  let calls = settings.seed?.calls ?? 0;
  let draws = 0;
  const random = () => {
    const key = [calls, stream, calls ^ stream ^ 0x1bd11bda];
    let first = (position + key[0]) | 0;
    let second = (draws++ + key[1]) | 0;
    for (let round = 1; round <= 13; round++) {
      const bits = [13, 15, 26, 6, 17, 29, 16, 24][(round - 1) % 8];
      first = (first + second) | 0;
      second = ((second << bits) | (second >>> (32 - bits))) ^ first;
      if (round % 4 !== 0) continue;
      first = (first + key[(round / 4) % 3]) | 0;
      second = (second + key[(round / 4 + 1) % 3] + round / 4) | 0;
    }
    return settings.precision === 'double' ? (second >>> 0) / 2 ** 32 : (second >>> 8) / 2 ** 24;
  };
  const math = settings.seed ? Object.create(Math, { random: { value: random } }) : Math;
  const body = define(cell, at, channels, record, tested, math);

  /** @param {any[]} cells */
  const shaped = (cells) => {
    const size = cells.find(isArray)?.length;
    /** @type {any} */
    let rows = size
      ? cells.map((value) => (isArray(value) ? value : new Result(size)))
      : Result.from(cells);
    for (const length of output.slice(0, -1)) {
      const all = rows;
      rows = Array.from({ length: all.length / length }, (_, i) =>
        all.slice(i * length, (i + 1) * length),
      );
    }
    return settings.textures
      ? Object.defineProperty(rows, 'toArray', { value: () => rows.slice() })
      : rows;
  };

  /** @param {any[]} values */
  const kernel = (...values) => {
    const adopted = values.map((value, i) => adopt(value, settings.argumentTypes?.[i]));
    columns = Array.from({ length: settings.maps.length + 1 }, () =>
      Array(width * height * depth).fill(0),
    );
    pixels = new Uint8ClampedArray(pixels.length);
    position = 0;
    for (thread.z = 0; thread.z < depth; thread.z++) {
      for (thread.y = 0; thread.y < height; thread.y++) {
        for (thread.x = 0; thread.x < width; thread.x++, position++) {
          draws = 0;
          record(0, body(...adopted));
        }
      }
    }
    calls++;
    if (graphical) {
      const image = given?.context?.createImageData?.(width, height);
      image?.data?.set?.(kernel.getPixels());
      if (image) given?.context.putImageData?.(image, 0, 0);
      return undefined;
    }
    const [result, ...maps] = columns.map(shaped);
    if (maps.length === 0) return result;
    return { result, ...Object.fromEntries(settings.maps.map((key, i) => [key, maps[i]])) };
  };
  kernel.getPixels = (fromBottom = false) => {
    const row = width * 4;
    return pixels.map(
      (_, i) => pixels[fromBottom ? i : (height - 1 - Math.floor(i / row)) * row + (i % row)],
    );
  };
  return Object.assign(kernel, { output, canvas: given?.canvas, context: given?.context });
}

module.exports = { instantiate };
