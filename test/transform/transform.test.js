import t from 'tap';
import { Batch } from '#lib/records/batch.js';
import { parseColumns } from '#lib/records/column-list.js';
import { parseZone } from '#lib/time/zone.js';
import { createTransformer } from '#lib/transform/apply.js';
import { formatCall, parseCall } from '#lib/transform/call.js';
import { formatStream, parseStream } from '../support/records.js';
import { createTempDirectory, getStdout, runShell } from '../support/shell.js';

const REJECTED = 'REJECTED';

async function applyStep(call, values, type = 'string') {
  const batch = new Batch(1);
  for (const value of values) batch.addValues([value]);
  const transformer = await createTransformer([parseCall(call)], parseColumns(`x:${type}`), {
    zone: parseZone('GMT+8'),
  });
  transformer.apply(batch);
  return Array.from({ length: batch.rowCount }, (_, row) =>
    batch.rowErrors.has(row) ? REJECTED : batch.getValues(row)[0],
  );
}

t.test('edits count code points', async (t) => {
  t.strictSame(await applyStep('substr(x,2,3)', ['a😀cdefg', 'ab', 'a', null]), ['cde', '', REJECTED, null]);
  t.strictSame(await applyStep('replace(0,1,2,***)', ['a😀cd', 'a', '', null]), ['a***d', 'a***', REJECTED, null]);
  t.strictSame(await applyStep('pad(x,l,4,ab)', ['7', '😀2345', null]), ['aba7', '😀234', 'abab']);
  t.strictSame(await applyStep('pad(x,R,3,", ")', ['7']), ['7, ']);
  t.strictSame(await applyStep('substr(x,0,13)', ['2024-01-02T03:04:05'], 'timestamp'), ['2024-01-02 03']);
});

t.test('replace with two arguments replaces every occurrence of a literal', async (t) => {
  t.strictSame(await applyStep('replace(x,a.,$&)', ['a.ab a.', null]), ['$&ab $&', null]);
  t.strictSame(await applyStep('replace(x,"",-)', ['ab']), ['ab']);
});

t.test('upper_case and lower_case change text, and keep nulls and other types', async (t) => {
  t.strictSame(await applyStep('upper_case(x)', ['aé', null]), ['AÉ', null]);
  t.strictSame(await applyStep('lower_case(x)', ['AÉ']), ['aé']);
  t.strictSame(await applyStep('lower_case(x)', ['2024-01-02T03:04:05'], 'timestamp'), ['2024-01-02T03:04:05']);
});

t.test('null_to_default keeps the type of a column only if the value is valid for it', async (t) => {
  const input = formatStream('n:long,d:date', [
    { n: null, d: null },
    { n: 5, d: '2027-01-02' },
  ]);
  const { stdout } = await runShell(`rec-transform 'null_to_default(n,0)' 'null_to_default(d,"")'`, { input });
  const { columns, records } = parseStream(stdout);
  t.strictSame(columns, parseColumns('n:long,d:string'));
  t.strictSame(records, [
    { n: 0, d: '' },
    { n: 5, d: '2027-01-02' },
  ]);
});

t.test('null_to_default keeps a json column only if the value is JSON', async (t) => {
  const input = formatStream('a:json,b:json', [{ a: null, b: null }]);
  t.equal(
    await getStdout("rec-transform 'null_to_default(a,{})' 'null_to_default(b,none)'", { input }),
    formatStream('a:json,b:string', [{ a: '{}', b: 'none' }]),
  );
});

t.test('concat joins columns and literals, and reads a null as empty', async (t) => {
  const input = formatStream('a,n:long', [
    { a: 'x', n: 1 },
    { a: null, n: null },
  ]);
  const { stdout } = await runShell("rec-transform 'concat(n,@0,@@,@n,-)'", { input });
  t.strictSame(parseStream(stdout).records, [
    { a: 'x', n: 'x@1-' },
    { a: null, n: '@-' },
  ]);
});

t.test('digest gives the hash in hexadecimal, and reads a null as empty', async (t) => {
  t.strictSame(await applyStep('digest(x,MD5,toLowerCase)', ['abc', null]), [
    '900150983cd24fb0d6963f7d28e17f72',
    'd41d8cd98f00b204e9800998ecf8427e',
  ]);
  t.strictSame(await applyStep('dx_digest(x,sha1,toUpperCase)', ['abc']), ['A9993E364706816ABA3E25717850C26C9CD0D89D']);
});

t.test('arithmetic is exact', async (t) => {
  t.strictSame(await applyStep('map(x,+,0.2)', ['0.1', '9007199254740993', 'x', null]), [
    '0.3',
    '9007199254740993.2',
    REJECTED,
    null,
  ]);
  t.strictSame(await applyStep('map(x,/,3)', ['2', '-2.0', '0.125']), ['0.67', '-0.7', '0.042']);
  t.strictSame(await applyStep('map(x,%,3)', ['-7']), ['-1']);
  t.strictSame(await applyStep('map(x,^,2)', ['1.5']), ['2.25']);
  t.strictSame(await applyStep('map(x,*,-0.5)', ['3']), ['-1.5']);
});

