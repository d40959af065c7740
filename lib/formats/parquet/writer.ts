/** The Parquet writer for one file: batches in, bytes out, while rows arrive. */
import { ByteBuffer } from '../../bytes/byte-buffer.js';
import type { Batch } from '../../records/batch.js';
import type { FormatWriter } from '../format.js';
import { drainParts } from './write/drain-parts.js';
import { FileLayout } from './write/file-layout.js';
import type { ParquetCodec } from './write/page-store.js';
import { RowGroupEncoder } from './write/row-group-encoder.js';
import { rejectUnstorable, type StoredColumn, toStoredColumns } from './write/stored-columns.js';

/** Its `open` honors the `bits` of a `TargetColumn`. */
export function createParquetWriter(codec: ParquetCodec): FormatWriter {
  return {
    open(columns) {
      const targets = toStoredColumns(columns);
      return {
        targets,
        validate: (batch) => rejectUnstorable(batch, targets),
        encode: (batches) => encodeFile(batches, targets, codec),
      };
    },
  };
}

async function* encodeFile(
  batches: AsyncIterable<Batch>,
  columns: readonly StoredColumn[],
  codec: ParquetCodec,
): AsyncGenerator<Buffer> {
  await using encoder = new RowGroupEncoder(columns, codec);
  const layout = new FileLayout(columns);
  const buffer = new ByteBuffer();
  for await (const batch of batches) {
    for await (const rowGroup of encoder.addBatch(batch)) yield* drainParts(layout.addRowGroup(rowGroup), buffer);
  }
  for await (const rowGroup of encoder.flush()) yield* drainParts(layout.addRowGroup(rowGroup), buffer);
  yield* drainParts(layout.finish(), buffer);
}
