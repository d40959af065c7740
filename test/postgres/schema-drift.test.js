import t from 'tap';
import { readDirectory } from '../support/files.js';
import { formatStream } from '../support/records.js';
import { runShell } from '../support/shell.js';
import {
  assertFailure,
  assertSuccess,
  createFixture,
  createTable,
  formatRows,
  postgres,
  startLoad,
  waitForSessions,
} from './write-fixture.js';

const COLUMNS = 'id:long,NAME,Paid:decimal(5,2),tags:json';
const formatWiderRow = (id, options) => formatStream(COLUMNS, [{ id, NAME: 'new', Paid: 1.5, tags: '[]' }], options);

t.test('pg-write --add-columns adds columns in the transaction, and reports the drift', postgres, async (t) => {
  const { write, readRows, cwd } = await createTable(t);
  assertFailure(t, await write('', formatWiderRow(2)), /"Paid" matches no .*; add it with --add-columns/);
  assertFailure(t, await write('--add-columns', formatWiderRow(2, { end: null })), /pg-write/, 3);
  assertFailure(t, await write('--add-columns --by-position', formatWiderRow(2)), /matches columns by name/, 2);
  t.equal(await readRows(), '(1,old,0)');

  const result = await write('--add-columns --mode upsert --summary done', formatWiderRow(2));
  assertSuccess(t, result, /; columns added: Paid, tags; columns absent from the stream: seen\n$/);
  t.equal(await readRows(), '(1,old,0,,)(2,new,9,1.50,[])');
  const { addedColumns, widenedColumns, absentColumns } = JSON.parse(readDirectory(cwd).done);
  t.strictSame([addedColumns, widenedColumns, absentColumns], [['Paid', 'tags'], undefined, ['seen']]);
  assertSuccess(t, await write('--add-columns', formatWiderRow(3)), /s; columns absent from the stream: seen\n$/);
});

t.test('pg-write does not report generated or deliberately omitted columns as absent', postgres, async (t) => {
  const { write } = await createFixture(
    t,
    `create table t (a serial, b int generated always as identity, c int generated always as (id) stored, id int, name text)`,
  );
  assertSuccess(t, await write('', formatRows([1, 'a'])), /\/s\n$/);
  assertSuccess(t, await write('--column id', formatStream('n:long', [{ n: 2 }])), /\/s\n$/);
});

t.test('pg-write --add-columns locks the table only after its input has ended', postgres, async (t) => {
  const fixture = await createTable(t);
  const loads = [2, 3].map((id) => startLoad(fixture, '--table t --add-columns', formatWiderRow(id)));
  await waitForSessions(fixture, "state = 'idle in transaction' and query like '%Paid%'", 2);
  t.equal(await fixture.readRows(), '(1,old,0)');
  const results = await Promise.all(loads.map((load) => load.finish()));
  for (const result of results) assertSuccess(t, result);
  t.equal(results.filter(({ stderr }) => stderr.includes('columns added')).length, 1);
});

t.test('pg-write --add-columns does not deadlock with a reader of the same table', postgres, async (t) => {
  const { env, sql } = await createFixture(t, 'create table t as select generate_series(1, 50000) as id');
  const script = "pg-read --table t --column 'id, -id as negated' | pg-write --table t --add-columns --mode overwrite";
  assertSuccess(t, await runShell(script, { env }));
  t.equal(await sql('select count(*) from t where negated = -id'), '50000');
});

t.test('pg-write suggests widening a column before rejecting a value that is too large', postgres, async (t) => {
  const { write } = await createFixture(t, 'create table t (id smallint, name varchar(3), paid numeric(3,1))');
  const inputs = [formatRows([1, 'long']), formatRows([40000, 'a']), formatStream('paid:long', [{ paid: 100 }])];
  for (const input of inputs) {
    assertFailure(t, await write('', input), /column \w+: .*; widen the column \(--max-errors allows bad rows\)/);
  }
});
