// --dry-run on the file writers and datax-run.
import t from 'tap';
import { skipUnlessRunning } from '../services/index.js';
import { readDirectory } from '../support/files.js';
import { createHdfsDirectory } from '../support/hdfs.js';
import { createMultiEntryJob, createPostgresPlugin, createStreamReader } from '../support/jobs.js';
import { createDatabase } from '../support/postgres.js';
import { formatStream, splitLines } from '../support/records.js';
import { createBucket, createProxyEnv } from '../support/s3.js';
import { createTempDirectory, runShell } from '../support/shell.js';

const input = formatStream('id:long,name', [{ id: 1, name: '李' }]);
const [FIRST_NAME, SECOND_NAME] = ['1', '2'].map((digit) => `out-${digit.repeat(32)}.csv`);
const OLD_FILES = { [FIRST_NAME]: 'old\n', [SECOND_NAME]: 'older\n' };

/** `directory` contains `OLD_FILES`, and is empty or ends in a slash. */
async function assertOverwritePlan(t, command, directory, options) {
  const { status, stdout, stderr } = await runShell(`${command} '${directory}out-*.csv' --dry-run`, {
    ...options,
    input,
  });
  t.equal(status, 0, stderr);
  t.strictSame(splitLines(stdout), [
    `would write ${directory}${FIRST_NAME} (6 B)`,
    `would replace the existing ${directory}${FIRST_NAME} (4 B)`,
    `would delete the existing ${directory}${SECOND_NAME} (6 B)`,
  ]);
  t.match(stderr, `${command}: dry run: would write 1 row to ${directory}${FIRST_NAME}`);
  t.match(await runShell(`${command} ${directory}new/deep/out.parquet --dry-run`, { ...options, input }), {
    status: 0,
  });
}

t.test('file-write --dry-run lists what it would replace, and creates no file or directory', async (t) => {
  const cwd = createTempDirectory(OLD_FILES);
  const TMPDIR = createTempDirectory();
  await assertOverwritePlan(t, 'file-write', '', { cwd, env: { TMPDIR } });
  t.strictSame(readDirectory(cwd), OLD_FILES);
  t.strictSame(readDirectory(TMPDIR), {});
});

t.test('s3-write --dry-run sends only reading requests', skipUnlessRunning('minio'), async (t) => {
  const bucket = await createBucket(t, OLD_FILES);
  const methods = new Set();
  const env = await createProxyEnv(t, bucket, ({ method }, forward) => methods.add(method) && forward());
  await assertOverwritePlan(t, 's3-write', `${bucket.url}/`, { env });
  t.strictSame([...methods].sort(), ['GET', 'HEAD']);
  const wrongEnv = { ...bucket.env, AWS_SECRET_ACCESS_KEY: 'wrong' };
  const script = `s3-write '${bucket.url}/out-*.csv' --mode append --dry-run`;
  t.match(await runShell(script, { env: wrongEnv, input }), { status: 1 }, 'wrong keys fail even an append');
});

t.test('hdfs-write --dry-run creates no file or directory', skipUnlessRunning('hdfs'), async (t) => {
  const { url, env, listNames } = await createHdfsDirectory(t, OLD_FILES);
  await assertOverwritePlan(t, 'hdfs-write', `${url}/`, { env });
  t.strictSame(await listNames(), Object.keys(OLD_FILES));
});

t.test('a dry run to a file fails where the load fails', async (t) => {
  for (const command of ['file-write', 'stream-write --output']) {
    const cwd = createTempDirectory({ 'out.csv': 'old\n' });
    const runDry = (args, text) => runShell(`${command} ${args} --dry-run`, { cwd, input: text });
    t.match(await runDry('out.csv --format text', formatStream('name', [{ name: 'a\nb' }])), {
      status: 1,
      stderr: /row 1/,
    });
    t.match(await runDry('out.csv', formatStream('id:long', [])), { status: 1, stderr: /no records/ });
    t.match(await runDry('out.csv', formatStream('id:long', [], { end: null })), { status: 3 });
    t.match(await runDry(`${cwd}`, input), { status: 1, stderr: /is a directory|not a regular file/ });
    t.match(await runDry('out.csv', input), { status: 0, stdout: /would replace the existing out.csv \(4 B\)/ });
    t.strictSame(readDirectory(cwd), { 'out.csv': 'old\n' });
  }
});

t.test('a dry run writes its summary beside the stamp file', async (t) => {
  const cwd = createTempDirectory();
  await runShell('file-write out.csv --dry-run --summary done', { cwd, input });
  const files = readDirectory(cwd);
  t.strictSame(Object.keys(files), ['done.dry-run']);
  t.has(JSON.parse(files['done.dry-run']), { written: 1, destination: 'out.csv', dryRun: true });
});

t.test(
  'datax-run --dry-run plans every entry, and reports none as loaded',
  skipUnlessRunning('postgres'),
  async (t) => {
    const database = await createDatabase(t, 'create table t (id int, name varchar(3)); insert into t values (1)');
    const createEntry = (name) => [
      createStreamReader([{ type: 'long', value: 2 }, { value: name }]),
      createPostgresPlugin('writer', database, { table: ['t'], preSql: ['truncate @table'] }),
    ];
    const fileWriter = { name: 'txtfilewriter', parameter: { path: 'out', fileName: 'a', writeMode: 'truncate' } };
    const cwd = createTempDirectory({
      'good.json': createMultiEntryJob([createEntry('new'), [createStreamReader([{ value: 'x' }]), fileWriter]]),
      'bad.json': createMultiEntryJob([createEntry('new'), createEntry('long')]),
    });
    t.match(await runShell('datax-run good.json --dry-run --summary good', { cwd }), {
      status: 0,
      stdout: /^truncate t;\n-- would insert 1 row into t\nwould write .*out\/a/,
      stderr: /^datax-run: dry run: would write 2 rows to /,
    });
    t.match(await runShell('datax-run bad.json --dry-run --summary bad', { cwd }), {
      status: 1,
      stderr: /the job failed in pg-write of content entry 2 \[bad.json\]\n$/,
    });
    t.strictSame(Object.keys(readDirectory(cwd)), ['bad.dry-run.failed', 'bad.json', 'good.dry-run', 'good.json']);
    t.equal(await database.sql('select id from t'), '1');
  },
);
