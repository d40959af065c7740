import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import t from 'tap';
import { parseColumns } from '#lib/records/column-list.js';
import { edgeCaseString, SEED } from '../support/property.js';
import { formatStream } from '../support/records.js';
import { createTempDirectory, getStdout, measurePeakMemory, runShell } from '../support/shell.js';
import { readStream, runInDuckDb } from './support.js';

const ROUND_TRIP = 'file-write out.parquet && file-read out.parquet';

t.test('every record type round-trips through Parquet, and DuckDB reads the same values', async (t) => {
  const cases = [
    ['id:long', '-9223372036854775808', 'BIGINT'],
    ['paid:decimal(38,2)', '123456789012345678901234567890123456.78', 'DECIMAL(38,2)'],
    ['score:double', 0.1, 'DOUBLE', '0.1'],
    ['"it\'s a.b":string', 'é\0"N"', 'VARCHAR'],
    ['tags:json', '{"a": [1.0]}', 'JSON'],
    ['is_new:bool', true, 'BOOLEAN', 'true'],
    ['day:date', '1500-02-28', 'DATE'],
    ['clock:time(6)', '08:30:00.000001', 'TIME'],
    ['ms:timestamp(3)', '9999-12-31T23:59:59.999', 'TIMESTAMP', '9999-12-31 23:59:59.999'],
    ['ns:timestamp(9)', '1969-12-31T23:59:59.999999999', 'TIMESTAMP_NS', '1969-12-31 23:59:59.999999999'],
    ['at:timestamptz(6)', '2027-01-31T00:30:00.5+00:00', 'TIMESTAMP WITH TIME ZONE', '2027-01-31 00:30:00.5+00'],
    ['raw:bytes', 'AAAAAAEA8H8=', 'BLOB', String.raw`\x00\x00\x00\x00\x01\x00\xF0\x7F`],
  ];
  const list = cases.map(([entry]) => entry).join();
  const columns = parseColumns(list);
  const records = [
    Object.fromEntries(columns.map(({ name }, index) => [name, cases[index][1]])),
    Object.fromEntries(columns.map(({ name }) => [name, null])),
  ];
  const cwd = createTempDirectory();
  const input = formatStream(list, [{ ...records[0], at: '2027-01-31T08:30:00.5+08:00' }, records[1]]);
  const stream = await readStream(ROUND_TRIP, { cwd, input, env: { TZ: 'America/New_York' } });
  t.strictSame(stream.columns, columns);
  t.strictSame(stream.records, records);
  t.strictSame(await runInDuckDb(cwd, "SELECT typeof(COLUMNS(*)), COLUMNS(*)::varchar FROM '%out.parquet' LIMIT 1"), [
    [...cases.map(([, , type]) => type), ...cases.map(([, value, , text = value]) => text)],
  ]);
});

t.test('random text and bytes round-trip through Parquet, also as the only column', async (t) => {
  const sample = async (arbitrary) => fc.sample(fc.option(arbitrary), { seed: SEED, numRuns: 3000 });
  const texts = ['\ufeffa', '', 'N', '\\N', '\r', '\r\n', '\0', ...(await sample(edgeCaseString))];
  const blobs = await sample(fc.uint8Array().map((bytes) => bytes.toBase64()));
  for (const [type, values] of Object.entries({ string: texts, bytes: blobs })) {
    const records = values.map((value) => ({ value }));
    const input = formatStream(`value:${type}`, records);
    t.strictSame((await readStream(ROUND_TRIP, { cwd: createTempDirectory(), input })).records, records);
  }
});

t.test('a value that Parquet cannot store is a bad row with a remedy', async (t) => {
  const badRecords = [
    { d: 'NaN' },
    { d: '0.00000000001' },
    { day: 'infinity' },
    { day: '0044-03-15 BC' },
    { day: '10000-01-01' },
    { clock: '24:00:00' },
    { us: '2027-01-31T08:30:00.1234567' },
    { us: '10000-01-01T00:00:00' },
    { ns: '1677-12-31T00:00:00' },
    { ns: '2262-01-01T00:00:00' },
  ];
  const cwd = createTempDirectory();
  const input = formatStream('d:decimal,day:date,clock:time,us:timestamp,ns:timestamp(9)', [{ d: 1 }, ...badRecords]);
  t.match(await runShell('file-write out.parquet', { cwd, input }), {
    status: 1,
    stderr: /column d\b.*"NaN" cannot be stored/,
  });
  t.strictSame(readdirSync(cwd), []);
  const script = 'file-write out.parquet --max-errors 10 --rejects rejects && file-read out.parquet';
  t.equal((await readStream(script, { cwd, input })).records.length, 1);
  t.equal(readFileSync(join(cwd, 'rejects'), 'utf8').match(/give the column the type/g).length, badRecords.length);
});

