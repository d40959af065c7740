/** The distinct values of a column chunk, in a hash table with open addressing. */
import { ByteBuffer } from '../../../bytes/byte-buffer.js';
import { releaseChunk } from '../../../bytes/read-chunks.js';
import { HASH_FACTOR } from './constants.js';
import { getValueBytes } from './value-type.js';

/** Limits the entry count, which must fit 16 bits, in proportion to the size. */
const MIN_BYTES_PER_ENTRY = 16;
/** Values that collide this often are stored without a dictionary, so no input takes quadratic time. */
const MAX_PROBE_COUNT = 64;

export class Dictionary {
  /** The entries in PLAIN encoding. */
  readonly values = new ByteBuffer(0);
  entryCount = 0;
  private readonly entryOffsets: Int32Array;
  /** An entry's index plus 1, or 0 for a free slot. */
  private readonly slots: Uint16Array;
  private readonly hashShift: number;

  /** `width` is that of the physical type, and at least 4 if it is fixed. `maxBytes` is at most 512 KiB. */
  constructor(
    private readonly width: number,
    private readonly maxBytes: number,
    maxValueCount: number,
  ) {
    this.entryOffsets = new Int32Array(Math.min(maxValueCount + 1, Math.ceil(maxBytes / MIN_BYTES_PER_ENTRY)));
    this.hashShift = Math.clz32(this.entryOffsets.length - 1) - 1;
    this.slots = new Uint16Array(2 ** (32 - this.hashShift));
  }

  /**
   * Sets `indexes` to the entry of each value in `page`. If the dictionary fills up, or would save little on its first
   * page, this returns false and adds nothing; it must not be called again.
   */
  findIndexes(page: ByteBuffer, indexes: Uint16Array): boolean {
    const { entryCount, values } = this;
    const { length } = values;
    const maxEntryCount = Math.min(this.entryOffsets.length, entryCount === 0 ? indexes.length >> 1 : Infinity);
    for (let index = 0, offset = 0; index < indexes.length; index++) {
      const byteCount = getValueBytes(this.width, page, offset);
      const entry = this.findOrAddEntry(page, offset, byteCount, maxEntryCount);
      if (entry < 0) {
        this.entryCount = entryCount;
        values.length = length;
        return false;
      }
      indexes[index] = entry;
      offset += byteCount;
    }
    return this.entryCount > 0;
  }

  /** Frees its memory without waiting for the garbage collector. */
  release(): void {
    for (const array of [this.values.bytes, this.entryOffsets, this.slots]) releaseChunk(array);
  }

  /** Returns -1 if the value is new and cannot be added. */
  private findOrAddEntry(page: ByteBuffer, offset: number, byteCount: number, maxEntryCount: number): number {
    const { slots, entryOffsets, values } = this;
    let slot = computeHash(page.view, offset, byteCount) >>> this.hashShift;
    for (let probeCount = 0; slots[slot] !== 0; slot = (slot + 1) & (slots.length - 1)) {
      const entry = slots[slot] - 1;
      if (isEqual(page.view, offset, values.view, entryOffsets[entry], byteCount)) return entry;
      if (++probeCount === MAX_PROBE_COUNT) return -1;
    }
    if (this.entryCount === maxEntryCount || values.length + byteCount > this.maxBytes) return -1;
    entryOffsets[this.entryCount] = values.length;
    values.reserve(byteCount);
    for (let index = 0; index < byteCount; index += 4) {
      values.view.setInt32(values.length + index, page.view.getInt32(offset + index, true), true);
    }
    values.length += byteCount;
    slots[slot] = ++this.entryCount;
    return this.entryCount - 1;
  }
}

/** Every value has at least 4 bytes, so its last word may overlap the one before it. */
function computeHash(view: DataView, offset: number, byteCount: number): number {
  const lastOffset = offset + byteCount - 4;
  let hash = view.getInt32(lastOffset, true);
  for (let index = offset; index < lastOffset; index += 4) {
    hash = Math.imul(hash ^ (hash >>> 15), HASH_FACTOR) ^ view.getInt32(index, true);
  }
  return Math.imul(hash ^ (hash >>> 15), HASH_FACTOR);
}

/** Values of different lengths differ in their first word. */
function isEqual(
  first: DataView,
  firstStart: number,
  second: DataView,
  secondStart: number,
  byteCount: number,
): boolean {
  const lastIndex = byteCount - 4;
  for (let index = 0; index < lastIndex; index += 4) {
    if (first.getInt32(firstStart + index, true) !== second.getInt32(secondStart + index, true)) return false;
  }
  return first.getInt32(firstStart + lastIndex, true) === second.getInt32(secondStart + lastIndex, true);
}
