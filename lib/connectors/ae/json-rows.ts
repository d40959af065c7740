/** The rows that both kinds of warehouse return: comma-separated JSON arrays. */
import { CLOSE_BRACKET, COMMA, OPEN_BRACKET, QUOTE, SPACE } from '../../bytes/ascii.js';
import type { ByteBuffer } from '../../bytes/byte-buffer.js';
import { NULL_WORD } from '../../bytes/constants.js';
import { JsonError, readString, skipValue } from '../../bytes/json.js';
import { type Batch, NULL } from '../../records/batch.js';
import { BATCH_BYTES } from '../../util/limits.js';

/** Also skips control characters, so that the common case costs one comparison. It stops at a NUL. */
function skipSpace(bytes: Buffer, start: number): number {
  let offset = start;
  while (bytes[offset] <= SPACE && bytes[offset] !== 0) offset++;
  return offset;
}

/** The rows between two offsets of a buffer. Strings are unescaped in place, so they can be read only once. */
export class JsonRows {
  private readonly body: ByteBuffer;
  private readonly end: number;
  private offset: number;

  constructor(body: ByteBuffer, start: number, end: number) {
    this.body = body;
    this.offset = start;
    this.end = end;
  }

  /** Refills a batch with the next rows, and returns whether there were any. Throws `JsonError`. */
  readInto(batch: Batch): boolean {
    const { bytes } = this.body;
    const { end, offset: base } = this;
    let offset = base;
    batch.reset();
    while (offset < end && offset - base < BATCH_BYTES) {
      offset = skipSpace(bytes, this.readRow(batch, offset, base));
      if (bytes[offset] === COMMA) offset = skipSpace(bytes, offset + 1);
      else if (offset !== end) throw new JsonError('expected a comma-separated list of rows');
    }
    if (offset > end) throw new JsonError('expected a comma-separated list of rows');
    batch.append(bytes.subarray(base, offset));
    batch.bytes[batch.length] = 0;
    this.offset = offset;
    return batch.rowCount > 0;
  }

  /** Finds the fields of the row at `start`, as offsets from `base`. Returns the offset after the row. */
  private readRow(batch: Batch, start: number, base: number): number {
    const { body } = this;
    const { bytes, view } = body;
    const firstSlot = batch.addRow();
    const { fieldOffsets } = batch;
    let offset = start;
    for (
      let slot = firstSlot, separator = OPEN_BRACKET;
      slot < firstSlot + 2 * batch.columnCount;
      slot += 2, separator = COMMA
    ) {
      if (bytes[offset] !== separator) throw new JsonError('a row has fewer values than there are columns');
      offset = skipSpace(bytes, offset + 1);
      if (bytes[offset] === QUOTE) {
        offset = readString(body, offset, fieldOffsets, slot);
        fieldOffsets[slot] -= base;
        fieldOffsets[slot + 1] -= base;
      } else {
        const end = skipValue(body, offset);
        if (end === offset) throw new JsonError('a row has an empty value');
        fieldOffsets[slot] = view.getInt32(offset, true) === NULL_WORD ? NULL : offset - base;
        fieldOffsets[slot + 1] = end - base;
        offset = end;
      }
      offset = skipSpace(bytes, offset);
    }
    if (bytes[offset] !== CLOSE_BRACKET) throw new JsonError('a row has more values than there are columns');
    return offset + 1;
  }
}
