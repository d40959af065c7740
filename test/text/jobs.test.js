import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import t from 'tap';
import { skipUnlessRunning } from '../services/index.js';
import { createJob, createPostgresPlugin, createStreamReader, PRINT_WRITER } from '../support/jobs.js';
import { createDatabase } from '../support/postgres.js';
import { createTempDirectory, runShell } from '../support/shell.js';

const createReader = (parameter) => ({
  name: 'txtfilereader',
  parameter: { path: ['in'], column: ['*'], ...parameter },
});
const createWriter = (parameter) => ({
  name: 'txtfilewriter',
  parameter: { path: 'out', fileName: 'day', writeMode: 'truncate', ...parameter },
});
const toAddaxJob = ({ job: { content } }) => ({ job: { content: content[0] } });

async function runJob(definition, files = {}, command = 'datax-run') {
  const cwd = createTempDirectory({ ...files, 'job.json': definition });
  const result = await runShell(`${command} job.json`, { cwd });
  const readOutputFiles = () =>
    readdirSync(join(cwd, 'out')).map((name) => [name, readFileSync(join(cwd, 'out', name))]);
  return { ...result, readOutputFiles };
}

t.test('every csvReaderConfig key has its effect', async (t) => {
  const cases = [
    [{ delimiter: 59, textQualifier: 39, recordDelimiter: 0, caseSensitive: true }, "'a;''b';c\r\n", "a;'b|c\n"],
    [{ useTextQualifier: false, trimWhitespace: false }, '"a, b"\n', '"a| b"\n'],
    [{ escapeMode: 2 }, '"\\"\\u597d\\x42\\103\\d068\\o105",a\\t\n', '"好BCDE|a\\t\n'],
    [{ escapeMode: 2, useTextQualifier: false }, 'a\\,b,\\N,c\\ \n', 'a,b|null|c \n'],
    [{ recordDelimiter: '~' }, 'a,b\nc~d,e~\n', 'a|b\nc\nd|e\n'],
    [{ useComments: true, comment: '%' }, ' % it"s\na,%b\n', 'a|%b\n'],
    [{ skipEmptyRecords: false }, 'a\n\nb\n', 'a\n\nb\n'],
  ];
  for (const [csvReaderConfig, text, stdout] of cases) {
    t.hasStrict(await runJob(createJob(createReader({ csvReaderConfig })), { in: text }), { status: 0, stdout }, text);
  }
});

t.test('safetySwitch counts characters, and a misspelled key is rejected', async (t) => {
  const read = (csvReaderConfig, length) =>
    runJob(createJob(createReader({ csvReaderConfig })), { in: '中'.repeat(length) });
  t.match(await read({ safetySwitch: true }, 100_001), { status: 1, stderr: /in, line 1: .*safetySwitch/ });
  t.match(await read({ safetySwitch: true }, 100_000), { status: 0 });
  t.match(await read({ safetySwitch: false }, 100_001), { status: 0 });
  t.match(await read({ saftySwitch: false }, 1), { status: 2, stderr: /saftySwitch.*did you mean safetySwitch/ });
});

t.test('columns are selected by index or as constants, and a job keeps rows of bare delimiters', async (t) => {
  const column = [
    { index: 1, type: 'date', format: "d/M/yyyy 'at' H" },
    { index: '0', type: 'LONG' },
    { index: 0, type: 'string' },
    { value: 'a=b@1', type: 'string' },
    { value: 'yes', type: 'bool' },
    { value: '', type: 'string' },
  ];
  const files = { in: 'n;day\n007;31/1/2027 at 8;surplus\n"";\n' };
  const parameter = { column, fieldDelimiter: ';', skipHeader: 'true', nullFormat: '' };
  const stdout = '2027-01-31 08:00:00|7|007|a=b@1|true|null\nnull|null|null|a=b@1|true|null\n';
  t.hasStrict(await runJob(createJob(createReader(parameter)), files), { status: 0, stdout });
  t.hasStrict(await runJob(createJob(createReader({})), { in: 'a;b,c\n,\n' }), { stdout: 'a;b|c\n|\n' });
});

t.test('invalid job parameters are rejected with their paths before any data is read', async (t) => {
  const column = [{ index: 0, type: 'uuid' }, { type: 'long' }, { index: 0, value: 1, type: 'long' }];
  const parameters = [
    { column, compress: 'lzo', encoding: 'x' },
    { fileFormat: 'sql', csvWriterConfig: { a: 1 } },
  ];
  const definition = createJob(createReader(parameters[0]), createWriter(parameters[1]));
  const { status, stdout, stderr } = await runJob(definition, {}, 'datax-compile --check');
  t.equal(status, 2);
  for (const key of [
    'column[0].type',
    'column[1]',
    'column[2]',
    'compress',
    'encoding',
    'fileFormat',
    'csvWriterConfig',
  ]) {
    t.match(stdout + stderr, `parameter.${key}`);
  }
});

t.test('an Addax job keeps blanks, finds columns by name and skips subdirectories', async (t) => {
  const parameter = { path: 'in', column: [{ name: 'b@x', type: 'string' }], skipHeader: true };
  const files = { 'in/1.csv': 'a,b@x\n1, 2\n', 'in/old/2.csv': 'a,b@x\n3,4\n' };
  t.hasStrict(await runJob(toAddaxJob(createJob(createReader(parameter), PRINT_WRITER)), files), {
    status: 0,
    stdout: ' 2\n',
  });
});

t.test("txtfilewriter names, formats and replaces files in each engine's way", async (t) => {
  const source = createStreamReader([
    { type: 'date', value: '2027-01-31 08:00:00' },
    { type: 'string', value: 'a b' },
    { type: 'long', value: 'null' },
  ]);
  const old = { 'out/day__0a1b2c3d_0000_4000_8000_000000000000': 'old', 'out/daylight': 'other' };
  const datax = await runJob(createJob(source, createWriter({ header: ['x', 'y', 'z'], dateFormat: 'yyyyMMdd' })), old);
  t.strictSame(
    datax.readOutputFiles().map(([name, bytes]) => [name.slice(0, 5), String(bytes)]),
    [
      ['day__', 'x,y,z\n20270131,a b,null\n'],
      ['dayli', 'other'],
    ],
  );
  t.match(await runJob(createJob(source, createWriter({ writeMode: 'nonConflict' })), old), {
    status: 1,
    stderr: /exists already/,
  });
  const [[name, bytes]] = (
    await runJob(toAddaxJob(createJob(source, createWriter({ compress: 'gzip', fieldDelimiter: ' ' }))))
  ).readOutputFiles();
  t.equal(name, 'day.txt.gz');
  t.equal(String(gunzipSync(bytes)), '"2027-01-31 08:00:00" "a b" \n');
});

t.test('a day with an empty file appends nothing and succeeds', skipUnlessRunning('postgres'), async (t) => {
  const database = await createDatabase(t, 'create table days (a int, b text); insert into days values (1)');
  t.hasStrict(
    await runJob(createJob(createReader({}), createPostgresPlugin('writer', database, { table: ['days'] })), {
      in: '',
    }),
    {
      status: 0,
    },
  );
  t.equal(await database.sql('select count(*) from days'), '1');
});
