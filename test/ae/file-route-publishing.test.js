// Which partitions are published by a move, and that the others come out right by SQL.
import { randomBytes } from 'node:crypto';
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { formatStream } from '../support/records.js';
import { quoteShellWord } from '../support/shell.js';
import { APPEND, createTestFunction, getTableFormat, listFileUrls, OVERWRITE, traceLoad } from './file-route.js';
import { formatIdStream, startClusterProxy, WAREHOUSE_CONFIGS } from './warehouses.js';

const MOVE = 'files, move';
const INSERT = 'files, insert';

const createTable = (warehouse, columns, properties = "format = 'PARQUET'") =>
  warehouse.runSql(`CREATE TABLE %.t (${columns}, "$pt" varchar) WITH (partitioned_by = ARRAY['$pt'], ${properties})`);
const getStatedRowCount = async (warehouse) => (await warehouse.runSql('SHOW STATS FOR %.t')).at(-1)[4];
const getDirectory = async (warehouse) => dirname((await listFileUrls(warehouse))[0].replace('file://', ''));

/** Edits the file metastore's record of a table or partition, as Hive's ALTER TABLE would. */
function editMetadata(directory, edit) {
  const path = join(directory, '.trinoSchema');
  const metadata = JSON.parse(readFileSync(path, 'utf8'));
  edit(metadata);
  writeFileSync(path, JSON.stringify(metadata));
  rmSync(join(directory, '..trinoSchema.crc'), { force: true });
}

for (const name of ['directory', 'minio', 'hdfs']) {
  const test = createTestFunction(t, name, WAREHOUSE_CONFIGS);

  test('by default an overwrite replaces one file, an append adds one, and no row count is stated', async (t, warehouse) => {
    const partition = `a/b c+%='"#*:?\\[]{}^`;
    const append = `--table t --partition ${quoteShellWord(partition)}`;
    t.equal(await traceLoad(warehouse, append, formatIdStream(1)), MOVE);
    t.strictSame([await getTableFormat(warehouse), await getStatedRowCount(warehouse)], ['PARQUET', null]);
    const urls = await listFileUrls(warehouse);

    await warehouse.runSql('ANALYZE %.t');
    t.equal(await traceLoad(warehouse, `${append} --mode overwrite`, formatIdStream(2, 3)), MOVE);
    t.strictSame([await listFileUrls(warehouse), await getStatedRowCount(warehouse)], [urls, null]);

    t.equal(await traceLoad(warehouse, append, formatIdStream(4)), MOVE);
    t.strictSame(await warehouse.getIdsByPartition('t'), { [partition]: [2, 3, 4] });
    t.equal(await traceLoad(warehouse, `${append} --mode overwrite`, formatIdStream(5)), INSERT);
    t.strictSame(await warehouse.getIdsByPartition('t'), { [partition]: [5] });
    t.strictSame(await warehouse.listTempTables(), []);
  });

  test("the server's own file is replaced, and its table gets a new partition", async (t, warehouse) => {
    await createTable(warehouse, 'id bigint');
    await warehouse.runSql("INSERT INTO %.t VALUES (1, 'd')");
    t.equal(await traceLoad(warehouse, OVERWRITE, formatIdStream(2, 3)), MOVE);
    t.equal(await traceLoad(warehouse, '--table t --partition e', formatIdStream(4)), MOVE);
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [2, 3], e: [4] });
  });
}

const test = createTestFunction(t, 'directory');

for (const properties of [
  "format = 'ORC'",
  "format = 'TEXTFILE'",
  "format = 'PARQUET', bucketed_by = ARRAY['id'], bucket_count = 2",
]) {
  test(`a table with ${properties} is filled by SQL`, async (t, warehouse) => {
    await createTable(warehouse, 'id bigint', properties);
    t.equal(await traceLoad(warehouse, APPEND, formatIdStream(1, 2, 3)), INSERT);
    t.strictSame(await warehouse.runSql('SELECT id FROM %.t WHERE id IN (1, 2, 3) ORDER BY 1'), [[1], [2], [3]]);
  });
}

