/** Rows in a `SpooledQueue`: the size of each row, then the length and the text of each field. */
import { type ByteBuffer, copyRun } from '../../../bytes/byte-buffer.js';
import { type Batch, NULL } from '../../../records/batch.js';
import { BATCH_BYTES } from '../../../util/limits.js';
import type { SpooledQueue } from './block-spool.js';
import { LENGTH_BYTES } from './constants.js';

/** Replaces the contents of `output` with the first `columnCount` fields of each of `rows`. */
export function serializeRows(batch: Batch, rows: readonly number[], columnCount: number, output: ByteBuffer): Buffer {
  output.length = 0;
  output.reserve(batch.length + LENGTH_BYTES * (columnCount + 1) * rows.length);
  const { fieldOffsets } = batch;
  const { view } = output;
  for (const row of rows) {
    let offset = output.length + LENGTH_BYTES;
    for (let slot = batch.getSlot(row, 0), endSlot = slot + 2 * columnCount; slot < endSlot; slot += 2) {
      const start = fieldOffsets[slot];
      const end = fieldOffsets[slot + 1];
      view.setInt32(offset, start === NULL ? -1 : end - start, true);
      offset += LENGTH_BYTES;
      if (start !== NULL) offset = copyRun(batch, start, end, output, offset);
    }
    view.setInt32(output.length, offset - output.length, true);
    output.length = offset;
  }
  return output.getContents();
}

/** Empties `queue`, refilling `batch` with its rows. */
export function* deserializeRows(queue: SpooledQueue, batch: Batch): Generator<Batch> {
  batch.reset();
  while (queue.sizeBytes > 0) {
    queue.moveTo(batch, batch.length + BATCH_BYTES);
    const end = addCompleteRows(batch);
    if (end === 0) continue;
    yield batch;
    batch.reset(batch.bytes.subarray(end, batch.length));
  }
}

/** Returns the offset after the last complete row. */
function addCompleteRows(batch: Batch): number {
  const { view, length } = batch;
  let offset = 0;
  while (offset + LENGTH_BYTES <= length && offset + view.getInt32(offset, true) <= length) {
    const firstSlot = batch.addRow();
    const { fieldOffsets } = batch;
    offset += LENGTH_BYTES;
    for (let slot = firstSlot; slot < firstSlot + 2 * batch.columnCount; slot += 2) {
      const byteCount = view.getInt32(offset, true);
      offset += LENGTH_BYTES;
      fieldOffsets[slot] = byteCount < 0 ? NULL : offset;
      fieldOffsets[slot + 1] = offset += Math.max(0, byteCount);
    }
  }
  return offset;
}
