import { NINE, QUOTE, ZERO } from '../../bytes/ascii.js';
import { ByteBuffer, copyWords, EncodedConstant } from '../../bytes/byte-buffer.js';
import { NULL_WORD } from '../../bytes/constants.js';
import { MAX_ESCAPE_GROWTH, writeQuoted } from '../../bytes/json.js';
import { MAX_RECORD_BYTES } from '../../util/limits.js';
import { type Batch, NULL } from '../batch.js';
import type { BatchEncoder } from '../batch-encoder.js';
import { type Column, isTextual } from '../columns.js';
import { EXACT_DIGITS } from '../convert/exact-double.js';

/** How a column's values are put on the wire. */
const ESCAPED = 0;
const QUOTED = 1;
const BARE = 2;
const NUMBER = 3;

const MAX_SAFE_DIGITS = String(Number.MAX_SAFE_INTEGER);
/** A longer decimal may be too large or too small for a double, however few digits it has. */
const MAX_BARE_DECIMAL_LENGTH = 100;

function getWireForm({ type }: Column): number {
  if (isTextual(type)) return ESCAPED;
  if (type === 'bool') return BARE;
  return type === 'long' || type === 'decimal' || type === 'double' ? NUMBER : QUOTED;
}

/** Whether a validated number must be encoded as a string, because JSON cannot represent it or jq would round it. */
export function needsQuotes({ type }: Column, bytes: Buffer, start: number, end: number): boolean {
  if (bytes[end - 1] > NINE) return true;
  if (type === 'double' || end - start <= EXACT_DIGITS) return false;
  let first = start;
  while (first < end && bytes[first] <= ZERO) first++;
  if (type === 'long') {
    if (end - first !== MAX_SAFE_DIGITS.length) return end - first > MAX_SAFE_DIGITS.length;
    return bytes[first] === NINE && bytes.toString('latin1', first, end) > MAX_SAFE_DIGITS;
  }
  let last = end;
  while (last > first && bytes[last - 1] <= ZERO) last--;
  let digitCount = 0;
  for (let offset = first; offset < last; offset++) if (bytes[offset] >= ZERO) digitCount++;
  return digitCount > EXACT_DIGITS || end - start > MAX_BARE_DECIMAL_LENGTH;
}

interface FieldEncoding {
  column: Column;
  form: number;
  /** What precedes the value, such as `,"name":`. */
  prefix: EncodedConstant;
  /** A finite number of at most this length is never quoted. */
  maxBareLength: number;
}

/** Writes validated batches as record lines. */
export class RecordEncoder implements BatchEncoder {
  /** The first column in which a number had to be quoted. */
  quotedNumberColumn: string | undefined;
  private readonly fields: FieldEncoding[];
  private readonly lineEnd: EncodedConstant;
  /** The length of a line of nulls. */
  private readonly overheadBytes: number;
  private readonly output = new ByteBuffer();

  /** `isOrdinaryJson` quotes no finite number and no `json` value, which must then be valid and on one line. */
  constructor(columns: readonly Column[], { isOrdinaryJson = false } = {}) {
    this.fields = columns.map((column, index) => ({
      column,
      form: isOrdinaryJson && column.type === 'json' ? BARE : getWireForm(column),
      prefix: new EncodedConstant(`${index === 0 ? '{' : ','}${JSON.stringify(column.name)}:`),
      maxBareLength: isOrdinaryJson || column.type === 'double' ? MAX_RECORD_BYTES : EXACT_DIGITS,
    }));
    this.lineEnd = new EncodedConstant(columns.length === 0 ? '{}\n' : '}\n');
    this.overheadBytes = this.fields.reduce(
      (sum, { prefix }) => sum + prefix.length + 'null'.length,
      this.lineEnd.length,
    );
  }

  /** The batch's lines, valid until the next call. */
  encode(batch: Batch): Buffer {
    const { output } = this;
    output.length = 0;
    // Pages that are never written cost no memory, so capacity for the worst case is cheap.
    output.reserve(MAX_ESCAPE_GROWTH * batch.length + batch.rowCount * this.overheadBytes);
    output.length = this.writeRows(batch, output.view);
    return output.getContents();
  }

  private writeRows(batch: Batch, output: DataView): number {
    const { fields, lineEnd } = this;
    const { fieldOffsets, rowCount, view } = batch;
    let outputOffset = 0;
    for (let row = 0, slot = 0; row < rowCount; row++) {
      for (let column = 0; column < fields.length; column++, slot += 2) {
        const field = fields[column];
        const { form } = field;
        const start = fieldOffsets[slot];
        const end = fieldOffsets[slot + 1];
        outputOffset = field.prefix.put(output, outputOffset);
        if (start === NULL) {
          output.setInt32(outputOffset, NULL_WORD, true);
          outputOffset += 4;
        } else if (form === ESCAPED) {
          outputOffset = writeQuoted(view, start, end, output, outputOffset);
        } else {
          const mayNeedQuotes = form === NUMBER && (end - start > field.maxBareLength || view.getUint8(end - 1) > NINE);
          const isQuoted = form === QUOTED || (mayNeedQuotes && this.shouldQuoteNumber(field.column, batch, slot));
          if (isQuoted) output.setUint8(outputOffset++, QUOTE);
          outputOffset = copyWords(view, start, end, output, outputOffset);
          if (isQuoted) output.setUint8(outputOffset++, QUOTE);
        }
      }
      outputOffset = lineEnd.put(output, outputOffset);
    }
    return outputOffset;
  }

  private shouldQuoteNumber(column: Column, { bytes, fieldOffsets }: Batch, slot: number): boolean {
    if (!needsQuotes(column, bytes, fieldOffsets[slot], fieldOffsets[slot + 1])) return false;
    this.quotedNumberColumn ??= column.name;
    return true;
  }
}
