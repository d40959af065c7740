import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { createDatabase } from '../support/postgres.js';
import { formatStream, splitLines } from '../support/records.js';
import { getStdout, quoteShellWord } from '../support/shell.js';
import { createTable, formatRows, postgres } from './write-fixture.js';

t.test('each mode leaves the expected rows, and emptying a table requires --allow-empty', postgres, async (t) => {
  const { write, readRows } = await createTable(t);
  t.match(await write('', formatRows([2, ''], [3, null])), { status: 0, stderr: /wrote 2 rows to .* table t / });
  t.equal(await readRows(), '(1,old,0)(2,"",9)(3,,9)');
  await write('--mode upsert', formatRows([1, 'first'], [4, 'd'], [1, 'last']));
  t.equal(await readRows(), '(1,last,0)(2,"",9)(3,,9)(4,d,9)');
  await write('--mode overwrite', formatRows([5, 'e']));
  t.equal(await readRows(), '(5,e,9)');
  t.match(await write('--mode overwrite', formatRows()), { status: 1, stderr: /--allow-empty/ });
  t.match(await write("--pre-sql 'truncate @table'", formatRows()), { status: 1, stderr: /--allow-empty/ });
  t.equal(await readRows(), '(5,e,9)');
  await write('--mode overwrite --allow-empty', formatRows());
  t.equal(await readRows(), '');
});

t.test('a load that fails anywhere changes nothing', postgres, async (t) => {
  const { write, readRows } = await createTable(t);
  for (const [args, input, status, message] of [
    ['--mode overwrite', formatRows([2, 'a'], [3, 'b'], [2, 'c']), 1, /t, row 3: duplicate key/],
    ['--mode overwrite', formatRows([2, 'a'], [3_000_000_000, 'b']), 1, /row 2, column id: .*32 bits/],
    ['--mode overwrite', formatRows([2, 'a\0']), 1, /row 1/],
    ['--mode overwrite', formatStream('id:long', [{ id: 2 }], { end: null }), 3, /stopped/],
    [
      "--pre-sql 'begin; truncate t; commit' --post-sql 'select 1/0'",
      formatRows([2, 'a']),
      1,
      /"select 1\/0": division/,
    ],
    ["--pre-sql 'rollback'", formatRows([2, 'a']), 2, /one transaction/],
    ['', formatStream('id:long,nmae', []), 1, /"nmae".*input: id:long,nmae:string; destination: id:long,name/],
    ['--by-position', formatRows([2, 'a']), 1, /by position needs 3 input columns, got 2/],
  ]) {
    const result = await write(args, input);
    t.equal(result.status, status, `${args} ${message}`);
    t.equal(splitLines(result.stderr).length, 1);
    t.match(result.stderr, message);
    t.equal(await readRows(), '(1,old,0)');
  }
});

t.test('preSql and postSql run in order, and a vacuum after the commit', postgres, async (t) => {
  const { write, readRows } = await createTable(t);
  const args = "--pre-sql 'update @table set seen = 1' --post-sql 'update t set seen = seen + 1; vacuum analyze t'";
  t.equal((await write(args, formatRows([2, 'a']))).status, 0);
  t.equal(await readRows(), '(1,old,2)(2,a,10)');
});

t.test('listed columns match by position, with a warning if their names differ', postgres, async (t) => {
  const { write, readRows } = await createTable(t);
  t.match(await write('--column id,seen', formatStream('seen:long,id:long', [{ seen: 7, id: 8 }])), {
    status: 0,
    stderr: /by position, seen goes into the column id/,
  });
  t.equal(await readRows(), '(1,old,0)(7,,8)');
});

t.test('under --max-errors, each row that the server rejects is reported', postgres, async (t) => {
  const { write, sql, cwd } = await createTable(
    t,
    `create table names (name text primary key); insert into names values ('old'), ('ok');
     alter table t add foreign key (name) references names deferrable initially deferred, add check (id <> 500)`,
  );
  const pairs = Array.from({ length: 30_000 }, (_, n) => [n + 1, n === 19_999 ? 'unknown' : 'ok']);
  t.match(await write('--max-errors 3', formatRows(...pairs, [7, 'ok'])), { status: 1, stderr: /more than the 3/ });
  t.match(await write('--max-errors 4 --rejects bad', formatRows(...pairs, [7, 'ok'])), {
    status: 0,
    stderr: /wrote 29,997 rows.* 4 rejected/,
  });
  t.strictSame(
    splitLines(readFileSync(join(cwd, 'bad'), 'utf8')).map((line) => JSON.parse(line).row),
    [1, 500, 20_000, 30_001],
  );
  t.equal(await sql('select count(*) from t'), '29998');
  t.match(await write('--mode upsert --max-errors 1', formatRows([1, 'ok'], [500, 'ok'], [20_000, 'old'])), {
    status: 0,
  });
  t.equal(await sql("select string_agg(name, ' ' order by id) from t where id in (1, 500, 20000)"), 'ok old');
});

t.test('values that a column changes are counted', postgres, async (t) => {
  const { write, sql } = await createTable(t, 'alter table t add paid numeric(6,2), add at timestamp(3), add x float8');
  const input = formatStream('id:long,paid:decimal,at:timestamp,x:decimal', [
    { id: 2, paid: 1.005, at: '2024-12-31T23:59:59.9999', x: '12345678901234567.89' },
  ]);
  t.match(await write('', input), { status: 0, stderr: / 3 values changed/ });
  t.equal(await sql('select paid, at from t where id = 2'), '1.01|2024-12-31 23:59:59.999');
});

t.test('--create quotes any name, and concurrent loads create the table once', postgres, async (t) => {
  const { env, sql } = await createDatabase(t);
  const name = '-t"; drop $x `y`';
  const input = formatStream('"a\\"\\n$1":decimal(5,1),user:bool', [{ 'a"\n$1': 1.5, user: true }]);
  const loads = [1, 2, 3].map(() =>
    getStdout(`pg-write --table ${quoteShellWord(name)} --create --mode overwrite`, { env, input }),
  );
  await Promise.all(loads);
  t.equal(await sql(`select to_json(t) from "${name.replace('"', '""')}" t`), '{"a\\"\\n$1":1.5,"user":true}');
});

t.test('a table can be rewritten from itself', postgres, async (t) => {
  const { env, readRows } = await createTable(t);
  await getStdout('pg-read --table t | rec-filter sed s/old/new/ | pg-write --table t --mode overwrite', { env });
  t.equal(await readRows(), '(1,new,0)');
});

t.test(
  "a large table can be rewritten from itself under a truncate, which needs its reader's lock",
  postgres,
  async (t) => {
    const { env, sql } = await createTable(
      t,
      "insert into t select n, repeat('x', 100), 1 from generate_series(2, 200000) n",
    );
    const write = `pg-write --table t --pre-sql 'truncate t' --post-sql "update t set name = current_setting('lock_timeout') where id = 1"`;
    for (const read of ['--where "id <> 2"', '--where "id <> 3" --split-pk id --channels 3 --always-split']) {
      await getStdout(`pg-read --table t ${read} | ${write}`, { env });
    }
    t.equal(await sql('select count(*), sum(seen), min(name) from t'), '199998|199997|1h');
  },
);

t.test("an overwrite never cascades into another table's rows", postgres, async (t) => {
  const { write, sql } = await createTable(
    t,
    'create table child (id int references t on delete cascade); insert into child values (1)',
  );
  t.match(await write('--mode overwrite', formatRows([1, 'a'])), { status: 1, stderr: /would also change child/ });
  t.equal(await sql('select count(*) from child'), '1');
});
