/** What a compression codec provides. */
import type { InputFile } from '../storage/storage.js';
import { CommandError } from '../util/errors.js';

/** The content of a compressed file, or of one entry of an archive. */
export interface MemberStream extends InputFile {
  /** An estimate of the decompressed bytes per stored byte, from the data read so far. */
  getCompressionRatio(): number;
}

/** Decompresses files in sequence, so it may reuse its buffers. Each member must be consumed before the next. */
export type Decompressor = (
  file: InputFile,
  warn: (message: string) => void,
) => AsyncIterable<MemberStream> | MemberStream[];

/** The input chunks may be reused buffers. */
export type Compressor = (chunks: AsyncIterable<Uint8Array>) => AsyncIterable<Uint8Array>;

/** The implementations are loaded on demand, since most runs need none. */
export interface Codec {
  /** Matches the leading bytes, decoded as Latin-1. Without it, binary content is identified by its extension. */
  magic?: RegExp;
  extension: RegExp;
  createDecompressor(): Promise<Decompressor>;
  /** Absent if the compression is not supported for output. */
  createCompressor?(): Promise<Compressor>;
}

export function createDecompressionError(name: string, format: string, detail: string, cause?: unknown): CommandError {
  return new CommandError(`${name} is truncated or corrupt ${format} (${detail}); download or create it again`, {
    cause,
  });
}
