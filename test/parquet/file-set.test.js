import { createHash } from 'node:crypto';
import { appendFileSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import t from 'tap';
import { MAX_FILE_COUNT, ParquetFileSet } from '#lib/formats/parquet/file-set.js';
import { Batch } from '#lib/records/batch.js';
import { parseColumns } from '#lib/records/column-list.js';
import { createTempDirectory } from '../support/shell.js';
import { runInDuckDb } from './support.js';

/** Counts the open files. Writing the file of `failingKey` fails. */
function createDestination(failingKey) {
  const destination = { directory: createTempDirectory(), openCount: 0, maxOpenCount: 0 };
  destination.createFile = async (key) => {
    const path = join(destination.directory, String(key));
    let isOpen = true;
    destination.maxOpenCount = Math.max(destination.maxOpenCount, ++destination.openCount);
    const close = (action) => async () => {
      await setImmediate();
      if (!isOpen) return;
      isOpen = false;
      destination.openCount--;
      action();
    };
    return {
      async write(chunk) {
        await setImmediate();
        appendFileSync(path, chunk);
        if (key === failingKey) throw new Error('disk full');
      },
      commit: close(() => renameSync(path, `${path}.parquet`)),
      discard: close(() => rmSync(path, { force: true })),
    };
  };
  return destination;
}

/** `createRow` returns the values of the columns in `list`, and then the key. */
function writeRows(destination, list, rowCount, createRow, hasKeys = true) {
  const columns = parseColumns(list);
  async function* generateBatches() {
    const batch = new Batch(columns.length + 1);
    for (let index = 0; index < rowCount; index++) {
      batch.addValues(createRow(index).map((value) => (value === null ? null : String(value))));
      if (batch.length < 100_000 && index < rowCount - 1) continue;
      yield batch;
      batch.reset();
    }
  }
  const getKeys = (batch) =>
    Int32Array.from({ length: batch.rowCount }, (_, row) => batch.get(batch.getSlot(row, columns.length)));
  return new ParquetFileSet(columns, { signal: new AbortController().signal }).writeFiles(generateBatches(), {
    createFile: destination.createFile,
    getKeys: hasKeys ? getKeys : undefined,
  });
}

const createText = (id, repeatCount) =>
  id % 7 === 0 ? null : createHash('md5').update(String(id)).digest('hex').repeat(repeatCount);

const cases = [
  { title: 'interleaved keys', rowCount: 60_000, repeatCount: 4, getKey: (id) => id % 30, sql: 'id % 30' },
  { title: 'sorted keys', rowCount: 60_000, repeatCount: 8, getKey: (id) => id >> 13, sql: 'id >> 13' },
  { title: 'keys that outgrow the spool', rowCount: 3000, repeatCount: 1600, getKey: (id) => id % 2, sql: 'id % 2' },
  {
    title: 'rows that are longer than a batch',
    rowCount: 12,
    repeatCount: 30_000,
    getKey: (id) => id % 3,
    sql: 'id % 3',
  },
];
for (const { title, rowCount, repeatCount, getKey, sql } of cases) {
  t.test(`with ${title}, each file has the rows of its key in order, in few row groups`, async (t) => {
    const destination = createDestination();
    const createRow = (id) => [id, createText(id, repeatCount), getKey(id)];
    const files = await writeRows(destination, 'id:long,text:string', rowCount, createRow);
    const expectedText = `if(id % 7 = 0, NULL, repeat(md5(id::varchar), ${repeatCount}))`;
    const actual = await runInDuckDb(
      destination.directory,
      `SELECT parse_filename(filename, true)::int AS key, count(*)::int,
         bool_and(key = ${sql} AND text IS NOT DISTINCT FROM ${expectedText}),
         list(id ORDER BY file_row_number) = list_sort(list(DISTINCT id))
       FROM '%*.parquet' GROUP BY key ORDER BY key`,
    );
    const expected = Map.groupBy(Array(rowCount).keys(), getKey);
    t.strictSame(
      actual,
      [...expected].map(([key, ids]) => [key, ids.length, true, true]),
    );
    t.strictSame(
      files.map(({ key, rowCount, sizeBytes }) => [key, rowCount, sizeBytes]),
      [...expected].map(([key, ids]) => [key, ids.length, statSync(`${destination.directory}/${key}.parquet`).size]),
    );
    const metadata = "SELECT max(num_row_groups)::int FROM parquet_file_metadata('%*.parquet')";
    const [[rowGroupCount]] = await runInDuckDb(destination.directory, metadata);
    t.ok(rowGroupCount <= (expected.size === 2 ? 3 : 2), `a file has ${rowGroupCount} row groups`);
  });
}

t.test('the maximum number of keys needs at most five open files', async (t) => {
  const destination = createDestination();
  const files = await writeRows(destination, 'id:long', 3 * MAX_FILE_COUNT, (id) => [id, id % MAX_FILE_COUNT]);
  t.strictSame(
    files.map(({ rowCount }) => rowCount),
    Array(MAX_FILE_COUNT).fill(3),
  );
  t.ok(destination.maxOpenCount <= 5, `${destination.maxOpenCount} files were open`);
  t.strictSame(await runInDuckDb(destination.directory, "SELECT id::int FROM '%7.parquet'"), [[7], [4103], [8199]]);
});

t.test('each file reports the range of its date and time columns', async (t) => {
  const rows = [
    [1, '1500-02-28', '23:59:59.000001', '1969-12-31T23:59:59.5', 0],
    [2, null, null, '9999-12-31T23:59:59.999', 1],
    [3, '2027-01-31', '00:00:00', '1969-12-31T23:59:59', 0],
  ];
  const list = 'id:long,day:date,clock:time,at:timestamp(3)';
  const files = await writeRows(createDestination(), list, rows.length, (index) => rows[index]);
  t.strictSame(
    files.map(({ timeRanges }) => Array.from(timeRanges, (range) => range && `${range.min} ${range.max}`)),
    [
      [undefined, '1500-02-28 2027-01-31', '00:00:00 23:59:59.000001', '1969-12-31T23:59:59 1969-12-31T23:59:59.5'],
      [undefined, undefined, undefined, '9999-12-31T23:59:59.999 9999-12-31T23:59:59.999'],
    ],
  );
});

t.test('no rows give one empty file without keys, and no file with keys', async (t) => {
  const destination = createDestination();
  t.strictSame(await writeRows(destination, 'id:long', 0), []);
  t.match(await writeRows(destination, 'id:long', 0, undefined, false), [{ key: 0, rowCount: 0 }]);
  t.strictSame(await runInDuckDb(destination.directory, "SELECT count(id)::int FROM '%*.parquet'"), [[0]]);
});

t.test('a failed write discards every uncommitted file', async (t) => {
  for (const failingKey of [0, 5]) {
    const destination = createDestination(failingKey);
    await t.rejects(
      writeRows(destination, 'id:long', 100, (id) => [id, id % 20]),
      { message: 'disk full' },
    );
    t.equal(destination.openCount, 0);
    t.strictSame(
      readdirSync(destination.directory).filter((name) => !name.endsWith('.parquet')),
      [],
    );
  }
});
