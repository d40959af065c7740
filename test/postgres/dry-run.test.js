import t from 'tap';
import { formatStream } from '../support/records.js';
import {
  assertFailure,
  assertSuccess,
  buildTrigger,
  createFixture,
  createRole,
  createTable,
  formatRows,
  postgres,
  startLoad,
  waitForSessions,
} from './write-fixture.js';

t.test('pg-write --dry-run prints the CREATE TABLE that a load runs, and creates nothing', postgres, async (t) => {
  const { write, sql } = await createFixture(t, '');
  const input = formatStream('id:long,paid:decimal(12,2)', [{ id: 1, paid: 2.5 }]);
  const result = await write('--create --key id --dry-run', input);
  assertSuccess(t, result, /^pg-write: dry run: would write 1 row to .* table t \(1 read/);
  t.equal(
    result.stdout,
    'create table if not exists t ("id" bigint, "paid" numeric(12,2), primary key ("id"));\n-- would insert 1 row into t\n',
  );
  t.equal(await sql("select to_regclass('t')"), '');
  await sql(result.stdout);
  assertSuccess(t, await write('', input));
});

t.test('pg-write --dry-run runs no script, trigger or default, and advances no sequence', postgres, async (t) => {
  const { write, sql, readRows } = await createFixture(
    t,
    `create sequence calls; create table t (id serial primary key, name text, seen bigint default nextval('calls'));
     insert into t values (1, 'old', 0), (2, 'old', 0);
     ${buildTrigger('before insert or delete on t', "perform nextval('calls'); return new")}`,
  );
  const scripts = `--pre-sql "select nextval('calls')" --post-sql "select nextval('calls'); vacuum @table"`;
  const input = formatStream('id:long,name,age:long', [{ id: 7, name: 'new', age: 3 }]);
  const result = await write(`--dry-run --mode overwrite --add-columns ${scripts}`, input);
  assertSuccess(t, result, /; columns to add: age\n$/);
  t.strictSame(result.stdout.split('\n'), [
    "select nextval('calls');",
    'alter table t add column "age" bigint;',
    '-- would delete the 2 rows of t',
    '-- would insert 1 row into t',
    "select nextval('calls');",
    'vacuum t;',
    '',
  ]);
  t.equal(await readRows(), '(1,old,0)(2,old,0)');
  t.equal(await sql('select calls.is_called, t_id_seq.is_called from calls, t_id_seq'), 'f|f');
});

t.test('pg-write --dry-run holds no lock on the table while it waits for rows', postgres, async (t) => {
  const fixture = await createTable(t);
  const load = startLoad(fixture, '--table t --mode overwrite --dry-run', formatRows([2, 'new']));
  await waitForSessions(fixture, "query like 'copy pg_temp%'");
  t.equal(await fixture.sql("select count(*) from pg_locks where relation = 't'::regclass"), '0');
  assertSuccess(t, await load.finish(), /would write 1 row/);
});

t.test('pg-write --dry-run fails where the load fails', postgres, async (t) => {
  const fixture = await createFixture(
    t,
    `create table t (id int primary key, name varchar(3) not null check (name <> 'bad'));
     create table parent (id int primary key, name text); create table child (id int references parent on delete cascade);
     create table keyless (id int, name text); create table strict (id int, name text, required int not null);
     create view constant as select 1 as id, 'a' as name`,
  );
  const roleEnv = await createRole(t, fixture, 'insert on keyless');
  const cases = [
    ['', formatRows([1, 'a'], [2, 'long']), /t, row 2, column name: value too long/],
    ['', formatRows([1, null]), /null value in column "name" of relation "t"/],
    ['', formatRows([1, 'bad']), /violates check constraint "t_name_check"/],
    ['', formatRows([1, 'a'], [1, 'b']), /violates unique constraint "t_pkey"/],
    ['', formatStream('id:long,other', []), /input column "other" matches no/],
    ['--mode overwrite', formatRows(), /there are no records/],
    ['', formatRows([1, 'a']), /null value in column "required"/, 'strict'],
    ['', formatRows([1, 'a']), /cannot insert into .*constant/, 'constant'],
    ['--mode overwrite', formatRows([1, 'a']), /would also change child/, 'parent'],
    ['--mode upsert', formatRows([1, 'a']), /keyless has no primary key/, 'keyless'],
    ['--mode upsert --create', formatRows([1, 'a']), /missing has no primary key/, 'missing'],
    ['', formatRows([1, 'a']), /has no table "missing"/, 'missing'],
    ['--mode overwrite', formatRows([1, 'a']), /permission denied/, 'keyless', roleEnv],
    ['--create', formatRows([1, 'a']), /permission denied/, 'missing', roleEnv],
  ];
  for (const [args, input, pattern, table, env] of cases) {
    for (const flag of ['--dry-run', '']) {
      assertFailure(t, await fixture.write(`${args} ${flag}`, input, table, env), pattern);
    }
  }
  assertFailure(t, await fixture.write('--dry-run', formatStream('id:long,name', [], { end: null })), /pg-write/, 3);
  assertSuccess(
    t,
    await fixture.write('--dry-run --mode upsert', formatRows([1, 'a'], [1, 'b'])),
    /would write 2 rows/,
  );
  const tolerant = await fixture.write('--dry-run --max-errors 1', formatRows([1, 'long'], [2, 'b']));
  assertSuccess(t, tolerant, /would write 1 row .*\(2 read, 1 rejected/);
});

t.test('pg-write --dry-run warns about the checks that it cannot make', postgres, async (t) => {
  const fixture = await createTable(t);
  const input = formatStream('id:long,age:long', [{ id: 2, age: 3 }]);
  const altered = await fixture.write("--dry-run --pre-sql 'alter table @table add age int'", input);
  assertSuccess(t, altered, /--pre-sql may change the definition of t.*\n.*would write 1 row/);

  await fixture.sql(`revoke temporary on database ${fixture.name} from public`);
  const roleEnv = await createRole(t, fixture, 'insert on t');
  const unprivileged = await fixture.write('--dry-run', formatRows([2, 'new']), 't', roleEnv);
  assertSuccess(t, unprivileged, /cannot create a temporary table.*\n.*would write 1 row/);
  t.equal(await fixture.readRows(), '(1,old,0)');
});
