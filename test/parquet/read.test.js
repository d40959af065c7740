import { once } from 'node:events';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { encodeFooter, FILE, readFooter } from '#lib/formats/parquet/footer.js';
import { ELEMENT, encodeSchema, parseFields } from '#lib/formats/parquet/schema.js';
import { ThriftStruct } from '#lib/formats/parquet/thrift.js';
import { describeColumns } from '#lib/records/column-list.js';
import { formatStream } from '../support/records.js';
import { createTempDirectory, getStdout, ROOT, runShell, spawnShell } from '../support/shell.js';
import { readStream, runInDuckDb } from './support.js';

/** A directory in which DuckDB has written the result of each query to the file that its key names. */
async function createParquetFiles(queries, options = '') {
  const cwd = createTempDirectory();
  const statements = Object.entries(queries).map(
    ([name, sql]) => `COPY (${sql}) TO '%${name}' (FORMAT parquet${options})`,
  );
  await runInDuckDb(cwd, statements.join(';'));
  return cwd;
}

/** Replaces the schema of the one column of a.parquet with the result of `editElements`. */
async function editSchema(cwd, editElements) {
  const path = join(cwd, 'a.parquet');
  const bytes = readFileSync(path);
  const footer = await readFooter({ sizeBytes: bytes.length, readRange: (offset) => bytes.subarray(offset) });
  footer.setStructList(FILE.schema, encodeSchema([editElements(parseFields(footer)[0].elements)]));
  writeFileSync(path, Buffer.concat([bytes, encodeFooter(footer)]));
}

t.test('the types of a Parquet file from DuckDB are read exactly', async (t) => {
  const cases = [
    ['(-8)::tinyint', 'long', -8],
    ['4294967295::uinteger', 'long', 4294967295],
    ['18446744073709551615::ubigint', 'decimal(20,0)', '18446744073709551615'],
    ['-0.05::decimal(4,2)', 'decimal(4,2)', -0.05],
    ['0.1::float', 'double', 0.1],
    ['1e-300', 'double', 1e-300],
    ["'nan'::double", 'double', 'NaN'],
    ["'-inf'::double", 'double', '-Infinity'],
    ["'16c0047a-746c-4500-9989-eb12e7d069c2'::uuid", 'string', '16c0047a-746c-4500-9989-eb12e7d069c2'],
    ["'infinity'::date", 'date', 'infinity'],
    ["'0044-03-15 (BC) 10:00:00+00'::timestamptz", 'timestamptz(6)', '0044-03-15T10:00:00+00:00 BC'],
    ["'2027-01-31 08:30:00.123456789'::timestamp_ns", 'timestamp(9)', '2027-01-31T08:30:00.123456789'],
    ['[9007199254740993, NULL]', 'json', '[9007199254740993,null]'],
    ['[12345678901234567890.123]', 'json', '[12345678901234567890.123]'],
    ["{a: 'NaN' || chr(9), b: {c: 'nan'::double}}", 'json', '{"a":"NaN\\t","b":{"c":"NaN"}}'],
    ["['[0.12345678901234567890123]'::json]", 'json', '["[0.12345678901234567890123]"]'],
    ['{a: 12345678901234567890.123}::variant', 'json', '{"a":12345678901234567890.123}'],
    ["map {1: 'a'}", 'json', '{"1":"a"}'],
    ["'\\xFF\\x00'::blob", 'bytes', '/wA='],
  ];
  const cwd = await createParquetFiles({
    'a.parquet': `SELECT ${cases.map(([sql], index) => `${sql} AS v${index}`).join()}`,
  });
  const { columns, records } = await readStream('file-read a.parquet', { cwd, env: { TZ: 'Asia/Shanghai' } });
  t.equal(describeColumns(columns), cases.map(([, type], index) => `v${index}:${type}`).join());
  t.strictSame(records.map(Object.values), [cases.map(([, , value]) => value)]);
});

t.test('Parquet files match by column name, and compatible types widen', async (t) => {
  const cwd = await createParquetFiles({
    'a.parquet': "SELECT 1 AS id, 1.5 AS paid, 'x' AS old",
    'b.parquet': 'SELECT true AS new, 100.25 AS paid, 2::bigint AS id',
  });
  const { columns, records } = await readStream('file-read . --source-column file', { cwd });
  t.equal(describeColumns(columns), 'id:long,paid:decimal(5,2),old:string,new:bool,file:string');
  t.strictSame(records, [
    { id: 1, paid: 1.5, old: 'x', new: null, file: './a.parquet' },
    { id: 2, paid: 100.25, old: null, new: true, file: './b.parquet' },
  ]);
  t.equal(await getStdout('file-read . --columns new:bool --plain', { cwd }), '{"new":null}\n{"new":true}\n');
  t.match(await runShell('file-read . --columns pad', { cwd }), { status: 1, stderr: /"pad".*paid/ });
});

