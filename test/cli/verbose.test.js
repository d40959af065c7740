// The log of --verbose shows every statement and request, but no row data or secret.
import t from 'tap';
import { createWarehouse, WAREHOUSE_CONFIGS } from '../ae/warehouses.js';
import { skipUnlessRunning } from '../services/index.js';
import { createHdfsDirectory } from '../support/hdfs.js';
import { createJob, createPostgresPlugin, createStreamReader } from '../support/jobs.js';
import { createMysqlDatabase } from '../support/mysql.js';
import { createDatabase } from '../support/postgres.js';
import { formatStream, splitLines } from '../support/records.js';
import { createBucket, createProxyEnv } from '../support/s3.js';
import { createTempDirectory, runShell } from '../support/shell.js';

const ROW_DATA = /private-row|987654321/;
const input = formatStream(
  'id:long,name',
  [1, 2, 3, 4].map((index) => ({ id: 9876543210 + index, name: `private-row-${index}` })),
);
const LOG_LINE = /^[\w-]+: (?:\d{4}-\d\d-\d\dT[\d:.]+Z |wrote \d)/;

/** Runs `script` under DATAX_VERBOSE, and checks that its log matches each of `patterns` and has none of `secrets`. */
async function assertLog(t, script, options, patterns, secrets = []) {
  const { status, stderr } = await runShell(script, { input, ...options, env: { ...options.env, DATAX_VERBOSE: '1' } });
  t.equal(status, 0, script, { stderr });
  t.strictSame(
    splitLines(stderr).filter((line) => !LOG_LINE.test(line)),
    [],
  );
  for (const pattern of patterns) t.match(stderr, pattern);
  for (const forbidden of [ROW_DATA, ...secrets]) t.notMatch(stderr, forbidden);
}

t.test('the phases of a reader and a writer are logged', async (t) => {
  await assertLog(t, 'file-write out.csv && file-read out.csv', { cwd: createTempDirectory() }, [
    /file-write: \S+ staging for out.csv\n.* staged; .*4 records\n.* committing 4 rows\n.* committed\n/,
    /file-read: \S+ opening the source\n.* reading 2 columns\n.* read 4 records\n/,
  ]);
});

t.test('PostgreSQL statements are logged', skipUnlessRunning('postgres'), async (t) => {
  const database = await createDatabase(
    t,
    'create table t (id bigint primary key, name text); create view v as table t',
  );
  const env = { ...database.env, PGPASSWORD: 'hunter2' };
  const preSql = `--pre-sql "set app.password = 'hunter2'" --pre-sql 'select $$token=hunter2$$'`;
  await assertLog(
    t,
    `pg-write --table t ${preSql}`,
    { env },
    [/PostgreSQL: copy t \("id", "name"\) from stdin/, /set app.password = …/, /PostgreSQL: commit/],
    ['hunter2'],
  );
  await assertLog(t, 'pg-write --table v --mode overwrite', { env }, [/delete from v/, /insert into v .* values …/]);
  for (const flag of ['', '--cursor']) {
    const script = `pg-read --table t --where "name > '@[{yyyy}]'" --date 2026-01-01 --split-pk name --channels 2 --always-split ${flag}`;
    await assertLog(t, script, { env }, [
      /PostgreSQL: (?:copy \()?select \* from t where \(name > '2026' \) and .*"name" >= …/,
    ]);
  }
  const writer = createPostgresPlugin('writer', database, { table: ['t'], password: 'hunter2' });
  const job = createJob(createStreamReader([{ type: 'long', value: 1 }, { value: 'private-row' }]), writer);
  const cwd = createTempDirectory({ 'job.json': job });
  await assertLog(t, 'datax-run job.json', { cwd }, [/starting stream-read \| pg-write/, /copy t/], ['hunter2']);
});

t.test('MySQL statements are logged', skipUnlessRunning('mysql'), async (t) => {
  const { env, server } = await createMysqlDatabase(t);
  const script = `mysql-write --table t --create --mode upsert --key id --session 'set @password = "hunter2"' && mysql-read --table t`;
  const patterns = [/MySQL: create table/, /MySQL: insert into .* values …/, /MySQL: select \* from `t`/];
  await assertLog(t, script, { env }, patterns, ['hunter2', server.password]);
});

t.test('Trino statements are logged', WAREHOUSE_CONFIGS.directory.testOptions, async (t) => {
  const { getShellOptions } = await createWarehouse(WAREHOUSE_CONFIGS.directory);
  const script = "ae-table-write --route sql --table t --partition 1 && ae-read --sql 'select * from t'";
  await assertLog(t, script, getShellOptions(), [
    /Trino: INSERT INTO .* VALUES …/,
    /Trino: select \* from t\n.*accepted as query \d/,
  ]);
});

t.test('DuckDB statements are logged', async (t) => {
  const { getShellOptions } = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const script = "ae-table-write --table t --partition 1 && ae-read --sql 'select * from t'";
  await assertLog(t, script, getShellOptions(), [/DuckDB: .*select \* from t/]);
});

t.test('S3 requests and their retries are logged', skipUnlessRunning('minio'), async (t) => {
  const bucket = await createBucket(t);
  let requestCount = 0;
  const proxyEnv = await createProxyEnv(t, bucket, (_request, forward) => (requestCount++ === 0 ? 'reset' : forward()));
  const patterns = [
    /attempt 1 failed, retrying in \d+ ms/,
    /S3: PUT http:\/\/127.0.0.1:\d+\/test-\w+\/a.csv/,
    /S3: GET .*a.csv/,
  ];
  const secrets = [bucket.env.AWS_SECRET_ACCESS_KEY, /signature/i];
  await assertLog(
    t,
    `s3-write ${bucket.url}/a.csv && s3-read ${bucket.url}/a.csv`,
    { env: proxyEnv },
    patterns,
    secrets,
  );
});

t.test('WebHDFS requests are logged', skipUnlessRunning('hdfs'), async (t) => {
  const { url, env } = await createHdfsDirectory(t);
  const patterns = [/WebHDFS: PUT .*op=CREATE/, /WebHDFS: GET .*a.csv\?op=OPEN/, /redirected to http:[^?]*a.csv\n/];
  await assertLog(t, `hdfs-write ${url}/a.csv && hdfs-read ${url}/a.csv`, { env }, patterns);
});
