'use strict';
// Between nested arrays and flat elements.

const addon = require('./addon');
const { countOf, elementOf, uninitialized } = require('./elements');

/** @typedef {import('./elements').Element} Element */
/** @typedef {import('./elements').TypedArray} TypedArray */
/** @typedef {import('./frame').Place} Place */

const MAX_RANK = 4;
/** Up to here a loop beats a call, and V8 keeps a typed array on its heap. */
const SHORT_ROW = 16;

/** @param {unknown} value */
function describe(value) {
  if (value === null || value === undefined) return String(value);
  const name = typeof value === 'object' ? (value.constructor?.name ?? 'Object') : typeof value;
  return `${/^[aeio]/i.test(name) ? 'an' : 'a'} ${name}`;
}

/** @param {unknown} value @returns {value is ArrayLike<any>} */
function isList(value) {
  return Array.isArray(value) || elementOf(value) !== undefined;
}

/** Whether all cores should share the copy. @param {number} rows @param {number} rowBytes */
function isBulk(rows, rowBytes) {
  return rowBytes >= 2048 && rows * rowBytes >= 1 << 20;
}

/**
 * Checks that nested arrays are rectangular, and finds their shape and innermost rows.
 * @param {ArrayLike<any>} value
 * @param {string} name For messages.
 */
function innermostRows(value, name) {
  const shape = [];
  /** @type {ArrayLike<any>[]} */
  let rows = [value];
  for (;;) {
    const { length } = rows[0];
    if (length === 0) throw new Error(`${name} is empty, or its buffer is detached`);
    shape.push(length);
    const first = rows[0][0];
    if (typeof first === 'number' || typeof first === 'boolean') return { shape, rows };
    if (shape.length === MAX_RANK && isList(first))
      throw new Error(`${name} is nested more than ${MAX_RANK} deep`);
    const inner = [];
    for (const row of rows) {
      for (let i = 0; i < length; i++) {
        const item = row[i];
        if (!isList(item))
          throw new Error(`${name} holds ${describe(item)} where a number or a row belongs`);
        if (item.length !== first.length) {
          throw new Error(
            `${name} is ragged: its rows have lengths ${first.length} and ${item.length}`,
          );
        }
        inner.push(item);
      }
    }
    rows = inner;
  }
}

/**
 * The type that all rows share, if they are typed arrays.
 * @param {ArrayLike<any>[]} rows
 */
function commonElement(rows) {
  const type = elementOf(rows[0]);
  return type && rows.every((row) => elementOf(row) === type) ? type : undefined;
}

/** @param {ArrayLike<number>} row @param {TypedArray} data @param {number} start */
function copyRow(row, data, start) {
  if (row.length > SHORT_ROW) data.set(row, start);
  else for (let i = 0; i < row.length; i++) data[start + i] = row[i];
}

/** @param {ArrayLike<any>[]} rows @param {Place} place @param {boolean} sameType */
function joinRows(rows, { data, start }, sameType) {
  const { length } = rows[0];
  if (sameType && isBulk(rows.length, length * data.BYTES_PER_ELEMENT)) {
    addon.joinRows(data, /** @type {TypedArray[]} */ (rows));
  } else {
    for (let i = 0; i < rows.length; i++) copyRow(rows[i], data, start + i * length);
  }
}

/** @param {Element} type @param {TypedArray} data @param {number} start @param {number} length */
function sliceRow(type, data, start, length) {
  if (length > SHORT_ROW && data instanceof type.Array) return data.slice(start, start + length);
  const row = new type.Array(length);
  for (let i = 0; i < length; i++) row[i] = data[start + i];
  return row;
}

/**
 * Copies flat elements into nested arrays, each row with a buffer of its own.
 * @param {Element} type
 * @param {readonly number[]} shape
 * @param {Place} place
 * @returns {any}
 */
function nest(type, shape, { data, start }) {
  const length = shape[shape.length - 1];
  if (shape.length === 1) return sliceRow(type, data, start, length);
  /** @type {any[]} */
  let items = new Array(countOf(shape.slice(0, -1)));
  const bulk = isBulk(items.length, length * type.bytes);
  for (let i = 0; i < items.length; i++) {
    items[i] = bulk
      ? uninitialized(type, length)
      : sliceRow(type, data, start + i * length, length);
  }
  if (bulk) addon.splitRows(data, items);
  for (let axis = shape.length - 2; axis > 0; axis--) {
    const [inner, size] = [items, shape[axis]];
    items = Array.from({ length: inner.length / size }, (_, i) =>
      inner.slice(i * size, (i + 1) * size),
    );
  }
  return items;
}

module.exports = { commonElement, copyRow, describe, innermostRows, isList, joinRows, nest };
