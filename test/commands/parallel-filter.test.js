import t from 'tap';
import { formatStream, parseStream } from '../support/records.js';
import { createTempDirectory, getStdout, measurePeakMemory, runShell } from '../support/shell.js';

const RECORD_COUNT = 20_000;
const records = Array.from({ length: RECORD_COUNT }, (_, id) => ({ id, text: `é${'x'.repeat(id % 50)}` }));
const cwd = createTempDirectory({
  'in.rec': formatStream('id:long,text:string', records),
  'truncated.rec': formatStream('id:long,text:string', records, { end: null }),
  'one.rec': formatStream('id:long', [{ id: 1 }]),
  'none.rec': formatStream('id:long', []),
});

t.test('--jobs gives the stream of a single filter', async (t) => {
  for (const [filter, input] of [
    [`jq -c 'select(.id % 3 > 0) | ., {id: -.id}'`, 'in.rec'],
    [`grep '"id":19999,'`, 'in.rec'],
    [`--exec 'head -c -1'`, 'in.rec'],
    ['cat', 'none.rec'],
  ]) {
    const expected = await getStdout(`rec-filter ${filter} < ${input} | cksum`, { cwd });
    for (const jobCount of [2, 12]) {
      const result = await runShell(`rec-filter --jobs ${jobCount} ${filter} < ${input} | cksum`, { cwd });
      t.strictSame(result, { stdout: expected, stderr: '', status: 0 }, `${jobCount} copies of ${filter}`);
    }
  }
});

t.test('--jobs keeps the order when a later copy finishes first', async (t) => {
  const filter = `IFS= read -r line; case $line in *:0,*) until [ -e finished ]; do sleep 0.05; done;; esac; echo "$line"; cat; touch finished`;
  const stdout = await getStdout('rec-filter --jobs 2 --exec "$FILTER" < in.rec', { cwd, env: { FILTER: filter } });
  t.equal(JSON.stringify(parseStream(stdout).records), JSON.stringify(records));
});

t.test('--jobs writes no end line if one copy fails or the input is incomplete', async (t) => {
  for (const [args, status] of [
    [`jq -c 'if .id == 15000 then error else . end' < in.rec`, 1],
    ['cat < truncated.rec', 3],
    ['no-such-program < none.rec', 2],
  ]) {
    const result = await runShell(`rec-filter --jobs 3 ${args}`, { cwd });
    t.strictSame([result.status, parseStream(result.stdout).end], [status, undefined], args);
  }
});

t.test('--jobs bounds its memory when the output is far larger than the input', async (t) => {
  const filter = `awk 'BEGIN { s = sprintf("%1000s", ""); for (i = 0; i < 25000; i++) print "{\\"s\\":\\"" s "\\"}" }'`;
  const script = 'rec-filter --jobs 8 --exec "$FILTER" < in.rec | tail -n 1';
  const { stdout, megabytes } = await measurePeakMemory(script, { cwd, env: { FILTER: filter } });
  t.ok(parseStream(stdout).end.records >= 8 * 25_000);
  t.ok(megabytes < 160, `${megabytes} MiB`);
});

t.test('a command can open its standard streams by name, even after the input has ended', async (t) => {
  const command = 'sleep 0.2; echo note > /dev/stderr; cat /dev/stdin > /dev/stdout';
  for (const script of [
    `rec-filter --plain --exec '${command}' < one.rec`,
    `rec-filter --plain --jobs 2 --exec '${command}' < one.rec`,
    `echo '{"id":1}' | rec-frame --plain --exec '${command}'`,
  ]) {
    t.strictSame(await runShell(script, { cwd }), { stdout: '{"id":1}\n', stderr: 'note\n', status: 0 }, script);
  }
});

t.test('DuckDB reads /dev/stdin and writes /dev/stdout under rec-filter and rec-frame', async (t) => {
  const sql = "copy (select count(*) as n from read_ndjson('/dev/stdin')) to '/dev/stdout' (format json)";
  const program = `const { DuckDBConnection } = await import(${JSON.stringify(import.meta.resolve('@duckdb/node-api'))});
    await (await DuckDBConnection.create()).run(${JSON.stringify(sql)});`;
  const duckDb = 'node --input-type=module -e "$PROGRAM"';
  for (const script of [
    `rec-filter --plain ${duckDb} < in.rec`,
    `rec-filter --plain --exec '${duckDb}' < in.rec`,
    `grep '^{' in.rec | rec-frame --plain ${duckDb}`,
    `rec-frame --plain --exec 'grep "^{" in.rec | ${duckDb}'`,
  ]) {
    t.equal(await getStdout(script, { cwd, env: { PROGRAM: program } }), `{"n":${RECORD_COUNT}}\n`, script);
  }
});
