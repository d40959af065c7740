/** Numbers the distinct partition values of a load, and finds the number of a field without decoding it. */
import { ByteBuffer } from '../../bytes/byte-buffer.js';
import { hashBytes } from '../../bytes/hash.js';
import type { Batch } from '../../records/batch.js';

/** The partitions of one load are listed in its statements and its marker. */
export const MAX_PARTITION_COUNT = 1000;

const SLOT_COUNT = 4096;

export class PartitionIndex {
  /** By index, in the order of `add`. */
  readonly values: string[] = [];
  private readonly encodedValues: Buffer[] = [];
  /** A hash table with open addressing. Each entry is an index plus 1, or 0 if it is free. */
  private readonly slots = new Uint16Array(SLOT_COUNT);

  /** The index of the value of a field that is not null, or -1 if it has not been added. */
  findIndex(batch: Batch, fieldSlot: number): number {
    const { fieldOffsets } = batch;
    return this.slots[this.findSlot(batch, fieldOffsets[fieldSlot], fieldOffsets[fieldSlot + 1])] - 1;
  }

  /** Returns the index of a new value. The caller adds at most `MAX_PARTITION_COUNT`. */
  add(value: string): number {
    const encoded = ByteBuffer.of(value);
    this.slots[this.findSlot(encoded, 0, encoded.length)] = this.encodedValues.push(encoded.getContents());
    return this.values.push(value) - 1;
  }

  /** The slot that contains the value, or else the free slot where it belongs. */
  private findSlot({ bytes, view }: ByteBuffer, start: number, end: number): number {
    const hash = hashBytes(view, start, end);
    for (let slot = (hash ^ (hash >>> 16)) & (SLOT_COUNT - 1); ; slot = (slot + 1) & (SLOT_COUNT - 1)) {
      if (this.slots[slot] === 0) return slot;
      const candidate = this.encodedValues[this.slots[slot] - 1];
      if (candidate.length !== end - start) continue;
      let index = 0;
      while (index < candidate.length && candidate[index] === bytes[start + index]) index++;
      if (index === candidate.length) return slot;
    }
  }
}
