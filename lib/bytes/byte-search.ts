import { findFirstMarkedByte } from './byte-buffer.js';

/** Sets the top bit of the first byte of a word that is not a digit, and of none before it. */
export function markNonDigits(word: number): number {
  const values = word ^ 0x30303030;
  return ((values + 0x76767676) | values) & 0x80808080;
}

/** Finds the next byte of a small set, four bytes at a time. It may return false positives, but never skips a match. */
export class ByteSearch {
  // A field that starts as undefined would be stored boxed, and type-checked at each use.
  declare private readonly main: number;
  declare private readonly ceiling: number;
  declare private readonly high: number;

  /** It is fastest when `otherBytes` are control characters. */
  constructor(main: number, otherBytes: readonly number[]) {
    const maxByte = Math.max(...otherBytes);
    this.main = Math.imul(main, 0x01010101);
    this.ceiling = Math.imul(Math.min(maxByte + 1, 0x80), 0x01010101);
    this.high = maxByte < 0x80 ? 0 : -1;
  }

  next(view: DataView, start: number): number {
    const { main, ceiling, high } = this;
    for (let offset = start; ; offset += 4) {
      const word = view.getInt32(offset, true);
      const differences = word ^ main;
      const bitMask =
        (((differences - 0x01010101) & ~differences) | ((word - ceiling) & ~word) | (word & high)) & 0x80808080;
      if (bitMask !== 0) return offset + findFirstMarkedByte(bitMask);
    }
  }
}
