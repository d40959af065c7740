/** The rows that passed their check, in a temporary file until the input is complete. */
import { closeSync, read } from 'node:fs';
import { promisify } from 'node:util';
import { ByteBuffer } from '../../../bytes/byte-buffer.js';
import { spoolToTempFile } from '../../../bytes/spool.js';
import { Batch } from '../../../records/batch.js';
import { infileCodec } from './infile-loader.js';

export class RowSpool implements Disposable {
  private readonly ranges: { byteCount: number; rowCount: number }[] = [];
  private fd: number | undefined;

  async writeBatches(batches: AsyncIterable<Batch>): Promise<void> {
    const { ranges } = this;
    async function* encodeBatches(): AsyncGenerator<Buffer> {
      const output = new ByteBuffer();
      for await (const batch of batches) {
        output.length = 0;
        infileCodec.encodeRows(batch, 0, batch.columnCount > 0 ? batch.rowCount : 0, output);
        if (batch.rowCount > 0) ranges.push({ byteCount: output.length, rowCount: batch.rowCount });
        yield output.getContents();
      }
    }
    this.fd = await spoolToTempFile('the checked rows', encodeBatches());
  }

  async *readBatches(columnCount: number): AsyncGenerator<Batch> {
    const batch = new Batch(columnCount);
    let position = 0;
    for (const { byteCount, rowCount } of this.ranges) {
      batch.reset();
      batch.reserve(byteCount);
      batch.length = (await promisify(read)(this.fd!, batch.bytes, 0, byteCount, position)).bytesRead;
      position += byteCount;
      if (batch.length < byteCount || !infileCodec.decodeRows(batch)) throw new Error('the spooled rows are corrupt');
      // Rows without columns have no lines.
      batch.rowCount = rowCount;
      yield batch;
    }
  }

  [Symbol.dispose](): void {
    if (this.fd !== undefined) closeSync(this.fd);
  }
}