test("a moved file has the table's columns, by name and by position", async (t, warehouse) => {
  await createTable(warehouse, 'a bigint, unused date, b bigint');
  t.equal(await traceLoad(warehouse, APPEND, formatStream('b:long,a:long', [{ b: 2, a: 1 }])), MOVE);
  for (const usesNames of [true, false]) {
    const script = `ae-read --plain --session hive.parquet_use_column_names=${usesNames} --sql 'SELECT * FROM t'`;
    t.strictSame(JSON.parse((await warehouse.runShell(script)).stdout), { a: 1, unused: null, b: 2, $pt: 'd' });
  }
});

test('a table with a column that a load cannot write is filled by SQL', async (t, warehouse) => {
  await createTable(warehouse, 'tags array(bigint), id bigint');
  t.equal(await traceLoad(warehouse, APPEND, formatIdStream(1)), INSERT);
  t.strictSame(await warehouse.runSql('SELECT tags, id FROM %.t'), [[null, 1]]);
});

test('a partition that is older than a column is overwritten by SQL', async (t, warehouse) => {
  await warehouse.load(APPEND, formatIdStream(1));
  const input = formatStream('extra:string,id:long', [{ extra: 'new', id: 2 }]);
  t.equal(await traceLoad(warehouse, `${OVERWRITE} --add-columns`, input), INSERT);
  t.equal(await traceLoad(warehouse, OVERWRITE, input), MOVE);
  t.strictSame(await warehouse.runSql('SELECT id, extra FROM %.t'), [[2, 'new']]);
});

for (const [writer, oldType, newType, value] of [
  ['this program', 'varchar(1)', 'string', 'longer'],
  ['Trino', 'varchar(1)', 'varchar(9)', 'longer'],
  ['Trino', 'integer', 'bigint', 2 ** 40],
  ['Hive', 'varchar(1)', 'string', 'longer'],
]) {
  test(`a partition that ${writer} wrote as ${oldType} is overwritten by SQL once the table has ${newType}`, async (t, warehouse) => {
    await createTable(warehouse, `id ${oldType}`);
    if (writer === 'this program') await warehouse.load(APPEND, formatIdStream(1));
    else await warehouse.runSql(`INSERT INTO %.t VALUES (CAST(1 AS ${oldType}), 'd')`);
    editMetadata(dirname(await getDirectory(warehouse)), ({ dataColumns, parameters }) => {
      dataColumns[0].type = newType;
      if (writer === 'Hive') parameters.last_modified_time = '1800000000';
    });
    t.equal(await traceLoad(warehouse, OVERWRITE, formatStream('id:string', [{ id: String(value) }])), INSERT);
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [value] });
  });
}

/** Two streams whose files are large enough to be read in several splits, and differ in size by about 10 kB. */
function createSimilarInputs() {
  const records = Array.from({ length: 6000 }, (_, id) => ({ id, text: randomBytes(750).toString('base64') }));
  return [records, records.slice(10)].map((rows) => formatStream('id:long,text:string', rows));
}

test('only an overwrite pads a large file that is slightly smaller than the old one', async (t, warehouse) => {
  const [larger, smaller] = createSimilarInputs();
  const listSizes = async () => (await warehouse.runSql('SELECT DISTINCT "$file_size" FROM %.t ORDER BY 1')).flat();
  await warehouse.load(OVERWRITE, larger);
  const [oldSize] = await listSizes();
  t.equal(await traceLoad(warehouse, OVERWRITE, smaller), MOVE);
  await warehouse.load(APPEND, smaller);
  const [appendedSize, paddedSize] = await listSizes();
  t.equal(paddedSize, oldSize + 1);
  t.ok(appendedSize < oldSize);
});

test('an overwrite is published by SQL if a file of about its size arrives before its claim', async (t, warehouse) => {
  const [larger, smaller] = createSimilarInputs();
  let otherLoad;
  const env = await startClusterProxy(t, 'trino', async ({ sql }, forward) => {
    if (/^CREATE TABLE .*_claim_/.test(sql)) await (otherLoad ??= warehouse.load(OVERWRITE, larger));
    return forward();
  });
  t.equal(await traceLoad(warehouse, `${OVERWRITE} --lease 600`, smaller, { env }), INSERT);
  t.strictSame(await warehouse.runSql('SELECT min(id), count(*) FROM %.t'), [[10, 5990]]);
});

