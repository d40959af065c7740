import { isUtf8 } from 'node:buffer';
import { Batch, NULL } from '../../../records/batch.js';
import { CommandError } from '../../../util/errors.js';
import { HEADER_BYTES } from '../connection/messages.js';

const DATA_ROW = 'D'.charCodeAt(0);
const FIELD_COUNT_BYTES = 2;
const FIELD_LENGTH_BYTES = 4;

/**
 * Turns DataRow messages into batches. The messages are copied into a batch unchanged, and the bytes between their
 * fields are overwritten with NULs, so that one call validates all the text.
 */
export class DataRows {
  private currentBatch: Batch;
  private previousBatch: Batch;

  constructor(columnCount: number) {
    [this.currentBatch, this.previousBatch] = [new Batch(columnCount), new Batch(columnCount)];
  }

  /** Adds the rows among `messages`, which are complete, and passes each other message to `onOtherMessage`. */
  addMessages(messages: Buffer, onOtherMessage: (message: Buffer) => void): void {
    const batch = this.currentBatch;
    const firstOffset = batch.length;
    batch.append(messages);
    for (let start = firstOffset, end; start < batch.length; start = end) {
      end = start + 1 + batch.view.getUint32(start + 1);
      if (batch.bytes[start] === DATA_ROW) {
        addRow(batch, start, end);
      } else {
        batch.bytes.fill(0, start, end);
        onOtherMessage(messages.subarray(start - firstOffset, end - firstOffset));
      }
    }
  }

  /** Returns the rows so far, which are valid until the next call. */
  takeBatch(): Batch {
    const batch = this.currentBatch;
    [this.currentBatch, this.previousBatch] = [this.previousBatch, batch];
    this.currentBatch.reset();
    if (!isUtf8(batch.getContents())) throw new CommandError('the server sent text that is not valid UTF-8');
    return batch;
  }
}

function addRow(batch: Batch, start: number, end: number): void {
  let slot = batch.addRow();
  const { view, fieldOffsets, columnCount } = batch;
  const fieldCount = view.getUint16(start + HEADER_BYTES);
  let offset = start + HEADER_BYTES + FIELD_COUNT_BYTES;
  view.setInt32(start, 0);
  view.setInt32(offset - 4, 0);
  let column = 0;
  for (; column < columnCount && offset < end; column++) {
    const fieldBytes = view.getInt32(offset);
    view.setInt32(offset, 0);
    offset += FIELD_LENGTH_BYTES;
    fieldOffsets[slot++] = fieldBytes < 0 ? NULL : offset;
    fieldOffsets[slot++] = offset += Math.max(0, fieldBytes);
  }
  if (fieldCount !== columnCount || column !== columnCount || offset !== end) {
    throw new CommandError(`the server sent a malformed row; expected ${columnCount} fields`);
  }
}
