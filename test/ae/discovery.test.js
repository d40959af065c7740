// ae-read --list and --describe.
import t from 'tap';
import { parseStream } from '../support/records.js';
import { getStdout, quoteShellWord } from '../support/shell.js';
import { createWarehouse, formatIdStream, WAREHOUSE_CONFIGS } from './warehouses.js';

const readRecords = async (warehouse, script) =>
  parseStream(await getStdout(script, warehouse.getShellOptions())).records;

for (const name of ['directory', 'presto', 'embedded']) {
  const config = WAREHOUSE_CONFIGS[name];

  t.test(`${name}: --list gives names that are valid in SQL`, { ...config.testOptions }, async (t) => {
    const warehouse = await createWarehouse(config);
    const { schema } = warehouse;
    const expected = ['"2027"', '"order"', 'users'].map((table) => ({ name: `${schema}.${table}`, kind: 'table' }));
    for (const table of ['2027', 'order', 'users']) {
      if (config.server) await warehouse.runSql(`CREATE TABLE %."${table}" (id bigint)`);
      else await warehouse.load(`--table ${table} --partition d`, formatIdStream(1));
    }
    if (config.server) {
      await warehouse.runSql('CREATE TABLE %.datax_pipes_marker (note varchar)');
      await warehouse.runSql('CREATE VIEW %.visits AS SELECT 1 AS id');
      expected.push({ name: `${schema}.visits`, kind: 'view' });
    }
    const tables = (await readRecords(warehouse, 'ae-read --list')).filter(({ name }) => name.startsWith(`${schema}.`));
    t.strictSame(tables, expected);
    const union = tables.map(({ name }) => `SELECT id FROM ${name}`).join(' UNION ');
    t.strictSame(await warehouse.queryRecords(union), [{ id: 1 }]);
  });

  t.test(`${name}: --describe gives the columns of a query`, { ...config.testOptions }, async (t) => {
    const warehouse = await createWarehouse(config);
    const sql = "SELECT CAST(1 AS integer) AS id, CAST(1.5 AS decimal(12,2)) AS paid, DATE '2027-01-31' AS day";
    t.strictSame(await readRecords(warehouse, `ae-read --describe --sql ${quoteShellWord(sql)}`), [
      { name: 'id', type: 'long', source_type: 'integer' },
      { name: 'paid', type: 'decimal(12,2)', source_type: 'decimal(12,2)' },
      { name: 'day', type: 'date', source_type: 'date' },
    ]);
    t.match(await warehouse.runShell("ae-read --describe --sql 'SELECT * FROM missing'"), {
      status: 1,
      stderr: /missing/,
    });
  });
}

t.test(
  '--describe does not wait for the rows of a cluster query',
  WAREHOUSE_CONFIGS.directory.testOptions,
  async (t) => {
    const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.directory);
    const script = "ae-read --describe --sql 'SELECT max(orderkey) AS id FROM tpch.sf1000.orders'";
    t.strictSame(await readRecords(warehouse, script), [{ name: 'id', type: 'long', source_type: 'bigint' }]);
  },
);

t.test('--list rejects a query, and an embedded warehouse that does not exist', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  t.match(await warehouse.runShell("ae-read --list --sql 'SELECT 1'"), { status: 2, stderr: /--list cannot be/ });
  t.match(await warehouse.runShell('ae-read --list'), { status: 1, stderr: /there is no warehouse at \// });
});
