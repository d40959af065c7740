import * as fc from 'fast-check';
import t from 'tap';
import { getService, skipUnlessRunning } from '../services/index.js';
import { createMysqlDatabase } from '../support/mysql.js';
import { edgeCaseString, SEED } from '../support/property.js';
import { startTcpProxy } from '../support/proxy.js';
import { formatStream, parseStream } from '../support/records.js';
import { getStdout, runShell } from '../support/shell.js';

const OLD_ROWS = '1 old 1,2 keep 2';
const buildTable = (engine) =>
  `drop table if exists t; create table t (id int primary key, name varchar(5), score int default 7) engine=${engine};
   insert into t values (1, 'old', 1), (2, 'keep', 2);`;
const formatRows = (rows, options) =>
  formatStream(
    'id:long,name:string',
    rows.map(([id, name]) => ({ id, name })),
    options,
  );
const NEW_ROWS = [
  [1, 'new'],
  [3, 'added'],
];

for (const service of ['mysql', 'mysql57']) {
  const servers = skipUnlessRunning(service);

  async function createFixture(t, setup = buildTable('InnoDB')) {
    const database = await createMysqlDatabase(t, setup, getService(service));
    const write = async (args, input) => {
      const { status, stderr } = await runShell(`mysql-write --table t ${args}`, { ...database, input });
      const rows = await database.sql('select * from t order by 1');
      return { status, stderr, rows: rows.replaceAll('\t', ' ').replaceAll('\n', ',') };
    };
    return { ...database, write };
  }

  t.test(`${service}: each mode treats an existing key as documented`, servers, async (t) => {
    const { write, sql } = await createFixture(t);
    for (const [args, status, rows] of [
      ['--mode append', 1, OLD_ROWS],
      ['--mode append --max-errors 1', 0, `${OLD_ROWS},3 added 7`],
      ['--mode overwrite', 0, '1 new 7,3 added 7'],
      ['--mode upsert --key id', 0, '1 new 1,2 keep 2,3 added 7'],
      ['--mode upsert --key name', 1, OLD_ROWS],
      ['--mode replace', 0, '1 new 7,2 keep 2,3 added 7'],
      ['--mode ignore', 0, `${OLD_ROWS},3 added 7`],
    ]) {
      await sql(buildTable('InnoDB'));
      t.has(await write(args, formatRows(NEW_ROWS)), { status, rows }, args);
    }
  });

  t.test(`${service}: a value that the server would alter is a bad row, under any sql_mode`, servers, async (t) => {
    const { write } = await createFixture(t);
    const duplicates = Array.from({ length: 1100 }, () => [1, 'x']);
    const input = formatRows([...duplicates, [3, 'too long'], [4, 'a       '], [2 ** 31, 'big'], [5, 'ok']]);
    const result = await write(`--mode ignore --max-errors 3 --session "set sql_mode = ''"`, input);
    t.match(result, { status: 0, stderr: /wrote 1 row.*3 rejected/ });
    t.equal(result.rows, `${OLD_ROWS},5 ok 7`);
  });

  for (const [engine, args] of [
    ['InnoDB', "--pre-sql 'truncate table @table'"],
    ['MyISAM', "--pre-sql 'truncate table @table'"],
    ['InnoDB', "--pre-sql 'drop table t; create table t (id int primary key, name char(5), score int default 7)'"],
  ]) {
    t.test(`${service}: ${engine} with ${args} keeps its rows unless the load succeeds`, servers, async (t) => {
      const { write } = await createFixture(t, buildTable(engine));
      t.has(await write(args, formatRows(NEW_ROWS, { end: null })), { status: 3, rows: OLD_ROWS });
      t.has(await write(args, formatRows([...NEW_ROWS, [3, 'twice']])), { status: 1, rows: OLD_ROWS });
      t.has(await write(args, formatRows([])), { status: 1, rows: OLD_ROWS });
      const input = formatRows([[0, 'too long'], ...NEW_ROWS]);
      t.has(await write(`${args} --max-errors 1`, input), { status: 0, rows: '1 new 7,3 added 7' });
    });
  }

  t.test(`${service}: an append to MyISAM stores nothing if one key exists`, servers, async (t) => {
    const { write } = await createFixture(t, buildTable('MyISAM'));
    t.has(await write('', formatRows(NEW_ROWS.toReversed())), { status: 1, rows: OLD_ROWS });
  });

  t.test(`${service}: a failed --post-sql rolls back, or has status 4 after the commit`, servers, async (t) => {
    const { write } = await createFixture(t);
    const input = formatRows([[3, 'added']]);
    t.has(await write("--post-sql 'update missing set a = 1'", input), { status: 1, rows: OLD_ROWS });
    t.has(await write("--post-sql 'drop table missing'", input), { status: 4, rows: `${OLD_ROWS},3 added 7` });
  });

  t.test(`${service}: a compound statement and a change of autocommit are rejected`, servers, async (t) => {
    const { write } = await createFixture(t);
    for (const script of ['begin not atomic delete from t; end', 'set autocommit = 1']) {
      t.has(await write(`--pre-sql '${script}'`, formatRows([[3, 'added']])), { status: 2, rows: OLD_ROWS });
    }
  });

  t.test(`${service}: an empty input does not run a --post-sql that removes rows`, servers, async (t) => {
    const { write } = await createFixture(t);
    t.has(await write("--post-sql 'delete from t'", formatRows([])), { status: 1, rows: OLD_ROWS });
    t.has(await write("--post-sql 'alter table t add index (name)'", formatRows([])), { status: 0, rows: OLD_ROWS });
  });

  t.test(`${service}: emptying a table never changes another`, servers, async (t) => {
    const child = 'create table child (id int, foreign key (id) references t (id) on delete cascade)';
    const { write } = await createFixture(t, `${buildTable('InnoDB')} ${child}`);
    for (const args of ['--mode overwrite', "--pre-sql 'truncate t'"]) {
      t.match(await write(args, formatRows(NEW_ROWS)), {
        status: 1,
        stderr: /would change \w+\.child/,
        rows: OLD_ROWS,
      });
    }
  });

  t.test(`${service}: random values survive --create under an unusual session`, servers, async (t) => {
    const database = await createFixture(t, '');
    const arbitrary = fc.record({
      'a`b': fc.option(edgeCaseString.map((text) => `${text}\0`)),
      n: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map((n) => String(n >> (n & 63n))),
      x: fc.double({ noNaN: true, noDefaultInfinity: true }).map((x) => x + 0),
      raw: fc.uint8Array().map((bytes) => bytes.toBase64()),
    });
    const records = (await fc.sample(arbitrary, { seed: SEED, numRuns: 1000 })).map((record) => ({ ...record }));
    const input = formatStream('"a`b":string,n:long,x:double,raw:bytes', records);
    const write = `mysql-write --table t --create --session "set names gbk, sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI'"`;
    t.has(await runShell(write, { ...database, input: input.replace(/\["end".*\n/, '') }), { status: 3 });
    t.equal(await database.sql('show tables'), '');
    await getStdout(write, { ...database, input });
    const stored = parseStream(await getStdout('mysql-read --table t', database)).records;
    t.strictSame(
      stored.map((record) => ({ ...record, n: String(record.n) })),
      records,
    );
  });

  t.test(`${service}: instants, durations, zero ids and non-finite numbers keep their meaning`, servers, async (t) => {
    const columns = 'id int auto_increment key, at timestamp null, span time, x double, twice double as (x * 2)';
    const { write } = await createFixture(t, `create table t (${columns})`);
    const input = formatStream('id:long,at:timestamptz,span:string,x:double,twice:double', [
      { id: 0, at: '2026-01-01T08:00:00+08:00', span: '-100:00:00', x: 1, twice: 9 },
      { id: 5, at: null, span: null, x: 'NaN', twice: null },
    ]);
    const args = `--max-errors 1 --time-zone Asia/Tokyo --session "set time_zone = '-05:00'"`;
    t.has(await write(args, input), { status: 0, rows: '0 2026-01-01 00:00:00 -100:00:00 1 2' });
  });

  t.test(`${service}: an instant in a repeated hour is stored exactly, or is a bad row`, servers, async (t) => {
    const { write, sql, name } = await createFixture(t, 'create table t (id int key, at timestamp(3) null)');
    // Adelaide's offsets in 2026. Its clocks go back at 16:30 UTC on 4 April.
    await sql(`insert into mysql.time_zone values (null, 'N'); set @id = last_insert_id();
      insert into mysql.time_zone_name values ('${name}', @id);
      insert into mysql.time_zone_transition_type values (@id, 0, 34200, 0, 'ACST'), (@id, 1, 37800, 1, 'ACDT');
      insert into mysql.time_zone_transition values (@id, 1759595400, 1), (@id, 1775320200, 0), (@id, 1791045000, 1)`);
    const times = ['15:29:59.999', '15:30:00.000', '16:29:59.999', '16:30:00.000', '17:29:59.999', '17:30:00.000'];
    const records = times.map((time, id) => ({ id, at: `2026-04-04T${time}+00:00` }));
    const input = formatStream('id:long,at:timestamptz', records);
    const formatStored = (ids) => ids.map((id) => `${id} 2026-04-04 ${times[id]}`).join();
    const inZone = `--session "set time_zone = '${name}'"`;
    t.match(await write(inZone, input), { status: 1, rows: /^$/, stderr: /row 4, column at: .*zone repeats/ });
    t.has(await write(`${inZone} --max-errors 2`, input), { status: 0, rows: formatStored([0, 1, 2, 5]) });
    const inUtc = `--session "set time_zone = '+00:00'" --mode overwrite`;
    t.has(await write(inUtc, input), { status: 0, rows: formatStored([0, 1, 2, 3, 4, 5]) });
  });
}

t.test('a row over max_allowed_packet is a bad row', skipUnlessRunning('mysql57'), async (t) => {
  const database = await createMysqlDatabase(t, 'create table t (id int, name longtext)', getService('mysql57'));
  const input = formatRows([[1, 'x'.repeat(5_000_000)], ...NEW_ROWS]);
  await getStdout('mysql-write --table t --max-errors 1', { ...database, input });
  t.equal(await database.sql('select name from t'), 'new\nadded');
});

t.test('the client sends no local file', skipUnlessRunning('mysql57'), async (t) => {
  const database = await createMysqlDatabase(t, buildTable('InnoDB'), getService('mysql57'));
  const script = `echo 9 > "$HOME/rows"; mysql-write --table t --post-sql "load data local infile '$HOME/rows' into table t"`;
  const { stderr } = await runShell(`${script} --allow-empty`, { ...database, input: formatRows([]) });
  t.match(stderr, /requested a local file, which is never sent/);
  t.equal(await database.sql('select count(*) from t'), '2');
});

t.test('a lost response to the commit has status 4', skipUnlessRunning('mysql57'), async (t) => {
  const database = await createMysqlDatabase(t, buildTable('InnoDB'), getService('mysql57'));
  let isCommitSent = false;
  const { port } = await startTcpProxy(t, database.server, ({ from, chunk }) => {
    if (from === 'server') return isCommitSent && 'reset';
    isCommitSent ||= chunk.includes('commit and');
  });
  const input = formatRows([[3, 'added']]);
  const { status, stderr } = await runShell(`MYSQL_TCP_PORT=${port} mysql-write --table t`, { ...database, input });
  t.match({ status, stderr }, { status: 4, stderr: /may or may not be committed/ });
});
