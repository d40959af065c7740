// pg-write loads what INSERT could, and stores what INSERT would.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { startPrivatePostgres } from '../services/index.js';
import { formatStream } from '../support/records.js';
import { createTempDirectory, getStdout, runShell } from '../support/shell.js';
import {
  assertFailure,
  assertSuccess,
  buildTrigger,
  createFixture,
  createRole,
  createTable,
  formatRows,
  postgres,
} from './write-fixture.js';

const LONGEST_NAME = 'n'.repeat(63);

t.test('an insert rule is applied', postgres, async (t) => {
  const { write, readRows } = await createTable(
    t,
    'create table other (id int); create rule r as on insert to t do instead insert into other values (new.id)',
  );
  assertSuccess(t, await write('', formatRows([2, 'a'], [3, 'b'])), /wrote 2 rows/);
  t.equal(await readRows(), '(1,old,0)');
  t.equal(await readRows('other'), '(2)(3)');
});

t.test('an updatable view is loaded, and the row that violates its check option is named', postgres, async (t) => {
  const { write, sql } = await createTable(t, 'create view v as select * from t where id > 0 with check option');
  const pairs = Array.from({ length: 20_000 }, (_, index) => [index + 2, '\t\\']);
  const failure = await write('', formatRows(...pairs, [-1, 'private']), 'v');
  assertFailure(t, failure, /row 20001: .*check option/);
  t.notMatch(failure.stderr, /private/);
  assertSuccess(t, await write('', formatRows(...pairs), 'v'));
  t.equal(await sql(String.raw`select count(*) from t where name = E'\t\\' and seen = 9`), '20000');
});

t.test('a role with only INSERT loads a table under row-level security', postgres, async (t) => {
  const fixture = await createTable(
    t,
    'alter table t enable row level security; create policy p on t for insert with check (id < 10)',
  );
  await fixture.sql(`revoke temporary on database ${fixture.name} from public`);
  const role = await createRole(t, fixture, 'insert on t');
  const input = formatRows([2, 'a'], [10, 'b'], [3, null]);
  assertSuccess(t, await fixture.write('--max-errors 1', input, 't', role), /wrote 2 rows.* 1 rejected/);
  t.equal(await fixture.readRows(), '(1,old,0)(2,a,9)(3,,9)');
});

t.test('rows that a trigger drops are counted as filtered', postgres, async (t) => {
  const { write, cwd } = await createTable(
    t,
    buildTrigger('before insert on t', 'return case when new.id % 3 = 0 then new end'),
  );
  for (const [args, id] of [
    ['', 3],
    ['--max-errors 1', 6],
  ]) {
    const result = await write(`${args} --summary counts`, formatRows([id, 'a'], [4, 'b'], [5, 'c']));
    assertSuccess(t, result, /stored 1 of 3 rows: a trigger/);
    const { written, filtered } = JSON.parse(readFileSync(join(cwd, 'counts'), 'utf8'));
    t.strictSame({ written, filtered }, { written: 1, filtered: 2 });
  }
});

t.test('a constraint error does not print the other values of the row', postgres, async (t) => {
  const { write } = await createTable(t, 'alter table t add check (id < 5)');
  for (const id of [null, 5]) {
    const result = await write('', formatRows([id, 'private']));
    assertFailure(t, result, /row 1.*violates/);
    t.notMatch(result.stderr, /private/);
  }
});

t.test('generated columns are skipped, by name, by position and when listed', postgres, async (t) => {
  const { env, readRows } = await createFixture(
    t,
    `create table t (id int generated always as identity, twice int generated always as (2 * id) stored, name text);
     insert into t overriding system value values (4, default, 'a'); create table twin (like t including all)`,
  );
  for (const args of ['', '--by-position', '--column id,twice,name']) {
    await getStdout(`pg-read --table t | pg-write --table twin ${args}`, { env });
  }
  await getStdout('pg-read --table t --column id,name | pg-write --table twin --by-position', { env });
  t.equal(await readRows('twin'), '(4,8,a)'.repeat(4));
});

t.test('JSON arrays load into array columns with every digit', postgres, async (t) => {
  const { write, sql } = await createFixture(t, 'create table t (a text[], b numeric[], c jsonb[], d int[])');
  const record = String.raw`{"a":["a","b c",null,"NULL","\"\\,{}",""],"b":[[1.10],[12345678901234567890.1]],"c":[[1],"x",{"k":2}],"d":"[0:1]={1,2}"}`;
  assertSuccess(t, await write('', formatStream('a:json,b:json,c:json,d', [record])));
  t.strictSame((await sql('select * from t')).split('|'), [
    String.raw`{a,"b c",NULL,"NULL","\"\\,{}",""}`,
    '{{1.10},{12345678901234567890.1}}',
    String.raw`{[1],"\"x\"","{\"k\": 2}"}`,
    '[0:1]={1,2}',
  ]);
});

t.test('a JSON array of base64 text is a bad row in a bytea array', postgres, async (t) => {
  const { write } = await createFixture(t, 'create table t (a bytea[])');
  assertFailure(
    t,
    await write('', formatStream('a:json', [{ a: ['AP8Q'] }])),
    /row 1, column a: "AP8Q" is not a bytea/,
  );
});

