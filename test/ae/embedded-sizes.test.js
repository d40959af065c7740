import { createHash } from 'node:crypto';
import { cpSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { runInDuckDb } from '../parquet/support.js';
import { formatStream } from '../support/records.js';
import { getStdout, measurePeakMemory } from '../support/shell.js';
import { createWarehouse, formatIdStream, WAREHOUSE_CONFIGS } from './warehouses.js';

t.test('the embedded warehouse sizes its row groups in bytes', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const createText = (id) => createHash('shake128', { outputLength: 2048 }).update(String(id)).digest('hex');
  const records = Array.from({ length: 12_000 }, (_, id) => ({ id, text: createText(id) }));
  await warehouse.load('--table t --partition d', formatStream('id:long,text:string', records));
  const sql = "SELECT num_rows, num_row_groups > 1 FROM parquet_file_metadata('%warehouse/temp/t/*/*.parquet')";
  t.strictSame(await runInDuckDb(warehouse.cwd, sql), [['12000', true]]);
});

t.test('a narrow and a wide result of the embedded warehouse have the same values', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const values = String.raw`'\N' AS a, '' AS b, chr(9) || chr(10) || chr(13) || chr(0) || '"\' AS c, NULL AS d, ['x' || chr(10)] AS e,
    TIMESTAMPTZ '0044-03-15 (BC) 10:00:00+00' AS f, DATE 'infinity' AS g, '\xFF'::blob AS h, 'nan'::double AS i, 1.50 AS j,
    TIMESTAMP_NS '2027-01-31 08:30:00.123456789' AS k, TIMESTAMP_S '2027-01-31 08:30:00' AS l, INTERVAL 3 DAY AS m`;
  const padding = Array.from({ length: 1500 }, (_, index) => [`p${index}`, 'x']);
  const [narrow] = await warehouse.queryRecords(`SELECT ${values}`);
  const [wide] = await warehouse.queryRecords(`SELECT ${values}, ${padding.map(([name]) => `'x' AS ${name}`).join()}`);
  t.strictSame([narrow.a, narrow.b, narrow.c, narrow.d], ['\\N', '', '\t\n\r\0"\\', null]);
  t.strictSame(wide, { ...narrow, ...Object.fromEntries(padding) });
});

t.test('rows of 10,000 columns are loaded and appended to in bounded memory, and read', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const names = Array.from({ length: 10_000 }, (_, index) => `c${index}`);
  const records = Array.from({ length: 20 }, (_, row) =>
    Object.fromEntries(names.map((name, index) => [name, index % 2 ? `${row} ${index}` : row + index])),
  );
  const input = formatStream(names.map((name, index) => `${name}:${index % 2 ? 'string' : 'long'}`).join(), records);
  const load = 'ae-table-write --table t --partition d < input';
  const options = warehouse.getShellOptions({ input });
  const { status, stderr, megabytes } = await measurePeakMemory(`cat > input && ${load} && ${load}`, options);
  t.equal(status, 0, stderr);
  t.ok(megabytes < 400, `${megabytes} MiB`);
  t.equal(
    await getStdout(`ae-read --plain --sql 'SELECT * EXCLUDE ("$pt") FROM t'`, warehouse.getShellOptions()),
    [...records, ...records].map((record) => `${JSON.stringify(record)}\n`).join(''),
  );
});

t.test('70,000 rows of 4 KB are loaded and read in bounded memory', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const script = `ae-read --sql 'SELECT id, repeat(md5(id::varchar), 128) AS text FROM range(70000) AS v (id)' |
    ae-table-write --table t --partition d &&
    ae-table-write --table copied --partition d --from-sql 'SELECT id, text FROM t' &&
    ae-read --sql 'SELECT count(*) FROM copied WHERE text = repeat(md5(id::varchar), 128)' | stream-write`;
  const { stdout, stderr, megabytes } = await measurePeakMemory(
    script,
    warehouse.getShellOptions({ timeout: 600_000 }),
  );
  t.equal(stdout, '70000\n', stderr);
  t.ok(megabytes < 400, `${megabytes} MiB`);
});

t.test('a table of 2,000 partitions works under a limit of 256 descriptors', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  await warehouse.load('--table t --partition 1000', formatIdStream(...Array(100).keys()));
  const getDirectory = (partition) => join(warehouse.cwd, `warehouse/temp/t/$pt=${partition}`);
  for (let partition = 1001; partition < 3000; partition++) {
    cpSync(getDirectory(1000), getDirectory(partition), { recursive: true });
  }
  const runLimited = (script) => warehouse.runShell(`ulimit -n 256; ${script}`);
  const countScript = `ae-read --sql 'SELECT count(*), sum(DISTINCT "$pt"::integer) FROM t' | stream-write`;
  t.match(await runLimited(countScript), { status: 0, stdout: /^200000\t3999000\n$/ });

  const overwrite = "ae-table-write --table t --partition 1001 --mode overwrite --from-sql 'SELECT 1 AS id' </dev/null";
  t.match(
    await runLimited(`ae-read --sql 'FROM t' | { head -c 1 >/dev/null; ${overwrite} || exit; tail -n 1; }`),
    { stdout: /^\["abort",.*pt=1001\/data.parquet was replaced or dropped during the query/ },
    'a query fails if a file that it could not keep open is replaced',
  );

  writeFileSync(join(getDirectory(1002), 'data.parquet'), 'corrupt');
  t.match(
    await runLimited(`ae-read --sql 'SELECT count(*) FROM t WHERE "$pt" = '"'1500'" | stream-write`),
    { status: 0, stdout: /^100\n$/ },
    'a filter on the partition reads no other file',
  );
  t.match(await runLimited('ae-table drop-partition t --before 2998 -q && ae-table partitions t | stream-write'), {
    stdout: /^2998\t100\n2999\t100\n$/,
  });
});

t.test('an append does not rewrite the files of its partition', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const getIdentity = () => {
    const { ino, mtimeMs } = statSync(join(warehouse.cwd, 'warehouse/temp/t/$pt=d/data.parquet'));
    return { ino, mtimeMs };
  };
  await warehouse.load('--table t --partition d', formatIdStream(1));
  const identity = getIdentity();
  await warehouse.load('--table t --partition d', formatIdStream(2));
  await warehouse.load("--table t --partition d --from-sql 'SELECT 3 AS id'");
  t.strictSame(getIdentity(), identity);
  t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3] });
});
