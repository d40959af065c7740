/** DuckDB allocates about 200 KiB per column of a statement, so wide rows are read in slices of columns. */
import { LF, TAB } from '../../../bytes/ascii.js';
import { ByteBuffer } from '../../../bytes/byte-buffer.js';
import type { Chunks } from '../../../bytes/lines.js';
import { TempFile } from '../../../duckdb/temp-file.js';
import { BATCH_BYTES } from '../../../util/limits.js';

const MAX_SLICE_COLUMNS = 250;
const SLICE_READ_BYTES = 64 * 1024;

export function splitIntoSlices<T>(columns: readonly T[]): T[][] {
  return Array.from({ length: Math.ceil(columns.length / MAX_SLICE_COLUMNS) }, (_, index) =>
    columns.slice(index * MAX_SLICE_COLUMNS, (index + 1) * MAX_SLICE_COLUMNS),
  );
}

/** Spools the slices in sequence, and then joins the corresponding lines of each. */
export async function* joinSlices(slices: readonly Chunks[]): AsyncGenerator<Buffer> {
  using resources = new DisposableStack();
  const cursors = [];
  for (const lines of slices) {
    const spool = resources.use(new TempFile());
    for await (const chunk of lines) spool.append(chunk);
    cursors.push({ spool, offset: 0, buffer: Buffer.allocUnsafe(SLICE_READ_BYTES), unread: Buffer.alloc(0) as Buffer });
  }
  const output = new ByteBuffer();
  while (cursors[0].offset - cursors[0].unread.length < cursors[0].spool.appendedBytes) {
    for (const cursor of cursors) {
      let lineEnd;
      while ((lineEnd = cursor.unread.indexOf(LF) + 1) === 0) {
        output.append(cursor.unread);
        cursor.unread = cursor.spool.readInto(cursor.buffer, cursor.offset);
        cursor.offset += cursor.unread.length;
        // The caller detects the missing rows.
        if (cursor.unread.length === 0) return;
      }
      output.append(cursor.unread.subarray(0, lineEnd));
      output.bytes[output.length - 1] = TAB;
      cursor.unread = cursor.unread.subarray(lineEnd);
    }
    output.bytes[output.length - 1] = LF;
    if (output.length < BATCH_BYTES) continue;
    yield output.getContents();
    output.length = 0;
  }
  yield output.getContents();
}
