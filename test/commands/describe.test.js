// --describe on the readers of files and generated records.
import t from 'tap';
import { skipUnlessRunning } from '../services/index.js';
import { createHdfsDirectory } from '../support/hdfs.js';
import { parseStream } from '../support/records.js';
import { createBucket } from '../support/s3.js';
import { createTempDirectory, getStdout } from '../support/shell.js';

/** Its last row is malformed, so a complete read would fail. */
const CSV_FILES = { 'day=1/a.csv': `Id,Name\n${'1,a\n'.repeat(500_000)}"unterminated` };
const CSV_OPTIONS = '--header --columns Id:long,Name --partition-columns --normalize-names';
const CSV_COLUMNS = ['id:long', 'name:string', 'day:string'];

async function describeColumns(reader, options) {
  const { records } = parseStream(await getStdout(`${reader} --describe`, options));
  return records.map(({ name, type }) => `${name}:${type}`);
}

t.test('file-read --describe gives the columns of a read, from a sample of delimited text', async (t) => {
  const cwd = createTempDirectory(CSV_FILES);
  t.strictSame(await describeColumns(`file-read . ${CSV_OPTIONS}`, { cwd }), CSV_COLUMNS);
});

t.test('s3-read --describe gives the columns of a read', skipUnlessRunning('minio'), async (t) => {
  const { url, env } = await createBucket(t, CSV_FILES);
  t.strictSame(await describeColumns(`s3-read ${url}/ ${CSV_OPTIONS}`, { env }), CSV_COLUMNS);
});

t.test('hdfs-read --describe gives the columns of a read', skipUnlessRunning('hdfs'), async (t) => {
  const { url, env } = await createHdfsDirectory(t, CSV_FILES);
  t.strictSame(await describeColumns(`hdfs-read ${url} ${CSV_OPTIONS}`, { env }), CSV_COLUMNS);
});

t.test('--describe ends on an endless source', async (t) => {
  for (const reader of ['yes a,b | file-read --header', "file-read --exec 'yes a,b' --header"]) {
    t.strictSame(await describeColumns(reader), ['a:string', 'b:string'], reader);
  }
  t.strictSame(await describeColumns("stream-read --count 9000000000000 --column 'n:decimal(5,2)=1'"), [
    'n:decimal(5,2)',
  ]);
});

t.test('--describe gives the types that all JSON Lines records together imply', async (t) => {
  const cwd = createTempDirectory({ 'a.jsonl': `${'{"id":1}\n'.repeat(50_000)}{"id":"x","ok":true}\n` });
  t.strictSame(await describeColumns('file-read a.jsonl', { cwd }), ['id:string', 'ok:bool']);
});

t.test("--describe gives a Parquet file's own types", async (t) => {
  const script =
    'stream-read --column id:long=1 --column name=a | file-write a.parquet && file-read a.parquet --describe';
  const { records } = parseStream(await getStdout(script, { cwd: createTempDirectory() }));
  t.strictSame(records, [
    { name: 'id', type: 'long', source_type: 'int64' },
    { name: 'name', type: 'string', source_type: 'byte_array (string)' },
  ]);
});