t.test('an empty field is null in every type that has no empty value', postgres, async (t) => {
  const { env, readRows } = await createFixture(
    t,
    `create type mood as enum ('ok');
     create table t (a uuid, b inet, c interval, d mood, e int[], f jsonb, g varchar, h tsvector)`,
  );
  const cwd = createTempDirectory({ 'in.csv': 'a,b,c,d,e,f,g,h\n,,,,,,,x\n' });
  await getStdout('file-read --header in.csv | pg-write --table t', { env, cwd });
  t.equal(await readRows(), `(,,,,,,"",'x')`);
  await getStdout('pg-write --table t --mode overwrite', { env, input: formatStream('h', [{ h: '' }]) });
  t.equal(await readRows(), '(,,,,,,,"")');
});

t.test('money keeps its value under any lc_monetary', postgres, async (t) => {
  const server = await startPrivatePostgres({ locales: ['de_DE', 'ja_JP'] });
  t.teardown(() => server.stop());
  const { name, write, sql } = await createFixture(t, 'create table t (a money, b money[])', server);
  const input = formatStream('a:decimal,b:json', [
    { a: 12.34, b: null },
    { a: -1234, b: [7] },
  ]);
  for (const [locale, expected, summary] of [
    ['de_DE', '12.34|\n-1234.00|{7.00}', /0 filtered\)/],
    ['ja_JP', '12|\n-1234|{7}', / 1 value changed/],
  ]) {
    await sql(`alter database ${name} set lc_monetary = '${locale}.UTF-8'`);
    assertSuccess(t, await write('--mode overwrite', input), summary);
    t.equal(await sql('select a::numeric, b::numeric[] from t'), expected);
  }
});

for (const [kind, setup, nextId = '51'] of [
  ['a bigserial', 'create table t (id bigserial, name text)'],
  ['an identity', 'create table t (id int generated always as identity, name text)'],
  [
    'a descending',
    "create sequence s increment -1 maxvalue 99; create table t (id int default nextval('s'), name text)",
    '0',
  ],
  ["a view's", 'create table base (id serial, name text); create view t as select * from base'],
  [
    "a partition's",
    `create table parent (id int generated by default as identity, name text) partition by list (name);
     create table t partition of parent default`,
  ],
]) {
  t.test(`${kind} sequence is advanced past the loaded values`, postgres, async (t) => {
    const { write, sql } = await createFixture(t, setup);
    assertSuccess(t, await write('', formatRows([1, 'a'], [50, 'b'])));
    t.equal(await sql("insert into t (name) values ('c') returning id"), nextId);
  });
}

t.test('a sequence is never moved backward', postgres, async (t) => {
  const { write, sql } = await createFixture(t, "create table t (id serial, name text); select setval('t_id_seq', 90)");
  assertSuccess(t, await write('--mode overwrite', formatRows([1, 'a'])));
  t.equal(await sql("select nextval('t_id_seq')"), '91');
});

t.test('a sequence that the role cannot advance gives a warning', postgres, async (t) => {
  const fixture = await createFixture(t, 'create table t (id serial, name text)');
  const role = await createRole(t, fixture, 'all on t');
  assertSuccess(t, await fixture.write('', formatRows([5, 'a']), 't', role), /could not advance the sequence t_id_seq/);
  t.equal(await fixture.readRows(), '(5,a)');
});

t.test('an identifier that the server would truncate fails the load', postgres, async (t) => {
  const { write, readRows, sql } = await createTable(
    t,
    `create schema ${LONGEST_NAME}; create table ${LONGEST_NAME} as table t; create table ${LONGEST_NAME}.t as table t`,
  );
  const row = formatRows([2, 'a']);
  for (const [args, input, table] of [
    ['--create', formatStream('列'.repeat(22), []), 'created'],
    [`--create --column id,${LONGEST_NAME}x`, row, 'created'],
    ['--mode overwrite', row, `${LONGEST_NAME}_2027`],
    ['--mode overwrite', row, `${LONGEST_NAME}_2027.t`],
    ["--pre-sql 'delete from @table_old'", row, LONGEST_NAME],
  ]) {
    assertFailure(t, await write(args, input, table), /limit of 63 bytes/);
  }
  t.equal(await readRows(`(table ${LONGEST_NAME} union all table ${LONGEST_NAME}.t)`), '(1,old,0)(1,old,0)');
  t.equal(await sql("select to_regclass('created')"), '');
  assertSuccess(
    t,
    await write(`--create --pre-sql "select '${LONGEST_NAME}x'"`, row, `${LONGEST_NAME}.${LONGEST_NAME}`),
  );
});

t.test('--create finds a mixed-case schema', postgres, async (t) => {
  const { env, readRows } = await createFixture(t, 'create schema "Sales"');
  const script = "pg-write --create --table Sales.orders --post-sql 'update @table set id = id + 1'";
  for (const id of [1, 5]) assertSuccess(t, await runShell(script, { env, input: formatRows([id, 'a']) }));
  t.equal(await readRows('"Sales".orders'), '(3,a)(6,a)');
});
