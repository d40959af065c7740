// The paths of loads that span many batches: LOAD DATA, prepared INSERTs, and INSERT as SQL text.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import t from 'tap';
import { getService, skipUnlessRunning } from '../services/index.js';
import { createMysqlDatabase } from '../support/mysql.js';
import { edgeCaseString, SEED } from '../support/property.js';
import { startTcpProxy } from '../support/proxy.js';
import { formatStream, splitLines } from '../support/records.js';
import { createTempDirectory, getStdout, runShell, spawnShell } from '../support/shell.js';

const PREPARED_LOG = /executing the prepared INSERTs/;
const INFILE_LOG = /load data local/;

/** Each column's stream type, SQL type, arbitrary values, and a value that only the server rejects. */
const COLUMNS = {
  s: ['string', 'text', fc.oneof(edgeCaseString, fc.constantFrom('NULL', '\\N', '\0', '中'.repeat(90)))],
  latin: ['string', 'varchar(3) character set latin1', fc.constantFrom('', 'é', ' a'), '中'],
  code: ['string', 'varchar(2)', fc.constantFrom('ab', '1 '), 'ab '],
  kind: ['string', "enum('2','1','x')", fc.constantFrom('1', '2', 'x'), 'y'],
  tiny: ['long', 'tinyint', fc.integer({ min: -128, max: 127 }), 128],
  big: ['decimal(20,0)', 'bigint unsigned', fc.bigInt(0n, 2n ** 64n - 1n).map(String), '18446744073709551616'],
  wide: ['decimal(65,30)', 'decimal(65,30)', fc.stringMatching(/^-?[1-9]\d{0,34}\.\d{1,30}$/)],
  x: ['double', 'double', fc.double({ noNaN: true, noDefaultInfinity: true }).map((x) => x + 0)],
  f: ['double', 'float', fc.double({ noNaN: true, min: -1e38, max: 1e38 }).map((x) => Math.fround(x) + 0)],
  ok: ['bool', 'bit(1)', fc.boolean()],
  mask: ['long', 'bit(9)', fc.nat(511), 512],
  raw: ['bytes', 'blob', fc.uint8Array().map((bytes) => bytes.toBase64())],
  y: ['long', 'year', fc.constantFrom(0, 2026), 1800],
  day: ['date', 'date', fc.constantFrom('1000-01-01', '9999-12-31')],
  span: ['string', 'time(2)', fc.constantFrom('-838:59:59', '8:30', '00:00:00.25'), '839:00:00'],
  at: ['timestamptz', 'timestamp(3) null', fc.constant('2026-01-01T08:00:00.5+08:00'), '1960-01-01T00:00:00Z'],
  j: ['json', 'json', fc.constantFrom('{"a":"\\t中"}', '"text"', '1')],
};

/** A batch has fewer rows than this, so each bad value meets a bulk loader that has recovered from the previous one. */
const BAD_ROW_INTERVAL = 2000;

async function generateRecords() {
  const entries = Object.entries(COLUMNS);
  const arbitrary = fc.record(Object.fromEntries(entries.map(([name, [, , values]]) => [name, fc.option(values)])));
  const samples = await fc.sample(arbitrary, { seed: SEED, numRuns: 1000 });
  const badValues = entries.filter(([, column]) => column.length > 3).map(([name, [, , , value]]) => [name, value]);
  const length = BAD_ROW_INTERVAL * (badValues.length + 2);
  const records = Array.from({ length }, (_, id) => ({ id, ...samples[id % samples.length] }));
  const badIds = badValues.map(([name, value], index) => {
    const record = records[BAD_ROW_INTERVAL * (index + 2)];
    record[name] = value;
    return record.id;
  });
  const types = entries.map(([name, [type]]) => `${name}:${type}`);
  return { input: formatStream(`id:long,${types}`, records), badIds };
}

/** A proxy that announces a thread id of its own, as one that parses the protocol does. */
function startProtocolProxy(t, server) {
  return startTcpProxy(t, server, ({ from, chunk, offset }) => {
    if (from === 'server' && offset === 0) chunk[chunk.indexOf(0, 5) + 4] ^= 0x40;
  });
}

const formatIds = (rowCount, editRecord = () => {}) =>
  Array.from({ length: rowCount }, (_, id) => ({ id, name: 'x'.repeat(50), ...editRecord(id) }));
const ID_TABLE = 'create table t (id int primary key, name varchar(50), twice int as (id * 2))';