test('a partition in another format than its table is overwritten by SQL', async (t, warehouse) => {
  await createTable(warehouse, 'id bigint', "format = 'ORC'");
  await warehouse.runSql("INSERT INTO %.t VALUES (1, 'd')");
  editMetadata(dirname(await getDirectory(warehouse)), (table) => (table.storageFormat = 'PARQUET'));
  t.equal(await traceLoad(warehouse, OVERWRITE, formatIdStream(2)), INSERT);
  t.strictSame(await warehouse.getIdsByPartition('t'), { d: [2] });
});

test('a partition with its own location is filled by SQL', async (t, warehouse) => {
  await warehouse.load(APPEND, formatIdStream(1));
  const [directory, location] = [await getDirectory(warehouse), join(warehouse.cwd, 'elsewhere')];
  cpSync(directory, location, { recursive: true });
  editMetadata(directory, (partition) => (partition.externalLocation = `file://${location}`));
  t.equal(await traceLoad(warehouse, APPEND, formatIdStream(2)), INSERT);
  t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2] });
});

test('--partition-by moves the partitions that have one file, and inserts the others', async (t, warehouse) => {
  const args = '--table t --partition-by day';
  const formatDays = (...days) =>
    formatStream(
      'id:long,day:string',
      days.map(([id, day]) => ({ id, day })),
    );
  t.equal(await traceLoad(warehouse, args, formatDays([1, 'a/?'], [2, 'b>>'])), MOVE);
  t.equal(await traceLoad(warehouse, args, formatDays([3, 'b>>'])), MOVE);
  const [url] = await listFileUrls(warehouse);
  t.equal(await traceLoad(warehouse, `${args} --mode overwrite`, formatDays([4, 'b>>'], [5, 'a/?'], [6, 'c'])), INSERT);
  t.strictSame(await warehouse.getIdsByPartition('t'), { 'a/?': [5], 'b>>': [4], c: [6] });
  t.equal((await listFileUrls(warehouse))[0], url);
});

test('no file is moved into an external table that the catalog does not write to', async (t, warehouse) => {
  const location = join(warehouse.cwd, 'external');
  mkdirSync(location);
  await createTable(warehouse, 'id bigint', `format = 'PARQUET', external_location = 'file://${location}'`);
  const { status, stderr } = await warehouse.write(`${APPEND} --verbose`, formatIdStream(1));
  t.equal(status, 1);
  t.match(stderr, /Cannot write to non-managed Hive table/);
});

test('a file in the directory of an unregistered partition does not become visible', async (t, warehouse) => {
  await warehouse.load('--table t --partition other', formatIdStream(1));
  const [url] = await listFileUrls(warehouse);
  const directory = join(dirname(await getDirectory(warehouse)), '$pt=d');
  mkdirSync(directory);
  writeFileSync(join(directory, 'stray'), readFileSync(url.replace('file://', '')));
  t.equal((await warehouse.write(APPEND, formatIdStream(2))).status, 1);
  t.strictSame(await warehouse.getIdsByPartition('t'), { other: [1] });
});

createTestFunction(t, 'presto')(
  'staged files are published by SQL, which keeps statistics right',
  async (t, warehouse) => {
    t.equal(await traceLoad(warehouse, APPEND, formatIdStream(1, 2)), INSERT);
    t.strictSame([await getTableFormat(warehouse), await getStatedRowCount(warehouse)], ['PARQUET', 2]);

    const input = formatStream('id:long,"spend (usd)":long', [{ id: 3, 'spend (usd)': 4 }]);
    t.match(await warehouse.write(`${APPEND} --add-columns`, input), {
      status: 1,
      stderr: /Presto cannot write the column/,
    });
    t.equal(await traceLoad(warehouse, '--table u --partition d', input), INSERT);
    t.strictSame(await warehouse.runSql('SELECT * FROM %.u'), [[3, 4, 'd']]);
  },
);