t.test('an empty stream is a Parquet file with its columns, and names may differ only by case', async (t) => {
  const input = formatStream('id:long,ID:string', []);
  const { columns, records } = await readStream(ROUND_TRIP, { cwd: createTempDirectory(), input });
  t.strictSame({ columns, records }, { columns: parseColumns('id:long,ID:string'), records: [] });
});

t.test('--compress selects the codec of the Parquet pages', async (t) => {
  const cwd = createTempDirectory({ input: formatStream('id:long', [{ id: 1 }]) });
  await getStdout(
    'file-write a.parquet < input && for c in gzip none; do file-write $c.parquet --compress $c < input; done',
    { cwd },
  );
  const codecs = await runInDuckDb(cwd, "SELECT compression FROM parquet_metadata('%*.parquet') ORDER BY file_name");
  t.strictSame(codecs.flat(), ['SNAPPY', 'GZIP', 'UNCOMPRESSED']);
});

t.test('an incomplete stream leaves the old Parquet file and no temporary file', async (t) => {
  const cwd = createTempDirectory({ 'out.parquet': 'old' });
  const input = formatStream('id:long', [{ id: 1 }], { end: null });
  const { status } = await runShell('file-write out.parquet --mode overwrite', { cwd, input, env: { TMPDIR: cwd } });
  t.equal(status, 3);
  t.strictSame(readdirSync(cwd), ['out.parquet']);
  t.equal(readFileSync(join(cwd, 'out.parquet'), 'utf8'), 'old');
});

/** Returns the directory of out.parquet. */
async function assertBoundedRoundTrip(t, list, records) {
  const cwd = createTempDirectory();
  const input = formatStream(list, records);
  writeFileSync(join(cwd, 'input'), input);
  const script = 'file-write -q out.parquet < input && file-read out.parquet | sed 1d | md5sum';
  const { stdout, stderr, megabytes } = await measurePeakMemory(script, { cwd });
  assert.equal(stderr, '');
  t.equal(
    stdout.slice(0, 32),
    createHash('md5')
      .update(input.slice(input.indexOf('\n') + 1))
      .digest('hex'),
  );
  t.ok(megabytes < 400, `peak memory is ${megabytes} MiB`);
  return cwd;
}

t.test('long rows are written in row groups that are sized in bytes', async (t) => {
  const createText = (id) => createHash('shake128', { outputLength: 2048 }).update(String(id)).digest('hex');
  const records = Array.from({ length: 25_000 }, (_, id) => ({ id, text: createText(id) }));
  const cwd = await assertBoundedRoundTrip(t, 'id:long,text:string', records);
  t.strictSame(await runInDuckDb(cwd, "SELECT num_row_groups FROM parquet_file_metadata('%out.parquet')"), [['8']]);
  t.strictSame(await runInDuckDb(cwd, "SELECT text FROM '%out.parquet' WHERE id = 24000"), [[createText(24_000)]]);
  // The reader stops while it copies the second segment.
  t.equal(
    await getStdout('file-read out.parquet -q --plain --limit 1 2>&1', { cwd }),
    `${JSON.stringify(records[0])}\n`,
  );
  const script = `ae-read --server local:warehouse --plain --sql "from 'out.parquet' order by id desc" | cut -d, -f1`;
  t.equal(
    await getStdout(script, { cwd }),
    records
      .map(({ id }) => `{"id":${id}\n`)
      .reverse()
      .join(''),
  );
});

t.test('values of 1 MB round-trip through Parquet in bounded memory, in row groups of 64 MiB', async (t) => {
  const records = Array.from({ length: 200 }, (_, id) => ({ text: String(id).padStart(32).repeat(32_000) }));
  const cwd = await assertBoundedRoundTrip(t, 'text:string', records);
  t.strictSame(await runInDuckDb(cwd, "SELECT num_row_groups FROM parquet_file_metadata('%out.parquet')"), [['4']]);
});

t.test('a value of 36 MB round-trips through Parquet in bounded memory', async (t) => {
  const text = createHash('shake128', { outputLength: 18_000_000 }).update('').digest('hex');
  await assertBoundedRoundTrip(t, 'text:string', [{ text }, { text: 'next' }]);
});

t.test('rows of 10,000 columns round-trip through Parquet in bounded memory', async (t) => {
  const names = Array.from({ length: 10_000 }, (_, index) => `c${index}`);
  const createRecord = (_, row) =>
    Object.fromEntries(names.map((name, index) => [name, index % 2 ? row + index : `${name}\t${row}`]));
  const list = names.map((name, index) => `${name}:${index % 2 ? 'long' : 'string'}`).join();
  const cwd = await assertBoundedRoundTrip(t, list, Array.from({ length: 20 }, createRecord));
  t.strictSame(await runInDuckDb(cwd, "SELECT max(c9999), min(c250) FROM '%out.parquet'"), [['10018', 'c250\t0']]);
});
