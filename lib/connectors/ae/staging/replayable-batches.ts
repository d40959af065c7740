/** Lets a staging writer start on its input before it is known whether another writer must take the rows instead. */
import { setImmediate } from 'node:timers/promises';
import { TempFile } from '../../../duckdb/temp-file.js';
import { Batch } from '../../../records/batch.js';
import { getErrorMessage } from '../../../util/errors.js';
import { logVerbose } from '../../../util/log.js';
import { BatchCursor } from './batch-cursor.js';

const MAX_SPOOL_BYTES = 256 * 1024 * 1024;
/** A larger batch may have a row that is too long for SQL. That error needs the row's location, which a copy lacks. */
const MAX_SPOOLED_BATCH_BYTES = 640 * 1024;

/** The field offsets of the rows of `batch`, as a view. */
function getOffsetBytes(batch: Batch): Buffer {
  const { buffer, byteOffset, BYTES_PER_ELEMENT } = batch.fieldOffsets;
  return Buffer.from(buffer, byteOffset, batch.getSlot(batch.rowCount, 0) * BYTES_PER_ELEMENT);
}

class BatchSpool implements Disposable {
  private file: TempFile | undefined;
  private readonly entries: Pick<Batch, 'length' | 'rowCount' | 'columnCount'>[] = [];

  /** Returns false if `batch` was not stored. The spool only saves time, so a full disk is no error. */
  add(batch: Batch): boolean {
    const { length, rowCount, columnCount } = batch;
    if (length > MAX_SPOOLED_BATCH_BYTES || (this.file?.appendedBytes ?? 0) > MAX_SPOOL_BYTES) return false;
    try {
      this.file ??= new TempFile();
      this.file.append(batch.getContents());
      this.file.append(getOffsetBytes(batch));
    } catch (error) {
      logVerbose(`the input waits for the probe: ${getErrorMessage(error)}`);
      return false;
    }
    this.entries.push({ length, rowCount, columnCount });
    return true;
  }

  /** Yields the stored batches once, and frees their disk space. */
  *drain(): Generator<Batch> {
    let batch: Batch | undefined;
    let offset = 0;
    for (const { length, rowCount, columnCount } of this.entries.splice(0)) {
      batch ??= new Batch(columnCount);
      batch.reset();
      batch.reserve(length);
      batch.length = length;
      while (batch.rowCount < rowCount) batch.addRow();
      offset += this.file!.readInto(batch.getContents(), offset).length;
      offset += this.file!.readInto(getOffsetBytes(batch), offset).length;
      yield batch;
    }
    this[Symbol.dispose]();
  }

  [Symbol.dispose](): void {
    this.file?.[Symbol.dispose]();
  }
}

export class ReplayableBatches implements Disposable {
  private readonly cursor: BatchCursor;
  private readonly spool = new BatchSpool();

  constructor(batches: AsyncIterable<Batch>) {
    this.cursor = new BatchCursor(batches);
  }

  /**
   * Yields all batches, and fails as soon as `confirmation` rejects. Until that resolves, each batch is first copied to a
   * temporary file; one that cannot be copied waits, and so does the end of the input.
   */
  async *recordUntil(confirmation: Promise<unknown>): AsyncGenerator<Batch> {
    const { cursor, spool } = this;
    const confirmed = confirmation.then(() => undefined);
    for (;;) {
      const batch = await Promise.race([confirmed, cursor.peek()]);
      if (!batch || !spool.add(batch)) break;
      cursor.advance();
      yield batch;
    }
    await confirmed;
    spool[Symbol.dispose]();
    yield* cursor.takeWhile(() => true);
  }

  /** Yields all batches from the first, after the confirmation has rejected. */
  async *replay(): AsyncGenerator<Batch> {
    // If the input has already failed, no row is yielded.
    await this.cursor.peek();
    // Uploads, timers and signals need the event loop, which reading a file does not run.
    for (const batch of this.spool.drain()) yield await setImmediate(batch);
    yield* this.cursor.takeWhile(() => true);
  }

  [Symbol.dispose](): void {
    this.spool[Symbol.dispose]();
    this.cursor[Symbol.dispose]();
  }
}
