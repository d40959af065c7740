/** Converts validated record text to Parquet's PLAIN encoding, without a string or a BigInt per value. */
import { EQUALS, LOWER_T, MINUS, POINT } from '../../../bytes/ascii.js';
import { type ByteBuffer, copyRun } from '../../../bytes/byte-buffer.js';
import { createEpochFields, DAY_SECONDS, toWallSeconds } from '../../../time/date-time.js';
import { FRACTION_OFFSET, LENGTH_BYTES, MAX_WORD_FACTOR, TIME_OFFSET, WORD_RANGE } from './constants.js';
import { parseDouble } from './parse-double.js';

/** Encodes a range of `source` at `offset` of `target`, and returns the end offset. */
export type ValueEncoder = (
  source: ByteBuffer,
  start: number,
  end: number,
  target: ByteBuffer,
  offset: number,
) => number;

const ALPHABET = Buffer.from('ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/');
const SEXTETS = Uint8Array.from({ length: 256 }, (_, byte) => ALPHABET.indexOf(byte));

/**
 * Writes an integer from its exact low word and an estimate of its entire value. The estimate is off by far less than
 * 2^31, so it determines the high word exactly.
 */
function writeInt64({ view }: ByteBuffer, offset: number, lowWord: number, estimate: number): number {
  view.setInt32(offset, lowWord, true);
  view.setInt32(offset + 4, Math.round((estimate - (lowWord >>> 0)) / WORD_RANGE), true);
  return offset + 8;
}

/** An integer or a decimal, as a count of units of its last place in 4 or 8 bytes. */
export function createIntegerEncoder(width: number, scale: number): ValueEncoder {
  return ({ bytes }, start, end, target, offset) => {
    const sign = bytes[start] === MINUS ? -1 : 1;
    let lowWord = 0;
    let estimate = 0;
    let paddingCount = scale;
    for (let index = sign < 0 ? start + 1 : start; index < end; index++) {
      const byte = bytes[index];
      if (byte === POINT) {
        paddingCount -= end - index - 1;
        continue;
      }
      lowWord = (Math.imul(lowWord, 10) + (byte & 0xf)) | 0;
      estimate = 10 * estimate + (byte & 0xf);
    }
    for (; paddingCount > 0; paddingCount--, estimate *= 10) lowWord = Math.imul(lowWord, 10);
    writeInt64(target, offset, Math.imul(lowWord, sign), sign * estimate);
    return offset + width;
  };
}

/** Multiplies the big-endian 128-bit integer at `offset` by `factor`, and adds `addend`. */
function multiplyAdd128(view: DataView, offset: number, factor: number, addend: number): void {
  for (let index = offset + 12, carry = addend; index >= offset; index -= 4) {
    const sum = view.getUint32(index) * factor + carry;
    view.setUint32(index, sum);
    carry = Math.floor(sum / WORD_RANGE);
  }
}

/** A decimal of more than 18 digits, in 16 bytes of big-endian two's complement. */
export function createWideDecimalEncoder(scale: number): ValueEncoder {
  return ({ bytes }, start, end, { view }, offset) => {
    const sign = bytes[start] === MINUS ? -1 : 1;
    view.setFloat64(offset, 0);
    view.setFloat64(offset + 8, 0);
    let factor = 1;
    let digits = 0;
    for (let index = sign < 0 ? start + 1 : start, paddedEnd = end + scale; index < paddedEnd; index++) {
      if (index < end && bytes[index] === POINT) {
        paddedEnd = index + 1 + scale;
        continue;
      }
      digits = 10 * digits + (index < end ? bytes[index] & 0xf : 0);
      if ((factor *= 10) < MAX_WORD_FACTOR) continue;
      multiplyAdd128(view, offset, factor, digits);
      factor = 1;
      digits = 0;
    }
    multiplyAdd128(view, offset, sign * factor, sign * digits);
    return offset + 16;
  };
}

export const encodeDouble: ValueEncoder = (source, start, end, { view }, offset) => {
  view.setFloat64(offset, parseDouble(source.bytes, start, end), true);
  return offset + 8;
};

export const encodeFloat: ValueEncoder = (source, start, end, { view }, offset) => {
  view.setFloat32(offset, parseDouble(source.bytes, start, end), true);
  return offset + 4;
};

/** One byte per value, which the page packs into bits. */
export const encodeBool: ValueEncoder = ({ bytes }, start, _end, target, offset) => {
  target.bytes[offset] = bytes[start] === LOWER_T ? 1 : 0;
  return offset + 1;
};

export const encodeText: ValueEncoder = (source, start, end, target, offset) => {
  target.view.setInt32(offset, end - start, true);
  return copyRun(source, start, end, target, offset + LENGTH_BYTES);
};

export const encodeBase64: ValueEncoder = ({ bytes }, start, end, target, offset) => {
  const output = target.bytes;
  let outputOffset = offset + LENGTH_BYTES;
  for (let index = start, bits = 0, bitCount = 0; index < end && bytes[index] !== EQUALS; index++) {
    bits = (bits << 6) | SEXTETS[bytes[index]];
    if ((bitCount += 6) >= 8) output[outputOffset++] = bits >> (bitCount -= 8);
  }
  target.view.setInt32(offset, outputOffset - offset - LENGTH_BYTES, true);
  return outputOffset;
};

export function parseDigitPair(bytes: Buffer, offset: number): number {
  return 10 * (bytes[offset] & 0xf) + (bytes[offset + 1] & 0xf);
}

const midnight = createEpochFields();

function parseDateSeconds(bytes: Buffer, start: number): number {
  midnight.year = 100 * parseDigitPair(bytes, start) + parseDigitPair(bytes, start + 2);
  midnight.month = parseDigitPair(bytes, start + 5);
  midnight.day = parseDigitPair(bytes, start + 8);
  return toWallSeconds(midnight);
}

export const encodeDate: ValueEncoder = ({ bytes }, start, _end, { view }, offset) => {
  view.setInt32(offset, parseDateSeconds(bytes, start) / DAY_SECONDS, true);
  return offset + 4;
};

/** A time or a timestamp, as a count of units that have `precision` fractional digits. */
export function createTimeEncoder(precision: number, hasDate: boolean): ValueEncoder {
  const unitsPerSecond = 10 ** precision;
  return ({ bytes }, start, end, target, offset) => {
    const time = hasDate ? start + TIME_OFFSET : start;
    const seconds =
      (hasDate ? parseDateSeconds(bytes, start) : 0) +
      3600 * parseDigitPair(bytes, time) +
      60 * parseDigitPair(bytes, time + 3) +
      parseDigitPair(bytes, time + 6);
    let fraction = 0;
    for (let index = time + FRACTION_OFFSET; index < time + FRACTION_OFFSET + precision; index++) {
      fraction = 10 * fraction + (index < end ? bytes[index] & 0xf : 0);
    }
    const lowWord = (Math.imul(seconds, unitsPerSecond) + fraction) | 0;
    return writeInt64(target, offset, lowWord, seconds * unitsPerSecond + fraction);
  };
}
