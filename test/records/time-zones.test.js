import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { formatStream, parseStream, splitLines } from '../support/records.js';
import { createTempDirectory, getStdout, runShell } from '../support/shell.js';

/** The output lines of `command`, and the `changed` count of its summary. */
async function runWithSummary(command, input) {
  const cwd = createTempDirectory();
  const stdout = await getStdout(`${command} --summary summary.json`, { cwd, input });
  return { values: splitLines(stdout), changed: JSON.parse(readFileSync(join(cwd, 'summary.json'), 'utf8')).changed };
}

for (const type of ['timestamptz', 'timestamptz(yyyy-MM-dd HH:mm:ss z)']) {
  t.test(`every IANA zone name parses as ${type}`, async (t) => {
    const zones = [...Intl.supportedValuesOf('timeZone'), 'Etc/GMT+8', 'PRC', 'Japan', 'Egypt', 'EST5EDT'];
    const input = zones.map((zone) => `2027-01-05 10:00:00 ${zone}\n`).join('');
    const stdout = await getStdout(`file-read --plain --delimiter , --columns 'at:${type}'`, { input });
    const wallTime = Temporal.PlainDateTime.from('2027-01-05T10:00:00');
    t.strictSame(
      splitLines(stdout).map((line) => JSON.parse(line).at),
      zones.map((zone) => wallTime.toZonedDateTime(zone).toString({ timeZoneName: 'never' })),
    );
  });
}

t.test('AM, PM and BC are distinguished from a zone name', async (t) => {
  const input = '2027-01-05 10:00 PM America/Chicago\n2027-01-05 12:00am\n0044-03-15 10:00:00 BC\n';
  t.strictSame(splitLines(await getStdout('file-read --plain --delimiter , --columns at:timestamptz', { input })), [
    '{"at":"2027-01-05T22:00:00-06:00"}',
    '{"at":"2027-01-05T00:00:00+00:00"}',
    '{"at":"0044-03-15T10:00:00+00:00 BC"}',
  ]);
});

t.test('a zone abbreviation is rejected', async (t) => {
  for (const zone of ['CST', 'ist', 'CEST']) {
    const result = await runShell('file-read --delimiter , --columns at:timestamptz', {
      input: `2027-01-05 10:00 ${zone}\n`,
    });
    t.match(result, { status: 1, stderr: `${zone}" is not a timestamptz` }, zone);
  }
});

t.test('--time-zone rejects an abbreviation that denotes several zones', async (t) => {
  for (const zone of ['CST', 'bst']) {
    const result = await runShell(`stream-write --time-zone ${zone}`);
    t.match(result, { status: 2, stderr: `--time-zone: "${zone}" denotes several time zones` }, zone);
  }
});

for (const [command, input] of [
  ['file-read --delimiter ,', '10:30\n'],
  ['stream-write', '{"at":"10:30"}\n'],
]) {
  t.test(`${command} rejects a time of day in a timestamp column`, async (t) => {
    const result = await runShell(`${command} --columns at:timestamp`, { input });
    t.match(result, { status: 1, stderr: /column at: "10:30" has no date/ });
  });
}

t.test("a job's reader puts a time of day on 1970-01-01", async (t) => {
  const stdout = await getStdout('file-read --plain --delimiter , --pick at:timestamp@0 --as-datax', {
    input: '10:30\n',
  });
  t.equal(stdout, '{"at":"1970-01-01T10:30:00"}\n');
});

const REPEATED_HOUR = formatStream('at:timestamptz', [
  { at: '2026-10-24T23:30:00+00:00' },
  { at: '2026-10-25T00:30:00+00:00' },
  { at: '2026-10-25T01:30:00+00:00' },
  { at: '2026-10-25T02:00:00+00:00' },
]);

t.test('dropping the offset in a repeated hour is counted as changed', async (t) => {
  t.strictSame(await runWithSummary('stream-write --time-zone Europe/Berlin', REPEATED_HOUR), {
    values: ['2026-10-25 01:30:00', '2026-10-25 02:30:00', '2026-10-25 02:30:00', '2026-10-25 03:00:00'],
    changed: 2,
  });
});

t.test('a pattern that keeps the offset changes nothing in a repeated hour', async (t) => {
  t.strictSame(
    await runWithSummary("stream-write --time-zone Europe/Berlin --datetime-format 'HH:mmXXX'", REPEATED_HOUR),
    {
      values: ['01:30+02:00', '02:30+02:00', '02:30+01:00', '03:00+01:00'],
      changed: 0,
    },
  );
});

for (const [steps, changed] of [
  [`'replace(at,-,/)'`, 2],
  [`--datetime-format HH:mmXXX 'replace(at,-,/)'`, 0],
  [`'filter(at,like,x)'`, 0],
  [`'replace(at,-,/)' 'filter(at,like,.*02:30.*)'`, 0],
]) {
  t.test(`rec-transform ${steps} counts ${changed} values of a repeated hour as changed`, async (t) => {
    const stdout = await getStdout(`rec-transform --time-zone Europe/Berlin ${steps}`, { input: REPEATED_HOUR });
    t.equal(parseStream(stdout).end.changed ?? 0, changed);
  });
}

