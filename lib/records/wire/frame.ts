import { CR, LF, OPEN_BRACKET, SPACE, TAB } from '../../bytes/ascii.js';
import { type Chunks, getLineAt, readLineBlocks } from '../../bytes/lines.js';
import { formatCount, IncompleteInputError } from '../../util/errors.js';
import type { Extensions } from '../columns.js';
import { addCounters, createCounters, type RecordCounters } from '../counters.js';
import { type Begin, type End, parseControl } from './control.js';

const BOM = Buffer.from('\ufeff');
const CONTROL_START = Buffer.from('\n[');
const WHITESPACE = [SPACE, TAB, CR, LF];

const isBlank = (block: Buffer): boolean => block.every((byte) => WHITESPACE.includes(byte));
const skipFirstLine = (block: Buffer): Buffer => block.subarray(block.indexOf(LF) + 1 || block.length);

/** The offset of the first line that starts with a bracket, or else the block's length. */
function findControlLine(block: Buffer): number {
  // Most blocks have no bracket, and the search for a pair of bytes stops at every line feed.
  const bracketOffset = block.indexOf(OPEN_BRACKET);
  if (bracketOffset <= 0) return bracketOffset === 0 ? 0 : block.length;
  return block.indexOf(CONTROL_START, bracketOffset - 1) + 1 || block.length;
}

/** Record lines without a frame, each ended by a line feed. A byte-order mark is not data. */
export async function* readPlainBlocks(chunks: Chunks): AsyncGenerator<Buffer> {
  let isFirst = true;
  for await (const lines of readLineBlocks(chunks)) {
    const block = isFirst && BOM.equals(lines.subarray(0, BOM.length)) ? lines.subarray(BOM.length) : lines;
    isFirst = false;
    if (block.length > 0) yield block;
  }
}

export function withFinalLineFeed(block: Buffer): Buffer {
  return block.at(-1) === LF ? block : Buffer.concat([block, Buffer.of(LF)]);
}

/** Separates a stream's control lines from its records, and fails unless they prove the stream complete. */
export class Frame {
  private end: End | undefined;
  private changedCount = 0;
  private isExhausted = false;
  /** Absent when the records are plain. */
  readonly begin: Begin | undefined;
  private readonly firstBlock: Buffer;
  private readonly remainingBlocks: AsyncGenerator<Buffer>;

  private constructor(begin: Begin | undefined, firstBlock: Buffer, remainingBlocks: AsyncGenerator<Buffer>) {
    this.begin = begin;
    this.firstBlock = firstBlock;
    this.remainingBlocks = remainingBlocks;
  }

  static async open(chunks: Chunks): Promise<Frame> {
    const blocks = readPlainBlocks(chunks);
    let next = await blocks.next();
    while (!next.done && isBlank(next.value)) next = await blocks.next();
    if (next.done) {
      throw new IncompleteInputError('the input is empty, with not even a begin line: did its source fail?');
    }
    const block = next.value;
    if (block[0] !== OPEN_BRACKET) return new Frame(undefined, block, blocks);
    const [kind, begin] = parseControl(getLineAt(block, 0));
    if (kind !== 'begin') throw new IncompleteInputError('the input has an end line but no begin line');
    return new Frame(begin, skipFirstLine(block), blocks);
  }

  /** Blocks of record lines, each valid until the next is requested. */
  async *readBlocks(): AsyncGenerator<Buffer> {
    yield* this.extractRecordLines(this.firstBlock);
    for await (const block of this.remainingBlocks) yield* this.extractRecordLines(block);
    if (this.begin && !this.end) throw createTruncatedInputError();
    this.isExhausted = true;
  }

  /** Counts a value that was changed while the records were decoded. */
  countChange(): void {
    this.changedCount++;
  }

  /** The unknown fields of the `end` line, once it has been read. */
  getEndExtensions(): Extensions | undefined {
    return this.end?.extensions;
  }

  /** Returns the upstream counters. Call it after the last block, with the number of records in the blocks. */
  verifyRecordCount(recordCount: number): RecordCounters {
    if (!this.isExhausted) throw new Error('the input was not read to its end');
    const { records: expectedCount = recordCount, ...counts } = this.end ?? {};
    if (expectedCount !== recordCount) {
      throw new IncompleteInputError(
        `the input contains ${formatCount(recordCount, 'record')} but its end line says ${expectedCount}; ` +
          'run a filter that adds or drops records inside rec-filter',
      );
    }
    return addCounters({ ...createCounters(), changed: this.changedCount }, { read: recordCount, ...counts });
  }

  private *extractRecordLines(block: Buffer): Generator<Buffer> {
    if (block.length === 0) return;
    if (this.end) {
      if (isBlank(block)) return;
      throw new IncompleteInputError(
        'the input continues after its end line; a stream contains one frame, so load each frame separately',
      );
    }
    const controlOffset = findControlLine(block);
    if (controlOffset > 0 && this.begin && block[controlOffset - 1] !== LF) throw createTruncatedInputError();
    if (controlOffset > 0) yield withFinalLineFeed(block.subarray(0, controlOffset));
    if (controlOffset === block.length) return;

    const [kind, end] = parseControl(getLineAt(block, controlOffset));
    if (kind === 'begin') throw new IncompleteInputError('unexpected begin line in the middle of the input');
    if (!this.begin) throw new IncompleteInputError('the input has an end line but no begin line');
    this.end = end;
    yield* this.extractRecordLines(skipFirstLine(block.subarray(controlOffset)));
  }
}

function createTruncatedInputError(): IncompleteInputError {
  return new IncompleteInputError(
    'the input stopped before its end line: an upstream stage crashed or truncated the stream',
  );
}
