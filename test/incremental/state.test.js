import { existsSync, readdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { skipUnlessRunning } from '../services/index.js';
import { createPreloadEnv } from '../support/files.js';
import { formatStream, parseStream } from '../support/records.js';
import { createTempDirectory, ROOT, runShell, spawnShell, waitUntil } from '../support/shell.js';
import { createLoader, createSource, ENGINES } from './databases.js';

const { PostgreSQL: postgres, MySQL: mysql } = ENGINES;
const READ = 'pg-read --table t --incremental id --state state.json';
const UPSERT = 'pg-write --table copy --mode upsert --state state.json';
const SETUP = 'create table t as select generate_series(1, 3) as id; create table copy (id int primary key)';

const readFixture = (name) => readFileSync(join(import.meta.dirname, 'state-v1', name), 'utf8');
const hasState = ({ cwd }) => existsSync(join(cwd, 'state.json'));
const listCopy = (source) => source.sql("select string_agg(id::text, ' ' order by id) from copy");

t.test('a writer rejects an increment that it would lose or duplicate', skipUnlessRunning('postgres'), async (t) => {
  const source = await createSource(t, postgres, `${SETUP}; insert into copy values (0)`);
  await source.run(`${READ} > overlapping; ${READ} --lookback 0 > exact; pg-read --table t > complete; echo x > old`);
  const ae = 'ae-table-write --server local:w --appid demo --table t --partition p --state state.json';
  for (const [script, expected] of [
    ['pg-write --table copy < exact', "give the reader's --state FILE to this writer too"],
    ['stream-write --output new < exact', "give the reader's --state FILE to this writer too"],
    ['pg-write --table copy --state state.json < overlapping', /appending would duplicate rows.* --lookback 0/],
    [`${ae} < overlapping`, 'appending would duplicate rows'],
    ['pg-write --table copy --mode overwrite --state state.json < exact', '--mode overwrite would discard'],
    ['file-write new.csv --state state.json < exact', '--mode overwrite would discard'],
    [`${ae} --mode overwrite < exact`, '--mode overwrite would discard'],
    [`${UPSERT} --pre-sql 'truncate copy' < exact`, 'may remove the earlier rows of'],
    ['stream-write --output old --state state.json < exact', 'may remove the earlier rows of old'],
    ['stream-write --state state.json < exact', '--state requires --output'],
    [`${UPSERT} < complete`, 'the input carries no state'],
    [`${ae} --from-sql 'select 1'`, '--state requires input from an incremental reader'],
    ['file-write state.json --mode create --state state.json < exact', 'is the same file as'],
  ]) {
    t.match(await source.run(script), { status: 2, stderr: expected }, script);
  }
  t.equal(await listCopy(source), '0');
  t.notOk(hasState(source));
  t.match(await source.run('stream-write < overlapping'), { status: 0, stdout: '1\n2\n3\n' }, 'printing is allowed');
});

t.test('MySQL: an upsert without a unique key counts as an append', skipUnlessRunning('mysql'), async (t) => {
  const source = await createSource(t, mysql, 'create table t as select 1 as id; create table copy (id int)');
  const result = await source.run(`${READ} | ${UPSERT}`.replaceAll('pg-', 'mysql-'));
  t.match(result, { status: 2, stderr: 'appending would duplicate rows' });
});

t.test('--limit, --dry-run and a failure advance nothing', skipUnlessRunning('postgres'), async (t) => {
  const source = await createSource(t, postgres, SETUP);
  t.match(await source.run(`${READ} | ${UPSERT} --dry-run`), { status: 0, stderr: 'would write 3 rows' });
  t.strictSame(readdirSync(source.cwd), []);
  t.match(await source.run(`${READ} --limit 1 | ${UPSERT}`), { status: 0, stderr: 'state.json stays' });
  t.match(await source.run(`${READ} | sed '$d' | ${UPSERT}`), { status: 3 });
  t.match(await source.run(`${READ} | ${UPSERT} --post-sql 'select 1 / 0'`), { status: 1 });
  t.equal(await listCopy(source), '1');
  t.notOk(hasState(source));
});

t.test('the state passes through middle stages and saved streams', skipUnlessRunning('postgres'), async (t) => {
  const source = await createSource(t, postgres, 'create table t as select 1 as n; create table copy (id int)');
  const script = `pg-read --table t --incremental n --lookback 0 --state state.json > saved && rec-cat saved |
    rec-transform 'filter(n,<,0)' | rec-filter jq -c '{id: .n}' | pg-write --table copy --state state.json`;
  t.match(await source.run(script), { status: 0, stderr: 'wrote 1 row' });
  t.match(await source.run(script), { status: 0, stderr: 'the increment has no rows' });
  await source.sql('insert into t values (2)');
  await source.run(script);
  t.equal(await listCopy(source), '1 2');
  t.match(await source.run('rec-cat saved saved'), { status: 2, stderr: 'are both incremental' });
});

t.test('repeated rows are merged only where they were first loaded', skipUnlessRunning('postgres'), async (t) => {
  const source = await createSource(t, postgres, SETUP);
  const load = (partition) =>
    source.run(`${READ} | ae-table-write --server local:w --appid demo --table t --partition ${partition} \\
      --mode upsert --key id --state state.json`);
  await load('day1');
  t.match(await load('day2'), { status: 2, stderr: 'loaded into table t, partition day1, so they cannot be merged' });
  t.match(await source.run(`${READ} | ${UPSERT}`), { status: 2, stderr: 'cannot be merged in table copy' });
  t.equal((await load('day1')).status, 0);
  t.match(await source.run("ae-read --server local:w --plain --sql 'select count(*) n from temp.t'"), {
    stdout: '{"n":3}',
  });
});

t.test('repeated rows are merged only under the same --partition-by', async (t) => {
  const cwd = createTempDirectory({ 'a.csv': 'id,day\n1,2027-01-01\n' });
  const load = (rule) =>
    runShell(
      `file-read a.csv --header --infer-types --incremental --state state.json |
        ae-table-write --server local:w --table t --partition-by ${rule} --mode upsert --key id --state state.json`,
      { cwd },
    );
  await load('day:yyyyMMdd');
  writeFileSync(join(cwd, 'a.csv'), 'id,day\n1,2027-01-01\n2,2027-01-01\n');
  for (const rule of ['day:yyyy-MM-dd', 'id']) {
    t.match(await load(rule), {
      status: 2,
      stderr: `partitioned by day:yyyyMMdd, so they cannot be merged in table t, partitioned by ${rule};`,
    });
  }
  t.equal((await load('DAY:yyyyMMdd')).status, 0);
  t.equal((await runShell('ae-table partitions t --server local:w | stream-write', { cwd })).stdout, '20270101\t2\n');
});

for (const [engine, writer, getDropCommand] of [
  [postgres, 'pg-write --create'],
  [mysql, 'mysql-write --create'],
  [postgres, 'ae-table-write --server local:w --partition p', (table) => `ae-table drop ${table} --server local:w`],
]) {
  t.test(`${writer}: an increment does not recreate a dropped table`, skipUnlessRunning(engine.service), async (t) => {
    const source = await createSource(t, engine, 'create table t as select 1 as id');
    const load = (args) =>
      source.run(`${engine.prefix}-read --table t --incremental id --lookback 0 --state state.json |
        ${writer} --state state.json ${args}`);
    await load('--table january');
    await source.sql('insert into t values (2)');
    t.match(await load('--table february'), { status: 0, stderr: 'wrote 1 row' }, 'another table may be new');
    await (getDropCommand ? source.run(getDropCommand('february')) : source.sql('drop table february'));
    await source.sql('insert into t values (3)');
    for (const args of ['--table february', '--table february --dry-run']) {
      t.match(await load(args), { status: 2, stderr: /table february, which does not exist.*remove state.json/ }, args);
    }
    await source.run('rm state.json');
    t.match(await load('--table february'), { status: 0, stderr: 'wrote 3 rows' });
  });
}

t.test('rec-cat forwards the control fields that it does not know', async (t) => {
  const cwd = createTempDirectory({
    a: formatStream('id:long', [], { begin: { x: 1 }, end: { y: 1 } }),
    b: formatStream('id:long', [], { begin: { x: 2, z: 2 }, end: { y: 2, w: 2 } }),
  });
  const { begin, end } = parseStream((await runShell('rec-cat a b', { cwd })).stdout);
  t.strictSame([begin.x, begin.z, end.y, end.w], [1, 2, 1, 2]);
});

t.test('of overlapping runs, only one commits', skipUnlessRunning('postgres'), async (t) => {
  const source = await createSource(t, postgres, SETUP);
  await source.run(`${READ} > older`);
  await source.sql('insert into t values (4)');
  const { stdout: newer } = await source.run(READ);
  const writer = spawnShell(`exec ${UPSERT}`, source);
  const endOffset = newer.indexOf('["end"');
  writer.stdin.write(newer.slice(0, endOffset));
  await waitUntil(() =>
    source.sql('select 1 from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()'),
  );
  t.match(await source.run(`${UPSERT} < older`), { status: 1, stderr: 'state.json is locked by another run' });
  writer.stdin.end(newer.slice(endOffset));
  t.equal((await writer.done).status, 0);
  t.match(await source.run(`${UPSERT} < older`), { status: 1, stderr: 'another run has advanced it' });
  t.equal(source.readState().positions[0].maximum, '4');
});

t.test(
  'an unwritable state fails before the commit, and a failed save exits 4',
  skipUnlessRunning('postgres'),
  async (t) => {
    const source = await createSource(t, postgres, SETUP);
    await source.run(`${READ} > saved; touch file`);
    t.match(await source.run('pg-write --table copy --mode upsert --state file/state.json < saved'), {
      status: /^[12]$/,
      stderr: 'file/state.json',
    });
    const runWithFault = (preload) =>
      runShell(`${UPSERT} < saved`, { cwd: source.cwd, env: { ...source.env, ...createPreloadEnv(preload) } });
    const fullDisk = `const { open } = fsp; fsp.open = async (...args) =>
    Object.assign(await open(...args), { writeFile: () => Promise.reject(new Error('no space')) })`;
    t.match(await runWithFault(fullDisk), { status: 1, stderr: 'cannot write state.json: no space' });
    t.equal(await listCopy(source), '');
    t.match(await runWithFault("fsp.rename = () => Promise.reject(new Error('I/O error'))"), {
      status: 4,
      stderr: 'the rows are committed, but the next run may repeat them',
    });
    t.equal(await listCopy(source), '1 2 3');
    t.notOk(hasState(source));
  },
);

t.test('the commit is durable before the state is saved', skipUnlessRunning('postgres'), async (t) => {
  const source = await createSource(t, postgres, SETUP);
  await source.sql(`alter database ${source.name} set synchronous_commit = off`);
  await source.run(
    `${READ} | ${UPSERT} --post-sql "create table seen as select current_setting('synchronous_commit')"`,
  );
  t.equal(await source.sql('table seen'), 'local');
});

t.test(
  'the state advances past bad rows with a warning that names their file',
  skipUnlessRunning('postgres'),
  async (t) => {
    const source = await createSource(t, postgres, `${SETUP}; alter table copy add check (id <> 2)`);
    t.match(await source.run(`${READ} | ${UPSERT} --max-errors 1 --rejects bad`), {
      status: 0,
      stderr: /state.json has advanced past 1 bad row; keep \S+bad/,
    });
  },
);

t.test('a damaged or foreign state file is rejected and left unchanged', async (t) => {
  const valid = readFixture('file-read.json');
  const stream = formatStream('id:long', [{ id: 1 }], { begin: { incremental: { base: null } } });
  for (const [content, expected, isWriterError] of [
    [valid.slice(0, 100), 'is damaged, or is not a state file', true],
    ['password=secret\n', /^(?!.*secret).*is not a state file/s, true],
    [valid.replace('"v": 1', '"v": 2'), 'has format version 2, and this release reads version 1', true],
    [valid.replace('"sizeBytes": 5', '"sizeBytes": "5"'), 'its list of files is invalid', false],
    [readFixture('pg-read.json'), 'belongs to pg-read, not file-read', false],
  ]) {
    const cwd = createTempDirectory({ 'a.csv': 'id\n1\n', state: content });
    t.match(await runShell('file-read a.csv --incremental --state state', { cwd }), { status: 2, stderr: expected });
    const { status } = await runShell('file-write b.csv --mode create --state state', { cwd, input: stream });
    t.equal(status, isWriterError ? 2 : 1);
    t.equal(readFileSync(join(cwd, 'state'), 'utf8'), content);
  }
});

t.test('a file state of version 1 continues', async (t) => {
  const cwd = createTempDirectory({ 'in/a.csv': 'id\n1\n', 'in/b.csv': 'id\n2\n' });
  writeFileSync(join(cwd, 'state.json'), readFixture('file-read.json').replace('/srv', realpathSync(cwd)));
  t.strictSame(await createLoader('file-read', { cwd }).loadIds('in --header --incremental'), [2]);
});

t.test('a database state of version 1 continues', skipUnlessRunning('postgres'), async (t) => {
  const source = await createSource(t, postgres, readFileSync(join(ROOT, 'examples/schema.sql'), 'utf8'));
  const state = readFixture('pg-read.json').replace('db.example.com:5432/shop', source.url.split('@')[1]);
  writeFileSync(join(source.cwd, 'state.json'), state);
  await source.sql('alter table orders drop constraint orders_pkey; insert into orders (id) values (310), (311)');
  t.strictSame(await source.loadIds('--table orders --incremental id --lookback 0'), [310, 311]);
});