t.test('a type conflict names both Parquet files, and --columns resolves it', async (t) => {
  const cwd = await createParquetFiles({ 'a.parquet': 'SELECT 1 AS id', 'b.parquet': "SELECT encode('é') AS id" });
  t.match(await runShell('file-read a.parquet b.parquet --plain', { cwd }), {
    status: 1,
    stderr: /column "id" is long in a.parquet, but bytes in b.parquet; .*'id:string'\n$/,
  });
  t.equal(
    await getStdout('file-read a.parquet b.parquet --plain --columns id:string', { cwd }),
    '{"id":"1"}\n{"id":"é"}\n',
  );
});

t.test('--columns parses the text of a binary Parquet column, not its base64', async (t) => {
  const cwd = await createParquetFiles({
    'a.parquet': String.raw`SELECT COLUMNS(*)::blob FROM (VALUES ('12', 'ab', 'ab', '\xD7\x6D\xF8'), (NULL, NULL, NULL, NULL))
      AS t(id, text, hex, raw)`,
  });
  const { records } = await readStream("file-read . --columns 'id:long,text:bytes(utf8),hex:bytes(hex),raw:bytes'", {
    cwd,
  });
  t.strictSame(records.map(Object.values), [[12, 'YWI=', 'qw==', '1234'], Array(4).fill(null)]);
  t.match(await runShell('file-read a.parquet --columns raw:long', { cwd }), {
    status: 1,
    stderr: /a\.parquet .*column "raw" has a value that is not UTF-8; give it the type bytes in --columns\n$/,
  });
});

t.test('a VARIANT within a Parquet structure keeps the digits of its decimals', async (t) => {
  const cwd = await createParquetFiles({ 'a.parquet': 'SELECT 12345678901234567890.123::variant AS v' });
  // DuckDB writes a VARIANT only at the top level. A required group around it changes no page.
  const group = new ThriftStruct()
    .setInteger(ELEMENT.repetition, 'i32', 0)
    .setBinary(ELEMENT.name, 'g')
    .setInteger(ELEMENT.childCount, 'i32', 1);
  await editSchema(cwd, (elements) => [group, ...elements]);
  t.strictSame((await readStream('file-read a.parquet', { cwd })).records, [{ g: '{"v":12345678901234567890.123}' }]);
});

t.test('a Parquet decimal of more than 38 digits and an encrypted file are rejected', async (t) => {
  const cwd = await createParquetFiles({ 'a.parquet': 'SELECT 1::decimal(38,0) AS paid' });
  await editSchema(cwd, ([element]) => [element.remove(ELEMENT.logicalType).setInteger(ELEMENT.precision, 'i32', 39)]);
  t.match(await runShell('file-read a.parquet', { cwd }), {
    status: 1,
    stderr: /a\.parquet: column "paid" has a decimal of 39 digits, expected at most 38; omit it/,
  });
  t.match(await runShell('printf PARE0000PARE > b.parquet; file-read b.parquet', { cwd }), {
    status: 1,
    stderr: /b\.parquet is encrypted Parquet/,
  });
});

t.test('a Parquet row over 64 MiB is rejected with its location, and the old output stays', async (t) => {
  const query = "SELECT repeat('x', n) AS a, repeat('y', n) AS b FROM (VALUES (1), (32 * 1024 * 1024)) AS t(n)";
  const cwd = await createParquetFiles({ 'a.parquet': query });
  writeFileSync(join(cwd, 'out.parquet'), 'old');
  const { status, stderr } = await runShell('file-read a.parquet | file-write out.parquet --mode overwrite', { cwd });
  t.equal(status, 3);
  t.match(
    stderr,
    /^file-read: a\.parquet, row 2: the row is longer than the limit of 64 MiB; omit its largest column$/m,
  );
  t.strictSame(readdirSync(cwd), ['a.parquet', 'out.parquet']);
  t.equal(readFileSync(join(cwd, 'out.parquet'), 'utf8'), 'old');
});

t.test('a truncated or corrupt Parquet file is a one-line error that names it', async (t) => {
  const cwd = await createParquetFiles({ 'good.parquet': 'FROM range(5000)' });
  const bytes = readFileSync(join(cwd, 'good.parquet'));
  const footerStart = bytes.length - 8 - bytes.readUInt32LE(bytes.length - 8);
  const contents = {
    'only the magic bytes': bytes.subarray(0, 4),
    truncated: bytes.subarray(0, -100),
    'missing pages': Buffer.concat([bytes.subarray(0, 100), bytes.subarray(footerStart)]),
    'invalid footer': Buffer.from(bytes).fill(0xff, footerStart, footerStart + 20),
    'invalid page': Buffer.from(bytes).fill(0xff, 4, 100),
  };
  for (const [title, content] of Object.entries(contents)) {
    writeFileSync(join(cwd, 'bad.parquet'), content);
    const result = await runShell('file-read good.parquet bad.parquet > /dev/null', { cwd });
    t.match(result, { status: 1, stderr: /^file-read: (reading )?bad\.parquet .*\n$/ }, title);
  }
});

