'use strict';
// Mode 'dev': no compiler, just the user's function called once for each cell.

const { FLOAT32, countOf, elementNamed, realOf } = require('./elements');
const { Input } = require('./input');
const { cellsOf } = require('./launch');
const { show } = require('./picture');
const { isList, nest } = require('./rows');
const { Texture } = require('./texture');
const { capture } = require('./values');

/** @param {any} value */
function plain(value) {
  return value instanceof Texture || value instanceof Input ? value.toArray() : value;
}

/** @param {any} list @param {any} row @returns {boolean} */
function holdsRow(list, row) {
  return (
    list === row ||
    (Array.isArray(list) && isList(list[0]) && list.some((item) => holdsRow(item, row)))
  );
}

/** `this.scatter`, which updates copies of the arguments and notes which. @param {any[]} args */
function scatterInto(args) {
  /** The argument that each updated row belongs to. @type {Map<any, number>} */
  const owners = new Map();
  /** @type {(combine: (a: number, b: number) => number) => (row: any, index: number, value: number) => void} */
  const updater = (combine) => (row, index, value) => {
    if (!owners.has(row))
      owners.set(
        row,
        args.findIndex((arg) => holdsRow(arg, row)),
      );
    const at = Math.trunc(index);
    if (at >= 0 && at < row.length) row[at] = combine(row[at], value);
  };
  return {
    owners,
    scatter: { add: updater((a, b) => a + b), min: updater(Math.min), max: updater(Math.max) },
  };
}

/** @param {import('./kernel').Kernel} kernel @param {Function} source @param {any[]} given */
function runInLoops(kernel, source, given) {
  const cells = cellsOf(kernel);
  const [width, height = 1, depth = 1] = [...cells].reverse();
  const scatters = /\b(scatter|Atomics)\b/.test(String(source));
  const args = given.map((value) => (scatters ? structuredClone(plain(value)) : plain(value)));
  const { owners, scatter } = scatterInto(args);
  /** @type {Record<string, any>} */
  const constants = {};
  for (const name in kernel.constants) constants[name] = plain(kernel.constants[name]);
  let colour = [0, 0, 0, 0];
  const self = {
    thread: { x: 0, y: 0, z: 0 },
    output: { x: width, y: height, z: depth },
    constants,
    scatter,
    /** @type {(r: number, g: number, b: number, a?: number) => void} */
    color(r, g, b, a = 1) {
      colour = [r, g, b, a].map((part) => Math.min(Math.max(part, 0), 1));
    },
  };

  const values = Array.from({ length: countOf(cells) }, (_, i) => {
    self.thread = {
      x: i % width,
      y: Math.floor(i / width) % height,
      z: Math.floor(i / width / height),
    };
    colour = [0, 0, 0, 0];
    const value = source.apply(self, args);
    return kernel.graphical ? colour : isList(value) ? Array.from(value) : value;
  });
  kernel.built = true;

  const real = realOf(kernel.precision);
  const type = kernel.outputType && !kernel.graphical ? elementNamed(kernel.outputType) : real;
  const shape = isList(values[0]) ? [...cells, values[0].length] : cells;
  const data = new type.Array(countOf(shape));
  data.set(values.flatMap((value) => value ?? 0));
  const result = kernel.flat && !kernel.graphical ? data : nest(type, shape, { data, start: 0 });
  if (kernel.graphical) {
    const picture = capture(result, { label: 'the picture', real: FLOAT32 }, 0);
    return show(kernel, new Texture(picture.texture, { ...picture.layout, width: 4 }, kernel));
  }
  const targets = [...new Set(owners.values())]
    .sort()
    .map((i) => [kernel.argumentNames[i], args[i]]);
  if (targets.length === 0) return result;
  if (values.some((value) => value !== undefined)) targets.unshift(['result', result]);
  return targets.length === 1 ? targets[0][1] : Object.fromEntries(targets);
}

module.exports = { runInLoops };
