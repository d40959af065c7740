import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { chmodSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import t from 'tap';
import { createCompileOptions } from '#lib/cli/job-options.js';
import { parseCommandLine, resolveOptions } from '#lib/cli/parse.js';
import pgRead from '#lib/commands/pg-read.js';
import { loadRegistry } from '#lib/commands/registry.js';
import { compileJob } from '#lib/job/compile.js';
import { buildScript } from '#lib/job/script.js';
import { loadJobSecrets } from '#lib/job/secret-options.js';
import { parseVariables } from '#lib/job/variables.js';
import { skipUnlessRunning } from '../services/index.js';
import { createJob, createPostgresPlugin, createStreamReader } from '../support/jobs.js';
import { createDatabase } from '../support/postgres.js';
import { assertProperty, edgeCaseString } from '../support/property.js';
import {
  BIN,
  createTempDirectory,
  getStdout,
  listProcesses,
  quoteShellWord,
  runShell,
  spawnShell,
  waitUntil,
} from '../support/shell.js';

const needsPostgres = skipUnlessRunning('postgres');

t.test('any text in a job reaches its command unchanged under dash and bash, and is never run', async (t) => {
  const registry = await loadRegistry();
  const extractors = { postgresqlreader: registry.plugins.reader.get('postgresqlreader').getSecrets };
  const bin = createTempDirectory({
    'pg-read': '#!/bin/sh\nprintf "%s\\0" "$@"',
    'stream-write': '#!/bin/sh\ncat; printf "%s\\0" "$@"',
  });
  for (const name of readdirSync(bin)) chmodSync(join(bin, name), 0o755);
  const shellSyntax = fc.constantFrom(
    '$(touch run)',
    '`touch run`',
    "'; touch run; '",
    '\ntouch run\n',
    '-x',
    '~',
    '*',
  );
  const text = fc
    .array(fc.oneof(edgeCaseString, shellSyntax), { minLength: 1, maxLength: 3 })
    .map((parts) => `${parts.join('')}.`.replace(/^@|@\[|\$\{|\$v/g, '_'));
  await assertProperty(
    t,
    [text, text, text, text],
    async (sql, variable, password, name) => {
      const fileName = `j${name.replaceAll('/', '_').slice(0, 50).toWellFormed()}`;
      const reader = createPostgresPlugin(
        'reader',
        { jdbcUrl: 'jdbc:postgresql://h/d' },
        { querySql: [sql, 'x${v}'], password },
      );
      const cwd = createTempDirectory({
        [fileName]: createJob(reader, { name: 'streamwriter', parameter: { path: 'p', fileName } }),
      });
      const context = { env: {}, warn: assert.fail };
      const jobOptions = { params: [parseVariables(`-Dv=${quoteShellWord(variable)}`)], allowEmpty: false };
      const path = join(cwd, fileName);
      const script = buildScript(await compileJob(path, createCompileOptions(jobOptions, context, registry)), path);
      for (const shell of ['dash', 'bash']) {
        const words = (
          await getStdout([shell], { cwd, input: script, env: { PATH: `${bin}:${process.env.PATH}` } })
        ).split('\0');
        const split = words.lastIndexOf('--output');
        const args = parseCommandLine(pgRead, words.slice(0, split));
        assert.ok(args.isWellFormed);
        const { options } = resolveOptions(pgRead, args, {});
        assert.deepEqual(options.sql, [sql, `x${variable}`]);
        assert.equal(words[split + 1], `p/${fileName}`);
        assert.deepEqual(await loadJobSecrets(options, context, extractors), { password });
        assert.deepEqual(readdirSync(cwd), [fileName]);
      }
    },
    100,
  );
});

async function createTwoRoleDatabase(t) {
  const [from, to] = ['from', 'to'].map((side) => `${side}_${randomBytes(4).toString('hex')}`);
  const database = await createDatabase(
    t,
    `create role ${from} login superuser password 'hunter-one'; create role ${to} login superuser password 'hunter $two';
     create table a as select 1 as n; create table b (n int)`,
  );
  const createCopyJob = (readerPassword = 'hunter-one') =>
    createJob(
      createPostgresPlugin('reader', database, { table: ['a'], username: from, password: readerPassword }),
      createPostgresPlugin(
        'writer',
        { jdbcUrl: `${database.jdbcUrl}?user=${to}&password=hunter+$two` },
        { table: 'b' },
      ),
    );
  return { ...database, createCopyJob };
}

t.test('each stage gets its own secret from the job file, and the script contains none', needsPostgres, async (t) => {
  const { createCopyJob, sql } = await createTwoRoleDatabase(t);
  const cwd = createTempDirectory({ 'job.json': createCopyJob() });
  const env = { PGPASSWORD: 'ambient', PGPORT: '1', PGUSER: 'ambient', PGDATABASE: 'ambient' };
  const { stdout, stderr } = await runShell(
    'datax-compile job.json | tee job.sh && (cd / && sh -x "$OLDPWD/job.sh") && datax-run job.json',
    { cwd, env },
  );
  t.notMatch(stdout + stderr, /hunter/);
  t.equal(await sql('select count(*) from b'), '2');
  t.match(await runShell('datax-run job.json', { cwd, env: { DATAX_WRITER_PASSWORD: 'wrong' } }), {
    status: 1,
    stderr: /pg-write: .*authentication failed[^]*failed in pg-write/,
  });

  renameSync(join(cwd, 'job.json'), join(cwd, 'moved.json'));
  t.match(await runShell('sh job.sh', { cwd }), { status: 2, stderr: /does not exist.*DATAX_WRITER_PASSWORD/ });
  t.equal(
    (
      await runShell('sh job.sh', {
        cwd,
        env: { DATAX_READER_PASSWORD: 'hunter-one', DATAX_WRITER_PASSWORD: 'hunter $two' },
      })
    ).status,
    0,
  );
});

t.test('a secret from a variable or standard input is passed in the environment', needsPostgres, async (t) => {
  const { createCopyJob } = await createTwoRoleDatabase(t);
  const cwd = createTempDirectory({ 'job.json': createCopyJob('${secret}') });
  t.equal((await runShell('datax-run job.json -p -Dsecret=hunter-one', { cwd })).status, 0);
  t.equal((await runShell('datax-run -', { input: JSON.stringify(createCopyJob()) })).status, 0);
  t.notMatch(await getStdout('datax-compile job.json -p -Dsecret=hunter-one | tee job.sh', { cwd }), /hunter/);
  t.match(await runShell('sh job.sh', { cwd }), { status: 2, stderr: /DATAX_READER_PASSWORD: must be exported/ });
  const traced = await runShell('sh -x job.sh', { cwd, env: { DATAX_READER_PASSWORD: 'hunter-one' } });
  t.equal(traced.status, 0);
  t.notMatch(traced.stderr, /hunter/);
});

const ENDLESS_JOB = createJob(
  createStreamReader([{ value: 'a' }], 9e12),
  { name: 'streamwriter', parameter: { path: '.', fileName: 'out' } },
  { setting: { speed: { record: 100_000 } } },
);

async function startEndlessJob() {
  const cwd = createTempDirectory({ 'job.json': ENDLESS_JOB, out: 'old' });
  const run = spawnShell(['datax-run', 'job.json'], { cwd });
  await waitUntil(() => readdirSync(cwd).length === 3);
  return { run, cwd, readOutput: () => readFileSync(join(cwd, 'out'), 'utf8') };
}

for (const signal of ['SIGTERM', 'SIGINT', 'SIGKILL']) {
  t.test(`${signal} to datax-run alone stops every stage`, async (t) => {
    const { run, cwd, readOutput } = await startEndlessJob();
    run.kill(signal);
    await run.done;
    t.equal(run.signalCode, signal);
    t.strictSame(readdirSync(cwd), ['job.json', 'out']);
    t.equal(readOutput(), 'old');
  });
}

for (const stage of ['stream-read', 'stream-write']) {
  t.test(`datax-run reports ${stage} as the cause when it is killed`, async (t) => {
    const { run, readOutput } = await startEndlessJob();
    process.kill(listProcesses(run).find(({ argv }) => argv.includes(stage)).pid, 'SIGKILL');
    t.match(await run.done, { status: 1, stderr: new RegExp(`because ${stage} was killed`) });
    t.equal(readOutput(), 'old');
  });
}

t.test("datax-run reports a failing writer as the cause, not its reader's broken pipe", async (t) => {
  const cwd = createTempDirectory({ 'job.json': ENDLESS_JOB, 'out/file': '' });
  t.match(await runShell('datax-run job.json', { cwd }), {
    status: 1,
    stderr: /^stream-write: .*\ndatax-run: the job failed in stream-write \[job.json\]\n$/,
  });
  const input = JSON.stringify(createJob(createStreamReader([{ value: 'a' }], 9e12)));
  t.match(await runShell('{ datax-run -; echo $? >&2; } | head -n 1', { input }), {
    stdout: /^a\n$/,
    stderr: /^141\n$/,
  });
});

t.test('a failing writer stops a reader that is waiting for its query', needsPostgres, async (t) => {
  const reader = createPostgresPlugin('reader', await createDatabase(t), { querySql: 'select 1 from pg_sleep(600)' });
  const cwd = createTempDirectory({ 'job.json': createJob(reader, ENDLESS_JOB.job.content[0].writer), 'out/file': '' });
  t.match(await runShell('datax-run job.json', { cwd }), {
    status: 1,
    stderr: /failed in stream-write \[job.json\]\n$/,
  });
});

t.test('datax-run finds its stages with the PATH of cron', async (t) => {
  const input = JSON.stringify(createJob(createStreamReader([{ value: 'a' }])));
  t.equal(
    await getStdout([process.execPath, join(BIN, 'datax-run'), '-'], { input, env: { PATH: '/usr/bin:/bin' } }),
    'a\n',
  );
});

t.test('stages run on the Node of datax-run, not on the first one on PATH', async (t) => {
  const cwd = createTempDirectory({
    node: '#!/bin/sh\necho "the wrong node" >&2; exit 9',
    'job.json': createJob(createStreamReader([{ value: 'a' }])),
  });
  chmodSync(join(cwd, 'node'), 0o755);
  t.equal(await getStdout([process.execPath, join(BIN, 'datax-run'), 'job.json'], { cwd, env: { PATH: cwd } }), 'a\n');
});

for (const command of ['datax-run job.json', 'datax-compile job.json | sh']) {
  t.test(`a stage inherits only its own secret variable under ${command}`, needsPostgres, async (t) => {
    const { createCopyJob, sql } = await createTwoRoleDatabase(t);
    await sql('drop table a; create view a as select 1 as n from pg_sleep(600)');
    const env = { DATAX_READER_PASSWORD: 'hunter-one', DATAX_WRITER_PASSWORD: 'hunter $two' };
    const run = spawnShell(command, { cwd: createTempDirectory({ 'job.json': createCopyJob() }), env });
    const getSecretNames = async (stage) => {
      const { pid } = await waitUntil(() => listProcesses(run).find(({ argv }) => argv.includes(stage)));
      return readFileSync(`/proc/${pid}/environ`, 'utf8').match(/DATAX_\w+_PASSWORD/g);
    };
    await waitUntil(() =>
      sql("select pid from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"),
    );
    const readerNames = await getSecretNames('pg-read');
    const writerNames = await getSecretNames('pg-write');
    process.kill(-run.pid, 'SIGTERM');
    await run.done;
    t.strictSame(readerNames, ['DATAX_READER_PASSWORD']);
    t.strictSame(writerNames, ['DATAX_WRITER_PASSWORD']);
  });
}

t.test('a password inside connection stays out of the script, and reaches its stage', needsPostgres, async (t) => {
  const content = (await createTwoRoleDatabase(t)).createCopyJob();
  const { parameter } = content.job.content[0].reader;
  Object.assign(parameter.connection[0], { username: parameter.username, password: parameter.password });
  parameter.username = parameter.password = undefined;
  const { status, stdout, stderr } = await runShell('datax-compile job.json | tee job.sh && sh -x job.sh', {
    cwd: createTempDirectory({ 'job.json': content }),
  });
  t.equal(status, 0);
  t.notMatch(stdout + stderr, /hunter/);
});

t.test('no secret appears in the command line of any stage', needsPostgres, async (t) => {
  const { createCopyJob, sql } = await createTwoRoleDatabase(t);
  await sql('drop table a; create view a as select 1 as n from pg_sleep(600)');
  const run = spawnShell(['datax-run', 'job.json'], { cwd: createTempDirectory({ 'job.json': createCopyJob() }) });
  await waitUntil(() =>
    sql("select pid from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"),
  );
  const lines = listProcesses(run).map(({ argv }) => argv);
  run.kill();
  t.equal(lines.length, 4);
  t.strictSame(
    lines.filter((line) => line.includes('hunter')),
    [],
  );
  t.equal((await run.done).status, 143);
});

t.test('the PostgreSQL plugins accept shards, table ranges, a query file and an upsert', needsPostgres, async (t) => {
  const one = await createDatabase(
    t,
    "create table t0 (id int primary key, name text); insert into t0 values (1, 'a'); create table t1 as select 2 as id, 'b'::text as name",
  );
  const two = await createDatabase(t, "create schema s; create table s.u as select 3 as id, 'c'::text as name");
  const runJob = (content, files) =>
    getStdout('datax-run job.json', { cwd: createTempDirectory({ 'job.json': content, ...files }) });
  const connection = [
    { jdbcUrl: ['jdbc:postgresql://127.0.0.1:1/none', one.jdbcUrl], table: ['t[0-1]'] },
    { jdbcUrl: `${two.jdbcUrl}?currentSchema=s`, table: 'u' },
  ];
  const nested = {
    connection,
    table: [],
    excludeColumn: ['id'],
    splitPk: 'id',
    fetchSize: 10,
    setting: { speed: { channel: 4 } },
  };
  t.equal(await runJob(createJob(createPostgresPlugin('reader', one, nested))), 'a\nb\nc\n');
  t.equal(
    await runJob(createJob(createPostgresPlugin('reader', one, { querySql: '@q.sql' })), { 'q.sql': 'select 7;\n' }),
    '7\n',
  );
  const writer = {
    table: ['t0'],
    column: ['name', 'id'],
    writeMode: 'update (id)',
    postSql: ["update @table set name = name || '!'"],
  };
  await runJob(
    createJob(
      createStreamReader([{ value: 'z' }, { type: 'long', incr: '1' }], 2),
      createPostgresPlugin('writer', one, writer),
    ),
  );
  t.equal(await one.sql('select * from t0 order by 1'), '1|z!\n2|z!');
});
