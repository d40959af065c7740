// What file-read detects from the content of a file: encoding, format, delimiter and quoting.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { deflateSync, gzipSync } from 'node:zlib';
import t from 'tap';
import { createTempDirectory, getStdout } from '../support/shell.js';
import { assertFailure, assertRows } from './support.js';

const TABLE = 'id\tname\r\n1\t李明\r\n';
const ROWS = [['1', '李明']];
const encodeLittleEndian = (text) => Buffer.from(text, 'utf16le');
const encodeBigEndian = (text) => encodeLittleEndian(text).swap16();

t.test('a byte-order mark takes precedence over --encoding', async (t) => {
  await assertRows(t, encodeLittleEndian(`\ufeff${TABLE}`), 'in --header', ROWS);
  await assertRows(t, encodeBigEndian(`\ufeff${TABLE}`), 'in --header --encoding utf-16le', ROWS);
  await assertRows(t, `\ufeff${TABLE}`, 'in --header --encoding gbk', ROWS);
});

t.test('each file has the encoding of its own byte-order mark, also when compressed', async (t) => {
  const files = { a: gzipSync(encodeBigEndian(`\ufeff${TABLE}`)), b: TABLE, c: encodeLittleEndian(`\ufeff${TABLE}`) };
  await assertRows(t, files, 'a b c --header', [...ROWS, ...ROWS, ...ROWS]);
});

t.test('UTF-16 without a byte-order mark is never read in another encoding or byte order', async (t) => {
  await assertFailure(t, encodeBigEndian(TABLE), 'in --header --encoding utf-16le', /give --encoding utf-16be/);
  await assertFailure(t, encodeBigEndian(TABLE), 'in --header', /give --encoding utf-16be/);
  await assertFailure(t, encodeLittleEndian('ann\nbob\n'), 'in --delimiter ,', /give --encoding utf-16le/);
  await assertRows(t, encodeBigEndian(TABLE), 'in --header --encoding utf-16be', ROWS);
});

t.test('the label iso-8859-1 means windows-1252', (t) =>
  assertRows(t, Buffer.from('80e40a', 'hex'), 'in --encoding iso-8859-1', [['€ä']]),
);

const STRAY_QUOTES = [
  ['1', '"big'],
  ['2', 'plain'],
  ['3', 'pipe 12"'],
];
const formatRows = (rows, delimiter) => rows.map((row) => `${row.join(delimiter)}\n`).join('');

t.test("quotes are text in a file with Hive's delimiter, unless --quote is given", async (t) => {
  await assertRows(t, formatRows(STRAY_QUOTES, '\x01'), 'in', STRAY_QUOTES);
  await assertRows(t, '1\x01"a"\n', 'in', [['1', '"a"']]);
  await assertRows(t, '1\x01"a"\n', `in --quote '"'`, [['1', 'a']]);
});

t.test("Hive's delimiter takes precedence over commas, but not from inside a quoted field", async (t) => {
  await assertRows(t, '1\x01Lee, Ann\n', 'in', [['1', 'Lee, Ann']]);
  await assertRows(t, '1\x01{"a":1,"b":2}\n', 'in', [['1', '{"a":1,"b":2}']]);
  await assertRows(t, '1,"a\x01b"\n', 'in', [['1', 'a\x01b']]);
});

t.test('lines that are either one quoted row or several unquoted rows are an error', async (t) => {
  const message = /line 1: 3 lines are either .*--no-quotes or --quote/;
  const text = formatRows(STRAY_QUOTES, '\t');
  await assertFailure(t, text, 'in', message);
  await assertFailure(t, text, 'in --delimiter tab --max-errors 9', message);
  await assertFailure(t, formatRows(STRAY_QUOTES, '|'), 'in', message);
  await assertFailure(t, formatRows(STRAY_QUOTES, '\x01'), "in --delimiter '\\x01'", message);
  await assertFailure(t, '0\tx\n'.repeat(100_000) + text, 'in >/dev/null', /line 100001: 3 lines are either/);
  await assertRows(t, text, 'in --no-quotes', STRAY_QUOTES);
  await assertRows(t, text, `in --quote '"'`, [['1', 'big\n2\tplain\n3\tpipe 12']]);
});

