// The embedded warehouse's directory: its paths, its listing, and what a query may do to it.
import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { runInDuckDb } from '../parquet/support.js';
import { formatStream } from '../support/records.js';
import { getStdout, quoteShellWord } from '../support/shell.js';
import { createWarehouse, formatIdStream, WAREHOUSE_CONFIGS } from './warehouses.js';

for (const [directory, sibling] of [
  ['wh[1]', 'wh1'],
  ['wh*', 'wh1'],
  ['w?/x', 'wh/x'],
  ['a\\b*', 'a/b1'],
]) {
  t.test(`the path ${directory} is literal, and does not match ${sibling}`, async (t) => {
    const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
    const server = `--server ${quoteShellWord(`local:${directory}`)}`;
    await warehouse.load(`--server local:${sibling} --table t --partition d`, formatIdStream(99));
    await warehouse.load(`${server} --table t --partition d`, formatIdStream(1));
    await warehouse.load(`${server} --table t --partition d`, formatIdStream(2));
    await warehouse.load(`${server} --table t --partition d --from-sql 'SELECT 3 AS id'`);
    await warehouse.load(`${server} --table t --partition d --mode upsert --key id`, formatIdStream(3));
    const readCommand = `ae-read ${server} --sql 'SELECT id FROM t ORDER BY id' | stream-write`;
    t.equal(await getStdout(readCommand, warehouse.getShellOptions()), '1\n2\n3\n');
  });
}

t.test('a query can list tables that it does not name', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  for (const table of ['orders', 'users']) await warehouse.load(`--table ${table} --partition d`, formatIdStream(1));
  const listings = [
    'show tables',
    'show tables from temp',
    'SHOW TABLES FROM hive.temp',
    "SELECT table_name AS name FROM information_schema.tables WHERE table_catalog = 'hive' ORDER BY 1",
  ];
  for (const sql of listings) {
    t.strictSame(await warehouse.queryRecords(sql), [{ name: 'orders' }, { name: 'users' }], sql);
  }
});

const WRITING_QUERIES = [
  "SELECT $$'$$); COPY (SELECT 1) TO 'written'; SELECT ($$'$$",
  String.raw`SELECT E'\''); COPY (SELECT 1) TO 'written'; SELECT (E'\''`,
  "SELECT 1 /* /* */ ' */); COPY (SELECT 1) TO 'written'; SELECT (1 /* /* */ ' */ + 1",
  "WITH copied AS (COPY (SELECT 1) TO 'written') SELECT 1",
  "FROM enable_logging(storage = 'file', storage_path = 'written')",
  "FROM enable_profiling(format = 'json', save_location = 'written.json')",
];
for (const sql of WRITING_QUERIES) {
  t.test(`ae-read fails, and writes no file, for: ${sql}`, async (t) => {
    const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
    const { status } = await warehouse.runShell(`ae-read --sql ${quoteShellWord(sql)}`);
    t.not(status, 0);
    t.strictSame(readdirSync(warehouse.cwd), []);
  });
}

const NULL_ROW = {
  note: null,
  paid: null,
  amount: null,
  zoned: null,
  at: null,
  day: null,
  ratio: null,
  flag: null,
  raw: null,
  added: null,
};
/** The rows of fixtures/warehouse-0.1.0, which that release wrote. It stored `amount` and `zoned` as text. */
const FIXTURE_ROWS = [
  {
    id: 1,
    note: 'a\n中',
    paid: 9.5,
    amount: '0.12345678901234567890',
    zoned: '2024-05-06T07:08:09.5+05:30',
    at: '2024-05-06T07:08:09.000456',
    day: '2024-05-06',
    ratio: 0.1,
    flag: true,
    raw: 'AP8=',
    added: null,
    $pt: 'a/b',
  },
  { id: 2, ...NULL_ROW, $pt: 'a/b' },
  { id: 3, ...NULL_ROW, added: 'new', $pt: '20270101' },
];

async function copyFixture(name = 'warehouse-0.1.0') {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  cpSync(join(import.meta.dirname, 'fixtures', name), join(warehouse.cwd, 'warehouse'), { recursive: true });
  return warehouse;
}

t.test('a warehouse written by release 0.1.0 has all its rows', async (t) => {
  const warehouse = await copyFixture();
  t.strictSame(await warehouse.queryRecords('FROM orders ORDER BY id'), FIXTURE_ROWS);
});

