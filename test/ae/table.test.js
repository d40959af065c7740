// ae-table, on clusters and in the embedded warehouse.
import t from 'tap';
import { formatStream, parseStream } from '../support/records.js';
import { createTempDirectory, getStdout } from '../support/shell.js';
import { createErrorResponse, matchAutocommit, PUBLISHING_INSERT, testOnCluster } from './fault-injection.js';
import { createWarehouse, formatIdStream, WAREHOUSE_CONFIGS } from './warehouses.js';

const readRecords = async (warehouse, args) =>
  parseStream(await getStdout(`ae-table ${args}`, warehouse.getShellOptions())).records;

/** Table `t`, with the id n in the nth of `partitions`. */
async function createTable(config, partitions, args = '') {
  const warehouse = await createWarehouse(config);
  for (const [id, partition] of partitions.entries()) {
    await warehouse.load(`--table t --partition '${partition}' ${args}`, formatIdStream(id));
  }
  return warehouse;
}

for (const name of ['directory', 'minio', 'presto', 'embedded']) {
  const config = WAREHOUSE_CONFIGS[name];

  t.test(`${name}: ae-table lists and drops partitions and tables`, { ...config.testOptions }, async (t) => {
    const warehouse = await createTable(config, ['20270101', '20270201', 'a/b c'], '--appid app');
    t.strictSame(await readRecords(warehouse, 'list'), [{ name: 't' }]);
    t.strictSame(await readRecords(warehouse, 'describe T'), [
      { name: 'id', type: 'long', source_type: 'bigint' },
      { name: '$pt', type: 'string', source_type: 'varchar' },
    ]);
    t.strictSame(await readRecords(warehouse, 'partitions t'), [
      { partition: '20270101', rows: 1 },
      { partition: '20270201', rows: 1 },
      { partition: 'a/b c', rows: 1 },
    ]);

    const retention = "ae-table drop-partition t --before '@[{yyyyMMdd}-{1day}]' --date 2027-02-02 --appid app";
    t.match(await warehouse.runShell(`${retention} --dry-run`), {
      status: 0,
      stdout: /^would drop partition "20270101" of t in \S+ on \S+ \(1 row\)\n$/,
    });
    t.match(await warehouse.runShell(retention), {
      status: 0,
      stdout: /^$/,
      stderr:
        /^ae-table: keeping partition "a\/b c" of t, .*\nae-table: dropped partition "20270101" of t .* \(1 row\)\n$/,
    });
    t.strictSame(await warehouse.getIdsByPartition('t'), { 20270201: [1], 'a/b c': [2] });

    await getStdout("ae-table drop-partition t 'a/b c' --appid app", warehouse.getShellOptions());
    await warehouse.load("--table t --partition 'a/b c' --appid app", formatIdStream(9));
    t.strictSame(await warehouse.getIdsByPartition('t'), { 20270201: [1], 'a/b c': [9] }, 'no dropped file reappears');

    t.match(await warehouse.runShell('ae-table drop t --appid app'), {
      status: 0,
      stderr: /^ae-table: dropped table t in .* \(2 partitions, 2 rows\)\n$/,
    });
    t.strictSame(await warehouse.listTables(), []);
  });

  if (!config.server || name === 'minio') continue;
  t.test(`${name}: ae-table ignores tables that are not custom tables`, { ...config.testOptions }, async (t) => {
    const warehouse = await createWarehouse(config);
    await warehouse.runSql('CREATE TABLE %.plain ("$pt" varchar)');
    await warehouse.runSql(
      `CREATE TABLE %.nested (id bigint, "$pt" varchar, h varchar) WITH (partitioned_by = ARRAY['$pt', 'h'])`,
    );
    t.strictSame(await readRecords(warehouse, 'list'), []);
    for (const args of ['drop plain', 'drop-partition nested d']) {
      t.match(await warehouse.runShell(`ae-table ${args}`), { status: 1, stderr: /is not a custom table/ }, args);
    }
    t.strictSame(await warehouse.listTables(), ['nested', 'plain']);
    t.match(await warehouse.runShell('ae-table list --table-schema missing'), { status: 1, stderr: /does not exist/ });
  });
}

