import t from 'tap';
import {
  assertFailure,
  assertSuccess,
  buildForeignTable,
  buildTrigger,
  createFixture,
  createRole,
  createTable,
  formatRows,
  postgres,
} from './write-fixture.js';

const OVERWRITE = '--mode overwrite';
const NEW_ROW = formatRows([2, 'new']);
const OTHER = 'create table other (id int); insert into other values (1);';
const PARTITIONED = `create table t (id int primary key, name text) partition by range (id);
  create table low partition of t for values from (0) to (10); create table high partition of t default;
  insert into t values (1, 'old'), (11, 'old');`;

for (const [path, setup, table = 't'] of [
  ['an INHERITS child', 'create table other () inherits (t); insert into other values (1)'],
  [
    "a foreign key to a view's base table",
    'create view v as select * from t; create table other (id int references t on delete set null); insert into other values (1)',
    'v',
  ],
  ['a rule', `${OTHER} create rule r as on delete to t do also delete from other where id = old.id`],
  ['a trigger that deletes', OTHER + buildTrigger('after delete on t', 'delete from other; return null')],
  ['a trigger that updates', OTHER + buildTrigger('after delete on t', 'update other set id = 7; return null')],
  [
    'a deferred trigger',
    `${OTHER} create function purge() returns trigger language plpgsql as 'begin delete from other; return null; end';
     create constraint trigger purge after delete on t initially deferred for each row execute function purge()`,
  ],
  ['a trigger that truncates', OTHER + buildTrigger('after delete on t', 'truncate other; return null')],
]) {
  t.test(`an overwrite fails if its delete cascades to another table through ${path}`, postgres, async (t) => {
    const { write, sql } = await createTable(t, setup);
    assertFailure(t, await write(OVERWRITE, NEW_ROW, table), /would also change other/);
    t.equal(await sql('select id from other'), '1');
    t.equal(await sql('select name from only t'), 'old');
  });
}

t.test('an overwrite fails if a foreign key cascades from one of its partitions', postgres, async (t) => {
  const { write, readRows } = await createFixture(
    t,
    `${PARTITIONED} create table other (id int references low on delete cascade); insert into other values (1)`,
  );
  assertFailure(t, await write(OVERWRITE, NEW_ROW), /would also change other/);
  t.equal(await readRows('other'), '(1)');
});

t.test('a self-referencing partitioned table can be overwritten, but not one partition of it', postgres, async (t) => {
  const { write, readRows } = await createFixture(
    t,
    `${PARTITIONED} alter table t add parent int references t on delete cascade; update t set parent = 1`,
  );
  assertFailure(t, await write(OVERWRITE, NEW_ROW, 'low'), /would also change t,/);
  assertSuccess(t, await write(OVERWRITE, NEW_ROW));
  t.equal(await readRows(), '(2,new,)');
});

t.test('an overwrite lets a trigger insert into an audit table that --pre-sql has purged', postgres, async (t) => {
  const { write, readRows } = await createTable(
    t,
    OTHER + buildTrigger('after delete on t', 'insert into other values (-old.id); return null'),
  );
  assertSuccess(t, await write(`${OVERWRITE} --pre-sql 'delete from other'`, NEW_ROW));
  t.equal(await readRows(), '(2,new,9)');
  t.equal(await readRows('other'), '(-1)');
});

for (const [cause, setup] of [
  ['a rule', 'create rule r as on delete to t do instead nothing'],
  ['a trigger', buildTrigger('before delete on t', 'return null')],
]) {
  t.test(`an overwrite fails if ${cause} keeps old rows`, postgres, async (t) => {
    const { write, readRows } = await createTable(t, setup);
    assertFailure(t, await write(OVERWRITE, NEW_ROW), /kept old rows/);
    t.equal(await readRows(), '(1,old,0)');
  });
}

t.test('an overwrite under row-level security needs a policy that shows every row', postgres, async (t) => {
  const fixture = await createTable(t, 'alter table t enable row level security; create policy p on t using (id > 1)');
  const { write, sql, readRows } = fixture;
  const role = await createRole(t, fixture, 'all on t');
  assertFailure(t, await write(OVERWRITE, NEW_ROW, 't', role), /row-level security may hide old rows/);
  await sql('alter policy p on t using (true)');
  assertSuccess(t, await write(OVERWRITE, NEW_ROW, 't', role));
  t.equal(await readRows(), '(2,new,9)');
});

t.test('an overwrite needs no SELECT privilege', postgres, async (t) => {
  const fixture = await createTable(t);
  assertSuccess(t, await fixture.write(OVERWRITE, NEW_ROW, 't', await createRole(t, fixture, 'insert, delete on t')));
  t.equal(await fixture.readRows(), '(2,new,9)');
});

t.test('an overwrite requires --allow-empty if a trigger drops every row', postgres, async (t) => {
  const { write, readRows } = await createTable(t, buildTrigger('before insert on t', 'return null'));
  assertFailure(t, await write(OVERWRITE, NEW_ROW), /stored 0 of 1 row.*--allow-empty/);
  t.equal(await readRows(), '(1,old,0)');
});

t.test('a foreign table can be overwritten', postgres, async (t) => {
  const fixture = await createTable(t);
  await fixture.sql(buildForeignTable(fixture, 'remote', 't'));
  assertSuccess(t, await fixture.write(OVERWRITE, NEW_ROW, 'remote'));
  t.equal(await fixture.readRows(), '(2,new,9)');
});

t.test('an overwrite of a filtered view replaces the rows of the view', postgres, async (t) => {
  const { write, readRows } = await createTable(
    t,
    "insert into t values (3, 'old'); create view v as select * from t where id > 1",
  );
  assertSuccess(t, await write(OVERWRITE, NEW_ROW, 'v'));
  t.equal(await readRows(), '(1,old,0)(2,new,9)');
});
