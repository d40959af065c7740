/** Writes binary numbers as decimal text without creating strings. Each function returns the end offset. */
import { MINUS, POINT, ZERO } from '../../../bytes/ascii.js';
import { getProductError } from '../../../records/convert/exact-double.js';

/** Every power of ten that is exact as a double. */
const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));
/** In units of the 17th digit, far above the rounding error of the remainder. Closer cases use the general path. */
const TOLERANCE = 1e-6;

/** The four digits of a number below 10,000, as a little-endian word. Both pairs of digits are split at once. */
function getDigitWord(value: number): number {
  const hundreds = Math.imul(value, 5243) >> 19;
  const pairs = hundreds | ((value - 100 * hundreds) << 16);
  const tens = (Math.imul(pairs, 103) >> 10) & 0x000f000f;
  return tens | ((pairs - Math.imul(tens, 10)) << 8) | 0x30303030;
}

export function writeAscii(output: DataView, offset: number, text: string): number {
  for (let index = 0; index < text.length; index++) output.setUint8(offset + index, text.charCodeAt(index));
  return offset + text.length;
}

/** Writes the last `width` digits, at most 4, of a non-negative 32-bit integer. It may overwrite 3 bytes after them. */
export function writeDigits(output: DataView, offset: number, value: number, width: number): number {
  output.setInt32(offset, getDigitWord((value | 0) % 10_000) >> (32 - 8 * width), true);
  return offset + width;
}

function writeEightDigits(output: DataView, offset: number, value: number): number {
  return writeDigits(output, writeDigits(output, offset, value / 10_000, 4), value, 4);
}

/** `value` is a safe integer. */
export function writeInteger(output: DataView, start: number, value: number): number {
  let offset = start;
  if (value < 0) output.setUint8(offset++, MINUS);
  const magnitude = Math.abs(value);
  if (magnitude < 1e8) return writeSmallInteger(output, offset, magnitude | 0);
  const high = Math.floor(magnitude / 1e8);
  return writeEightDigits(output, writeSmallInteger(output, offset, high | 0), magnitude - 1e8 * high);
}

/** `value` has at most 8 digits. */
function writeSmallInteger(output: DataView, offset: number, value: number): number {
  const leading = value < 10_000 ? value : (value / 10_000) | 0;
  const end = writeDigits(output, offset, leading, leading < 100 ? (leading < 10 ? 1 : 2) : leading < 1000 ? 3 : 4);
  return value < 10_000 ? end : writeDigits(output, end, value, 4);
}

/** Writes the shortest decimal that reads back as `value`, as `String` would, except that -0 keeps its sign. */
export function writeDouble(output: DataView, start: number, value: number): number {
  let offset = start;
  if (value < 0 || Object.is(value, -0)) output.setUint8(offset++, MINUS);
  const magnitude = Math.abs(value);
  if (Number.isSafeInteger(magnitude)) return writeInteger(output, offset, magnitude);
  const end = magnitude >= 1e-5 && magnitude < 1e15 ? writeFraction(output, offset, magnitude) : -1;
  return end < 0 ? writeAscii(output, offset, String(magnitude)) : end;
}

/** Writes the shortest decimal of at least six digits that reads back as the same 32-bit float. */
export function writeFloat(output: DataView, offset: number, value: number): number {
  const magnitude = Math.abs(value);
  // In this range the scaled value is exact.
  const exponent = magnitude >= 1e-4 && magnitude < 1e6 ? getDecimalExponent(magnitude) : undefined;
  for (let digitCount = 6; ; digitCount++) {
    const scale = exponent === undefined ? 0 : POWERS_OF_TEN[digitCount - 1 - exponent];
    const rounded = scale ? Math.round(magnitude * scale) / scale : Number(magnitude.toPrecision(digitCount));
    if (Math.fround(rounded) === magnitude || digitCount === 9) {
      return writeDouble(output, offset, rounded * Math.sign(value));
    }
  }
}

/** The floor of the logarithm of a number from 1e-5 to 1e15. It may be one too high just below a negative power. */
function getDecimalExponent(magnitude: number): number {
  let exponent = 0;
  if (magnitude >= 1) while (magnitude >= POWERS_OF_TEN[exponent + 1]) exponent++;
  else while (magnitude * POWERS_OF_TEN[-exponent] < 1) exponent--;
  return exponent;
}

/**
 * Scales a positive non-integer to 17 digits with exact arithmetic, and rounds it to 15, 16 or 17 of them: the fewest
 * that are within half a unit in the last place. Returns -1 for a case too close to decide.
 */
function writeFraction(output: DataView, start: number, magnitude: number): number {
  const exponent = getDecimalExponent(magnitude);
  const scale = POWERS_OF_TEN[16 - exponent];
  const scaled = magnitude * scale;
  if (scaled < 1e16 || scaled >= 1e17) return -1;
  let high = Math.floor(scaled / 1e8);
  const remainder = scaled - 1e8 * high + getProductError(magnitude, scale);
  // This is 0 at a power of two, whose rounding interval is asymmetric.
  const halfUlp = ((magnitude + magnitude * 2 ** -53 - magnitude) / 2) * scale;
  let low: number;
  for (let unit = 100; ; unit /= 10) {
    low = unit * Math.floor(remainder / unit + 0.5);
    const distance = Math.abs(remainder - low);
    if (distance === 0 && unit === 100) break;
    if (distance < Math.min(halfUlp, unit / 2) - TOLERANCE) break;
    if (distance < halfUlp + TOLERANCE || halfUlp === 0 || unit === 1) return -1;
  }
  const carry = Math.floor(low / 1e8);
  high += carry;
  if (high < 1e8 || high >= 1e9) return -1;

  // The digits follow `0.` and any zeros, or else one free byte into which the integer part then moves.
  const digitStart = exponent < 0 ? start + 1 - exponent : start + 1;
  for (let offset = start; offset < digitStart; offset++) output.setUint8(offset, ZERO);
  output.setUint8(digitStart, ZERO + ((high / 1e8) | 0));
  let end = writeEightDigits(output, writeEightDigits(output, digitStart + 1, high), low - 1e8 * carry);
  const pointOffset = start + 1 + Math.max(exponent, 0);
  for (let offset = start; offset <= start + exponent; offset++) output.setUint8(offset, output.getUint8(offset + 1));
  output.setUint8(pointOffset, POINT);
  while (output.getUint8(end - 1) === ZERO) end--;
  return end;
}
