import { isUtf8 } from 'node:buffer';
import { COMMA, LF, OPEN_BRACE, OPEN_BRACKET, QUOTE } from '../../bytes/ascii.js';
import { BytePattern } from '../../bytes/byte-pattern.js';
import { NULL_WORD, RECORD_END } from '../../bytes/constants.js';
import { JsonError, readString, skipBare, skipValue } from '../../bytes/json.js';
import { parseAt, readMemberPrefix, skipBlanks } from '../../bytes/json-members.js';
import { getLineAt } from '../../bytes/lines.js';
import { CommandError, quoteValue } from '../../util/errors.js';
import { formatSuggestion } from '../../util/suggest.js';
import { Batch, NULL } from '../batch.js';
import { type Column, isTextual } from '../columns.js';
import { createLineLocator } from './line-locator.js';

/** The exact bytes that came before a value in an earlier record, such as `,"name":`, and whose value it was. */
interface CachedKeyPrefix {
  column: number;
  /** The column's type will reject whatever is not a JSON value, so finding its end is enough. */
  isValidatedLater: boolean;
  pattern: BytePattern;
}

/** Both offsets of a field that its record has not mentioned are `NULL`. An explicit null has an end offset. */
function markUnseen(fieldOffsets: Int32Array, start: number, end: number): void {
  for (let slot = start; slot < end; slot++) fieldOffsets[slot] = NULL;
}

/**
 * Finds the fields of record lines. A producer formats every record alike, so the decoder caches the bytes
 * before the nth value of the last record, and parses a key only where this record differs.
 */
export class RecordDecoder {
  recordCount = 0;
  private readonly batch: Batch;
  private readonly indexByName: Map<string, number>;
  private readonly prefixes: (CachedKeyPrefix | undefined)[] = [];
  private readonly lineStarts: number[] = [];
  private readonly columns: readonly Column[];
  private readonly advice: string;
  private line: number;

  /** `line` is the number of the first line, and `advice` ends the message about an unknown key. */
  constructor(columns: readonly Column[], line: number, advice: string) {
    this.columns = columns;
    this.line = line;
    this.advice = advice;
    this.batch = new Batch(columns.length);
    this.batch.hasRawRows = true;
    this.indexByName = new Map(columns.map(({ name }, index) => [name, index]));
  }

  /** The records of a block of complete lines. Their values are not yet validated. */
  decode(block: Buffer): Batch {
    const { batch, lineStarts, recordCount } = this;
    batch.reset(block);
    batch.locator = createLineLocator(block, lineStarts, recordCount);
    const firstLine = this.line;
    let offset = 0;
    try {
      for (; offset < block.length; this.line++) {
        const first = batch.bytes[offset] === OPEN_BRACE ? offset : skipBlanks(batch.bytes, offset);
        lineStarts[batch.rowCount] = offset;
        offset = batch.bytes[first] === LF ? first + 1 : this.readRecord(offset);
      }
    } catch (error) {
      throw error instanceof JsonError ? createMalformedLineError(this.line, getLineAt(block, offset), error) : error;
    }
    if (!isUtf8(block)) throw createEncodingError(block, firstLine);
    this.recordCount += batch.rowCount;
    return batch;
  }

  private readRecord(start: number): number {
    const { batch, prefixes } = this;
    const first = batch.addRow();
    const { view, fieldOffsets, columnCount } = batch;
    // The columns before this one have been read, or marked as unseen.
    let nextColumn = 0;
    // Each `| 0` keeps the offset in a register as an integer, instead of as a tagged value.
    let offset = start | 0;
    for (let member = 0; ; member++) {
      if (nextColumn === columnCount && member > 0 && view.getUint16(offset, true) === RECORD_END) return offset + 2;
      let prefix = prefixes[member];
      if (prefix === undefined || !prefix.pattern.isAt(view, offset)) {
        const parsedPrefix = readMemberPrefix(batch, offset, member === 0);
        if (parsedPrefix.key === undefined) {
          markUnseen(fieldOffsets, first + 2 * nextColumn, first + 2 * columnCount);
          return parsedPrefix.end;
        }
        prefix = prefixes[member] = this.cachePrefix(parsedPrefix.key, offset, parsedPrefix.end);
      }
      offset += prefix.pattern.length;

      const { column } = prefix;
      const slot = first + 2 * column;
      if (column > nextColumn) markUnseen(fieldOffsets, first + 2 * nextColumn, slot);
      if (column >= nextColumn) nextColumn = column + 1;
      else if (fieldOffsets[slot + 1] !== NULL) {
        throw new JsonError(`the key ${this.columns[column].name} occurs twice`);
      }

      const word = view.getInt32(offset, true);
      const byte = word & 0xff;
      if (byte === QUOTE) {
        offset = readString(batch, offset, fieldOffsets, slot) | 0;
      } else if (word === NULL_WORD) {
        fieldOffsets[slot] = NULL;
        fieldOffsets[slot + 1] = offset += 4;
      } else if (prefix.isValidatedLater && byte > COMMA && byte < OPEN_BRACE && byte !== OPEN_BRACKET) {
        fieldOffsets[slot] = offset;
        fieldOffsets[slot + 1] = offset = skipBare(view, offset + 1);
      } else {
        offset = this.readAnyValue(skipBlanks(batch.bytes, offset), slot) | 0;
      }
    }
  }

  private readAnyValue(start: number, slot: number): number {
    const { batch } = this;
    if (batch.bytes[start] === QUOTE) return readString(batch, start, batch.fieldOffsets, slot);
    const end = skipValue(batch, start);
    batch.fieldOffsets[slot] = parseAt(batch.bytes, start, end) === null ? NULL : start;
    return (batch.fieldOffsets[slot + 1] = end);
  }

  private cachePrefix(key: string, start: number, end: number): CachedKeyPrefix {
    const column = this.indexByName.get(key);
    if (column === undefined) {
      const hint = formatSuggestion(key, [...this.indexByName.keys()]);
      throw new CommandError(
        `line ${this.line}: the key ${quoteValue(key)} is not one of the columns${this.advice}${hint}`,
      );
    }
    const isValidatedLater = !isTextual(this.columns[column].type);
    return { column, isValidatedLater, pattern: new BytePattern(this.batch.view, start, end) };
  }
}

export function createMalformedLineError(line: number, text: string, cause: Error): CommandError {
  const remedies = [
    text === '{' && 'each record must be on one line: give jq -c, or mlr --ojsonl',
    text === '[' && "each record must be on one line: split the array with jq -c '.[]', or give mlr --ojsonl",
    text.includes('\r') && 'lines must end with a line feed, not a carriage return alone',
  ];
  const remedy = remedies.find(Boolean) || cause.message;
  return new CommandError(`line ${line}: ${quoteValue(text)} is not a record: ${remedy}`, { cause });
}

function createEncodingError(block: Buffer, firstLine: number): CommandError {
  const lines = block.toString('latin1').split('\n');
  const line = firstLine + lines.findIndex((text) => !isUtf8(Buffer.from(text, 'latin1')));
  return new CommandError(`line ${line} is not UTF-8; convert the input first, for example with iconv`);
}
