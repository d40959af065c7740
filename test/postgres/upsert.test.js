import t from 'tap';
import { formatStream } from '../support/records.js';
import {
  assertFailure,
  assertSuccess,
  buildTrigger,
  createFixture,
  createTable,
  formatRows,
  postgres,
} from './write-fixture.js';

const UPSERT = '--mode upsert';
const formatScores = (...pairs) =>
  formatStream(
    'id:long,seen:long',
    pairs.map(([id, seen]) => ({ id, seen })),
  );

for (const constraint of ['alter name set not null', 'add check (name is not null)']) {
  t.test(`an upsert of some columns updates a row despite "${constraint}" on another`, postgres, async (t) => {
    const { write, readRows } = await createTable(t, `alter table t ${constraint}`);
    assertSuccess(t, await write(UPSERT, formatScores([1, 4], [1, 5])), /wrote 2 rows/);
    t.equal(await readRows(), '(1,old,5)');
    assertFailure(t, await write(UPSERT, formatScores([1, 6], [2, 6])), /violates/);
    assertSuccess(t, await write(`${UPSERT} --max-errors 1`, formatScores([1, 7], [2, 7])), / 1 rejected/);
    t.equal(await readRows(), '(1,old,7)');
  });
}

t.test('an upsert inserts an identity column and never updates it', postgres, async (t) => {
  const { write, readRows } = await createFixture(
    t,
    "create table t (id int generated always as identity, name text unique, seen int); insert into t (name) values ('a')",
  );
  const input = formatStream('id:long,name,seen:long', [
    { id: 7, name: 'a', seen: 1 },
    { id: 8, name: 'b', seen: 2 },
    { id: 9, name: 'b', seen: 3 },
  ]);
  assertSuccess(t, await write(`${UPSERT} --key name`, input));
  t.equal(await readRows(), '(1,a,1)(8,b,3)');
});

for (const [path, extraColumn, suffix] of [
  ['ON CONFLICT', '', ''],
  ['a match before the insert', ", note text default 'n' check (note <> '')", ',n'],
]) {
  t.test(`an upsert through ${path} treats null keys as its index does`, postgres, async (t) => {
    const { write, readRows } = await createFixture(
      t,
      `create table t (id int unique nulls not distinct, name text ${extraColumn}); insert into t values (null, 'old');
       create table plain (id int unique, name text ${extraColumn})`,
    );
    const input = formatRows([null, 'a'], [null, 'b']);
    assertSuccess(t, await write(`${UPSERT} --key id`, input));
    t.equal(await readRows(), `(,b${suffix})`);
    assertSuccess(t, await write(`${UPSERT} --key id`, input, 'plain'));
    t.equal(await readRows('plain'), `(,a${suffix})(,b${suffix})`);
  });

  t.test(`an upsert through ${path} compares keys in the collation of its index`, postgres, async (t) => {
    const { write, readRows } = await createFixture(
      t,
      `create collation ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
       create table t (id int, name text ${extraColumn}); create unique index on t (name collate ci);
       insert into t values (0, 'Ann')`,
    );
    assertSuccess(t, await write(`${UPSERT} --key name`, formatRows([1, 'ann'], [2, 'ANN'])));
    t.equal(await readRows(), `(2,Ann${suffix})`);
  });
}

t.test('an upsert compares keys with the operator of its index, in any schema', postgres, async (t) => {
  const { write, readRows } = await createFixture(
    t,
    `create schema ext; create extension citext schema ext;
     create table t (id int, name ext.citext primary key, note text not null); insert into t values (0, 'Ann', 'n')`,
  );
  assertSuccess(t, await write(UPSERT, formatRows([1, 'ann'], [2, 'ANN'])));
  t.equal(await readRows(), '(2,Ann,n)');
});

for (const [target, setup, table = 't'] of [
  ['a view', 'create view v as select * from t', 'v'],
  [
    'a table with a rule',
    'create table log (id int); create rule r as on update to t do also insert into log values (1)',
  ],
  ['a table with a deferrable key', 'alter table t drop constraint t_pkey, add primary key (id) deferrable'],
]) {
  t.test(`an upsert into ${target} updates and inserts`, postgres, async (t) => {
    const { write, readRows } = await createTable(t, setup);
    assertSuccess(
      t,
      await write(`${UPSERT} --key id`, formatRows([1, 'a'], [2, 'b'], [2, 'c']), table),
      /wrote 3 rows/,
    );
    t.equal(await readRows(), '(1,a,0)(2,c,9)');
  });
}

t.test('an upsert on columns without a unique index fails', postgres, async (t) => {
  const { write } = await createTable(t);
  assertFailure(t, await write(`${UPSERT} --key name`, formatRows([1, 'a'])), /no unique index on exactly \(name\)/);
});

t.test('an upsert reports the updates that a trigger drops', postgres, async (t) => {
  const { write } = await createTable(t, buildTrigger('before update on t', 'return null'));
  assertSuccess(t, await write(UPSERT, formatRows([1, 'a'], [2, 'b'])), /wrote 1 row .* 1 filtered/);
});
