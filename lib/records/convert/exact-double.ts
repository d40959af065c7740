/** The fast path of `isExactAsDouble`, whose conversions to and from a string cost more than the rest of a row. */
import { LOWER_E, MINUS, PLUS, ZERO } from '../../bytes/ascii.js';
import { skipDigitsInRange, skipFraction } from './digits.js';

/** The number of significant digits that always round-trip through a double. */
export const EXACT_DIGITS = 15;
/** The maximum number of significant digits in the shortest representation of a double. */
const MAX_DIGITS = 17;
/** Within this range of powers of ten, no intermediate result overflows or is subnormal. */
const MAX_EXPONENT = 250;
/** In units of the last digit, far above the rounding error of the residual. Closer cases are declined. */
const TOLERANCE = 1e-6;

/** Each power of ten as a double, followed by that double's error. It is filled on demand. */
const POWERS_OF_TEN = new Float64Array(2 * (2 * MAX_EXPONENT + 1));

function storePowerOfTen(exponent: number, index: number): void {
  const rounded = Number(`1e${exponent}`);
  // The power, as an integer of 120 bits.
  const shift = 120 - Math.floor(Math.log2(rounded));
  const exact = ((10n ** BigInt(Math.max(exponent, 0))) << BigInt(shift)) / 10n ** BigInt(Math.max(-exponent, 0));
  POWERS_OF_TEN[index] = rounded;
  POWERS_OF_TEN[index + 1] = Number(exact - BigInt(rounded * 2 ** shift)) / 2 ** shift;
}

/** The upper 26 bits of the significand, whose products are exact (Veltkamp's splitting). */
function getUpperHalf(value: number): number {
  const scaled = (2 ** 27 + 1) * value;
  return scaled - (scaled - value);
}

/** The exact value of `a * b` minus its rounded value (Dekker's product). */
export function getProductError(a: number, b: number): number {
  const aUpper = getUpperHalf(a);
  const bUpper = getUpperHalf(b);
  const aLower = a - aUpper;
  const bLower = b - bUpper;
  return aUpper * bUpper - a * b + aUpper * bLower + aLower * bUpper + aLower * bLower;
}

/** The value of at most nine digits, ignoring the byte at `pointOffset`. */
function parseInteger(view: DataView, start: number, end: number, pointOffset: number): number {
  let value = 0;
  for (let offset = start; offset < end; offset++) {
    if (offset !== pointOffset) value = (Math.imul(value, 10) + (view.getUint8(offset) & 0xf)) | 0;
  }
  return value;
}

/** The value of an exponent such as `e-07`, or else a number outside the supported range. */
function parseExponent(view: DataView, start: number, end: number): number {
  const sign = view.getUint8(start + 1);
  const first = sign === MINUS || sign === PLUS ? start + 2 : start + 1;
  const isValid =
    (view.getUint8(start) | 0x20) === LOWER_E && end - first <= 3 && skipDigitsInRange(view, first, end) === end;
  return isValid ? (sign === MINUS ? -1 : 1) * parseInteger(view, first, end, -1) : -Infinity;
}

/** Whether `(high + low) * 10 ** exponent` is what the nearest double prints. Only `low` has a units digit. */
function isShortestRepresentation(high: number, low: number, exponent: number): boolean {
  const index = 2 * (exponent + MAX_EXPONENT);
  if (POWERS_OF_TEN[index] === 0) storePowerOfTen(exponent, index);
  // The value of 1 in the last digit.
  const unit = POWERS_OF_TEN[index];
  const significand = high + low;
  const product = significand * unit;
  const productError =
    getProductError(significand, unit) + significand * POWERS_OF_TEN[index + 1] + (high - significand + low) * unit;
  const nearest = product + productError;
  // The text minus the double.
  const residual = product - nearest + productError;
  // This is 0 at a power of two, whose rounding interval is asymmetric, so that case is declined.
  const halfUlp = (nearest + nearest * 2 ** -53 - nearest) / 2;
  const lastDigit = low % 10;
  const isClosest = Math.abs(residual) + TOLERANCE * unit < Math.min(halfUlp, unit / 2);
  const shorterDistance = Math.min(lastDigit * unit - residual, (10 - lastDigit) * unit + residual);
  return isClosest && shorterDistance > halfUlp + TOLERANCE * unit;
}

/** Returns true only if the nearest double prints as the same number as the bytes. False means unknown. */
export function isProvablyExactAsDouble(view: DataView, start: number, end: number): boolean {
  let first = view.getUint8(start) === MINUS ? start + 1 : start;
  const pointOffset = skipDigitsInRange(view, first, end);
  let last = skipFraction(view, pointOffset, end);
  const writtenExponent = last === end ? 0 : parseExponent(view, last, end);
  // The point sorts before the digits, so it is trimmed with the zeros.
  while (first < last && view.getUint8(first) <= ZERO) first++;
  while (last > first && view.getUint8(last - 1) <= ZERO) last--;
  const digitCount = last - first - (first < pointOffset && pointOffset < last ? 1 : 0);
  const exponent = writtenExponent + pointOffset - last + (pointOffset < last ? 1 : 0);
  if (digitCount > MAX_DIGITS || Math.abs(exponent) > MAX_EXPONENT) return false;
  if (digitCount <= EXACT_DIGITS) return true;
  // The nine last digits are parsed apart, so that both parts are exact.
  const lowOffset = last - 9 - (pointOffset >= last - 9 && pointOffset < last ? 1 : 0);
  const high = 1e9 * parseInteger(view, first, lowOffset, pointOffset);
  return isShortestRepresentation(high, parseInteger(view, lowOffset, last, pointOffset), exponent);
}
