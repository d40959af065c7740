// The types of records that arrive without a frame.
import t from 'tap';
import { formatStream, splitLines } from '../support/records.js';
import { createTempDirectory, getStdout, measurePeakMemory, runShell } from '../support/shell.js';

/** Repeats `line` until it exceeds the sample from which the columns are inferred, and the chunk that follows the sample. */
const fillSample = (line) => `${line}\n`.repeat(Math.ceil((2 * 1024 * 1024) / line.length));
const getLastRecord = async (input, command = 'rec-frame --plain cat') =>
  splitLines(await getStdout(command, { input })).at(-1);

t.test('a number with more digits than a double makes its column a decimal', async (t) => {
  const stdout = await getStdout('rec-frame cat', {
    input: '{"p":0.1234567890123456789012,"d":0.30000000000000004}\n',
  });
  t.equal(stdout, formatStream('p:decimal,d:double', [{ p: '0.1234567890123456789012', d: 0.30000000000000004 }]));
});

for (const [first, later, problem] of [
  ['12', '"007"', /"007" is a string, not the long/],
  ['12', '"7"', /"7" is a string, not the long/],
  ['12', '""', /"" is a string, not the long/],
  ['1.5', '"1.50"', /is a string, not the double/],
  ['1.5', '0.1234567890123456789012', /does not fit the double/],
  ['true', '"no"', /"no" is not a JSON boolean/],
  ['true', '0', /"0" is not a JSON boolean/],
]) {
  t.test(`${later} after a sample of ${first} is an error that names --columns`, async (t) => {
    const input = `${fillSample(`{"code":${first}}`)}{"code":${later}}\n`;
    const { status, stderr } = await runShell('stream-write --format none', { input });
    t.equal(status, 1);
    t.match(stderr, problem);
    t.match(stderr, /row \d+, column code: .*--columns/);
  });
}

t.test('a quoted long beyond 2^53 fits an inferred long', async (t) => {
  t.equal(
    await getLastRecord(`${fillSample('{"id":1}')}{"id":"7200000000000000001"}\n`),
    '{"id":"7200000000000000001"}',
  );
});

t.test('a declared type converts strings', async (t) => {
  t.equal(await getLastRecord('{"code":"007"}\n', 'rec-frame --plain --columns code:long cat'), '{"code":7}');
});

t.test("a filter's late blank string does not become a null date", async (t) => {
  const input = formatStream('day:date', splitLines(`${fillSample('{"day":"2027-01-05"}')}{"day":"2027-01-06"}\n`));
  const { status, stderr } = await runShell('rec-filter sed s/2027-01-06// >/dev/null', { input });
  t.equal(status, 1);
  t.match(stderr, /column day: "" is not the date/);
});

for (const [position, prefix] of [
  ['inside', '{"doc":{"a":1}}\n'],
  ['after', fillSample('{"doc":{"a":1}}')],
]) {
  t.test(`a string ${position} the sample of a json column stays a JSON string`, async (t) => {
    const stdout = await getStdout('rec-frame --plain cat', {
      input: `${prefix}{"doc":"123"}\n{"doc":"hello"}\n{"doc":123}\n`,
    });
    const values = splitLines(stdout)
      .slice(-4)
      .map((line) => JSON.parse(JSON.parse(line).doc));
    t.strictSame(values, [{ a: 1 }, '123', 'hello', 123]);
  });
}

t.test('a json column keeps its text through a filter', async (t) => {
  const input = formatStream('doc:json', [{ doc: '{"a":1}' }, { doc: '"123"' }, { doc: '123' }]);
  t.equal(await getStdout('rec-filter cat', { input }), input);
});

t.test('a json column that a filter fills with other text becomes a string column', async (t) => {
  const stdout = await getStdout('rec-filter sed s/123/hello/', { input: formatStream('doc:json', [{ doc: '123' }]) });
  t.equal(stdout, formatStream('doc:string', [{ doc: 'hello' }]));
});

t.test('sparse records of 1,000 columns are decoded in bounded memory, with their row numbers', async (t) => {
  const cwd = createTempDirectory();
  const lines = Array.from({ length: 10_000 }, (_, id) => `{"id":${id},"key_${id % 1000}":${id}}\n`);
  const { stdout, megabytes } = await measurePeakMemory(
    'stream-write --format json --columns id:long --max-errors 1 --rejects bad | tail -n 1',
    { cwd, input: `${lines.join('')}{"id":"x"}\n` },
  );
  t.strictSame(
    Object.entries(JSON.parse(stdout))
      .filter(([, value]) => value !== null)
      .sort(),
    [
      ['id', 9999],
      ['key_999', 9999],
    ],
  );
  t.hasStrict(JSON.parse(await getStdout('cat bad', { cwd })), { row: 10_001, raw: '{"id":"x"}' });
  t.ok(megabytes < 160, `${megabytes} MiB`);
});