t.test('a file of 0 bytes is skipped with a warning among Parquet files, and is an error alone', async (t) => {
  const cwd = await createParquetFiles({ '000001_0': 'SELECT 1 AS id' });
  writeFileSync(join(cwd, '000000_0'), '');
  t.match(await runShell('file-read . --plain', { cwd }), {
    status: 0,
    stdout: /^\{"id":1\}\n$/,
    stderr: /^file-read: .*skipped 1 file of 0 bytes, such as \.\/000000_0\n/,
  });
  t.match(await runShell('file-read 000000_0 --format parquet --plain', { cwd }), {
    status: 1,
    stderr: /^file-read: 000000_0 is not a complete Parquet file: it has only 0 bytes; .*\n$/,
  });
});

t.test('an increment of only a Parquet file of 0 bytes has no rows', async (t) => {
  t.match(await runShell(': > a.parquet; file-read a.parquet --incremental --state state.json'), {
    status: 0,
    stdout: /\["end",/,
  });
});

t.test('--describe shows the Parquet type of each column on which the files agree', async (t) => {
  const cwd = await createParquetFiles({
    'a.parquet': "SELECT 1::bigint AS id, 'x' AS name, [1] AS list, 0.5::double AS score",
    'b.parquet': "SELECT 1::int AS id, 'x' AS name",
  });
  const { records } = await readStream('file-read . --describe', { cwd });
  t.strictSame(
    records.map((record) => record.source_type),
    [null, 'byte_array (utf8)', 'group (list)', 'double'],
  );
});

t.test('Parquet is detected by its magic bytes, and the names of its files are literal', async (t) => {
  const cwd = await createParquetFiles({ 'part[12]': 'SELECT 1 AS id' });
  t.equal(await getStdout('file-read . --plain', { cwd }), '{"id":1}\n');
  t.equal(await getStdout("cat 'part[12]' | file-read --plain", { cwd }), '{"id":1}\n');
});

t.test('reading Parquet stops early without leaving a temporary file', async (t) => {
  const cwd = await createParquetFiles(
    { 'a.parquet': 'FROM range(300000)' },
    ', ROW_GROUP_SIZE 50000, PARQUET_VERSION v2, COMPRESSION zstd',
  );
  const options = { cwd, env: { TMPDIR: cwd } };
  t.equal(await getStdout('file-read a.parquet --plain --limit 1', options), '{"range":0}\n');
  t.equal(await getStdout('file-read a.parquet --plain | head -1', options), '{"range":0}\n');
  t.equal(await getStdout('file-read a.parquet --plain | tail -1', options), '{"range":299999}\n');
  t.strictSame(readdirSync(cwd), ['a.parquet']);
});

t.test('a signal ends a blocked Parquet reader without leaving a temporary file', async (t) => {
  const cwd = await createParquetFiles({ 'a.parquet': 'FROM range(1000000)' });
  const child = spawnShell('exec file-read a.parquet --plain', { cwd, env: { TMPDIR: cwd }, capture: false });
  await once(child.stdout, 'readable');
  child.kill('SIGTERM');
  await once(child, 'exit');
  child.stdout.destroy();
  t.equal((await child.done).status, 143);
  t.strictSame(readdirSync(cwd), ['a.parquet']);
});

t.test('without DuckDB, reading Parquet is a one-line error, and writing it works', async (t) => {
  const cwd = await createParquetFiles({ 'a.parquet': 'SELECT 1 AS id' });
  cpSync(join(ROOT, 'dist'), join(cwd, 'dist'), { recursive: true, filter: (path) => !path.endsWith('.map') });
  const input = formatStream('id:long', [{ id: 1 }]);
  t.match(await runShell('dist/file-read.cjs a.parquet', { cwd }), {
    status: 1,
    stderr: /^file-read: reading Parquet needs the optional package @duckdb\/node-api.*\n$/,
  });
  t.equal(
    await getStdout('dist/file-write.cjs b.parquet && file-read b.parquet --plain', { cwd, input }),
    '{"id":1}\n',
  );
});

t.test('a read of several segments completes with UV_THREADPOOL_SIZE=1', async (t) => {
  const cwd = await createParquetFiles({ 'a.parquet': 'FROM range(1500000)' });
  const script = 'UV_THREADPOOL_SIZE=1 file-read a.parquet --plain | wc -l';
  t.equal(await getStdout(script, { cwd }), '1500000\n');
});
