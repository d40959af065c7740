import { LF } from '../../bytes/ascii.js';
import { ByteBuffer } from '../../bytes/byte-buffer.js';
import { MAX_CHARACTER_BYTES, Transcoder } from './transcoder.js';

/** Invalid bytes, `lineOffset` lines after the end of the text decoded so far. */
export class DecodeError extends Error {
  constructor(
    readonly lineOffset: number,
    cause?: unknown,
  ) {
    super('invalid bytes for the encoding', { cause });
  }
}

/** A transcoder's cache of characters is reused for the next file. */
const transcoders = new Map<string, Transcoder | undefined>();

/** Yields the text of `chunks` as strings or as UTF-8, each valid until the next is requested. */
export function decodeChunks(chunks: AsyncIterable<Buffer>, encoding: string): AsyncGenerator<Buffer | string> {
  const transcoder = transcoders.getOrInsertComputed(encoding, createTranscoder);
  return transcoder ? decodeToUtf8(chunks, transcoder) : decodeToStrings(chunks, encoding);
}

function createTranscoder(encoding: string): Transcoder | undefined {
  return Transcoder.create((bytes) => {
    try {
      return Buffer.from(new TextDecoder(encoding, { fatal: true }).decode(bytes));
    } catch {
      return undefined;
    }
  });
}

async function* decodeToUtf8(chunks: AsyncIterable<Buffer>, transcoder: Transcoder): AsyncGenerator<Buffer> {
  const pending = new ByteBuffer();
  for await (const chunk of chunks) {
    pending.append(chunk);
    const end = transcoder.transcode(pending);
    pending.length = pending.bytes.copy(pending.bytes, 0, end, pending.length);
    yield transcoder.output.getContents();
    // Fewer bytes may be the start of a character.
    if (pending.length >= MAX_CHARACTER_BYTES) break;
  }
  if (pending.length > 0) throw new DecodeError(0);
}

async function* decodeToStrings(chunks: AsyncIterable<Buffer>, encoding: string): AsyncGenerator<string> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  const decodeChunk = (chunk?: Buffer): string => {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch (cause) {
      throw new DecodeError(chunk ? findInvalidLine(chunk, encoding) : 0, cause);
    }
  };
  for await (const chunk of chunks) yield decodeChunk(chunk);
  yield decodeChunk();
}

/** The index of the first line of `chunk` with invalid bytes, which `TextDecoder` does not report. */
function findInvalidLine(chunk: Buffer, encoding: string): number {
  // The chunk may start inside a character, so its first line is assumed invalid only if no other is.
  const laterLines = chunk.subarray(chunk.indexOf(LF) + 1 || chunk.length);
  const text = new TextDecoder(encoding).decode(laterLines, { stream: true });
  return text.split('\n').findIndex((line) => line.includes('\ufffd')) + 1;
}
