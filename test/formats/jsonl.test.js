import { gzipSync } from 'node:zlib';
import t from 'tap';
import { describeColumns } from '#lib/records/column-list.js';
import { readDirectory } from '../support/files.js';
import { formatStream, parseStream, splitLines } from '../support/records.js';
import { createTempDirectory, getStdout, runShell } from '../support/shell.js';
import { assertFailure, assertRows, runFileRead } from '../text/support.js';

const jsonl = (...lines) => ({ 'in.jsonl': lines.map((line) => `${line}\n`).join('') });

async function readTable(files, args = 'in.jsonl') {
  const { columns, records } = parseStream(await getStdout(`file-read ${args}`, { cwd: createTempDirectory(files) }));
  return { columns: describeColumns(columns), records };
}

t.test('columns and types come from the entire input', async (t) => {
  const files = { 'a.jsonl': '{"n":1}\n'.repeat(40_000), 'b.json.gz': gzipSync('{"late":true,"n":1.5}') };
  const { columns, records } = await readTable(files, 'a.jsonl b.json.gz');
  t.equal(columns, 'n:double,late:bool');
  t.equal(records.length, 40_001);
  t.strictSame(records.slice(-2), [
    { n: 1, late: null },
    { n: 1.5, late: true },
  ]);
});

t.test('a line feed ends a record of JSON Lines, even after a document with the same keys', async (t) => {
  const files = { 'a.json': '{\n"a":1,\n"b":2}', 'b.jsonl': '{"a":3}\n{"a":4,\n"b":5}\r\n{"a":6,\r\n' };
  const cwd = createTempDirectory(files);
  const { records } = parseStream(await getStdout('file-read a.json b.jsonl --max-errors 3 --rejects bad', { cwd }));
  t.strictSame(records, [
    { a: 1, b: 2 },
    { a: 3, b: null },
  ]);
  const rejects = splitLines(readDirectory(cwd).bad).map((line) => JSON.parse(line));
  t.strictSame(
    rejects.map(({ line, raw, reason }) => [line, raw, reason.replace(/.*, got /, '')]),
    [
      [2, '{"a":4,', 'the end of the record'],
      [3, '"b":5}', String.raw`"\"b\":5}"`],
      [4, '{"a":6,', 'the end of the record'],
    ],
  );
});

t.test('the inferred type of each column keeps every value unchanged', async (t) => {
  const cases = [
    ['9223372036854775807', '-9223372036854775808', 'long', ['9223372036854775807', '-9223372036854775808']],
    ['9223372036854775808', '1', 'decimal', ['9223372036854775808', 1]],
    ['9007199254740993', '0.5', 'decimal', ['9007199254740993', 0.5]],
    ['0.12345678901234567890123', '1e3', 'decimal', ['0.12345678901234567890123', 1000]],
    ['0.30000000000000004', '1e-7', 'double', [0.30000000000000004, 1e-7]],
    ['"007"', '1.10', 'string', ['007', '1.10']],
    ['true', '1', 'string', ['true', '1']],
    ['null', 'null', 'string', [null, null]],
    ['"\\\\N"', '""', 'string', ['\\N', '']],
    ['[1.10, {"a b": 12345678901234567890}]', '"x"', 'json', ['[1.10,{"a b":12345678901234567890}]', '"x"']],
  ];
  const lines = [0, 1].map((row) => `{${cases.map((values, index) => `"c${index}":${values[row]}`)}}`);
  const { columns, records } = await readTable(jsonl(...lines));
  t.equal(columns, cases.map(([, , type], index) => `c${index}:${type}`).join());
  t.strictSame(
    cases.map((_, index) => records.map((record) => record[`c${index}`])),
    cases.map((values) => values[3]),
  );
});

