/** A mask of the first `byteCount` bytes of a little-endian word. */
function getLowBytesMask(byteCount: number): number {
  return byteCount >= 4 ? -1 : (1 << (8 * Math.max(0, byteCount))) - 1;
}

/**
 * Bytes that are expected again, such as a key. They must be UTF-8 without a NUL: eight such bytes are never NaN or zero
 * as a double, so `===` is exact.
 */
export class BytePattern {
  // A field that starts as undefined would be stored boxed, and type-checked at each use.
  declare readonly length: number;
  declare private readonly firstWord: number;
  declare private readonly firstMask: number;
  declare private readonly secondWord: number;
  declare private readonly secondMask: number;
  declare private readonly head: number;
  /** The last eight bytes, which may overlap the others. */
  declare private readonly tail: number;
  private readonly middle: number[] = [];

  /** `view` must have eight bytes after `start`. */
  constructor(view: DataView, start: number, end: number) {
    this.length = end - start;
    this.firstMask = getLowBytesMask(this.length);
    this.secondMask = getLowBytesMask(this.length - 4);
    this.firstWord = view.getInt32(start, true);
    this.secondWord = view.getInt32(start + 4, true);
    this.head = view.getFloat64(start, true);
    this.tail = view.getFloat64(Math.max(start, end - 8), true);
    for (let offset = start + 8; offset < end - 8; offset += 8) {
      this.middle.push(view.getFloat64(offset, true));
    }
  }

  /** Compares from left to right, so it reads at most eight bytes past a NUL. */
  isAt(view: DataView, offset: number): boolean {
    const { length } = this;
    if (length < 8) {
      const firstDifference = (view.getInt32(offset, true) ^ this.firstWord) & this.firstMask;
      return (firstDifference | ((view.getInt32(offset + 4, true) ^ this.secondWord) & this.secondMask)) === 0;
    }
    return (
      view.getFloat64(offset, true) === this.head &&
      (length <= 16 || this.isMiddleAt(view, offset)) &&
      view.getFloat64(offset + length - 8, true) === this.tail
    );
  }

  private isMiddleAt(view: DataView, offset: number): boolean {
    const { middle } = this;
    for (let index = 0; index < middle.length; index++) {
      if (view.getFloat64(offset + 8 * index + 8, true) !== middle[index]) return false;
    }
    return true;
  }
}
