'use strict';
// Graphical kernels: their pixels, and the canvas they draw on.

const { inTurn } = require('./script');
const { readAsync, readingOf } = require('./texture');

/** @typedef {import('./kernel').Kernel} Kernel */
/** @typedef {import('./texture').Texture} Texture */

/**
 * Makes a call's result the kernel's picture, and gives what the call returns.
 * @param {Kernel} kernel
 * @param {Texture} colours
 */
function show(kernel, colours) {
  kernel.picture?.delete();
  kernel.picture = colours;
  const [height, width] = colours.layout.shape;
  const { canvas } = kernel;
  if (canvas && (canvas.width !== width || canvas.height !== height))
    Object.assign(canvas, { width, height });
  if (kernel.pipeline) return colours.clone();
  const surface = canvas?.getContext?.('2d');
  const image = surface?.putImageData && surface.createImageData?.(width, height);
  if (image?.data?.set && image.data.length === width * height * 4) {
    image.data.set(pixelsOf(kernel, false));
    surface.putImageData(image, 0, 0);
  }
  return undefined;
}

/** @param {Kernel} kernel */
function pictureOf({ picture }) {
  if (picture) return picture;
  throw new Error('getPixels needs a graphical kernel that has been called');
}

/** @param {Texture} picture @param {import('./elements').TypedArray} colours @param {boolean} flip */
function toPixels(picture, colours, flip) {
  const [height, width] = picture.layout.shape;
  const bytes =
    colours instanceof Float32Array ? colours.map((part) => Math.round(part * 255)) : colours;
  const pixels = new Uint8ClampedArray(bytes.length);
  for (let y = 0, row = width * 4; y < height; y++) {
    pixels.set(bytes.subarray(y * row, (y + 1) * row), (flip ? y : height - 1 - y) * row);
  }
  return pixels;
}

/** RGBA bytes, with the highest y first unless flipped. @param {Kernel} kernel @param {boolean} flip */
function pixelsOf(kernel, flip) {
  const picture = pictureOf(kernel);
  return toPixels(picture, picture.toFlatArray(), flip);
}

/** @param {Kernel} kernel @param {boolean} flip */
function pixelsOfAsync(kernel, flip) {
  return inTurn(async () => {
    const picture = pictureOf(kernel);
    return toPixels(picture, await readAsync(picture, readingOf(picture.layout, true)), flip);
  });
}

module.exports = { pixelsOf, pixelsOfAsync, show };
