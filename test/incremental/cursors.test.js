import t from 'tap';
import { skipUnlessRunning } from '../services/index.js';
import { waitUntil } from '../support/shell.js';
import { createSource, ENGINES } from './databases.js';

const BY_TIME = '--table t --incremental changed_at';
const EXACT = `${BY_TIME} --lookback 0`;

for (const [name, engine] of Object.entries(ENGINES)) {
  const test = (title, run) => t.test(`${name}: ${title}`, skipUnlessRunning(engine.service), run);
  const createTable = (t, values) =>
    createSource(
      t,
      engine,
      `create table t (id int, changed_at ${engine.timestampType}); insert into t values ${values}`,
    );

  test('the default lookback covers late, tied, null and future values', async (t) => {
    const source = await createTable(
      t,
      "(1, '2026-01-01 11:44:59.999999'), (2, '2026-01-01 12:00:00'), (3, null), (4, '2999-01-01')",
    );
    t.strictSame(await source.loadIds(BY_TIME), [1, 2, 3, 4]);
    t.equal(source.readState().positions[0].maximum, '2026-01-01 12:00:00');
    await source.sql(
      "insert into t values (5, '2026-01-01 11:45:00'), (6, '2026-01-01 12:00:00'), (7, null), (8, '2026-02-01')",
    );
    t.strictSame(await source.loadIds(BY_TIME), [2, 3, 4, 5, 6, 7, 8]);
    await source.sql('delete from t where id = 8');
    t.strictSame(await source.loadIds(BY_TIME), [3, 4, 7]);
    t.equal(source.readState().positions[0].maximum, '2026-02-01 00:00:00', 'the position does not move backwards');
  });

  test('--lookback 0 reads each row once, including new rows that tie with the maximum', async (t) => {
    const source = await createTable(t, "(1, '2026-01-01'), (2, '2026-01-02 00:00:00.000001'), (9, '2999-01-01')");
    t.strictSame(await source.loadIds(EXACT), [1, 2]);
    t.strictSame(await source.loadIds(EXACT), []);
    await source.sql("insert into t values (2, '2026-01-02 00:00:00.000001'), (3, '2026-01-02 00:00:00.000001')");
    t.strictSame(await source.loadIds(EXACT), [2, 3]);
    await source.sql("insert into t values (4, '2026-01-02 00:00:00.000001'), (5, '2026-01-03'), (6, '2026-01-04')");
    t.strictSame(await source.loadIds(EXACT), [4, 5, 6]);
    t.match((await source.read(EXACT)).stderr, 'changed_at is in the future in 1 row, which a later run will read');
    await source.sql('insert into t values (7, null)');
    t.match(await source.read(EXACT), { status: 1, stderr: 'changed_at is null in 1 row, which --lookback 0 cannot' });
  });

  test('a transaction that is open for longer than the lookback loses no rows', async (t) => {
    const source = await createTable(t, "(1, '2026-01-01')");
    const byId = '--table t --incremental id --lookback 1';
    await source.loadIds(byId);
    const late = await source.openConnection();
    await late.query("begin; insert into t values (2, '2026-01-01')");
    await source.sql("insert into t values (10, '2026-01-01')");
    t.strictSame(await source.loadIds(byId), [1, 10]);
    await late.query('commit');
    t.strictSame(await source.loadIds(byId), [1, 2, 10]);

    await source.run('rm state.json');
    await late.query('begin; insert into t values (20, localtimestamp(6))');
    await source.sql(`select ${engine.prefix === 'pg' ? 'pg_sleep' : 'sleep'}(1.5)`);
    await source.sql('insert into t values (21, localtimestamp(6))');
    await source.loadIds(`${BY_TIME} --lookback 1s`);
    await late.query('commit');
    t.strictSame(await source.loadIds(`${BY_TIME} --lookback 1s`), [20, 21]);
  });

  if (name === 'MySQL 5.7') continue;

  test('each table has its own position, and a range may gain tables', async (t) => {
    const tables = ['(9007199254740993)', '(5)', '(1)'].map(
      (values, index) => `create table t_${index} (id bigint); insert into t_${index} values ${values}`,
    );
    const source = await createSource(t, engine, tables.join(';'));
    await source.loadIds("--table 't_[0-1]' --incremental id --lookback 0");
    t.strictSame(
      source.readState().positions.map(({ maximum }) => maximum),
      ['9007199254740993', '5'],
    );
    await source.sql('insert into t_1 values (6)');
    t.strictSame(await source.loadIds("--table 't_[0-2]' --incremental id --lookback 0"), [1, 6]);
  });

  test('a query, a date cursor, and a cursor that is not selected', async (t) => {
    const source = await createTable(t, "(1, '2026-01-01 10:00'), (2, '2026-01-02 10:00'), (3, '2026-01-03 10:00')");
    const query = "--sql 'select id, cast(changed_at as date) as day from t; -- comment' --incremental day";
    await source.loadIds(query);
    t.strictSame(await source.loadIds(query), [2, 3], 'the lookback includes the previous day');
    await source.run('rm state.json');
    const selection = `${EXACT} --column id --where 'id = 1 or id > 3 -- comment'`;
    t.strictSame(await source.loadIds(selection), [1]);
    await source.sql("insert into t values (4, '2026-01-02')");
    t.strictSame(await source.loadIds(selection), [4]);
  });
}