t.test('a drop changes nothing after an error in its arguments, or with --dry-run', async (t) => {
  const warehouse = await createTable(WAREHOUSE_CONFIGS.embedded, ['20270101', '20270102'], '--appid app');
  const cases = [
    ['drop t --appid other', 1, /belongs to another project than "other", so nothing was dropped/],
    ['drop-partition t 20270101 --appid ""', 1, /belongs to/],
    ['drop-partition t 20270101 20270109', 1, /cannot find partition "20270109" of t, so nothing was dropped/],
    ['drop missing', 1, /there is no table missing in hive.temp on local:warehouse/],
    ['drop missing --allow-missing', 0, /there is no table missing/],
    ['drop t --dry-run', 0, /^$/],
    ['drop-partition t --before 20270101', 0, /no partition to drop/],
    ['drop-partition t --before 2027-12-31', 1, /has another format than partitions "20270101", "20270102" of t/],
    ['drop-partition t --before 30', 1, /has another format/],
    ['drop-partition t --before "$UNSET"', 2, /--before: a partition value cannot be empty/],
    ['drop-partition t --before 20271301', 2, /expected a date that starts with its year/],
    ['drop-partition t "$UNSET"', 2, /cannot be empty/],
    ['drop-partition t $UNSET', 2, /give partition values or --before VALUE/],
    ['drop-partition t 20270101 --before 20270102', 2, /not both/],
    ['drop t 20270101', 2, /unexpected argument "20270101"; to drop partitions, use drop-partition/],
    ['drop t --before 20270102', 2, /drop does not accept --before/],
    ['drop', 2, /give a table/],
    ['drop ../temp', 2, /not a table name/],
    ['drop-partitions t 20270101', 2, /did you mean drop-partition\?/],
  ];
  for (const [args, status, stderr] of cases) {
    t.match(await warehouse.runShell(`ae-table ${args}`, { env: { AE_APPID: 'app' } }), { status, stderr }, args);
  }
  t.match(await warehouse.runShell('ae-table drop t'), { status: 1, stdout: /^$/, stderr: /no --appid is given/ });
  t.strictSame(await warehouse.getIdsByPartition('t'), { 20270101: [0], 20270102: [1] });
  t.strictSame(await warehouse.listTempTables(), []);
});

t.test('--allow-missing drops the named partitions that exist', async (t) => {
  const warehouse = await createTable(WAREHOUSE_CONFIGS.embedded, ['20270101', '20270102']);
  const script = "ae-table drop-partition t x '@[{yyyyMMdd}]' --date 2027-01-01 --allow-missing";
  t.match(await warehouse.runShell(script), { status: 0, stderr: /cannot find partition "x".*\n.*dropped partition/ });
  t.strictSame(await warehouse.getIdsByPartition('t'), { 20270102: [1] });
});

t.test('a partition with a corrupt file is named in errors, and can be dropped', async (t) => {
  const warehouse = await createTable(WAREHOUSE_CONFIGS.embedded, ['a', 'b']);
  await getStdout(`echo corrupt > 'warehouse/temp/t/$pt=a/data.parquet'`, warehouse.getShellOptions());
  for (const script of ['ae-table partitions t', "ae-read --sql 'FROM t'"]) {
    t.match(await warehouse.runShell(script), { status: 1, stderr: /temp\/t\/\$pt=a\/data\.parquet/ }, script);
  }
  t.match(await warehouse.runShell('ae-table drop-partition t a'), { status: 0, stderr: /cannot count the rows/ });
  t.strictSame(await warehouse.getIdsByPartition('t'), { b: [1] });
});

t.test('describe gives the types that ae-read emits', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  await warehouse.load('--table t --partition d', formatStream('paid:decimal(12,2),at:timestamp,raw:bytes', []));
  const described = await getStdout("ae-read --sql 'FROM t' --describe", warehouse.getShellOptions());
  t.strictSame(await readRecords(warehouse, 'describe t'), parseStream(described).records);
});

for (const args of ['drop-partition t d', 'drop t']) {
  testOnCluster(
    'minio',
    `${args} leaves nothing of an interrupted overwrite`,
    async (t, warehouse, { killOverwrite }) => {
      await killOverwrite(matchAutocommit(PUBLISHING_INSERT), formatIdStream(4, 5), 10);
      // Recovery does not publish over this row, but it would publish into the partition once that is empty again.
      await warehouse.runSql(`INSERT INTO %.t VALUES (99, 'd')`);
      t.match(await warehouse.runShell(`ae-table ${args}`), {
        status: 0,
        stderr: /supersedes it\n.*dropped .*1 row\)/,
      });
      t.strictSame(await warehouse.listTempTables(), []);
      await warehouse.load('--table t --partition e', formatIdStream(6));
      t.strictSame(await warehouse.getIdsByPartition('t'), { e: [6] });
    },
  );
}

testOnCluster(
  'directory',
  'a DELETE that fails drops nothing, with status 1',
  async (t, warehouse, { interceptSubmissions }) => {
    const env = await interceptSubmissions(/^DELETE/, () => createErrorResponse('Access Denied', 'PERMISSION_DENIED'));
    t.match(await warehouse.runShell('ae-table drop-partition t d', { env }), {
      status: 1,
      stderr: /Access Denied.*; nothing was dropped/,
    });
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3] });
  },
);

testOnCluster('directory', 'the partitions of an external table are not dropped', async (t, warehouse) => {
  const directory = createTempDirectory({ '$pt=d/rows.txt': '1\n' });
  await warehouse.runSql(
    `CREATE TABLE %.ext (id bigint, "$pt" varchar) WITH (format = 'TEXTFILE', partitioned_by = ARRAY['$pt'], external_location = 'file://${directory}')`,
  );
  await warehouse.runSql(`CALL hive.system.sync_partition_metadata('${warehouse.schema}', 'ext', 'ADD')`);
  t.match(await warehouse.runShell('ae-table drop-partition ext d'), { status: 1, stderr: /is an external table/ });
  t.strictSame(await warehouse.getIdsByPartition('ext'), { d: [1] });
});
