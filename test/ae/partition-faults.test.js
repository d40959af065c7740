// Loads of several partitions and upserts, with faults, at their limits, and on tables that others created.
import { readFileSync } from 'node:fs';
import t from 'tap';
import { formatStream } from '../support/records.js';
import { createErrorResponse, matchAutocommit, PUBLISHING_INSERT, testOnCluster as test } from './fault-injection.js';
import { createWarehouse, FILE_ROUTE_CONFIGS, formatIdStream } from './warehouses.js';

const MARKER_FIXTURE = readFileSync(new URL('fixtures/marker-2.sql', import.meta.url), 'utf8');

const formatPartitionedIds = (entries) =>
  formatStream(
    'id:long,$pt:string',
    entries.map(([$pt, id]) => ({ id, $pt })),
  );

test(
  'minio',
  'an upsert that fails after its DELETE says what it committed, and --finish restores the old rows too',
  async (t, warehouse, { interceptSubmissions }) => {
    const env = await interceptSubmissions(
      matchAutocommit(PUBLISHING_INSERT),
      (_, submissionCount) => submissionCount > 1 && createErrorResponse('disk full'),
    );
    const input = formatPartitionedIds([
      ['d', 3],
      ['d', 4],
      ['e', 5],
    ]);
    t.match(await warehouse.write("--table t --partition-by '$pt' --mode upsert --key id", input, { env }), {
      status: 4,
      stderr: /new rows of partition "e" of t were committed.*disk full.*partition "d" of t is empty/,
    });
    await warehouse.load('--table t --finish');
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3, 4], e: [5] });
    t.strictSame(await warehouse.listTempTables(), []);
  },
);

test('minio', 'each partition of a stored marker is recovered on its own', async (t, warehouse) => {
  for (const statement of MARKER_FIXTURE.split(';\n').slice(0, -1)) await warehouse.runSql(statement);
  t.match(await warehouse.write('--table t --partition e', formatIdStream(7)), {
    status: 0,
    stderr:
      /finished an earlier load of 2 rows into partition "e".*\n.*partition "d" of t was interrupted and is not published/,
  });
  t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3], e: [5, 6, 7] });
  await warehouse.load('--table t --partition d --mode overwrite', formatIdStream(8));
  t.strictSame(await warehouse.getIdsByPartition('t'), { d: [8], e: [5, 6, 7] });
  t.strictSame(await warehouse.listTempTables(), []);
});

test(
  'directory',
  'an append by SQL to more partitions than one INSERT can write changes nothing',
  async (t, warehouse) => {
    const input = formatPartitionedIds(Array.from({ length: 101 }, (_, id) => [`p${id}`, id]));
    t.match(await warehouse.write("--table t --partition-by '$pt'", input), {
      status: 1,
      stderr: /at most 100 partitions/,
    });
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3] });
    t.strictSame(await warehouse.listTempTables(), []);
  },
);

for (const [name, format] of [
  ['directory', 'TEXTFILE'],
  ['presto', 'ORC'],
]) {
  test(
    name,
    `an upsert into a table of the format ${format} keeps columns that a load cannot write`,
    async (t, warehouse) => {
      await warehouse.runSql(
        `CREATE TABLE %.u WITH (format = '${format}', partitioned_by = ARRAY['$pt']) AS ` +
          `SELECT id, ARRAY[id, 0] AS tags, CAST('old' AS varchar) AS note, CAST('d' AS varchar) AS "$pt" FROM (VALUES 1, 2) AS v (id)`,
      );
      const records = [2, 3].map((id) => ({ id, note: 'new' }));
      await warehouse.load(
        '--table u --partition d --mode upsert --key id',
        formatStream('id:long,note:string', records),
      );
      t.strictSame(await warehouse.runSql("SELECT id, array_join(tags, ' '), note FROM %.u ORDER BY id"), [
        [1, '1 0', 'old'],
        [2, '2 0', 'new'],
        [3, null, 'new'],
      ]);
    },
  );
}

for (const name of ['directory', 'minio']) {
  test(name, 'an overwrite by SQL fills more partitions than one INSERT can', async (t, warehouse) => {
    const listEntries = (offset) => Array.from({ length: 101 }, (_, index) => [`p${index}`, index + offset]);
    for (const offset of [1000, 0]) {
      await warehouse.load(
        "--table t --partition-by '$pt' --mode overwrite",
        formatPartitionedIds(listEntries(offset)),
      );
    }
    const expected = Object.fromEntries(listEntries(0).map(([partition, id]) => [partition, [id]]));
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3], ...expected });
  });
}

/** A module that lets the first move into a partition complete, and runs `statement` instead of the second. */
const buildSecondMoveFault = (statement) => `
const promises = require('node:fs/promises');
const { rename } = promises;
let firstMove;
promises.rename = async (from, to) => {
  if (!to.includes('/t/$pt=')) return rename(from, to);
  if (!firstMove) return (firstMove = rename(from, to));
  await firstMove;
  ${statement};
};`;

for (const name of ['embedded', 'directory']) {
  const config = FILE_ROUTE_CONFIGS[name];
  t.test(`${name}: a load that ends between two moves can be run again`, { ...config.testOptions }, async (t) => {
    const warehouse = await createWarehouse(config);
    const args = "--table t --partition-by '$pt' --lease 10";
    const formatIds = (id) => formatPartitionedIds(['d', 'e'].map((partition) => [partition, id]));
    const countRows = async (id) => (await warehouse.queryRecords(`SELECT id FROM t WHERE id = ${id}`)).length;
    async function writeWithFault(mode, id, statement) {
      await warehouse.runShell('cat > fault.cjs', { input: buildSecondMoveFault(statement) });
      return warehouse.write(`${args} --mode ${mode}`, formatIds(id), {
        env: { NODE_OPTIONS: '--require ./fault.cjs' },
      });
    }
    const throwError = "throw Object.assign(new Error('EIO: i/o error, rename'), { code: 'EIO' })";
    await warehouse.load(`${args} --mode overwrite`, formatIds(1));

    const { status, stderr } = await writeWithFault('overwrite', 2, throwError);
    t.equal(status, 4, stderr);
    const [, committed, unchanged] = /partition "(.)" of t were committed.*partition "(.)" of t is unchanged/.exec(
      stderr,
    );
    t.strictSame(await warehouse.getIdsByPartition('t'), { [committed]: [2], [unchanged]: [1] });
    await warehouse.load(`${args} --mode overwrite`, formatIds(2));

    t.match(await writeWithFault('append', 3, throwError), { status: 1, stderr: /"d", "e" of t are unchanged/ });
    t.equal(await countRows(3), 0);
    await writeWithFault('append', 3, "process.kill(process.pid, 'SIGKILL')");
    t.equal(await countRows(3), 1);
    t.match(await warehouse.write(args, formatIds(3)), { status: 0, stderr: /rolled back an earlier load of 2 rows/ });
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [2, 3], e: [2, 3] });
    t.strictSame(await warehouse.listTempTables(), []);
  });
}