const { PostgreSQL: postgres, MySQL: mysql } = ENGINES;

t.test('a state is rejected for any other rows than its own', skipUnlessRunning('postgres'), async (t) => {
  const setup = 'create table t as select 1 as id, 2 as n, 1.5 as price; create table u as table t';
  const source = await createSource(t, postgres, `${setup}; create schema other; create table other.t as table t`);
  const otherDatabase = await createSource(t, postgres, setup);
  await source.loadIds("--table t --incremental id --where \"'secret' <> ''\"");
  t.notMatch(JSON.stringify(source.readState()), 'secret');
  await source.run('rm state.json');
  await source.loadIds('--table t --incremental id');
  for (const [args, expected] of [
    ['--table u --incremental id', /was saved for \S+ table t, not \S+ table u; give another --state/],
    [`--url ${otherDatabase.url} --table t --incremental id`, `table t, not 127.0.0.1:`],
    ['--table t --incremental n', 'was saved for the integer column "id", not the integer "n"'],
    ["--table t --incremental id --where 'n > 0'", 'was saved for another --where, query, schema or time zone'],
    [`--url '${source.jdbcUrl}?currentSchema=other' --table t --incremental id`, 'another --where, query, schema'],
    ['--table t,t --incremental id', 'table t is given twice'],
    ['--table t --incremental price', 'column "price" of t is decimal; expected an integer, a date or a timestamp'],
    ['--table t --incremental id --lookback 5m', 'so expected a count without a unit'],
    ['--table t', '--state requires --incremental'],
  ]) {
    t.match(await source.read(args), { status: 2, stderr: expected }, args);
  }
});

t.test(
  'a restarted sequence is an error, but a filtered-out maximum is not',
  skipUnlessRunning('postgres'),
  async (t) => {
    const source = await createSource(
      t,
      postgres,
      'create table t as select generate_series(1, 5) as id, true as open',
    );
    const args = '--table t --where open --incremental id --lookback 0';
    await source.loadIds(args);
    await source.sql('update t set open = false where id = 5');
    t.strictSame(await source.loadIds(args), []);
    await source.sql('truncate t; insert into t values (1, true)');
    t.match(await source.read(args), { status: 1, stderr: 't: the greatest id is 1, but 5 was loaded' });
  },
);

t.test('ties that cannot be recognized are never appended twice', skipUnlessRunning('postgres'), async (t) => {
  const source = await createSource(t, postgres, "create table t as select 1 as id, 7 as batch, 'a' as note");
  const load = (mode) =>
    source.run(
      `pg-read --table t --incremental batch --lookback 0 --state s | pg-write --table ${mode} --create --state s`,
    );
  await load('log');
  await source.sql("update t set note = 'b'; insert into t values (2, 7, 'c')");
  t.match(await load('log'), { status: 2, stderr: 'at the saved maximum of batch cannot be told from new ones' });
  t.equal(await source.sql('select count(*) from log'), '1');
  await source.sql('alter table log add primary key (id)');
  t.match(await load('log --mode upsert'), { status: 0, stderr: 'wrote 2 rows' });
  t.match(await load('log'), { status: 0, stderr: 'the increment has no rows' });
});

t.test('a split read keeps the ties apart on every channel', skipUnlessRunning('postgres'), async (t) => {
  const source = await createSource(
    t,
    postgres,
    'create table t as select id, id / 10 as n from generate_series(1, 25) id',
  );
  const args = '--table t --incremental n --lookback 0 --channels 3 --split-pk id --always-split';
  t.equal((await source.loadIds(args)).length, 25);
  await source.sql('insert into t select id, id / 10 from generate_series(26, 41) id');
  t.strictSame(
    await source.loadIds(args),
    Array.from({ length: 16 }, (_, index) => 26 + index),
  );
});

t.test('shards of one table name have their own positions', skipUnlessRunning('postgres'), async (t) => {
  const first = await createSource(t, postgres, 'create table t as select 100 as id');
  const second = await createSource(t, postgres, 'create table t as select 1 as id');
  const args = `--table t --shard '{"url":["${second.url}"],"table":["t"]}' --incremental id --lookback 0`;
  await first.loadIds(args);
  await second.sql('insert into t values (2)');
  t.strictSame(await first.loadIds(args), [2]);
});

