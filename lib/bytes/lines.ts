import { CommandError } from '../util/errors.js';
import { MAX_RECORD_BYTES } from '../util/limits.js';
import { LF, SPACE } from './ascii.js';
import { ByteBuffer } from './byte-buffer.js';

/** A byte stream. Each chunk is valid until the next is requested. */
export type Chunks = AsyncIterable<Buffer>;

/**
 * Regroups chunks into blocks of complete lines, each valid until the next is requested. Only the last block can lack
 * its final line feed, and it then contains only that partial line.
 */
export async function* readLineBlocks(input: Chunks): AsyncGenerator<Buffer> {
  const pending = new ByteBuffer();
  for await (const chunk of input) {
    const partialLineBytes = pending.length;
    pending.append(chunk);
    const added = pending.getContents().subarray(partialLineBytes);
    const blockEnd = added.lastIndexOf(LF) + 1;
    if (partialLineBytes + (blockEnd === 0 ? added.length : added.indexOf(LF)) > MAX_RECORD_BYTES) {
      throw new CommandError('a record is longer than the limit of 64 MiB; each record must end with a line feed');
    }
    if (blockEnd === 0) continue;
    yield pending.bytes.subarray(0, partialLineBytes + blockEnd);
    pending.length = added.copy(pending.bytes, 0, blockEnd);
  }
  if (pending.length > 0) yield pending.getContents();
}

/** Splits a block of complete lines into blocks of at most `maxLineCount` lines. */
export function* splitLineBlock(block: Buffer, maxLineCount: number): Generator<Buffer> {
  for (let start = 0, end = 0; start < block.length; start = end) {
    for (let lineCount = 0; lineCount < maxLineCount && end < block.length; lineCount++) {
      end = block.indexOf(LF, end) + 1 || block.length;
    }
    yield block.subarray(start, end);
  }
}

/** The line that starts at `start`, without its line end. */
export function getLineAt(block: Buffer, start: number): string {
  const end = block.indexOf(LF, start);
  return block.toString('utf8', start, end < 0 ? block.length : end).trimEnd();
}

/** Counts the complete lines of a block, except blank ones. */
export function countRecordLines(block: Buffer): number {
  let lineCount = 0;
  for (let start = 0, end; (end = block.indexOf(LF, start)) >= 0; start = end + 1) {
    if (block[start] > SPACE || block.toString('latin1', start, end).trim() !== '') lineCount++;
  }
  return lineCount;
}