t.test('a filter drops what matches, comparing by type', async (t) => {
  t.strictSame(await applyStep('filter(x,>,9)', ['10', '9', null], 'long'), ['9', null]);
  t.strictSame(await applyStep('filter(x,>,9)', ['10', '91']), ['10']);
  t.strictSame(await applyStep('filter(x,=,9007199254740993)', ['9007199254740992', '9007199254740993'], 'long'), [
    '9007199254740992',
  ]);
  t.strictSame(await applyStep('filter(x,=,NULL)', ['1', null], 'long'), ['1']);
  t.strictSame(await applyStep('filter(x,!=,null)', ['1', null], 'long'), [null]);
  t.strictSame(await applyStep('filter(x,!=,1)', ['1', '2', null], 'double'), ['1']);
  t.strictSame(await applyStep('filter(x,<,1704124800000)', ['2024-01-01', '2024-01-02'], 'date'), ['2024-01-02']);
  t.strictSame(await applyStep('filter(x,like,a.|b\\-)', ['ab', 'abc', 'b-', 'xb-', null]), ['abc', 'xb-', null]);
  t.strictSame(await applyStep('filter(x,not like,(?i)a.*)', ['Ab', 'b', null]), ['Ab']);
});

t.test('a filter reads the digits of a time as --columns does', async (t) => {
  t.strictSame(await applyStep('filter(x,<,20240102)', ['2024-01-01', '2024-01-02'], 'date'), ['2024-01-02']);
  const times = ['2024-01-02T03:04:05', '2024-01-02T03:04:06'];
  t.strictSame(await applyStep('filter(x,=,20240102030405)', times, 'timestamp'), [times[1]]);
  t.strictSame(await applyStep('filter(x,<,1000)', ['08:00:00', '08:00:01'], 'time'), ['08:00:01']);
});

t.test('a filter compares times to the last digit, and orders the infinities', async (t) => {
  const times = ['-infinity', '2024-01-02T03:04:05.1234567890', '2024-01-02T03:04:05.12345679', 'infinity'];
  t.strictSame(await applyStep('filter(x,<=,2024-01-02 03:04:05.123456789)', times, 'timestamp'), times.slice(2));
});

t.test('a filter compares zoneless times as written, also in a skipped hour', async (t) => {
  const input = formatStream('x:timestamp', [{ x: '2027-03-28T02:30:00' }, { x: '2027-03-28T03:00:00' }]);
  const script = "rec-transform --plain --time-zone Europe/Berlin 'filter(x,<,2027-03-28 03:00)'";
  t.equal(await getStdout(script, { input }), '{"x":"2027-03-28T03:00:00"}\n');
});

t.test('a filter accepts every format of a bool', async (t) => {
  t.strictSame(await applyStep('filter(x,!=,TRUE)', ['true', 'false'], 'bool'), ['true']);
  t.strictSame(await applyStep('filter(x,=,0)', ['true', 'false'], 'bool'), ['true']);
  t.strictSame(await applyStep('filter(x,=,null)', ['true', null], 'bool'), ['true']);
});

for (const [type, argument, reason] of [
  ['long', 'abc', 'is not a number'],
  ['bool', 'maybe', 'is not a bool'],
  ['date', '2024-02-30', 'is neither a time nor milliseconds'],
  ['timestamp', '1704124801', 'multiply seconds by 1000'],
  ['timestamp', '08:00', 'has no date'],
]) {
  t.test(`comparing a ${type} with ${argument} is a usage error`, (t) =>
    t.rejects(applyStep(`filter(x,>,${argument})`, [], type), { status: 2, message: reason }),
  );
}

t.test('an invalid step is an error before any row is read', async (t) => {
  for (const [call, message] of [
    ['subtsr(x,1,2)', /did you mean substr/],
    ['substr(x,1)', /substr\(COLUMN,START,LENGTH\)/],
    ['substr(y,1,2)', /no column "y"/],
    ['substr(1,1,2)', /no column 1/],
    ['pad(x,l,3,"")', /cannot be empty/],
    ['replace(x,1,2,)', /an argument is blank/],
    ['replace(x, ,_)', /an argument is blank/],
    ['map(x,/,0)', /zero/],
    ['filter(x,like,\\p{Alpha}++)', /not a supported pattern/],
  ]) {
    await t.rejects(applyStep(call, []), message, call);
  }
});

t.test('formatCall quotes an argument that contains punctuation', async (t) => {
  t.strictSame(await applyStep(formatCall('replace', 0, ['0', '0', ' a,"b") ']), ['']), [' a,"b") ']);
});

t.test('rec-transform forwards the counters, and rejects a row with its input text', async (t) => {
  const cwd = createTempDirectory();
  const input = formatStream('a', [{ a: 'drop' }, { a: '' }, { a: 'keep' }], {
    end: { records: 3, read: 4, rejected: 1 },
  });
  const { stdout } = await runShell("rec-transform --max-errors 2 --rejects bad 'filter(a,=,drop)' 'substr(a,1,2)'", {
    cwd,
    input,
  });
  t.strictSame(parseStream(stdout).records, [{ a: 'ee' }]);
  t.hasStrict(parseStream(stdout).end, { records: 1, read: 4, rejected: 2, filtered: 1 });
  t.hasStrict(JSON.parse((await runShell('cat bad', { cwd })).stdout), { row: 2, raw: '{"a":""}' });
});