t.test('--flatten expands the keys that contain only objects', async (t) => {
  const files = jsonl('{"u":{"id":1,"geo":{"cc":"CN"}},"m":{"a":1},"e":{}}', '{"m":2,"u":{"tags":[1]}}', '{"u":null}');
  const { columns, records } = await readTable(files, 'in.jsonl --flatten');
  t.equal(columns, 'u_id:long,u_geo_cc:string,u_tags:json,m:json,e:json');
  t.strictSame(records.map(Object.values), [
    [1, 'CN', null, '{"a":1}', '{}'],
    [null, null, '[1]', '2', null],
    [null, null, null, null, null],
  ]);
  await assertFailure(t, jsonl('{"a_b":1,"a":{"b":2}}'), 'in.jsonl --flatten', /both a_b and a\.b the name a_b/);
  await assertFailure(t, files, 'in.jsonl --flatten --columns u.id,u_id', /two entries of --columns the name u_id/, 2);
});

t.test('--columns selects keys and dotted paths', async (t) => {
  const files = jsonl('{"x":[],"u":{ "name": "a\\nb" },"day":"3/1/2027"}', '{"u.name":"c","u":5}');
  await assertRows(t, files, "in.jsonl --columns 'day:date(d/M/yyyy),u.name,u:json'", [
    ['2027-01-03', 'a\nb', '{"name":"a\\nb"}'],
    [null, 'c', '5'],
  ]);
  t.strictSame(await readTable(files, 'in.jsonl --flatten --columns u_name'), {
    columns: 'u_name:string',
    records: [{ u_name: 'a\nb' }, { u_name: 'c' }],
  });
});

t.test('a name in --columns that no record has is a warning, and an error if none is found', async (t) => {
  const { stderr } = await assertRows(t, jsonl('{"id":1}'), 'in.jsonl --columns id:long,nmae', [[1, null]]);
  t.match(stderr, /no record has the key nmae/);
  await assertFailure(t, jsonl('{"id":1}'), 'in.jsonl --columns doc:json', /no record has the key doc/);
});

t.test('arrays, concatenated objects and other encodings are read', async (t) => {
  const records = [{ s: '商店' }, { s: ']' }];
  const lines = records.map((record) => JSON.stringify(record));
  const contents = [
    JSON.stringify(records),
    `\ufeff${JSON.stringify(records, null, 2).replaceAll('\n', '\r\n')}`,
    lines.map((line) => `[${line}]\n`).join(''),
    records.map((record) => JSON.stringify(record, null, 2)).join('\n'),
    lines.join(''),
    lines.join('\r'),
    Buffer.from(`\ufeff${lines.join('\r\n')}`, 'utf16le'),
    '[]',
    '',
  ];
  const files = Object.fromEntries(contents.map((content, index) => [`in/${index}.json`, content]));
  await assertRows(t, files, 'in', Array(7).fill(records.map(Object.values)).flat());
});

t.test('a truncated or malformed array fails the run, even under --max-errors', async (t) => {
  const cases = [
    ['[{"a":1},\n{"a":2}', /in, line 2: the file ends inside a JSON array/],
    ['[{"a":1},\n{"a":"x', /in, line 2: the file ends inside/],
    ['[{"a":1}\n{"a":2}]', /in, line 2: invalid JSON: expected a comma or \]/],
    ['[{"a":\n"x},\n{"a":2}]', /in, line 2: invalid JSON: expected a closing quote/],
  ];
  for (const [content, message] of cases) await assertFailure(t, content, 'in --format jsonl --max-errors 9', message);
});

t.test('a malformed line is a bad row with its file and line, and does not affect the columns', async (t) => {
  const badLines = ['["begin",{"v":1}]', '{"id":"x","new":', '{"id":1,"id":2}', '{"s":"\\ud800"}', '{"s":"\xff"}'];
  const files = { 'in.jsonl': Buffer.from([...badLines, '', '{"id":3,"s":"ok"}'].join('\n'), 'latin1') };
  await assertFailure(t, files, 'in.jsonl', /in\.jsonl, line 1: invalid JSON record: expected an object/);
  const { cwd } = await assertRows(t, files, 'in.jsonl --max-errors 5 --rejects bad', [[3, 'ok']]);
  t.strictSame(
    splitLines(readDirectory(cwd).bad)
      .map((line) => JSON.parse(line))
      .map(({ source, line, raw }) => [source, line, raw]),
    badLines.map((text, index) => ['in.jsonl', index + 1, text.replace('\xff', '\ufffd')]),
  );
});