t.test('a quoted line break in a tab-separated file is not ambiguous', async (t) => {
  await assertRows(t, '1\t"a\nb"\tx\n', 'in', [['1', 'a\nb', 'x']]);
  await assertRows(t, '1\t"a\nb"\n', 'in', [['1', 'a\nb']]);
});

t.test('a tab-separated file with stray quotes and no valid quoted field is read unquoted', async (t) => {
  const rows = [
    ['1', '"Cy" Diaz'],
    ['2', '"open'],
    ['3', '12" pipe'],
  ];
  await assertRows(t, formatRows(rows, '\t'), 'in', rows);
  await assertFailure(t, '1\t"Lee"\n2\t"Cy" Diaz\n', 'in', /line 2: text follows a closing quote/);
});

t.test('stray quotes do not cause another delimiter to be selected', async (t) => {
  const message = /could be separated by "," or by "\\t"/;
  await assertFailure(t, '1\tLee, Ann\n2\t"Cy" Diaz, Jr\n', 'in', message);
  await assertFailure(t, '1\tsaid,"b"\n', 'in', message);
  await assertRows(t, 'id\tnote\n1\tsaid,"b"\n', 'in --header', [['1', 'said,"b"']]);
});

t.test('tabs and Hive delimiters inside a quoted CSV field are values', async (t) => {
  for (const value of ['a\tb\n'.repeat(30_000), 'a\x01b\n'.repeat(9)]) {
    await assertRows(t, `1,"${value}"\n`, 'in', [['1', value]]);
  }
  await assertRows(t, '"a\tb",1\n', 'in', [['a\tb', '1']]);
});

t.test('a skipped header of one field is not contradicted by the detected delimiter', async (t) => {
  await assertFailure(t, 'tags\na; b\nc; d\n', 'in --skip-header', /one field in its header.*--delimiter/);
  await assertFailure(t, 'name\nLee, Ann\n', 'in --skip-header', /one field in its header.*--delimiter/);
  await assertRows(t, 'tags\na; b\n', 'in --skip-header --columns tags', [['a; b']]);
  await assertRows(t, 'Title\na; b\n', 'in --skip-header --columns x,y', [['a', 'b']]);
});

t.test('a delimiter of several characters never gives spurious columns', async (t) => {
  await assertFailure(t, 'id||name\n1||ann\n2||\n', 'in --header', /by "\|" or by "\|\|"; give --delimiter/);
  await assertFailure(t, '1|~|ann\n', 'in', /by "\|" or by "\|~\|"/);
  await assertFailure(t, 'id;;name\n1;;ann\n', 'in --header', /by ";" or by ";;"/);
  await assertRows(t, '1||ann\n', "in --delimiter '||'", [['1', 'ann']]);
  await assertRows(t, '1||ann\n', 'in --columns a,b,c', [['1', '', 'ann']]);
  await assertRows(t, 'id,,name\n1,,ann\n', 'in --header', [['1', '', 'ann']]);
  await assertRows(t, '1||ann|x\n', 'in', [['1', '', 'ann', 'x']]);
});

t.test('a single named column may contain bars and semicolons', async (t) => {
  await assertRows(t, 'red|blue\nred|green\n', 'in --columns tags', [['red|blue'], ['red|green']]);
  await assertRows(t, 'tags\na;b\nc;d\n', 'in --header --columns tags', [['a;b'], ['c;d']]);
  await assertRows(t, 'tags\na;b\nc;d\n', 'in --header --skip-lines 0', [['a;b'], ['c;d']]);
});

t.test('a delimiter at the end of every line is allowed after the last of --columns', async (t) => {
  await assertRows(t, '1|ann|\n', 'in --columns id:long,name', [[1, 'ann']]);
  await assertFailure(
    t,
    `${'1|ann|\n'.repeat(60)}2|bob|x\n`,
    'in --columns id,name',
    /line 61: the row has a value past/,
  );
  await assertFailure(t, '1,ann\n2,Lee,\n', 'in --columns id,name', /line 2: the row has 3 fields/);
});

t.test('a header that is repeated after a byte-order mark is a bad row', (t) =>
  assertFailure(t, '\ufeffid,name\n1,ann\n'.repeat(2), 'in --header', /line 3: the row repeats the header/),
);