t.test(
  'a writer that the user cannot inspect keeps the position, through a view',
  skipUnlessRunning('postgres'),
  async (t) => {
    const source = await createSource(t, postgres, '');
    const role = `${source.name}_reader`;
    await source.sql(`create table t as select 1 as id, now() - interval '9 h' as changed_at; create table unrelated (id int);
    create view v as table t; create role ${role}; grant select on v to ${role}`);
    t.teardown(() => source.sql(`drop owned by ${role}; drop role ${role}`));
    const args = `--url '${source.url}?options=-crole%3D${role}' --table v --incremental changed_at`;
    const late = await source.openConnection();
    await late.query('begin; insert into unrelated values (1)');
    await source.loadIds(args);
    t.ok(source.readState().positions[0].maximum, 'a write to another table has no effect');
    await late.query("insert into t values (2, now() - interval '5 h')");
    await source.sql('insert into t values (3, now())');
    await source.loadIds(args);
    await late.query('commit');
    t.strictSame(await source.loadIds(args), [1, 2, 3]);
    t.strictSame(await source.loadIds(args), [3]);
  },
);

t.test("a zoned cursor does not depend on the run's zone", skipUnlessRunning('postgres'), async (t) => {
  const source = await createSource(
    t,
    postgres,
    "create table t (id int, changed_at timestamptz); insert into t values (1, '2026-11-01 01:50-04'), (2, 'infinity')",
  );
  await source.loadIds(`${BY_TIME} --time-zone America/New_York`);
  t.equal(source.readState().positions[0].maximum, '2026-11-01 05:50:00+00:00');
  await source.sql("insert into t values (3, '2026-11-01 01:10-05'), (4, '2026-11-01 01:10-04')");
  t.strictSame(await source.loadIds(`${BY_TIME} --time-zone Asia/Shanghai`), [1, 2, 3]);
});

t.test(
  'local times that daylight saving time is about to repeat are not lost',
  skipUnlessRunning('postgres'),
  async (t) => {
    const source = await createSource(t, postgres, 'create table t (id int, changed_at timestamp)');
    // A POSIX zone whose summer time, UTC+1, began 100 days ago and ends in 30 minutes.
    const zone = await source.sql(`
    select format('WIN0SUM,%s/0,%s/%s', extract(doy from now() - interval '100 d') - 1,
                  extract(doy from change) - 1, to_char(change, 'HH24:MI'))
    from (select now() at time zone 'UTC' + interval '90 min' as change) as transition`);
    await source.sql(`alter database ${source.name} set timezone = '${zone}'`);
    await source.sql("insert into t values (1, localtimestamp - interval '2 h'), (2, localtimestamp)");
    await source.loadIds(BY_TIME);
    await source.sql("insert into t values (3, localtimestamp + interval '31 min' - interval '1 h')");
    t.strictSame(await source.loadIds(BY_TIME), [1, 2, 3]);
  },
);

t.test(
  'MySQL: zero dates count as null, and another session zone is rejected',
  skipUnlessRunning('mysql'),
  async (t) => {
    const source = await createSource(
      t,
      mysql,
      "create table t (id int, changed_at timestamp null); insert into t values (1, '2026-01-01'), (2, '2026-01-02')",
    );
    await source.loadIds(BY_TIME);
    await source.sql("set sql_mode = ''; insert into t values (3, '0000-00-00')");
    t.strictSame(await source.loadIds(BY_TIME), [2, 3]);
    t.match(await source.read(`${BY_TIME} --session "set time_zone = '-05:00'"`), {
      status: 2,
      stderr: 'or time zone',
    });
  },
);

t.test('MySQL: a running statement with an emoji does not fail the read', skipUnlessRunning('mysql'), async (t) => {
  const source = await createSource(t, mysql, 'create table t (id int primary key); insert into t values (1), (10)');
  const [holder, late] = [await source.openConnection(), await source.openConnection()];
  await holder.query('begin; select * from t where id = 1 for update');
  const blocked = late.query("begin; insert into t values (2); select '😀' from t where id = 1 for update; commit");
  await waitUntil(() => source.sql('set transaction isolation level read uncommitted; select 1 from t where id = 2'));
  const args = '--table t --incremental id --lookback 1';
  t.strictSame(await source.loadIds(args), [1, 10]);
  await holder.query('commit');
  await blocked;
  t.strictSame(await source.loadIds(args), [1, 2, 10]);
});

t.test('MySQL: a user without the PROCESS privilege can read incrementally', skipUnlessRunning('mysql'), async (t) => {
  const source = await createSource(t, mysql, 'create table t as select 1 as id');
  const { host, port, password } = source.server;
  await source.sql(`create user ${source.name} identified by '${password}'; grant select on t to ${source.name}`);
  t.teardown(() => source.sql(`drop user ${source.name}`));
  const url = `mysql://${source.name}@${host}:${port}/${source.name}`;
  t.strictSame(await source.loadIds(`--url ${url} --table t --incremental id`), [1]);
});
