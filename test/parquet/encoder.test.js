import { createHash } from 'node:crypto';
import t from 'tap';
import { FileLayout } from '#lib/formats/parquet/write/file-layout.js';
import { RowGroupBuilder } from '#lib/formats/parquet/write/row-group-builder.js';
import { RowGroupEncoder } from '#lib/formats/parquet/write/row-group-encoder.js';
import { toStoredColumns } from '#lib/formats/parquet/write/stored-columns.js';
import { Batch } from '#lib/records/batch.js';
import { parseColumns } from '#lib/records/column-list.js';
import { formatStream } from '../support/records.js';
import { createTempDirectory, runShell } from '../support/shell.js';

const COLUMNS = toStoredColumns(parseColumns('id:long,at:timestamptz(3),text:string'));
const ROWS_PER_BATCH = 200;

/** The fourth batch is larger than the encoder's queue. */
function* generateBatches(batchCount) {
  const batch = new Batch(COLUMNS.length);
  for (let index = 0; index < batchCount; index++) {
    batch.reset();
    for (let id = index * ROWS_PER_BATCH; batch.rowCount < ROWS_PER_BATCH; id++) {
      const text = id % 7 === 0 ? null : String(id).padEnd(index === 3 ? 30_000 : 1000, 'é');
      batch.addValues([String(id), `${2000 + index}-01-31T08:30:00.5`, text]);
    }
    yield batch;
  }
}

function* buildRowGroups(batches) {
  const builder = new RowGroupBuilder(COLUMNS, 'uncompressed');
  for (const batch of batches) {
    builder.addBatch(batch);
    if (builder.isFull()) yield builder.finish();
  }
  if (builder.rowCount > 0) yield builder.finish();
}

async function* encodeRowGroups(encoder, batches) {
  for (const batch of batches) yield* encoder.addBatch(batch);
  yield* encoder.flush();
}

async function summarizeFile(rowGroups) {
  const layout = new FileLayout(COLUMNS);
  const hash = createHash('md5');
  for await (const rowGroup of rowGroups) hash.update(Buffer.concat(layout.addRowGroup(rowGroup)));
  const digest = hash.update(Buffer.concat(layout.finish())).digest('hex');
  return { digest, rowCount: layout.rowCount, timeRanges: layout.timeRanges };
}

t.test('RowGroupEncoder writes the same bytes as RowGroupBuilder, before and after its worker starts', async (t) => {
  await using encoder = new RowGroupEncoder(COLUMNS, 'uncompressed');
  for (const batchCount of [0, 1, 3, 70, 0, 2]) {
    t.strictSame(
      await summarizeFile(encodeRowGroups(encoder, generateBatches(batchCount))),
      await summarizeFile(buildRowGroups(generateBatches(batchCount))),
      `batch count ${batchCount}`,
    );
  }
});

t.test('RowGroupBuilder allocates less for later row groups than for the first', async (t) => {
  const builder = new RowGroupBuilder(COLUMNS, 'zstd');
  const batches = Array.from({ length: 2 }, () => generateBatches(1).next().value);
  const allocations = t.capture(Buffer, 'allocUnsafeSlow', Buffer.allocUnsafeSlow);
  function measureRowGroup() {
    for (const batch of batches) builder.addBatch(batch);
    builder.finish();
    return allocations().reduce((sum, { args: [byteCount] }) => sum + byteCount, 0);
  }
  const [firstBytes, secondBytes] = [measureRowGroup(), measureRowGroup()];
  t.ok(secondBytes < firstBytes / 2, `${secondBytes} bytes after ${firstBytes}`);
});

t.test('RowGroupEncoder rejects with the error of its worker thread', async (t) => {
  await using encoder = new RowGroupEncoder([{ type: 'unknown' }], 'uncompressed');
  await t.rejects(Array.fromAsync(encodeRowGroups(encoder, generateBatches(4))), { name: 'TypeError' });
});

t.test('RowGroupEncoder rejects after its worker thread has exited', async (t) => {
  const encoder = new RowGroupEncoder(COLUMNS, 'uncompressed');
  for (const batch of generateBatches(4)) await Array.fromAsync(encoder.addBatch(batch));
  await encoder[Symbol.asyncDispose]();
  await t.rejects(Array.fromAsync(encoder.flush()), /exited before its response/);
});

t.test('file-write exits and leaves no file when a stream is truncated after its worker has started', async (t) => {
  const records = Array.from({ length: 8000 }, () => ({ text: 'a'.repeat(1000) }));
  const input = formatStream('text:string', records, { end: null });
  const script = 'file-write out.parquet; echo $?; ls -A';
  t.equal((await runShell(script, { cwd: createTempDirectory(), input })).stdout, '3\n');
});
