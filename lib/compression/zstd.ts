import { constants, createZstdCompress, createZstdDecompress } from 'node:zlib';
import type { InputFile } from '../storage/storage.js';
import type { MemberStream } from './codec.js';
import { decompressFile, DECOMPRESSOR_OPTIONS, transformChunks } from './zlib-streams.js';

/** zlib compresses on another thread while the next chunks are encoded, if this much may be queued for it. */
const COMPRESSOR_QUEUE_BYTES = 1024 * 1024;
const COMPRESSOR_OPTIONS = { chunkSize: COMPRESSOR_QUEUE_BYTES / 4, highWaterMark: COMPRESSOR_QUEUE_BYTES };

/**
 * Unlike gzip, zstd detects corruption only if the writer adds a checksum. On rows of text, level 1 compresses about as
 * well as the default, in under half the time.
 */
export function compressZstd(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  const params = { [constants.ZSTD_c_checksumFlag]: 1, [constants.ZSTD_c_compressionLevel]: 1 };
  return transformChunks(chunks, createZstdCompress({ ...COMPRESSOR_OPTIONS, params }));
}

/** All the frames of a zstd file form one stream. */
export function decompressZstd(file: InputFile): MemberStream[] {
  // Without this option, a file that ends within the magic number of a later frame is accepted.
  const decompressor = createZstdDecompress({ ...DECOMPRESSOR_OPTIONS, rejectGarbageAfterEnd: true });
  return [decompressFile(file, 'zstd', decompressor)];
}
