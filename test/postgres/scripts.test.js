import t from 'tap';
import { quoteShellWord } from '../support/shell.js';
import { assertFailure, assertSuccess, createFixture, createTable, formatRows, postgres } from './write-fixture.js';

const NEW_ROW = formatRows([2, 'old']);
const ROUTINES = `create procedure purge() language sql as 'delete from t';
                  create function "Clear"() returns void language sql as 'delete from t';`;

t.test('with no rows, a statement that may delete needs --allow-empty', postgres, async (t) => {
  const { write, readRows } = await createTable(t, ROUTINES);
  for (const statement of [
    'call purge()',
    'select public."Clear" ()',
    "do $$ begin execute 'del' || 'ete from t'; end $$",
    'alter table t rename to old; create table t (like old)',
  ]) {
    assertFailure(t, await write(`--pre-sql ${quoteShellWord(statement)}`, formatRows()), /--allow-empty/);
    t.equal(await readRows(), '(1,old,0)');
  }
  assertSuccess(t, await write("--pre-sql 'call purge()' --allow-empty", formatRows()));
  t.equal(await readRows(), '');
});

t.test('with no rows, statements that remove nothing run without --allow-empty', postgres, async (t) => {
  const { write, sql } = await createTable(t, 'create table log (at timestamptz)');
  const script = "set work_mem = '8MB'; drop index if exists i; insert into log values (now()); analyze t";
  assertSuccess(t, await write(`--pre-sql ${quoteShellWord(script)}`, formatRows()));
  t.equal(await sql('select count(*) from log'), '1');
});

t.test('BEGIN and COMMIT are ignored, but never with another statement', postgres, async (t) => {
  const { write, readRows } = await createTable(t);
  assertFailure(t, await write("--pre-sql 'begin\ndelete from t; commit'", NEW_ROW), /end it with a semicolon/, 2);
  assertFailure(t, await write("--post-sql 'commit\ndelete from t'", NEW_ROW), /one transaction/, 2);
  t.equal(await readRows(), '(1,old,0)');
  const script = 'start transaction isolation level read committed, read write; delete from t; commit work';
  assertSuccess(t, await write(`--pre-sql '${script}'`, NEW_ROW));
  t.equal(await readRows(), '(2,old,9)');
});

t.test('@table names the table that is loaded, whatever characters its name has', postgres, async (t) => {
  const { write, readRows } = await createTable(t, 'create table "t x" as table t');
  assertSuccess(t, await write("--pre-sql 'delete from @table'", NEW_ROW, "'t x'"));
  t.equal(await readRows(), '(1,old,0)');
  t.equal(await readRows('"t x"'), '(2,old,)');
});

for (const [situation, index, postSql, expected] of [
  ['a plain index', 'index', 'select', ''],
  ['a unique index that the rows violate', 'unique index', 'select', ''],
  ['an index that --post-sql creates again', 'index', 'create index i on t (seen)', 'seen'],
  ['an index that --post-sql creates concurrently', 'index', 'create index concurrently i on t (seen)', 'seen'],
]) {
  t.test(`--pre-sql can concurrently drop ${situation}`, postgres, async (t) => {
    const { write, sql } = await createTable(t, `create ${index} i on t (name)`);
    const getIndexedColumn = () => sql("select attname from pg_attribute where attrelid = to_regclass('i')");
    const args = `--pre-sql 'drop index concurrently if exists public.i' --post-sql '${postSql}'`;
    assertFailure(t, await write(args, formatRows([1, 'a'])), /duplicate key/);
    t.equal(await getIndexedColumn(), 'name');
    assertSuccess(t, await write(args, NEW_ROW));
    t.equal(await getIndexedColumn(), expected);
  });
}

t.test('statements after the commit have the search path of those before it', postgres, async (t) => {
  const { write, sql, url } = await createTable(t, 'create schema app; create table app.t (like t)');
  const args = `--url '${url}?currentSchema=app' --post-sql 'create index concurrently i on @table (name)'`;
  assertSuccess(t, await write(args, NEW_ROW));
  t.equal(await sql("select schemaname from pg_indexes where indexname = 'i'"), 'app');
});

t.test('--post-sql can reindex and detach a partition concurrently', postgres, async (t) => {
  const { write, readRows } = await createFixture(
    t,
    `create table t (id int primary key, name text) partition by list (id);
     create table one partition of t for values in (1); create table two partition of t for values in (2);
     insert into t values (1, 'old')`,
  );
  const script = 'reindex (verbose) table concurrently two; alter table t detach partition one concurrently';
  assertSuccess(t, await write(`--post-sql '${script}'`, NEW_ROW));
  t.equal(await readRows(), '(2,old)');
});

t.test('a statement that fails after the commit gives status 4', postgres, async (t) => {
  const { write, readRows } = await createTable(t);
  assertFailure(t, await write("--post-sql 'vacuum nosuch'", NEW_ROW), /rows are committed.*vacuum nosuch/, 4);
  t.equal(await readRows(), '(1,old,0)(2,old,9)');
});
