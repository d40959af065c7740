/** Runs the streams of node:zlib on reused chunks. */
import { pipeline, type Transform } from 'node:stream';
import type { Zlib } from 'node:zlib';
import type { InputFile } from '../storage/storage.js';
import { getErrorCode, getErrorMessage } from '../util/errors.js';
import { createDecompressionError, type MemberStream } from './codec.js';

/** zlib fills one chunk on another thread while we parse the previous one, and small chunks would leave it idle. */
export const DECOMPRESSOR_OPTIONS = { chunkSize: 512 * 1024 };

/** The output of `transform` for `chunks`. `onInput` receives the length of each input chunk. */
export function transformChunks(
  chunks: AsyncIterable<Uint8Array>,
  transform: Transform,
  onInput?: (byteCount: number) => void,
): AsyncIterable<Buffer> {
  // The source reuses each chunk, while zlib may still be reading it.
  async function* copyChunks(): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      onInput?.(chunk.length);
      yield Buffer.from(chunk);
    }
  }
  // An error destroys `transform`, so its iterator throws it and the callback has nothing to do.
  return pipeline(copyChunks, transform, () => undefined);
}

/** The output of `decompressor` for all of a file. `format` names the compression in errors. */
export function decompressFile(
  { name, chunks }: InputFile,
  format: string,
  decompressor: Transform & Zlib,
): MemberStream {
  let inputBytes = 0;
  let outputBytes = 0;

  async function* readChunks(): AsyncGenerator<Buffer> {
    try {
      for await (const chunk of transformChunks(chunks, decompressor, (byteCount) => (inputBytes += byteCount))) {
        outputBytes += chunk.length;
        yield chunk;
      }
    } catch (error) {
      if (!/^(?:Z_|ZSTD_|ERR_TRAILING_JUNK)/.test(getErrorCode(error) ?? '')) throw error;
      throw createDecompressionError(name, format, getErrorMessage(error), error);
    }
    // zlib stops without an error at a zero byte after a member, whatever follows it.
    if (decompressor.bytesWritten !== inputBytes) {
      throw createDecompressionError(name, format, 'other bytes follow a member');
    }
  }

  const getCompressionRatio = (): number => (outputBytes + decompressor.readableLength) / decompressor.bytesWritten;
  return { name, chunks: readChunks(), getCompressionRatio };
}