for (const [option, env, expected] of [
  ['', { TZ: 'CST-8' }, '+08:00'],
  ['', { TZ: 'America/Chicago' }, '-05:00'],
  ['--time-zone CTT', { TZ: 'UTC' }, '+08:00'],
]) {
  t.test(`TZ=${env.TZ} ${option} has the offset ${expected} in July`, async (t) => {
    const command = `stream-read --plain --count 1 --date 2027-07-01 --column 'offset=@[{XXX}]' ${option}`;
    t.equal(JSON.parse(await getStdout(command, { env })).offset, expected);
  });
}

const LOCAL_TIMES = [
  '2027-03-28 01:59:59',
  '2027-03-28 02:30:00',
  '2026-10-25 02:30:00',
  '2027-03-14 02:30:00 America/Chicago',
];

t.test('a reader counts a skipped or repeated local time that it gives an offset', async (t) => {
  const command = 'file-read --delimiter , --columns at:timestamptz --time-zone Europe/Berlin';
  t.equal((await runWithSummary(command, LOCAL_TIMES.join('\n'))).changed, 3);
});

t.test('a writer counts a skipped or repeated local time in plain input', async (t) => {
  const command = 'stream-write --format none --columns at:timestamptz --time-zone Europe/Berlin';
  t.equal((await runWithSummary(command, LOCAL_TIMES.map((at) => JSON.stringify({ at })).join('\n'))).changed, 3);
});

for (const [text, patterns] of [
  ['4/15/27', ['M/d/yy']],
  ['15.4.2027 8:05:09.25', ['d.M.yyyy H:mm:ss.S']],
  ['4/5/2027 3:04 PM', ['d/M/yyyy h:mm a', 'M/d/yyyy h:mm a']],
]) {
  t.test(`the error for ${text} advises the patterns that read it`, async (t) => {
    const readAs = (type) => runShell(`file-read --delimiter , --columns 'at:${type}'`, { input: `${text}\n` });
    const { stderr } = await readAs('timestamp');
    t.strictSame(
      [...stderr.matchAll(/at:timestamp\((.*?)\)/g)].map(([, pattern]) => pattern),
      patterns,
    );
    for (const pattern of patterns) t.equal((await readAs(`timestamp(${pattern})`)).status, 0);
  });
}

for (const [pattern, remedy] of [
  ['ymd', 'write the month as MM'],
  ['yyyy-mm-dd', 'write the month as MM'],
  ['dd/mm/yyyy HH:mm', 'write the month as MM'],
  ['yyyy-MM-dd HH:MM:ss', 'write the minute as mm'],
  ['yyyyMMddHHMM', 'write the minute as mm'],
  ['yyyy-MM-dd HH:mm:SS', 'write the second as ss'],
  ['%H:%M', 'has the syntax of strftime'],
]) {
  t.test(`the date pattern ${pattern} is a usage error wherever it is given`, async (t) => {
    const cwd = createTempDirectory({ 'a.csv': '04/03/2027\n', rows: formatStream('at:timestamp', []) });
    const load = 'ae-table-write --server local:warehouse --table t < rows';
    for (const script of [
      `file-read a.csv --columns 'at:timestamp(${pattern})'`,
      `stream-write --datetime-format '${pattern}' < rows`,
      `${load} --partition '@[{${pattern}}]'`,
      `${load} --partition-by 'at:${pattern}'`,
    ]) {
      t.match(await runShell(script, { cwd }), { status: 2, stderr: remedy }, script);
    }
  });
}

t.test('an empty date pattern is a usage error', async (t) => {
  t.match(await runShell("stream-write --datetime-format ''"), { status: 2, stderr: 'the date pattern "" is empty' });
});

t.test('a date pattern may repeat a field, omit the month, or put it after the hour', async (t) => {
  const input = formatStream('at:timestamp', [{ at: '2027-03-04T15:06:07.25' }]);
  for (const [pattern, expected] of [
    ['yyyyMM/yyyyMMdd', '202703/20270304'],
    ['dd HH:mm', '04 15:06'],
    ['HH MM/dd', '15 03/04'],
    ['yyyyMMddHHmmssSS', '2027030415060725'],
  ]) {
    t.equal((await runShell(`stream-write --datetime-format '${pattern}'`, { input })).stdout, `${expected}\n`);
  }
});

t.test('a time macro with a 12-hour clock needs its AM/PM field', async (t) => {
  const expand = (pattern) =>
    runShell(`stream-read --plain --count 1 --date 2027-03-04T15:00:00 --column 'at=@[{${pattern}}]'`);
  t.match(await expand('yyyyMMddhh'), { status: 2, stderr: /write the hour as HH/ });
  t.equal((await expand('yyyyMMdd hh a')).stdout, '{"at":"20270304 03 PM"}\n');
});

for (const pattern of ['day', 'days', 'ds', 'dash']) {
  t.test(`the time macro @[{${pattern}}] is a usage error`, async (t) => {
    const { status, stderr } = await runShell(
      `ae-table-write --server local:warehouse --table t --partition '@[{${pattern}}]'`,
      {
        cwd: createTempDirectory(),
        input: formatStream('id:long', [{ id: 1 }]),
      },
    );
    t.equal(status, 2);
    t.match(stderr, /--partition: the time macro pattern/);
  });
}
