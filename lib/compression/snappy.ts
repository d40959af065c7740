/**
 * Hadoop's Snappy files. Each block is its uncompressed length and then raw Snappy chunks, each after its own length.
 * The lengths are 32-bit big-endian, and there is no magic number or checksum.
 */
import { snappyCompressor, snappyUncompressor } from 'hysnappy';
import { ByteBuffer } from '../bytes/byte-buffer.js';
import { releaseChunk } from '../bytes/read-chunks.js';
import { getErrorMessage } from '../util/errors.js';
import { createDecompressionError, type Decompressor } from './codec.js';

const LENGTH_BYTES = 4;
/** Snappy finds no match beyond this distance, and Hadoop's reader has a buffer of 256 KiB. */
const BLOCK_BYTES = 64 * 1024;
const MAX_CHUNK_BYTES = 16 * 1024 * 1024;

export async function* compressSnappy(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const compress = snappyCompressor();
  const output = new ByteBuffer();
  const header = Buffer.alloc(2 * LENGTH_BYTES);
  let isEmpty = true;
  for await (const chunk of chunks) {
    output.length = 0;
    for (let offset = 0; offset < chunk.length; offset += BLOCK_BYTES) {
      const block = chunk.subarray(offset, offset + BLOCK_BYTES);
      const compressed = compress(block);
      header.writeUInt32BE(compressed.length, header.writeUInt32BE(block.length));
      output.append(header);
      output.append(compressed);
      releaseChunk(compressed);
      isEmpty = false;
    }
    yield output.getContents();
  }
  // As in Hadoop, empty content is one empty block.
  if (isEmpty) yield Buffer.alloc(LENGTH_BYTES);
}

/** The uncompressed length, which starts a chunk as a varint. */
function readContentLength(chunk: Uint8Array): number {
  let length = 0;
  for (const [index, byte] of chunk.subarray(0, 5).entries()) {
    length += (byte & 0x7f) * 2 ** (7 * index);
    if (byte < 0x80) return length;
  }
  return Infinity;
}

export function createSnappyDecompressor(): Decompressor {
  const uncompress = snappyUncompressor();
  const pending = new ByteBuffer();
  return ({ name, chunks }) => {
    let [inputBytes, outputBytes, remainingBlockBytes] = [0, 0, 0];
    const createError = (detail: string, cause?: unknown): Error =>
      createDecompressionError(name, "snappy, or not in Hadoop's format", detail, cause);

    function decompressChunk(chunk: Uint8Array): Buffer {
      const length = readContentLength(chunk);
      if (length > Math.min(remainingBlockBytes, MAX_CHUNK_BYTES)) throw createError('a chunk exceeds its block');
      remainingBlockBytes -= length;
      inputBytes += chunk.length;
      outputBytes += length;
      try {
        return Buffer.from(uncompress(chunk, length).buffer);
      } catch (error) {
        throw createError(getErrorMessage(error), error);
      }
    }

    async function* readChunks(): AsyncGenerator<Buffer> {
      pending.length = 0;
      for await (const received of chunks) {
        pending.append(received);
        let offset = 0;
        while (offset + LENGTH_BYTES <= pending.length) {
          const length = pending.view.getUint32(offset);
          const start = offset + LENGTH_BYTES;
          if (remainingBlockBytes === 0) {
            [remainingBlockBytes, offset] = [length, start];
            continue;
          }
          if (length > MAX_CHUNK_BYTES) throw createError('a chunk is longer than 16 MiB');
          if (start + length > pending.length) break;
          offset = start + length;
          const content = decompressChunk(pending.bytes.subarray(start, offset));
          yield content;
          releaseChunk(content);
        }
        pending.length = pending.bytes.copy(pending.bytes, 0, offset, pending.length);
      }
      if (pending.length > 0 || remainingBlockBytes > 0) throw createError('it ends within a block');
    }
    return [{ name, chunks: readChunks(), getCompressionRatio: () => outputBytes / inputBytes || 1 }];
  };
}