t.test("with --null '', a blank line of a one-column file is null", async (t) => {
  await assertRows(t, 'a\n\nb\n', "in --null ''", [['a'], [null], ['b']]);
  await assertRows(t, '\n""\n\n', "in --null ''", [[null], [''], [null]]);
  await assertRows(t, '\n', "in --null ''", [[null]]);
  await assertRows(t, '\nn\r\n\r\n1\r\n', "in --null '' --header", [[null], ['1']]);
  await assertRows(t, 'n\n\n1\n', "in --null '' --skip-header --columns n:long", [[null], [1]]);
});

t.test("with --null '', a row of bare delimiters is a row of nulls, and a blank line is not", async (t) => {
  await assertRows(t, ',\n\na,b\n', "in --null ''", [
    [null, null],
    ['a', 'b'],
  ]);
  await assertRows(t, ',\nx,y\n\n,\n', "in --null '' --header", [[null, null]]);
});

t.test('a number that a spreadsheet has rounded is a bad row in a long column', async (t) => {
  await assertFailure(t, '1.23457E+15\n', 'in --columns n:long', /line 1, column n: "1.23457E\+15"/);
  await assertFailure(t, 'a;1,23457E+15\n', 'in --columns s,n:long --number-style 1.234,5 --delimiter ";"', /column n/);
  await assertRows(t, '1e3\n', 'in --columns n:long', [[1000]]);
});

t.test('the error for a date that can only be month-first suggests that pattern', (t) =>
  assertFailure(t, '4/15/27\n', 'in --columns d:date', /: --columns 'd:date\(M\/d\/yy\)'/),
);

t.test('an archive or a second compression is named, and never read as text', async (t) => {
  const cwd = createTempDirectory({ 'a.csv': 'id,name\n1,ann\n' });
  await getStdout('tar cf tar a.csv; tar czf tgz a.csv; gzip -k a.csv; zip -q in.zip a.csv.gz', { cwd });
  const readBytes = (name) => readFileSync(join(cwd, name));
  await assertFailure(t, readBytes('tar'), 'in --delimiter ,', /in is a tar archive.*tar -xOf/);
  await assertFailure(t, readBytes('tgz'), 'in --delimiter , --no-quotes', /in is a tar archive inside gzip.*tar -xOf/);
  await assertFailure(t, readBytes('in.zip'), 'in', /in:a.csv.gz is gzip inside zip/);
  await assertFailure(t, gzipSync(readBytes('a.csv.gz')), 'in', /in is gzip inside gzip/);
});

t.test('a binary format is named in the error', async (t) => {
  const cases = [
    ['part.deflate', deflateSync('1,a\n', { level: 1 }), /is deflate/],
    ['000000_0', deflateSync('1,a\n'), /is deflate/],
    ['part.snappy', Buffer.from('\xff\x06\0\0sNaPpY', 'latin1'), /is framed snappy/],
    ['part', 'ORC\n\x06\0\0', /is ORC/],
    ['part', 'Obj\x01\x04\x16avro.schema', /is Avro/],
    ['part', 'PAR1\x15\0', /is Parquet/],
    ['part', Buffer.from('fffe000061000000', 'hex'), /is UTF-32/],
  ];
  for (const [name, content, message] of cases) {
    await assertFailure(t, { [name]: content }, `${name} --delimiter ,`, message);
  }
});

t.test('text that resembles a magic number or has a misleading extension is read', async (t) => {
  await assertRows(t, 'ORC\tx\n', 'in', [['ORC', 'x']]);
  await assertRows(t, { 'sales.br': 'x\x01y\n' }, 'sales.br', [['x', 'y']]);
});

t.test('JSON and HTML are named in an error, unless --delimiter is given', async (t) => {
  await assertFailure(t, '{"id":1,"name":"ann"}\n{"id":2,"name":"bob"}\n', 'in', /in is JSON Lines.*--format jsonl/);
  await assertFailure(t, '[\n  {"id": 1}\n]\n', 'in', /in is JSON,/);
  await assertFailure(t, '<!DOCTYPE html>\n<p>Sign in</p>\n', 'in --header', /in is XML or HTML/);
  await assertRows(t, '{"a":1,"b":2}\n', 'in --delimiter tab', [['{"a":1,"b":2}']]);
  await assertRows(t, '{"a":1}\t2\n', 'in', [['{"a":1}', '2']]);
  await assertRows(t, '[1]\n[2]\n', 'in', [['[1]'], ['[2]']]);
});
