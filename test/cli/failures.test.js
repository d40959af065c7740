// What a failed run leaves in a shared log, and beside its --summary file.
import t from 'tap';
import { readDirectory } from '../support/files.js';
import { createJob } from '../support/jobs.js';
import { formatStream } from '../support/records.js';
import { createTempDirectory, runShell, spawnShell, waitUntil } from '../support/shell.js';

const input = formatStream('id:long', [{ id: 1 }]);
const truncatedInput = formatStream('id:long', [{ id: 1 }], { end: null });

t.test('an error names the table, file or query of its run, once', async (t) => {
  const cwd = createTempDirectory({ 'logs/a.csv': 'x\n', 'q.sql': 'select 1' });
  const env = { PGHOST: cwd, AE_SERVER: 'local:warehouse' };
  for (const [command, pattern] of [
    ['pg-read --table users', /cannot connect .* \[table users\]\n$/],
    ["pg-read --table 'log_[0-2]'", / \[table log_0 and 2 more\]\n$/],
    ['pg-read --table con', / \[table con\]\n$/],
    ['pg-read --sql-file q.sql', / \[q.sql\]\n$/],
    ["pg-read --sql 'select 1\n from users'", / \[query "select 1 from users"\]\n$/],
    [`pg-read --sql "select dblink('password=hunter2')"`, / \[query "select dblink\(…"\]\n$/],
    [`pg-read --table "(select dblink('password=hunter2')) t"`, / \[table "\(select dblink\(…"\]\n$/],
    [`pg-read --sql "select scan('pg://u:${'hunter2'.repeat(9)}@h')"`, / \[query "select scan\('pg:\/\/\*+@h'\)"\]\n$/],
    ['env -u AE_SERVER ae-table drop users', / \[table users\]\n$/],
    ['mysql-write --table users', / \[table users\]\n$/],
    ['ae-table-write --table users --partition 1', / \[table users\]\n$/],
    ["file-write 'out-@[{yyyy}].csv' --date 2026-01-01", / \[out-2026.csv\]\n$/],
    ['stream-write --output out.csv', / \[out.csv\]\n$/],
    ["file-read 'logs/*.csv' --columns n:long", /logs\/a.csv, line 1.*bad rows\)\n$/],
    ['file-read logs --columns n:long', /logs\/a.csv, line 1.*bad rows\)\n$/],
  ]) {
    t.match((await runShell(command, { cwd, env, input: '["abort",{"message":"x"}]\n' })).stderr, pattern, command);
  }
});

t.test('a failed run is recorded in FILE.failed until the next success, and never in FILE', async (t) => {
  const cwd = createTempDirectory();
  const runWriter = (text) => runShell('file-write out.csv --summary done', { cwd, input: text });
  const { stderr } = await runWriter(truncatedInput);
  t.strictSame(Object.keys(readDirectory(cwd)), ['done.failed']);
  const { status, error } = JSON.parse(readDirectory(cwd)['done.failed']);
  t.strictSame([status, `file-write: ${error}\n`], [3, stderr]);

  await runWriter(input);
  const { done, ...others } = readDirectory(cwd);
  t.strictSame(Object.keys(others), ['out.csv']);
  await runWriter(truncatedInput);
  t.has(readDirectory(cwd), { done });
});

t.test('the record of a failure names the stage that failed first', async (t) => {
  const reader = { name: 'txtfilereader', parameter: { path: ['absent.csv'], column: ['*'] } };
  const cwd = createTempDirectory({ 'job.json': createJob(reader) });
  for (const script of ['file-read absent.csv | file-write out --summary done', 'datax-run job.json --summary done']) {
    await runShell(script, { cwd });
    const { upstream } = JSON.parse(readDirectory(cwd)['done.failed']);
    t.match(upstream, { stage: 'file-read', status: 1, message: /absent.csv: no such file/ }, script);
  }
});

t.test('a run that a signal stops is recorded as failed', async (t) => {
  const cwd = createTempDirectory();
  const child = spawnShell('exec file-write out --summary done', { cwd });
  child.stdin.write(truncatedInput);
  await waitUntil(() => Object.keys(readDirectory(cwd)).length > 0);
  child.kill('SIGTERM');
  t.equal((await child.done).status, 143);
  t.has(JSON.parse(readDirectory(cwd)['done.failed']), { status: 143, error: 'stopped by SIGTERM [out]' });
});

t.test('other data named FILE.failed is neither replaced nor removed', async (t) => {
  const cwd = createTempDirectory({ 'done.failed': 'a,b\n' });
  const runWriter = (text) => runShell('file-write out.csv --summary done', { cwd, input: text });
  t.match(await runWriter(truncatedInput), { status: 3, stderr: /--summary: done.failed exists/ });
  t.equal((await runWriter(input)).status, 0);
  t.equal(readDirectory(cwd)['done.failed'], 'a,b\n');
});