t.test('input past the limits on nesting, keys and record length is rejected', async (t) => {
  const nest = (depth) => jsonl(`${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`);
  t.equal((await runFileRead(nest(1000), 'in.jsonl --flatten')).status, 0);
  await assertFailure(t, nest(1001), 'in.jsonl', /line 1: .*nested deeper than the limit of 1000/);
  const manyKeys = jsonl(...Array.from({ length: 30_000 }, (_, index) => `{"k${index}":1}`));
  await assertFailure(t, manyKeys, 'in.jsonl', /line 10001: the key "k10000" is over the limit of 10000/);
  t.strictSame((await runFileRead(manyKeys, 'in.jsonl --columns k29999:long')).rows.at(-1), [1]);
  await assertFailure(t, {}, `--exec "yes x | tr -d '\\n'" --format jsonl --columns a`, /line 1: .*limit of 64 MiB/);
});

t.test('standard input, --exec and named pipes are spooled for the second pass', async (t) => {
  const cwd = createTempDirectory(jsonl('{"a":1}', '{"b":2}'));
  const options = '--format jsonl --plain';
  for (const script of [
    `cat in.jsonl | file-read ${options}`,
    'file-read --flatten --plain < in.jsonl',
    `file-read --exec 'echo run >> log; cat in.jsonl' ${options}`,
    `bash -c "file-read <(head -1 in.jsonl) <(tail -1 in.jsonl) ${options}"`,
  ]) {
    t.equal(await getStdout(script, { cwd }), '{"a":1,"b":null}\n{"a":null,"b":2}\n', script);
  }
  t.equal(readDirectory(cwd).log, 'run\n');
  const { status, stdout } = await runShell(`file-read --exec 'cat in.jsonl; exit 7' ${options}`, { cwd });
  t.strictSame({ isFailed: status !== 0, hasRecords: stdout.includes('"a"') }, { isFailed: true, hasRecords: false });
});

t.test('file-write writes nested values and bare numbers, unlike stream-write', async (t) => {
  const record = { id: '9007199254740993', paid: '1.0000000000000000001', x: 'NaN', doc: '{\n "a b": [1.10]}' };
  const input = formatStream('id:long,paid:decimal,x:double,doc:json', [record]);
  const cwd = createTempDirectory();
  await getStdout('file-write out.jsonl', { cwd, input });
  t.equal(
    readDirectory(cwd)['out.jsonl'],
    '{"id":9007199254740993,"paid":1.0000000000000000001,"x":"NaN","doc":{"a b":[1.10]}}\n',
  );
  t.equal(await getStdout('stream-write --format json', { input }), `${JSON.stringify(record)}\n`);
});

t.test('a json value that is not JSON is a bad row for the writer', async (t) => {
  const cwd = createTempDirectory();
  const input = formatStream('doc:json', [{ doc: '1' }, { doc: '1,"admin":true' }]);
  const { status, stderr } = await runShell('file-write out.jsonl', { cwd, input });
  t.strictSame({ status, files: readDirectory(cwd) }, { status: 1, files: {} });
  t.match(stderr, /row 2, column doc: .* is not JSON/);
});

t.test('a time of day in a timestamp column is a bad row', async (t) => {
  for (const selection of ['--columns at:timestamp', "--json-path 'at:timestamp@$.at'"]) {
    await assertFailure(t, jsonl('{"at":"10:30"}'), `in.jsonl ${selection}`, /line 1, column at: "10:30" has no date/);
  }
});
