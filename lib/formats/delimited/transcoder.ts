import { ByteBuffer, findFirstMarkedByte } from '../../bytes/byte-buffer.js';

export const MAX_CHARACTER_BYTES = 4;
const NON_ASCII_BITS = 0x80808080 | 0;
const NODE_ENTRIES = 256;
/** All of the Basic Multilingual Plane takes about 1,000 nodes. */
const MAX_NODE_COUNT = 4096;
const UNKNOWN = 0;
const PREFIX = -1;

/** Returns the other encoding of `bytes`, or undefined if they are incomplete, invalid or have none. */
export type Conversion = (bytes: Buffer) => Buffer | undefined;

/**
 * Converts between two stateless encodings that contain ASCII, without strings. It has no tables of its own: it
 * calls `convert` once for each distinct character, and caches the result in a trie of the character's bytes.
 */
export class Transcoder {
  readonly output = new ByteBuffer();
  /** For each entry of the trie, `UNKNOWN`, `PREFIX`, or the number of bytes of the converted character. */
  private readonly lengths: Int8Array;
  /** The bytes of the converted character as a little-endian word, or the offset of a prefix's node. */
  private readonly values: Int32Array;
  private nodeCount = 1;

  private constructor(
    private readonly convert: Conversion,
    maxNodeCount: number,
  ) {
    this.lengths = new Int8Array(maxNodeCount * NODE_ENTRIES);
    this.values = new Int32Array(maxNodeCount * NODE_ENTRIES);
  }

  /** Undefined if `convert` changes or rejects ASCII, as for UTF-16, and for ISO-2022-JP, which has a state. */
  static create(convert: Conversion, maxNodeCount = MAX_NODE_COUNT): Transcoder | undefined {
    const ascii = Buffer.from(Array.from({ length: 0x80 }, (_, byte) => byte));
    return convert(ascii)?.equals(ascii) ? new Transcoder(convert, maxNodeCount) : undefined;
  }

  /**
   * Replaces `output` with the conversion of a range of `input`. Returns `end`, or else the offset of the first character
   * that is incomplete or that `convert` rejects.
   */
  transcode(input: ByteBuffer, start = 0, end = input.length): number {
    const { output, lengths, values } = this;
    output.length = 0;
    output.reserve(MAX_CHARACTER_BYTES * (end - start));
    const { bytes, view } = input;
    const target = output.view;
    let offset = start;
    let outputOffset = 0;
    while (offset < end) {
      const word = view.getInt32(offset, true);
      if ((word & 0x80) === 0) {
        const nextWord = view.getInt32(offset + 4, true);
        target.setInt32(outputOffset, word, true);
        if (((word | nextWord) & NON_ASCII_BITS) === 0 && offset + 8 <= end) {
          target.setInt32(outputOffset + 4, nextWord, true);
          offset += 8;
          outputOffset += 8;
          continue;
        }
        const bitMask = word & NON_ASCII_BITS;
        const asciiBytes = Math.min(end - offset, bitMask === 0 ? 4 : findFirstMarkedByte(bitMask));
        offset += asciiBytes;
        outputOffset += asciiBytes;
        continue;
      }
      let entry = word & 0xff;
      let nextOffset = offset + 1;
      while (lengths[entry] === PREFIX && nextOffset < end) entry = values[entry] + bytes[nextOffset++];
      const length = lengths[entry];
      if (length > 0) {
        target.setInt32(outputOffset, values[entry], true);
        outputOffset += length;
        offset = nextOffset;
      } else if (length === PREFIX || !this.addEntry(entry, bytes.subarray(offset, nextOffset))) {
        break;
      }
    }
    output.length = outputOffset;
    return offset;
  }

  /** Returns false if `sequence` is neither a character nor short enough to be the start of one. */
  private addEntry(entry: number, sequence: Buffer): boolean {
    const { lengths, values } = this;
    const converted = this.convert(sequence);
    if (converted) {
      lengths[entry] = converted.length;
      values[entry] = converted.readIntLE(0, converted.length);
    } else if (sequence.length === MAX_CHARACTER_BYTES) {
      return false;
    } else if (this.nodeCount * NODE_ENTRIES < lengths.length) {
      lengths[entry] = PREFIX;
      values[entry] = NODE_ENTRIES * this.nodeCount++;
    } else {
      lengths.fill(UNKNOWN);
      this.nodeCount = 1;
    }
    return true;
  }
}
