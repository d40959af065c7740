import { lstatSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { formatStream, splitLines } from '../support/records.js';
import { createTempDirectory, getStdout, runShell, spawnShell, waitUntil } from '../support/shell.js';

const input = formatStream('n:decimal(6,2),s,at:timestamp,z:timestamptz,b:bytes', [
  { n: 9.5, s: 'a,"b"', at: '2024-01-02T03:04:05.120', z: '2024-01-02T03:04:05+00:00', b: '5Lit' },
  { n: -1, s: '' },
  {},
]);
const printRecords = (options, records = input) => getStdout(`stream-write ${options}`, { input: records });

t.test("the text format matches DataX's, but keeps fractional seconds", async (t) => {
  t.strictSame(splitLines(await printRecords('--time-zone Asia/Shanghai')), [
    '9.50\ta,"b"\t2024-01-02 03:04:05.12\t2024-01-02 11:04:05\t中',
    '-1.00\t\tnull\tnull\tnull',
    'null\tnull\tnull\tnull\tnull',
  ]);
  t.equal(
    splitLines(await printRecords("--delimiter '\\x01' --null '\\N' --header"))[2],
    '-1.00\x01\x01\\N\x01\\N\x01\\N',
  );
});

t.test('CSV distinguishes null from the empty string, and keeps offsets', async (t) => {
  t.strictSame(splitLines(await printRecords('--format csv')), [
    'n,s,at,z,b',
    '9.50,"a,""b""",2024-01-02 03:04:05.12,2024-01-02T03:04:05+00:00,中',
    '-1.00,"",,,',
    ',,,,',
  ]);
});

t.test('JSON is one object per line', async (t) => {
  t.equal(splitLines(await printRecords('--format json'))[1], '{"n":-1.00,"s":"","at":null,"z":null,"b":null}');
});

t.test('--guard-formulas affects only text columns and the header', async (t) => {
  const formulas = formatStream('"=h",n:long', [
    { '=h': '=1+1', n: -5 },
    { '=h': '@x', n: 1 },
  ]);
  t.equal(await printRecords('--format csv --guard-formulas', formulas), "'=h,n\n'=1+1,-5\n'@x,1\n");
});

t.test('the excel format has a BOM, CRLF, and guarded formulas', async (t) => {
  const cwd = createTempDirectory();
  const values = ['=1+1', '-2', '＝1', '\n=1', '中，文'];
  const formulas = formatStream(
    '"@h",n:long',
    values.map((value) => ({ '@h': value, n: -5 })),
  );
  const { stderr } = await runShell('stream-write --format excel --output out.csv', { cwd, input: formulas });
  t.equal(
    readFileSync(join(cwd, 'out.csv'), 'utf8'),
    `\ufeff'@h,n\r\n'=1+1,-5\r\n'-2,-5\r\n'＝1,-5\r\n"'\n=1",-5\r\n中，文,-5\r\n`,
  );
  t.notMatch(stderr, 'Excel');
});

t.test('the excel format keeps every digit, and warns once for each column that Excel would change', async (t) => {
  const row = { id: '9007199254740993', zip: '007', n: 999999999999999, d: 0.5 };
  const records = formatStream('id:long,zip,n:long,d:decimal', [{ id: 0, zip: '0' }, row, row]);
  const { stdout, stderr } = await runShell("stream-write --format excel --delimiter ';'", { input: records });
  t.equal(stdout.split('\r\n')[2], '9007199254740993;007;999999999999999;0.5');
  t.strictSame(
    splitLines(stderr).map((line) => line.split(', but Excel')[0]),
    ['stream-write: column id contains "9007199254740993"', 'stream-write: column zip contains "007"'],
  );
});

t.test('the excel format warns about more rows than a worksheet has', async (t) => {
  const printRows = (count) =>
    runShell(`stream-read --column n:long=1 --count ${count} | stream-write --format excel | wc -l`);
  t.equal((await printRows(1_048_575)).stderr, '');
  t.match((await printRows(1_048_576)).stderr, /^stream-write: Excel loads only the first 1,048,575 rows;.*\n$/);
});

t.test('--output keeps the mode of the file and a link to it', async (t) => {
  const cwd = createTempDirectory({ real: 'old' });
  await getStdout('chmod 640 real; ln -s real link; stream-write --output link', {
    cwd,
    input: formatStream('a', [{ a: 'new' }]),
  });
  t.equal(readFileSync(join(cwd, 'real'), 'utf8'), 'new\n');
  t.equal(statSync(join(cwd, 'real')).mode & 0o777, 0o640);
  t.ok(lstatSync(join(cwd, 'link')).isSymbolicLink());
});

t.test('the temporary file of a killed run is removed by the next run', async (t) => {
  const cwd = createTempDirectory();
  const killed = spawnShell(['stream-write', '--output', 'out'], { cwd });
  killed.stdin.write(formatStream('a', [], { end: null }));
  const temporary = await waitUntil(() => readdirSync(cwd)[0]);
  t.equal(statSync(join(cwd, temporary)).mode & 0o777, 0o600);
  await getStdout('stream-write --output other', { cwd, input });
  t.ok(readdirSync(cwd).includes(temporary), 'the temporary file of a running process is kept');
  killed.kill('SIGKILL');
  await killed.done;
  await getStdout('stream-write --output out', { cwd, input });
  t.strictSame(readdirSync(cwd), ['other', 'out']);
});
