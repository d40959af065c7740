/**
 * Drives unbzip2-stream's internal decoder one block at a time. The package's public stream collects a block in an array
 * of numbers and decodes all its input at once, which takes gigabytes for a file that compresses well.
 */
import bzip2 from 'unbzip2-stream/lib/bzip2.js';
import type { ByteBuffer } from '../bytes/byte-buffer.js';

const BLOCK_UNIT_BYTES = 100_000;
export const MAX_BLOCK_BYTES = 9 * BLOCK_UNIT_BYTES;

export type DecoderInput = Pick<ByteBuffer, 'view' | 'length'>;

/** Its methods throw a `RangeError` at the end of the input, and another error for invalid data. */
export interface BlockDecoder {
  offsets: { inputBit: number; outputByte: number };
  /** Reads a stream's header, and returns its block size in bytes. */
  readHeader(): number;
  /** Decodes a block to the start of the output, and returns the stream's CRC so far, or null at its end. */
  readBlock(blockBytes: number, crc: number): number | null;
}

/** `offsets.outputByte` also counts the bytes that do not fit in `output`. */
export function createBlockDecoder(input: DecoderInput, output: Uint8Array): BlockDecoder {
  const workspace = new Int32Array(MAX_BLOCK_BYTES);
  const offsets = { inputBit: 0, outputByte: 0 };

  function writeByte(byte: number): void {
    output[offsets.outputByte++] = byte;
  }

  function readBits(bitCount: number | null): number {
    if (bitCount === null) return (offsets.inputBit = (offsets.inputBit + 7) & ~7);
    if (bitCount > 24) return (readBits(16) << (bitCount - 16)) | readBits(bitCount - 16);
    const { inputBit } = offsets;
    if ((offsets.inputBit = inputBit + bitCount) > 8 * input.length) throw new RangeError('unexpected end of file');
    return peekBits(input.view, inputBit, bitCount);
  }

  return {
    offsets,
    readHeader: () => BLOCK_UNIT_BYTES * bzip2.header(readBits),
    readBlock(blockBytes, crc) {
      offsets.outputByte = 0;
      return bzip2.decompress(readBits, writeByte, workspace, blockBytes, crc);
    },
  };
}

/** Up to 24 bits. */
export function peekBits(view: DataView, bitOffset: number, bitCount: number): number {
  return (view.getInt32(bitOffset >> 3) << (bitOffset & 7)) >>> (32 - bitCount);
}
