// --dry-run, --add-columns and schema drift.
import t from 'tap';
import { getService, skipUnlessRunning } from '../services/index.js';
import { createMysqlDatabase } from '../support/mysql.js';
import { formatStream } from '../support/records.js';
import { createTempDirectory, getStdout, runShell } from '../support/shell.js';

const buildTable = (options = '') =>
  `create table t (id int auto_increment primary key, name varchar(5), score decimal(3,1), twice int as (score * 2)) ${options};
   insert into t (name) values ('a'), ('b');`;
const NAMES = formatStream('name:string', [{ name: 'new' }]);
const formatCities = (records, options) => formatStream('name:string,city:string,at:date', records, options);
const CITY = { name: 'new', city: '北京', at: '2026-01-02' };

for (const service of ['mysql', 'mysql57']) {
  const servers = skipUnlessRunning(service);

  async function createFixture(t, setup = buildTable()) {
    const database = await createMysqlDatabase(t, setup, getService(service));
    const write = (args, input, env) =>
      runShell(`mysql-write ${args}`, { env: { ...database.env, ...env }, cwd: createTempDirectory(), input });
    const dumpState = () => database.sql('show tables; show create table t; select * from t');
    async function createUser(privileges) {
      const { name, sql } = database;
      await sql(`create user ${name} identified by '${database.server.password}'; grant ${privileges} on * to ${name}`);
      t.teardown(() => sql(`drop user ${name}`));
      return `--url mysql://${name}@${database.server.host}/${name}`;
    }
    return { ...database, write, dumpState, createUser };
  }

  for (const engine of ['InnoDB', 'MyISAM']) {
    t.test(`${service}: a dry run on ${engine} prints its steps and changes nothing`, servers, async (t) => {
      const { write, dumpState, name } = await createFixture(t, buildTable(`engine=${engine}`));
      const [state, table] = [await dumpState(), `\`${name}\`.\`t\``];
      const scripts = "--pre-sql 'update t set score = 1; create table log (n int)' --post-sql 'drop table log'";
      const result = await write(`--table t --dry-run --mode overwrite --add-columns ${scripts}`, formatCities([CITY]));
      t.match(result, { status: 0, stderr: /dry run: would write 1 row.*columns to add: city, at/ });
      t.strictSame(result.stdout.split('\n'), [
        'update t set score = 1;',
        'create table log (n int);',
        `alter table ${table} add column \`city\` longtext, add column \`at\` date;`,
        `-- would delete the 2 rows of ${table}`,
        `-- would load 1 row into ${table}`,
        'drop table log;',
        '',
      ]);
      t.has(await write('--table t --dry-run', NAMES), { status: 0, stdout: `-- would load 1 row into ${table}\n` });
      t.match(await write('--table u --create --dry-run', NAMES), {
        status: 0,
        stdout: /^create table .*`u` \(`name`/,
      });
      t.equal(await dumpState(), state);
    });
  }

  t.test(`${service}: a dry run fails where the load would`, servers, async (t) => {
    const { write, createUser } = await createFixture(t);
    const tooLong = formatStream('name:string', [{ name: 'too long' }]);
    t.match(await write('--table t --dry-run', tooLong), { status: 1, stderr: /row 1\b.*error 1406/ });
    const duplicate = formatStream('id:long', [{ id: 2 }]);
    t.match(await write('--table t --dry-run', duplicate), { status: 1, stderr: /already has .*\(id\) = \(2\)/ });
    t.match(await write('--table t --dry-run --max-errors 1', duplicate), { status: 0, stdout: /would reject/ });
    t.has(await write('--table t --dry-run', formatStream('id:long', [], { end: null })), { status: 3, stdout: '' });

    const url = await createUser('select, insert');
    t.match(await write(`${url} --table t --dry-run`, NAMES), { status: 0, stderr: /server does not check the rows/ });
    t.match(await write(`${url} --table t --dry-run --mode overwrite`, NAMES), { status: 1, stderr: /error 1142/ });
  });

  t.test(`${service}: --add-columns alters the table only for complete input that loads`, servers, async (t) => {
    const { write, dumpState, sql } = await createFixture(t, buildTable('charset=latin1'));
    const state = await dumpState();
    const args = '--table t --add-columns --mode overwrite';
    t.match(await write('--table t', formatCities([CITY])), { stderr: /city.*--add-columns/ });
    t.has(await write(args, formatCities([CITY], { end: null })), { status: 3 });
    t.has(await write(args, formatCities([CITY, { ...CITY, name: 'too long' }])), { status: 1 });
    t.equal(await dumpState(), state);

    const { stdout, stderr } = await write(`${args} --summary s && cat s`, formatCities([CITY]));
    t.match(stderr, /columns added: city, at; columns absent from the stream: score$/m);
    t.has(JSON.parse(stdout), { addedColumns: ['city', 'at'], absentColumns: ['score'] });
    t.equal(await sql('select name, city, at from t'), 'new\t北京\t2026-01-02');
    t.notMatch((await write(args, formatCities([CITY]))).stderr, /added/);
  });

  t.test(`${service}: a failure after --add-columns keeps the old rows`, servers, async (t) => {
    const { write, sql, createUser } = await createFixture(t);
    const args = "--table t --add-columns --pre-sql 'truncate t'";
    const url = await createUser('select, insert, delete, create temporary tables');
    t.match(await write(`${url} ${args}`, formatCities([CITY])), { status: 1, stderr: /"alter table .*error 1142/ });
    t.has(await write(`${args} --post-sql 'update missing set a = 1'`, formatCities([CITY])), { status: 4 });
    t.equal(await sql('select name, city from t'), 'a\tNULL\nb\tNULL');
  });

  t.test(`${service}: --add-columns accepts a table with a zero date as a default`, servers, async (t) => {
    const setup = "set sql_mode = ''; create table t (name text, since date default '0000-00-00')";
    const database = await createFixture(t, setup);
    const input = formatStream('name:string,since:date,n:long', [{ name: 'a', since: '2026-01-02', n: 1 }]);
    await getStdout('mysql-write --table t --add-columns', { ...database, input });
    t.equal(await database.sql('select * from t'), 'a\t2026-01-02\t1');
  });

  t.test(`${service}: a value too large for its column suggests widening before rejecting`, servers, async (t) => {
    const { write } = await createFixture(t);
    for (const [columns, record, args = ''] of [
      ['name:string', { name: 'too long' }],
      ['name:string', { name: 'too long' }, '--mode ignore'],
      ['id:long', { id: 2 ** 31 }],
      ['score:long', { score: 100 }],
    ]) {
      const { stderr } = await write(`--table t ${args}`, formatStream(columns, [record]));
      t.match(stderr, /row 1\b.*; widen the column \(--max-errors allows bad rows\)/);
    }
  });
}
