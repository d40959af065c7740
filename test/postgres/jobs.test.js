import t from 'tap';
import { createJob, createPostgresPlugin } from '../support/jobs.js';
import { createTempDirectory, runShell } from '../support/shell.js';
import { assertFailure, assertSuccess, createRole, createTable, postgres } from './write-fixture.js';

const UNUSED_DATABASE = { jdbcUrl: 'jdbc:postgresql://127.0.0.1/unused' };
const QUERY = "values (1, 'a', 1), (2, 'b', 2), (2, 'c', 3)";

const runJob = (document, command = 'datax-run') =>
  runShell(`${command} job.json`, { cwd: createTempDirectory({ 'job.json': document }) });

function createCopyJob(database, writerParameter) {
  const reader = createPostgresPlugin('reader', database, { querySql: [QUERY] });
  return createJob(reader, createPostgresPlugin('writer', database, { table: ['t'], ...writerParameter }));
}

for (const [title, parameter, expected] of [
  ['sets every other column', {}, '(1,a,1)(2,c,3)'],
  ['sets only its updateColumns', { updateColumns: ['SEEN'] }, '(1,old,1)(2,b,3)'],
  [
    'keeps existing rows under conflictMode ignore',
    { conflictMode: 'IGNORE', updateColumns: ['seen'] },
    '(1,old,0)(2,b,2)',
  ],
]) {
  t.test(`writeMode upsert ${title}`, postgres, async (t) => {
    const fixture = await createTable(t);
    const upsert = { writeMode: 'upsert', uniqueIndexColumn: ['id'], ...parameter };
    assertSuccess(t, await runJob(createCopyJob(fixture, upsert)));
    t.equal(await fixture.readRows(), expected);
  });
}

t.test('writer settings that cannot be honored are rejected with their path', async (t) => {
  for (const [parameter, message] of [
    [{ writeMode: 'upsert' }, /uniqueIndexColumn.* is required/],
    [{ writeMode: 'upsert', uniqueIndexColumn: ['id'], conflictMode: 'merge' }, /conflictMode.* replace, ignore/],
    [{ emptyAsNull: false }, /emptyAsNull.* not supported/],
  ]) {
    assertFailure(t, await runJob(createCopyJob(UNUSED_DATABASE, parameter), 'datax-compile'), message, 2);
  }
});

t.test("a reader's preSql is rejected", async (t) => {
  const reader = createPostgresPlugin('reader', UNUSED_DATABASE, { table: ['t'], preSql: ['select 1'] });
  assertFailure(t, await runJob(createJob(reader), 'datax-compile'), /preSql.* not supported/, 2);
});

t.test('username and password may be inside connection', postgres, async (t) => {
  const fixture = await createTable(t);
  const { PGUSER: username, PGPASSWORD: password } = await createRole(t, fixture, 'select on t');
  const connection = [{ jdbcUrl: [fixture.jdbcUrl], querySql: ['select current_user'], username, password }];
  const document = createJob({ name: 'postgresqlreader', parameter: { connection } });
  t.equal((await runJob(document)).stdout, `${username}\n`);
  const compiled = await runJob(document, 'datax-compile');
  t.equal(compiled.status, 0);
  t.notMatch(compiled.stdout + compiled.stderr, /\bsecret\b/);
});

t.test('a password inside connection may not differ from the top-level password', async (t) => {
  const reader = createPostgresPlugin('reader', UNUSED_DATABASE, { table: ['t'] });
  reader.parameter.connection[0].password = 'hunter2';
  const result = await runJob(createJob(reader), 'datax-compile');
  assertFailure(t, result, /connection\[0\]\.password.* differs from/, 2);
  t.notMatch(result.stderr, /hunter2/);
});

t.test('a full-width semicolon at the end of where is removed', postgres, async (t) => {
  const fixture = await createTable(t, "insert into t values (2, '；')");
  const reader = createPostgresPlugin('reader', fixture, { table: ['t'], column: ['id'], where: "name = '；'； " });
  t.equal((await runJob(createJob(reader))).stdout, '2\n');
});

t.test("a job's SQL runs in the job's zone, not the database's", postgres, async (t) => {
  const fixture = await createTable(t);
  await fixture.sql(`alter database ${fixture.name} set timezone = 'America/New_York'`);
  const offset = 'extract(timezone_hour from now())::int';
  const reader = createPostgresPlugin('reader', fixture, { querySql: [`select 2, ${offset}, 0`] });
  const writer = createPostgresPlugin('writer', fixture, { table: ['t'], postSql: [`update t set seen = ${offset}`] });
  assertSuccess(t, await runJob(createJob(reader, writer)));
  t.equal(await fixture.readRows(), '(1,old,8)(2,8,8)');
});
