'use strict';
// Scratch memory for flattened arguments and for results on their way into rows. It is reused,
// because fresh pages cost more than the copy, and held weakly, so that an idle process loses it.

const { FLOAT64, uninitialized } = require('./elements');

/** @type {WeakRef<ArrayBufferLike> | undefined} */
let kept;

/**
 * Views made before a larger request stay valid, in the old memory.
 * @param {import('./elements').Element} type
 * @param {number} length
 * @param {number} [offset] In bytes.
 */
function staging(type, length, offset = 0) {
  const needed = offset + length * type.bytes;
  let buffer = kept?.deref();
  if (!buffer || buffer.byteLength < needed) {
    // A WeakRef's target lasts until the event loop turns, so growth must be geometric.
    buffer = uninitialized(FLOAT64, Math.ceil((needed * 1.5) / 8)).buffer;
    kept = new WeakRef(buffer);
  }
  return new type.Array(buffer, offset, length);
}

module.exports = { staging };
