import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import t from 'tap';
import { readDirectory } from '../support/files.js';
import { createJob, createStreamReader } from '../support/jobs.js';
import { formatStream, splitLines } from '../support/records.js';
import { createTempDirectory, getStdout, runShell } from '../support/shell.js';

const input = formatStream('n:long,s', [{ n: 1, s: 'a, b' }]);
const FORGED_ROW = formatStream('n:long,s', [
  { n: 1, s: 'fine' },
  { n: 2, s: 'x\n3\tforged' },
]);

async function writeAndRead(command, name, options = {}) {
  const cwd = createTempDirectory();
  await getStdout(`${command} ${name}`, { cwd, input, ...options });
  const bytes = readFileSync(join(cwd, name));
  return String(/\.gz$/i.test(name) ? gunzipSync(bytes) : bytes);
}

t.test('the extension determines the format and compression of a file', async (t) => {
  const cases = [
    ['stream-write -o', 'out.csv', 'n,s\n1,"a, b"\n'],
    ['stream-write --time-zone UTC -o', 'OUT.CSV.GZ', 'n,s\n1,"a, b"\n'],
    ["stream-write --delimiter ';' -o", 'out.csv', 'n;s\n1;a, b\n'],
    ['stream-write -o', 'out.tsv', '1\ta, b\n'],
    ['stream-write -o', 'out.gz', '1\ta, b\n'],
    ['stream-write --output', 'out.jsonl.gz', '{"n":1,"s":"a, b"}\n'],
    ['stream-write --format csv -o', 'out.txt', 'n,s\n1,"a, b"\n'],
    ['file-write', 'out.tsv', '1\ta, b\n'],
    ['file-write --format text', 'out.tsv.gz', '1\ta, b\n'],
    ['file-write', 'out.json.gz', '{"n":1,"s":"a, b"}\n'],
    ['file-write', 'out.psv', '1|a, b\n'],
    ['file-write', 'out.2027', '1,"a, b"\n'],
  ];
  for (const [command, name, expected] of cases) {
    t.equal(await writeAndRead(command, name), expected, `${command} ${name}`);
  }
});

t.test('an extension that the output would not match is a usage error', async (t) => {
  const cases = [
    ['file-write out.jsonl --format csv', /means JSON Lines, but --format csv/],
    ['file-write out.csv.gz --format jsonl', /means CSV, but --format jsonl/],
    ['file-write out.csv.zip', /means zip/],
    ["file-write 'part-*.parquet' --format csv", /means Parquet/],
    ['file-write out.tar.gz', /means an archive/],
    ['file-write out.tsv --delimiter ,', /--delimiter ","/],
    ['file-write out.csv --compress gzip', /uncompressed CSV/],
    ['file-write out.gz --compress none', /means gzip/],
    ['s3-write s3://bucket/out.orc --endpoint http://127.0.0.1:1', /means ORC/],
    ['stream-write -o out.xlsx', /means a spreadsheet/],
    ['stream-write -o out.csv.xz', /means another compression/],
    ['stream-write -o out.csv --format json', /means CSV, but --format json/],
    ['stream-write -o out --format none', /remove --output/],
    ["stream-write -o out --delimiter '\\n'", /the end of a line/],
    [`file-write out --null '"'`, /cannot contain a quote/],
  ];
  for (const [command, message] of cases) {
    const cwd = createTempDirectory();
    const { status, stderr } = await runShell(command, { cwd, input });
    t.strictSame({ status, files: readDirectory(cwd) }, { status: 2, files: {} }, command);
    t.match(stderr, message);
  }
});

t.test('stream-write --output rejects a value that would forge a row', async (t) => {
  const cwd = createTempDirectory({ 'out.txt': 'old' });
  const { status, stderr } = await runShell('stream-write -o out.txt', { cwd, input: FORGED_ROW });
  t.equal(status, 1);
  t.match(stderr, /row 2, column s: .*the delimiter/);
  t.strictSame(readDirectory(cwd), { 'out.txt': 'old' });
  await getStdout('stream-write -o out.txt --max-errors 1 --rejects bad', { cwd, input: FORGED_ROW });
  t.equal(readDirectory(cwd)['out.txt'], '1\tfine\n');
});

t.test("a streamwriter job keeps DataX's text under any extension", async (t) => {
  const source = createStreamReader([
    { type: 'string', value: 'a\tb' },
    { type: 'long', value: 1 },
  ]);
  const cwd = createTempDirectory({
    'job.json': createJob(source, { name: 'streamwriter', parameter: { path: 'o', fileName: 'a.csv' } }),
  });
  await getStdout('datax-run job.json', { cwd });
  t.strictSame(readDirectory(join(cwd, 'o')), { 'a.csv': 'a\tb\t1\n' });
});

t.test('stages compiled by release 0.1.0 keep their output', async (t) => {
  const cwd = createTempDirectory();
  await getStdout('stream-write --output a.csv.gz --time-zone GMT+8', { cwd, input: FORGED_ROW });
  const options = "--format csv --delimiter , --null '' --compress none --bytes-as-text --local-times";
  await getStdout(`file-write --mode overwrite ${options} --time-zone GMT+8 b.json`, {
    cwd,
    input: formatStream('s', [{}]),
  });
  t.strictSame(readDirectory(cwd), { 'a.csv.gz': '1\tfine\n2\tx\n3\tforged\n', 'b.json': '""\n' });
  const bytes = formatStream('b:bytes', [{ b: btoa('abcd') }]);
  t.equal(await getStdout('stream-write --time-zone GMT+8', { input: bytes }), 'abcd\n');
});

t.test('a command line that release 0.1.0 would not have compiled is not a job', async (t) => {
  const cwd = createTempDirectory();
  const input = formatStream('a,b', [{ a: 'x', b: 'y' }]);
  await getStdout('stream-write --time-zone UTC --output a.csv', { cwd, input });
  await getStdout('stream-write -o b.csv --time-zone UTC', { cwd, input });
  t.strictSame(readDirectory(cwd), { 'a.csv': 'a,b\nx,y\n', 'b.csv': 'a,b\nx,y\n' });
});

t.test("with an empty null, a row of nulls is written as in PostgreSQL's CSV", async (t) => {
  const cases = [
    ["file-write --null ''", formatStream('a', [{ a: 'x' }, {}, { a: '' }]), 'x\n\n""\n'],
    ["file-write --null ''", formatStream('a,b', [{}, { a: '' }]), ',\n"",\n'],
    ["file-write --null '' --delimiter '，'", formatStream('a,b', [{}]), '，\n'],
    ["file-write --null '' --format text", formatStream('a,b', [{}]), '\t\n'],
    ['stream-write --no-header -o', formatStream('a,b', [{}]), ',\n'],
  ];
  for (const [command, input, expected] of cases) {
    const name = command.includes('text') ? 'out' : 'out.csv';
    t.equal(await writeAndRead(command, name, { input }), expected, command);
  }
});

t.test('CSV quotes a value that looks like a byte-order mark or the end of a COPY', async (t) => {
  const input = formatStream('s', [{ s: '\ufeffa' }, { s: '\\.' }]);
  t.strictSame(splitLines(await writeAndRead('file-write', 'out.csv', { input })), ['"\ufeffa"', '"\\."']);
});

t.test('UTF-16 without a stated byte order is big-endian, with a byte-order mark', async (t) => {
  const cwd = createTempDirectory();
  await getStdout('file-write out --encoding UTF-16', { cwd, input: formatStream('s', [{ s: '中' }]) });
  t.equal(readFileSync(join(cwd, 'out'), 'hex'), 'feff4e2d000a');
});
