/** The sort order of each physical type. Common types have their own loop, which avoids a call for each comparison. */
import type { ByteBuffer } from '../../../bytes/byte-buffer.js';
import { LENGTH_BYTES } from './constants.js';

/** Returns the offsets of the minimum and the maximum among PLAIN values, of which there is at least one. */
export type BoundsFinder = (values: ByteBuffer) => [number, number];

/** `isLess` compares the values at two offsets. */
function createBoundsFinder(
  width: number,
  isLess: (view: DataView, first: number, second: number) => boolean,
): BoundsFinder {
  return ({ view, length }) => {
    let min = 0;
    let max = 0;
    for (let offset = width; offset < length; offset += width) {
      if (isLess(view, max, offset)) max = offset;
      else if (isLess(view, offset, min)) min = offset;
    }
    return [min, max];
  };
}

/** NaN sorts last. */
const isFloatLess = (first: number, second: number): boolean => !(first >= second || Number.isNaN(first));

/** Compares unsigned bytes. It reads up to 3 bytes past each range. */
function compareBytes(view: DataView, first: number, second: number, byteCount: number): number {
  for (let index = 0; index < byteCount; index += 4) {
    const difference = view.getInt32(first + index) ^ view.getInt32(second + index);
    if (difference === 0) continue;
    index += Math.clz32(difference) >> 3;
    return index < byteCount ? view.getUint8(first + index) - view.getUint8(second + index) : 0;
  }
  return 0;
}

function isByteArrayLess(view: DataView, first: number, second: number): boolean {
  const firstLength = view.getInt32(first, true);
  const secondLength = view.getInt32(second, true);
  const commonLength = Math.min(firstLength, secondLength);
  const order = compareBytes(view, first + LENGTH_BYTES, second + LENGTH_BYTES, commonLength);
  return (order || firstLength - secondLength) < 0;
}

function isInt64Less(view: DataView, first: number, second: number): boolean {
  const firstHigh = view.getInt32(first + 4, true);
  const secondHigh = view.getInt32(second + 4, true);
  return firstHigh === secondHigh ? view.getUint32(first, true) < view.getUint32(second, true) : firstHigh < secondHigh;
}

export const findInt32Bounds = createBoundsFinder(4, (view, a, b) => view.getInt32(a, true) < view.getInt32(b, true));

export const findInt128Bounds = createBoundsFinder(
  16,
  (view, a, b) => (view.getInt8(a) - view.getInt8(b) || compareBytes(view, a, b, 16)) < 0,
);

export const findFloatBounds = createBoundsFinder(4, (view, a, b) =>
  isFloatLess(view.getFloat32(a, true), view.getFloat32(b, true)),
);

export const findBooleanBounds: BoundsFinder = (values) => {
  const bytes = values.getContents();
  return [Math.max(0, bytes.indexOf(0)), Math.max(0, bytes.indexOf(1))];
};

export const findInt64Bounds: BoundsFinder = ({ view, length }) => {
  let min = 0;
  let max = 0;
  for (let offset = 8; offset < length; offset += 8) {
    if (isInt64Less(view, max, offset)) max = offset;
    else if (isInt64Less(view, offset, min)) min = offset;
  }
  return [min, max];
};

export const findDoubleBounds: BoundsFinder = ({ view, length }) => {
  let min = 0;
  let max = 0;
  for (let offset = 8; offset < length; offset += 8) {
    const value = view.getFloat64(offset, true);
    if (isFloatLess(view.getFloat64(max, true), value)) max = offset;
    else if (isFloatLess(value, view.getFloat64(min, true))) min = offset;
  }
  return [min, max];
};

export const findByteArrayBounds: BoundsFinder = ({ view, length }) => {
  let min = 0;
  let max = 0;
  for (let offset = 0; offset < length; offset += LENGTH_BYTES + view.getInt32(offset, true)) {
    if (isByteArrayLess(view, max, offset)) max = offset;
    else if (isByteArrayLess(view, offset, min)) min = offset;
  }
  return [min, max];
};