t.test('a warehouse written by release 0.1.0 accepts an append, and keeps its types', async (t) => {
  const warehouse = await copyFixture();
  const record = { id: 4, amount: '0.00000000000000000001', zoned: '2027-01-01T00:00:00-03:00', added: 'newer' };
  const input = formatStream('id:long,amount:decimal,zoned:timestamptz,added:string', [record]);
  await warehouse.load('--table orders --partition a/b --appid app', input);
  t.strictSame(await warehouse.queryRecords('FROM orders ORDER BY id'), [
    ...FIXTURE_ROWS,
    { ...NULL_ROW, ...record, $pt: 'a/b' },
  ]);
});

t.test('the DuckDB shell reads a partition with files of release 0.1.0 and appended ones', async (t) => {
  const warehouse = await copyFixture();
  await warehouse.load('--table orders --partition a/b --appid app', formatIdStream(4));
  const sql = `SELECT id, "$pt" FROM read_parquet('%warehouse/temp/orders/*/*.parquet', union_by_name = true) ORDER BY 1`;
  t.strictSame(await runInDuckDb(warehouse.cwd, sql), [
    ['1', 'a/b'],
    ['2', 'a/b'],
    ['3', '20270101'],
    ['4', 'a/b'],
  ]);
});

const OLD_ROW = { id: 1, note: 'old', at: '2027-01-01T00:00:00' };
const NEW_ROWS = [
  { id: 2, note: 'a\n\x01\\中', at: '2027-01-02T03:04:05.000006' },
  { id: 3, note: null, at: null },
];
/**
 * The tables of fixtures/interrupted-warehouse-0.1.0, with their rows before and after recovery. Release 0.1.0 was killed
 * just before its rename, or for `published` just after it, in an overwrite or, for `appended`, an append.
 */
const INTERRUPTED_TABLES = {
  piped: [[OLD_ROW], NEW_ROWS],
  queried: [[OLD_ROW], [{ ...NEW_ROWS[0], note: 'q' }]],
  published: [NEW_ROWS, NEW_ROWS],
  appended: [[OLD_ROW], [OLD_ROW]],
};

t.test('the next load finishes the interrupted overwrites of release 0.1.0, and discards its appends', async (t) => {
  const warehouse = await copyFixture('interrupted-warehouse-0.1.0');
  for (const [table, [rowsBefore, rowsAfter]] of Object.entries(INTERRUPTED_TABLES)) {
    const sql = `SELECT id, note, "at" FROM ${table} ORDER BY id`;
    t.strictSame(await warehouse.queryRecords(sql), rowsBefore, `${table}, before`);
    await warehouse.load(`--table ${table} --partition d`, formatIdStream(9));
    t.strictSame(await warehouse.queryRecords(sql), [...rowsAfter, { id: 9, note: null, at: null }], `${table}, after`);
  }
  t.strictSame(await warehouse.listTempTables(), []);
});

t.test('an interrupted overwrite of release 0.1.0 does not restore a dropped partition', async (t) => {
  const warehouse = await copyFixture('interrupted-warehouse-0.1.0');
  await getStdout('ae-table drop-partition piped d', warehouse.getShellOptions());
  await warehouse.load('--table piped --partition e', formatIdStream(9));
  t.strictSame(await warehouse.getIdsByPartition('piped'), { e: [9] });
});

t.test('a table of a later layout version is rejected', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  await warehouse.load('--table t --partition d', formatIdStream(1));
  const script = `sed -i 's/"version":2/"version":3/' warehouse/temp/t/_table.ndjson && ae-read --sql 'FROM t'`;
  t.match(await warehouse.runShell(script), { status: 1, stderr: /_table.ndjson has version 3, expected at most 2/ });
});

t.test("columns may have the names of DuckDB's virtual columns", async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const record = { filename: 'a', file_index: 7, file_row_number: 8, "it's": 'b' };
  const input = formatStream(`filename:string,file_index:long,file_row_number:long,"it's":string`, [record]);
  await warehouse.load('--table t --partition d', input);
  t.strictSame(await warehouse.queryRecords(`FROM t WHERE filename = 'a' AND file_index = 7`), [
    { ...record, $pt: 'd' },
  ]);
});

t.test('a warehouse of layout version 2 has the rows of its appended, widened and replacement files', async (t) => {
  const warehouse = await copyFixture('warehouse-layout-2');
  t.strictSame(await warehouse.queryRecords('FROM t ORDER BY id'), [
    { id: 1, $pt: 'appended' },
    { id: 4, $pt: 'replaced' },
    { id: 3_000_000_000, $pt: 'appended' },
  ]);
});
