// --list and --describe on the relational readers.
import t from 'tap';
import { createRole } from '../postgres/write-fixture.js';
import { getService, skipUnlessRunning } from '../services/index.js';
import { createMysqlDatabase } from '../support/mysql.js';
import { createDatabase } from '../support/postgres.js';
import { parseStream } from '../support/records.js';
import { getStdout, runShell } from '../support/shell.js';

const readRows = async (script, env) => parseStream(await getStdout(script, { env })).records.map(Object.values);
/** Reads each listed table under the name that the listing gives. */
const readListedTables = (reader, env) =>
  getStdout(
    `${reader} --list --plain | jq -r .name | while IFS= read -r name; do ${reader} --table "$name" --plain; done | jq -j .id`,
    { env },
  );

t.test(
  'pg-read --list emits the readable tables under names that --table accepts',
  skipUnlessRunning('postgres'),
  async (t) => {
    const database = await createDatabase(
      t,
      `create table "Order, ""Items""" as select 1 id; create table "user" as select 2 id; analyze "user";
     create schema sales; create view sales."a.b" as select 3 id; create table sales.days (id int) partition by list (id);
     create table sales.days_4 partition of sales.days default; insert into sales.days values (4);
     create materialized view sales."log_[0-1]" as select 5 id`,
    );
    t.strictSame(await readRows('pg-read --list', database.env), [
      ['"Order, ""Items"""', 'table', null, 'public'],
      ['"user"', 'table', 1, 'public'],
      ['sales."a.b"', 'view', null, 'sales'],
      ['sales.days', 'table', null, 'sales'],
      ['sales.days_4', 'partition', null, 'sales'],
      ['"sales"."log_[0-1]"', 'materialized view', null, 'sales'],
    ]);
    t.equal(await readListedTables('pg-read', database.env), '123445');
    const roleEnv = await createRole(t, database, 'select on "user"', 'select on sales.days');
    t.strictSame(await readRows('pg-read --list', { ...database.env, ...roleEnv }), [['"user"', 'table', 1, 'public']]);
  },
);

t.test('pg-read --describe emits the columns without running the query', skipUnlessRunning('postgres'), async (t) => {
  const { env } = await createDatabase(t, 'create table t (id int, code varchar(5), paid numeric(12,2), tags text[])');
  t.strictSame(await readRows('pg-read --table t --exclude-column id --describe', env), [
    ['code', 'string', 'character varying(5)'],
    ['paid', 'decimal(12,2)', 'numeric(12,2)'],
    ['tags', 'string', 'text[]'],
  ]);
  t.strictSame(await readRows("pg-read --describe --sql 'select 1 / 0 as n, now()::timestamp(3) as n'", env), [
    ['n', 'long', 'integer'],
    ['n_2', 'timestamp(3)', 'timestamp(3) without time zone'],
  ]);
});

for (const service of ['mysql', 'mysql57']) {
  t.test(`mysql-read --list emits names that --table accepts (${service})`, skipUnlessRunning(service), async (t) => {
    const { env, name } = await createMysqlDatabase(
      t,
      'create table `a, ``b``` as select 1 id; create table `log_[0-1]` as select 2 id; create view `order` as select 3 id',
      getService(service),
    );
    t.strictSame(
      (await readRows('mysql-read --list', env)).map((row) => row.toSpliced(2, 1)),
      [
        ['`a, ``b```', 'table', name],
        ['`log_[0-1]`', 'table', name],
        ['order', 'view', name],
      ],
    );
    t.equal(await readListedTables('mysql-read', env), '123');
    const { host, port, user } = getService(service);
    const allRows = await readRows(`mysql-read --list --url mysql://${user}@${host}:${port}`, {
      MYSQL_PWD: env.MYSQL_PWD,
    });
    t.strictSame(
      allRows.filter(([, kind, , schema]) => kind === 'view' && [name, 'sys'].includes(schema)),
      [[`${name}.order`, 'view', null, name]],
      'without a default database, names are qualified',
    );
  });

  t.test(`mysql-read --describe emits the declared types (${service})`, skipUnlessRunning(service), async (t) => {
    const setup = "create table Items (Code varchar(5), paid decimal(12,2), os enum('ios','web'))";
    const { env } = await createMysqlDatabase(t, setup, getService(service));
    t.strictSame(await readRows("mysql-read --describe --sql 'select code c, paid, os, 1 + 1 n from Items i'", env), [
      ['c', 'string', 'varchar(5)'],
      ['paid', 'decimal(12,2)', 'decimal(12,2)'],
      ['os', 'string', "enum('ios','web')"],
      ['n', 'long', null],
    ]);
  });
}

t.test('--list with a table is a usage error that suggests --describe', async (t) => {
  for (const reader of ['pg-read', 'mysql-read']) {
    t.match(await runShell(`${reader} --list --table t`), { status: 2, stderr: /give --describe/ });
  }
});
