/** Parses a double from bytes. `Number` needs a string, which costs more than the rest of a row. */
import { MINUS, POINT, ZERO } from '../../../bytes/ascii.js';
import { EXACT_DIGITS, getProductError } from '../../../records/convert/exact-double.js';
import { HIGH_DIGITS, MAX_DIGITS } from './constants.js';

/** Every power of ten that a double represents exactly. */
const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));
/** A value within this fraction of a rounding boundary is left to `Number`. */
const MARGIN = 1 - 1e-6;

/** Returns what `Number` would for validated text. */
export function parseDouble(bytes: Buffer, start: number, end: number): number {
  const isNegative = bytes[start] === MINUS;
  const magnitude = parseMagnitude(bytes, isNegative ? start + 1 : start, end);
  if (Number.isNaN(magnitude)) return Number(bytes.toString('latin1', start, end));
  return isNegative ? -magnitude : magnitude;
}

/** NaN unless the text is digits with an optional point, whose nearest double is certain. */
function parseMagnitude(bytes: Buffer, start: number, end: number): number {
  // Each part fits 32 bits, where a multiplication has a fraction of the latency that it has on doubles.
  let high = 0;
  let middle = 0;
  let tail = 0;
  let digitCount = 0;
  let decimalPlaces = 0;
  for (let offset = start; offset < end; offset++) {
    const digit = bytes[offset] - ZERO;
    if (digit >>> 0 > 9) {
      if (digit !== POINT - ZERO) return NaN;
      decimalPlaces = end - offset - 1;
      continue;
    }
    if (digitCount < HIGH_DIGITS) high = (Math.imul(high, 10) + digit) | 0;
    else if (digitCount < 2 * HIGH_DIGITS) middle = (Math.imul(middle, 10) + digit) | 0;
    else tail = (Math.imul(tail, 10) + digit) | 0;
    if (high > 0) digitCount++;
  }
  if (digitCount > MAX_DIGITS || decimalPlaces >= POWERS_OF_TEN.length) return NaN;
  const scale = POWERS_OF_TEN[decimalPlaces];
  const low = middle * POWERS_OF_TEN[Math.max(0, digitCount - 2 * HIGH_DIGITS)] + tail;
  const scaledHigh = high * POWERS_OF_TEN[Math.max(0, digitCount - HIGH_DIGITS)];
  const estimate = (scaledHigh + low) / scale;
  if (digitCount <= EXACT_DIGITS) return estimate;
  // The sum above may be rounded. This is the text minus the estimate, almost exactly.
  const correction = (scaledHigh - estimate * scale + low - getProductError(estimate, scale)) / scale;
  const nearest = estimate + correction * MARGIN;
  return nearest === estimate + correction / MARGIN ? nearest : NaN;
}
