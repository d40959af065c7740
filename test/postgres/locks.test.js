import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { spawnShell } from '../support/shell.js';
import {
  assertSuccess,
  createFixture,
  createTable,
  formatRows,
  postgres,
  startLoad,
  waitForSessions,
} from './write-fixture.js';

const IS_WAITING = "wait_event_type = 'Lock'";
const IS_COPYING = "query like 'copy % from stdin'";

for (const [title, firstArgs, secondArgs = firstArgs] of [
  ['loads that delete in --pre-sql', "--table t --pre-sql 'delete from @table where id > 0'"],
  ['overwrites', '--table t --mode overwrite'],
  [
    'loads of a table and its partition',
    "--table t --pre-sql 'delete from t'",
    "--table part --pre-sql 'delete from part'",
  ],
]) {
  t.test(`of two overlapping ${title}, only the rows of the second remain`, postgres, async (t) => {
    const fixture = await createFixture(
      t,
      'create table t (id int, name text) partition by list (id); create table part partition of t default',
    );
    await fixture.sql(`alter database ${fixture.name} set default_transaction_isolation = 'repeatable read'`);
    const first = startLoad(fixture, firstArgs, formatRows([1, 'new']));
    await waitForSessions(fixture, IS_COPYING);
    const second = startLoad(fixture, secondArgs, formatRows([2, 'new']));
    await waitForSessions(fixture, `${IS_COPYING} or ${IS_WAITING}`, 2);
    assertSuccess(t, await first.finish());
    assertSuccess(t, await second.finish());
    t.equal(await fixture.readRows(), '(2,new)');
  });
}

t.test('overwrites of different partitions run concurrently', postgres, async (t) => {
  const fixture = await createFixture(
    t,
    `create table t (id int, name text) partition by list (id);
     create table one partition of t for values in (1); create table two partition of t for values in (2)`,
  );
  const first = startLoad(fixture, '--table one --mode overwrite', formatRows([1, 'new']));
  await waitForSessions(fixture, IS_COPYING);
  assertSuccess(t, await fixture.write('--mode overwrite', formatRows([2, 'new']), 'two'));
  assertSuccess(t, await first.finish());
});

for (const [phase, target] of [
  ['before its COPY', 't'],
  ['during its COPY', 'child'],
]) {
  t.test(`a load that queues behind ALTER TABLE ${phase} lets its own reader finish`, postgres, async (t) => {
    const fixture = await createTable(
      t,
      `insert into t select n, repeat('x', 1000) from generate_series(2, 30000) n; create table child (like t);
       create function lock_t() returns trigger language plpgsql as 'begin lock t in access share mode; return null; end';
       create trigger lock_t before insert on child execute function lock_t()`,
    );
    const { env, cwd, sql } = fixture;
    const write = `until [ -e go ]; do sleep 0.05; done; pg-write --table ${target} --mode overwrite`;
    const pipeline = spawnShell(`pg-read --table t | { ${write}; }`, { env, cwd, input: '', timeout: 60_000 });
    await waitForSessions(fixture, "query ilike 'copy %to stdout%'");
    const altered = sql('alter table t add note text');
    await waitForSessions(fixture, IS_WAITING);
    writeFileSync(join(cwd, 'go'), '');
    assertSuccess(t, await pipeline.done);
    await altered;
    t.equal(await sql(`select count(*) from ${target}`), '30000');
  });
}
