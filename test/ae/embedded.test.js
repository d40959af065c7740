import * as fc from 'fast-check';
import t from 'tap';
import { canInstall } from '../services/index.js';
import { edgeCaseString, RUN_MULTIPLIER, SEED } from '../support/property.js';
import { formatStream } from '../support/records.js';
import { createTempDirectory, getStdout, quoteShellWord, runShell } from '../support/shell.js';
import { runSharedSuite } from './suite.js';
import { createWarehouse, formatIdStream, WAREHOUSE_CONFIGS } from './warehouses.js';

runSharedSuite(t, 'embedded');

t.test('a value that would lose digits fails with the --columns entry that accepts it', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const input = formatStream('id:long,at:timestamp', [{ id: 1, at: '2024-05-06T07:08:09.000456999' }]);
  t.match(await warehouse.write('--table t --partition d', input), {
    status: 1,
    stderr: /column at: .*accept that with --columns 'at:timestamp'/,
  });
  t.match(await warehouse.write('--table t --partition d --columns at:timestamp', input), {
    status: 0,
    stderr: /1 value changed to fit/,
  });
  t.strictSame(await warehouse.queryRecords('SELECT id, "at" FROM t'), [{ id: 1, at: '2024-05-06T07:08:09.000456' }]);
  t.match(await warehouse.write('--table t --partition d --columns id:int', input), {
    status: 1,
    stderr: /id of t is bigint, not integer/,
  });
});

t.test('time and json columns are stored as their text, by the first load and by later ones', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const record = { clock: '07:08:09.10', doc: '{"n":9007199254740993}' };
  const input = formatStream('clock:time,doc:json', [record]);
  for (const $pt of ['1', '2']) {
    await warehouse.load(`--table t --partition ${$pt}`, input);
    t.strictSame(await warehouse.queryRecords(`SELECT * FROM hive.temp.t WHERE "$pt" = '${$pt}'`), [
      { ...record, $pt },
    ]);
  }
});

t.test('a plain file takes its types from --columns', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const script = `cat > rows; ae-table-write --table t --partition d --columns 'zip:string,day:date(d/M/yyyy),spare:int' < rows`;
  await getStdout(script, warehouse.getShellOptions({ input: '{"day":"31/1/2027","zip":"007"}\n' }));
  t.strictSame(await warehouse.queryRecords('SELECT * FROM temp.t'), [
    { zip: '007', day: '2027-01-31', spare: null, $pt: 'd' },
  ]);
});

t.test('any text is unchanged by staging', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const texts = await fc.sample(fc.oneof(edgeCaseString, fc.string({ unit: fc.constantFrom(...'\x01\x02\\Nnbe\n') })), {
    seed: SEED,
    numRuns: 2000 * RUN_MULTIPLIER,
  });
  const records = texts.map((text, id) => ({ id, text }));
  await warehouse.load('--table t --partition d', formatStream('id:long,text:string', records));
  t.strictSame(await warehouse.queryRecords('SELECT id, text FROM t ORDER BY id'), records);
});

t.test("a query's session zone is --time-zone, for any offset", async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const readCommand = `ae-read --sql "SELECT CAST(TIMESTAMPTZ '2027-01-01 12:00:00+00' AS timestamp)"`;
  const localTimes = { 'GMT+8': '20:00', '+05:30': '17:30', '-03:30': '08:30', UTC: '12:00', 'Europe/Oslo': '13:00' };
  for (const [zone, localTime] of Object.entries(localTimes)) {
    const text = await getStdout(`${readCommand} --time-zone ${zone} | stream-write`, warehouse.getShellOptions());
    t.equal(text, `2027-01-01 ${localTime}:00\n`, zone);
  }
});

