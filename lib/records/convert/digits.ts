/** Scans of digits, a word at a time. */
import { POINT, ZERO } from '../../bytes/ascii.js';
import { findFirstMarkedByte } from '../../bytes/byte-buffer.js';
import { markNonDigits } from '../../bytes/byte-search.js';

export function skipDigitsInRange(view: DataView, start: number, end: number): number {
  for (let offset = start; offset < end; offset += 4) {
    const bitMask = markNonDigits(view.getInt32(offset, true));
    if (bitMask !== 0) return Math.min(end, offset + findFirstMarkedByte(bitMask));
  }
  return end;
}

/** The end of the digits at `start`, or -1 if there are none or they have a leading zero. */
export function skipIntegerPart(view: DataView, start: number, end: number): number {
  const offset = skipDigitsInRange(view, start, end);
  return offset <= start || (offset > start + 1 && view.getUint8(start) === ZERO) ? -1 : offset;
}

/** The end of a point and its digits at `start`, or `start` if there is no fraction. */
export function skipFraction(view: DataView, start: number, end: number): number {
  if (start >= end || view.getUint8(start) !== POINT) return start;
  const offset = skipDigitsInRange(view, start + 1, end);
  return offset === start + 1 ? start : offset;
}
