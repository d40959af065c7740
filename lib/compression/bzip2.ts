import { ByteBuffer } from '../bytes/byte-buffer.js';
import type { InputFile } from '../storage/storage.js';
import { createBlockDecoder, MAX_BLOCK_BYTES } from './bzip2-decoder.js';
import { Lookahead } from './bzip2-lookahead.js';
import { createDecompressionError, type Decompressor, type MemberStream } from './codec.js';

/** 20 bits for each symbol, plus the Huffman tables. */
const MAX_COMPRESSED_BLOCK_BYTES = 2.6 * MAX_BLOCK_BYTES;
/** Five bytes of a block can encode a run of 259. */
const MAX_DECOMPRESSED_BLOCK_BYTES = (MAX_BLOCK_BYTES / 5) * 259;
const CHUNK_BYTES = 256 * 1024;

function runDecoder<T>(name: string, step: () => T): T {
  try {
    return step();
  } catch (error) {
    throw createDecompressionError(name, 'bzip2', error instanceof RangeError ? error.message : 'invalid data', error);
  }
}

/** The buffers are shared by the files of one run. Pages that are never written use no memory. */
export function createBzip2Decompressor(): Decompressor {
  const output = Buffer.allocUnsafeSlow(MAX_DECOMPRESSED_BLOCK_BYTES);
  const input = new ByteBuffer(2 * MAX_COMPRESSED_BLOCK_BYTES);
  const decoder = createBlockDecoder(input, output);
  const { offsets } = decoder;
  const lookahead = new Lookahead(input);
  /** The bytes, of all files, that have been removed from `input`. */
  let discardedBytes = 0;

  function discardInput(byteCount: number): void {
    input.bytes.copyWithin(0, byteCount, input.length);
    input.length -= byteCount;
    discardedBytes += byteCount;
  }

  /** Returns the content of the next block, and the stream's CRC so far, or null at the end of the stream. */
  async function readBlock(name: string, blockBytes: number, crc: number): Promise<[Buffer, number | null]> {
    const block = await lookahead.takeBlock(offsets.inputBit, 8 * discardedBytes + offsets.inputBit, blockBytes);
    if (block) {
      offsets.inputBit += block.bitCount;
      return [block.content, block.crc ^ ((crc << 1) | (crc >>> 31))];
    }
    const nextCrc = runDecoder(name, () => decoder.readBlock(blockBytes, crc));
    return [output.subarray(0, offsets.outputByte), nextCrc];
  }

  /** All the streams of a bzip2 file form one member. */
  return function decompressBzip2({ name, chunks }: InputFile): MemberStream[] {
    const source = chunks[Symbol.asyncIterator]();
    let isSourceDone = false;
    let compressionRatio = 1;

    /** Buffers at least one complete block, and returns whether any input remains. */
    async function fillInput(): Promise<boolean> {
      const consumedBytes = offsets.inputBit >> 3;
      if (!isSourceDone && input.length - consumedBytes < MAX_COMPRESSED_BLOCK_BYTES) {
        discardInput(consumedBytes);
        offsets.inputBit &= 7;
        while (!isSourceDone && input.length < 1.5 * MAX_COMPRESSED_BLOCK_BYTES) {
          const next = await source.next();
          if (next.done) isSourceDone = true;
          else input.append(next.value);
        }
      }
      return offsets.inputBit < 8 * input.length;
    }

    async function* readChunks(): AsyncGenerator<Buffer> {
      discardInput(input.length);
      offsets.inputBit = 0;
      while (await fillInput()) {
        const blockBytes = runDecoder(name, () => decoder.readHeader());
        for (let crc: number | null = 0, content: Buffer; crc !== null;) {
          await fillInput();
          const firstBit = offsets.inputBit;
          [content, crc] = await readBlock(name, blockBytes, crc);
          if (content.length > 0) compressionRatio = (8 * content.length) / (offsets.inputBit - firstBit);
          for (let start = 0; start < content.length; start += CHUNK_BYTES) {
            yield content.subarray(start, start + CHUNK_BYTES);
          }
        }
      }
    }

    return [{ name, chunks: readChunks(), getCompressionRatio: () => compressionRatio }];
  };
}
