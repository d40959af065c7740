// A read neither changes its source nor reports a partial result as complete.
import t from 'tap';
import { skipUnlessRunning } from '../services/index.js';
import { createDatabase } from '../support/postgres.js';
import { getStdout, runShell } from '../support/shell.js';

const postgres = skipUnlessRunning('postgres');

t.test('a read leaves its source unchanged', postgres, async (t) => {
  const { env, sql } = await createDatabase(
    t,
    `create table t (n int); create sequence s; create view numbered as select nextval('s');
     create procedure purge() language plpgsql as 'begin delete from t; commit; end'`,
  );
  for (const [query, expectedError] of [
    ['delete from t; commit; select 1', /transaction control is not allowed.*"commit"/],
    ['delete from t; /* done */ END work; select 1', /transaction control/],
    ['delete from t; commit and chain; select 1', /transaction control/],
    ['delete from t; commit', /transaction control/],
    ['rollback; delete from t; select 1', /transaction control/],
    ['abort; call purge(); select 1', /transaction control/],
    ["delete from t; prepare /**/ transaction 'a'; select 1", /transaction control/],
    ["delete from t -- \u2028 '\n; commit -- '\n; select 1", /transaction control/],
    ['call purge(); select 1', /invalid transaction termination/],
    ['copy t to stdout; select 1', /COPY is not allowed/],
    ["select setval('s', 50)", /cannot call setval\(\)/],
    ["do 'begin perform setval(''s'', 50); end'; select 1", /cannot call setval\(\)/],
    ['select * from numbered', /cannot call nextval\(\)/],
    [
      String.raw`set standard_conforming_strings = off; delete from t where 'a\'' <> ''; commit; --'` + '\n; select 1',
      /multiple commands/,
    ],
  ]) {
    await t.test(`${query.replace(/[\n\u2028]/g, ' ')} fails`, async (t) => {
      await sql("truncate t; insert into t values (1); select setval('s', 7)");
      const { status, stderr } = await runShell(['pg-read', '--sql', query], { env });
      t.not(status, 0);
      t.match(stderr, expectedError);
      t.equal(await sql('select (select count(*) from t), last_value from s'), '1|7');
    });
  }
});

for (const mode of [[], ['--cursor']]) {
  t.test(`a query may use temporary tables with ${mode[0] ?? 'COPY'}`, postgres, async (t) => {
    const { env } = await createDatabase(
      t,
      `create function report() returns setof int language plpgsql
       as 'begin create temp table doubled as select 2 * n from staged; return query table doubled; end'`,
    );
    const query = 'create temp table staged as select 21 as n; select * from report()';
    t.equal(await getStdout(['pg-read', '--plain', '--sql', query, ...mode], { env }), '{"report":42}\n');
  });
}

t.test('row-level security', postgres, async (t) => {
  const { env, sql, name } = await createDatabase(t);
  await sql(
    `create role ${name} login password 'secret'; create table t (n int); insert into t values (1), (2);
     alter table t enable row level security; create policy first_only on t using (n = 1);
     create view v with (security_invoker) as table t; create table open as table t;
     grant select on t, v, open to ${name}`,
  );
  const restricted = { ...env, PGUSER: name, PGPASSWORD: 'secret' };

  for (const source of ['--table t', '--table v', "--sql 'select n from open join t using (n)'"]) {
    await t.test(`${source} gives the visible rows and a warning`, async (t) => {
      const { status, stdout, stderr } = await runShell(`pg-read ${source} --plain`, { env: restricted });
      t.equal(status, 0);
      t.equal(stdout, '{"n":1}\n');
      t.match(stderr, /^pg-read: only the rows that a row-level security policy allows are read: .* table "t"\n$/);
    });
  }

  await t.test('there is no warning where no policy applies', async (t) => {
    const expected = { status: 0, stdout: '{"n":1}\n{"n":2}\n', stderr: '' };
    t.strictSame(await runShell('pg-read --table t --plain', { env }), expected);
    t.strictSame(await runShell('pg-read --table open --plain', { env: restricted }), expected);
  });
});

t.test('gin_fuzzy_search_limit drops no rows', postgres, async (t) => {
  const { env } = await createDatabase(
    t,
    'create table t as select array[1] as a from generate_series(1, 5000); create index on t using gin (a)',
  );
  const PGOPTIONS = '-c gin_fuzzy_search_limit=10 -c enable_seqscan=off';
  t.equal(
    await getStdout(`pg-read --table t --where "a @> '{1}'" --plain | wc -l`, { env: { ...env, PGOPTIONS } }),
    '5000\n',
  );
});

t.test('a cursor rejects a row over 64 MiB', postgres, async (t) => {
  const { env } = await createDatabase(t);
  const query = "select repeat('x', n)::bytea from unnest(array[1, 34000000]) as n";
  const { status, stderr } = await runShell(`pg-read --cursor --sql "${query}" > /dev/null`, { env });
  t.equal(status, 1);
  t.match(stderr, /^pg-read: a row is longer than the limit of 64 MiB \[query "select repeat.*\]\n$/);
});