for (const service of ['mysql', 'mysql57']) {
  const servers = skipUnlessRunning(service);

  t.test(`${service}: every bulk path stores and rejects the same rows as SQL text`, servers, async (t) => {
    const definitions = Object.entries(COLUMNS).map(([name, [, sqlType]]) => `${name} ${sqlType}`);
    const database = await createMysqlDatabase(t, `create table t (id int key, ${definitions})`, getService(service));
    const { input, badIds } = await generateRecords();
    const cwd = createTempDirectory({ input });
    async function load(args, port = database.server.port) {
      await database.sql('truncate t');
      const write = `mysql-write --table t --verbose --max-errors 99 --rejects bad --session "set time_zone = '-05:00'"`;
      const script = `MYSQL_TCP_PORT=${port} ${write} ${args} < input && mysql-read --table t | cksum`;
      const { stdout, stderr, status } = await runShell(script, { ...database, cwd });
      const rejectedIds = splitLines(readFileSync(join(cwd, 'bad'), 'utf8')).map((line) => JSON.parse(line).row - 1);
      return { result: { status, checksum: stdout, rejectedIds }, log: stderr };
    }

    const proxy = await startProtocolProxy(t, database.server);
    const text = await load('--mode upsert', proxy.port);
    t.notMatch(text.log, PREPARED_LOG, 'nothing is pipelined through a proxy');
    t.has(text.result, { status: 0, rejectedIds: badIds });
    const hasInfile = (await database.sql('select @@local_infile')) === '1';
    for (const [args, expectedLog, port] of [
      ...(hasInfile ? [['--mode overwrite', INFILE_LOG, proxy.port]] : []),
      ['--mode append', hasInfile ? INFILE_LOG : PREPARED_LOG],
      ['--mode upsert', PREPARED_LOG],
      ['--mode ignore', PREPARED_LOG],
      ["--mode replace --pre-sql 'analyze table t'", PREPARED_LOG],
    ]) {
      const { result, log } = await load(args, port);
      t.strictSame(result, text.result, args);
      t.match(log, expectedLog);
    }
  });

  t.test(`${service}: a bad row keeps its number and line after the next batch was read`, servers, async (t) => {
    const database = await createMysqlDatabase(t, ID_TABLE, getService(service));
    // The client rejects the text in id, the server rejects the duplicates, and the generated column is dropped.
    const edits = { 16_000: { id: 'x' }, 16_001: { id: 1 }, 20_000: { id: 'y' }, 24_000: { id: 2 } };
    const records = formatIds(30_000, (id) => ({ twice: 0, ...edits[id] }));
    const cwd = createTempDirectory({ input: formatStream('id:string,name:string,twice:long', records) });
    await getStdout('mysql-write --table t --max-errors 4 --rejects bad < input', { ...database, cwd });
    const rejects = splitLines(readFileSync(join(cwd, 'bad'), 'utf8')).map((line) => JSON.parse(line));
    t.strictSame(
      rejects.map(({ row, raw }) => [row - 1, raw]).sort(([a], [b]) => a - b),
      Object.keys(edits).map((index) => [Number(index), JSON.stringify(records[index])]),
    );
    t.equal(await database.sql('select count(*) from t'), '29996');
  });

  t.test(`${service}: --mode ignore counts the duplicates of every batch`, servers, async (t) => {
    const setup = `${ID_TABLE}; insert into t (id) values (15000), (29999)`;
    const database = await createMysqlDatabase(t, setup, getService(service));
    const input = formatStream('id:long,name:string', formatIds(30_000));
    const { stderr } = await runShell('mysql-write --table t --mode ignore', { ...database, input });
    t.match(stderr, /wrote 29,998 rows.* 2 filtered/);
  });

  t.test(`${service}: generated ids have no gaps between batches`, servers, async (t) => {
    const setup = 'create table t (n int auto_increment primary key, id int, name text)';
    const database = await createMysqlDatabase(t, setup, getService(service));
    const input = formatStream('id:long,name:string', formatIds(20_000));
    await getStdout('mysql-write --table t', { ...database, input });
    t.equal(await database.sql('select count(*) from t where n = id + 1'), '20000');
  });

  t.test(`${service}: a MyISAM table receives each row of a large load once`, servers, async (t) => {
    const setup = "create table t (id int unique, name text) engine=MyISAM; insert into t values (20000, 'old')";
    const database = await createMysqlDatabase(t, setup, getService(service));
    const input = formatStream(
      'id:long,name:string',
      formatIds(30_000, (id) => id % 2 && { id: null }),
    );
    await getStdout('mysql-write --table t --mode ignore', { ...database, input });
    t.equal(await database.sql("select count(*), count(id), sum(name = 'old') from t"), '30000\t15000\t1');
  });
}

t.test('LOAD DATA sends a batch that spans several packets', skipUnlessRunning('mysql57'), async (t) => {
  const database = await createMysqlDatabase(t, 'create table t (id int, name longtext)', getService('mysql57'));
  const records = formatIds(5, () => ({ name: '\t'.repeat(700_000) }));
  const input = formatStream('id:long,name:string', records);
  const { stderr } = await runShell('mysql-write --table t --verbose', { ...database, input });
  t.match(stderr, INFILE_LOG);
  t.notMatch(stderr, /rollback to/);
  t.equal(await database.sql("select count(*) from t where name = repeat('\\t', 700000)"), '5');
});

t.test('a bad row fails the load while the producer is stalled', skipUnlessRunning('mysql'), async (t) => {
  const database = await createMysqlDatabase(t, ID_TABLE);
  const records = formatIds(20_000, (id) => id === 19_999 && { id: 0 });
  const child = spawnShell('mysql-write --table t', database);
  child.stdin.write(formatStream('id:long,name:string', records, { end: null }));
  t.match(await child.done, { status: 1, stderr: /row 20000: Duplicate entry/ });
  t.equal(await database.sql('select count(*) from t'), '0');
});

t.test(
  'a lock timeout in a pipelined batch fails the load and stores nothing',
  skipUnlessRunning('mysql'),
  async (t) => {
    const database = await createMysqlDatabase(t, `${ID_TABLE}; insert into t (id) values (15000)`);
    const holder = spawnShell([...database.clientArgv, '--unbuffered', database.name], { ...database, capture: false });
    holder.stdin.write('begin; select id from t where id = 15000 for update;\n');
    await new Promise((resolve) => holder.stdout.once('data', resolve));
    const input = formatStream('id:long,name:string', formatIds(20_000));
    const write = "mysql-write --table t --mode upsert --session 'set innodb_lock_wait_timeout = 1'";
    t.match(await runShell(write, { ...database, input }), { status: 1, stderr: /Lock wait timeout/ });
    holder.stdin.end();
    await holder.done;
    t.equal(await database.sql('select count(*) from t'), '1');
  },
);