t.test('a query reads the rows that existed when it started', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const buildLoadCommand = (partition) =>
    `ae-table-write --table t --partition ${partition} --from-sql 'SELECT * FROM range(200000) AS v (id)'`;
  await getStdout(`${buildLoadCommand('a')} && ${buildLoadCommand('b')}`, warehouse.getShellOptions());
  const overwriteCommand =
    "ae-table-write --table t --partition b --mode overwrite --from-sql 'SELECT 1 AS id' </dev/null";
  t.equal(
    await getStdout(
      `ae-read --sql 'FROM t' | { head -c 1 >/dev/null; ${overwriteCommand} || exit; tail -n 1; }`,
      warehouse.getShellOptions(),
    ),
    '["end",{"records":400000}]\n',
  );
});

t.test('an error in a late row of a query makes the stream incomplete', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const failingSql = "SELECT IF(id = 900000, error('bad row'), id) FROM range(1000000) AS v (id)";
  t.match(await warehouse.runShell(`ae-read --sql "${failingSql}" | stream-write --format none`), {
    status: 3,
    stderr: /bad row/,
  });
});

t.test(
  'the DuckDB shell reads the files of the embedded warehouse',
  { skip: !canInstall() && 'needs micromamba, for duckdb' },
  async (t) => {
    const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
    await warehouse.load('--table t --partition a/b', formatIdStream(1, 2));
    const sql = `SELECT * FROM read_parquet('warehouse/temp/t/*/*.parquet', union_by_name = true)`;
    t.equal(await getStdout(['duckdb', '-csv', '-c', sql], warehouse.getShellOptions()), 'id,$pt\n1,a/b\n2,a/b\n');
  },
);

t.test('invalid options and column names are rejected before anything is written', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const cases = [
    ['--table ../t --partition d', /not a table name/],
    ['--table datax_pipes_t --partition d', /for staging/],
    ['--table t', /give --partition/],
    ["--table t --partition ''", /empty/],
    ['--table t --partition 一月', /printable ASCII/],
    ['--table t --partition d --table-schema ../up', /expected a name of letters/],
    ['--table t --partition d --columns a:decimal', /decimal\(12,2\)/],
    ['--table t --partition d --stage unknown://x/y', /s3:\/\/bucket/],
    ["--table t --partition d --from-sql 'DROP TABLE t'", /expected a query/],
  ];
  for (const [args, stderr] of cases) {
    t.match(await warehouse.write(args, formatIdStream(1)), { status: 2, stderr }, args);
  }
  t.match(await warehouse.write('--table t --partition d', formatStream('a:long,A:long', [])), {
    status: 1,
    stderr: /Hive ignores case/,
  });
  t.match(await warehouse.write('--table t --partition d', formatStream('$pt:long', [])), {
    status: 1,
    stderr: /partition column/,
  });
  t.strictSame(await warehouse.listTables(), []);
});

t.test('--from-sql stores special values exactly, and rejects a date that a pipe would', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const sql = String.raw`SELECT 'nan'::double AS a, '-inf'::real AS b, 0.1::real AS c, 5e-324::double AS d, '\N' || chr(9) AS e,
    '\xFF'::blob AS f, DATE '0001-01-01' AS g, TIMESTAMP '9999-12-31 23:59:59.999999' AS h, -0.05 AS i, NULL::date AS j`;
  await warehouse.load(`--table t --partition d --from-sql ${quoteShellWord(sql)}`);
  t.strictSame(await warehouse.queryRecords('SELECT * EXCLUDE ("$pt") FROM t'), await warehouse.queryRecords(sql));
  for (const date of ['infinity', '10000-01-01', '0044-03-15 (BC)']) {
    t.match(await warehouse.write(`--table t --partition d --from-sql "SELECT DATE '${date}' AS g"`), {
      status: 1,
      stderr: /row 1, column g of the query: /,
    });
  }
  t.strictSame(await warehouse.listTempTables(), []);
});

t.test("an engine error with line breaks is one line in the stream's abort message", async (t) => {
  const script = `ae-read --server local:. --sql "SELECT error('a' || chr(13) || 'b' || chr(10) || 'c')"`;
  const { status, stdout } = await runShell(script, { cwd: createTempDirectory() });
  t.match({ status, stdout }, { status: 1, stdout: /"abort".*a b c/ });
});
