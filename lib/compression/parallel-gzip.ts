/**
 * Compresses blocks on the thread pool, as pigz does. The result is one gzip member, because some readers stop after the
 * first: each block ends at a byte boundary, and may refer to the end of the block before it.
 */
import { availableParallelism } from 'node:os';
import { promisify } from 'node:util';
import { constants, crc32, deflateRaw } from 'node:zlib';
import { ByteBuffer } from '../bytes/byte-buffer.js';
import { mapConcurrently } from '../util/concurrency.js';

const BLOCK_BYTES = 1024 * 1024;
const WINDOW_BYTES = 32 * 1024;
/** The size of Node's thread pool. */
const MAX_CONCURRENCY = 4;
/** Deflate, with no name or time, written on Unix. */
const HEADER = Buffer.of(0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3);
const EMPTY_FINAL_BLOCK = Buffer.of(3, 0);

interface Block {
  content: Buffer;
  /** The bytes that precede `content`. */
  dictionary: Buffer;
}

/** Each block is valid until `bufferCount` more have been requested. */
async function* splitBlocks(
  chunks: AsyncIterable<Uint8Array>,
  blockBytes: number,
  bufferCount: number,
): AsyncGenerator<Block> {
  const buffers = Array.from({ length: bufferCount }, () => new ByteBuffer(WINDOW_BYTES + blockBytes));
  let buffer = buffers[0];
  let dictionaryBytes = 0;
  let blockCount = 0;
  const getBlock = (): Block => ({
    content: buffer.getContents().subarray(dictionaryBytes),
    dictionary: buffer.bytes.subarray(0, dictionaryBytes),
  });
  for await (const chunk of chunks) {
    for (let start = 0, end; start < chunk.length; start = end) {
      end = start + dictionaryBytes + blockBytes - buffer.length;
      buffer.append(chunk.subarray(start, end));
      if (end > chunk.length) break;
      yield getBlock();
      const dictionary = buffer.getContents().subarray(-WINDOW_BYTES);
      buffer = buffers[++blockCount % bufferCount];
      buffer.length = dictionaryBytes = dictionary.copy(buffer.bytes);
    }
  }
  if (buffer.length > dictionaryBytes) yield getBlock();
}

export async function* compressGzip(
  chunks: AsyncIterable<Uint8Array>,
  blockBytes = BLOCK_BYTES,
): AsyncGenerator<Uint8Array> {
  // The extra block keeps every core busy while this thread waits for the oldest one.
  const concurrency = Math.min(MAX_CONCURRENCY, availableParallelism() + 1);
  let checksum = 0;
  let byteCount = 0;

  function compressBlock({ content, dictionary }: Block): Promise<Buffer> {
    checksum = crc32(content, checksum);
    byteCount += content.length;
    // With room for all of its output, a block needs no turn of this thread's event loop until it is complete.
    const chunkSize = Math.max(constants.Z_MIN_CHUNK, content.length);
    return promisify(deflateRaw)(content, { dictionary, chunkSize, finishFlush: constants.Z_SYNC_FLUSH });
  }

  yield HEADER;
  yield* mapConcurrently(splitBlocks(chunks, blockBytes, concurrency), concurrency, compressBlock);
  const trailer = Buffer.alloc(8);
  trailer.writeUInt32LE(checksum, 0);
  trailer.writeUInt32LE(byteCount % 2 ** 32, 4);
  yield Buffer.concat([EMPTY_FINAL_BLOCK, trailer]);
}
