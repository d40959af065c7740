// The types of a new table's columns, and of tables that release 0.1.0 created.
import t from 'tap';
import { formatStream } from '../support/records.js';
import { quoteShellWord } from '../support/shell.js';
import { createWarehouse, WAREHOUSE_CONFIGS } from './warehouses.js';

const formatColumn = (type, ...values) =>
  formatStream(
    `v:${type}`,
    values.map((v) => ({ v })),
  );

for (const name of ['directory', 'presto', 'embedded']) {
  const config = WAREHOUSE_CONFIGS[name];
  const test = (title, body) =>
    t.test(`${config.server ?? name}: ${title}`, config.testOptions, async (t) =>
      body(t, await createWarehouse(config)),
    );

  test('a decimal with no precision compares as a number', async (t, warehouse) => {
    await warehouse.load('--table t --partition d', formatColumn('decimal', 9.5, 14.2));
    t.strictSame(await warehouse.queryRecords('SELECT CAST(max(v) AS varchar) AS v FROM t'), [{ v: '14.2000000000' }]);
  });

  test("a timestamptz is stored in the zone of the table's first load", async (t, warehouse) => {
    const input = formatColumn('timestamptz', '2027-01-01T00:00:00.125+00:00');
    await warehouse.load('--table t --partition 1 --time-zone Asia/Shanghai', input);
    await warehouse.load('--table t --partition 2 --time-zone America/New_York', input);
    await warehouse.load('--table t --partition 3 --columns v:timestamp', input);
    t.strictSame(await warehouse.queryRecords('SELECT v FROM t'), Array(3).fill({ v: '2027-01-01T08:00:00.125' }));
  });

  test('a fraction in an integer column is a bad row whose message has the remedy', async (t, warehouse) => {
    await warehouse.load('--table t --partition 1', formatColumn('long', 1));
    t.match(await warehouse.write('--table t --partition 2', formatColumn('double', 2, 1.5)), {
      status: 1,
      stderr: "it has a fraction; round it, or load into a new table with --columns 'v:double'",
    });
  });

  if (!config.server) continue;

  test('an added timestamptz column records its zone in its comment', async (t, warehouse) => {
    await warehouse.load('--table t --partition 1', formatStream('id:long', [{ id: 1 }]));
    const input = formatColumn('timestamptz', '2027-01-01T00:00:00+00:00');
    await warehouse.load('--table t --partition 2 --add-columns --time-zone GMT+8', input);
    const columns = await warehouse.runSql('SHOW COLUMNS FROM %.t');
    t.equal(columns.find(([column]) => column === 'v')[3], 'time_zone=+08:00');
  });
}

t.test(
  'an existing varchar column accepts a timestamptz and a decimal as text',
  WAREHOUSE_CONFIGS.directory.testOptions,
  async (t) => {
    const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.directory);
    await warehouse.runSql(
      `CREATE TABLE %.t (zoned varchar, amount varchar, "$pt" varchar) WITH (format = 'ORC', partitioned_by = ARRAY['$pt'])`,
    );
    const record = { zoned: '2024-05-06T07:08:09.5+05:30', amount: '0.12345678901234567890' };
    await warehouse.load('--table t --partition d', formatStream('zoned:timestamptz,amount:decimal', [record]));
    t.strictSame(await warehouse.queryRecords('SELECT zoned, amount FROM t'), [record]);
  },
);

t.test(
  '--from-sql stores both occurrences of a repeated hour as distinct instants',
  WAREHOUSE_CONFIGS.directory.testOptions,
  async (t) => {
    const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.directory);
    const sql = "SELECT from_unixtime(s, 'Europe/Berlin') AS v FROM (VALUES 1792888200, 1792891800) AS t (s)";
    await warehouse.load(`--table t --partition d --time-zone UTC --from-sql ${quoteShellWord(sql)}`);
    t.strictSame(await warehouse.queryRecords('SELECT v FROM t ORDER BY v'), [
      { v: '2026-10-25T00:30:00' },
      { v: '2026-10-25T01:30:00' },
    ]);
  },
);

t.test('instants in a repeated hour are counted as changed when they lose their offsets', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const input = formatColumn('timestamptz', '2026-10-25T00:30:00Z', '2026-10-25T01:30:00Z', '2026-10-25T02:30:00Z');
  const { status, stderr } = await warehouse.write('--table t --partition d --time-zone Europe/Berlin', input);
  t.equal(status, 0);
  t.match(stderr, /\b2 values changed/);
  t.strictSame(await warehouse.queryRecords('SELECT v FROM t ORDER BY v'), [
    { v: '2026-10-25T02:30:00' },
    { v: '2026-10-25T02:30:00' },
    { v: '2026-10-25T03:30:00' },
  ]);
});

const UNREPRESENTABLE_VALUES = [
  ['decimal', '0.123456789012', '0.1234567890'],
  ['decimal', `1${'0'.repeat(28)}`, `1${'0'.repeat(28)}`],
  ['decimal', 'NaN', 'NaN'],
  ['timestamptz', 'infinity', 'infinity'],
  ['timestamptz', '2027-01-01T00:00:00.123456789+00:00', '2027-01-01 00:00:00.123456'],
];
for (const [type, value, stored] of UNREPRESENTABLE_VALUES) {
  t.test(`the ${type} ${value} does not fit a new column, and loads with the --columns entry shown`, async (t) => {
    const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
    const { status, stderr } = await warehouse.write('--table t --partition d', formatColumn(type, value));
    t.equal(status, 1);
    await warehouse.load(`--table t --partition d ${/--columns '[^']+'/.exec(stderr)[0]}`, formatColumn(type, value));
    t.strictSame(await warehouse.queryRecords('SELECT CAST(v AS varchar) AS v FROM t'), [{ v: stored }]);
  });
}

t.test('a decimal of more than 38 digits is stored as text, with a warning', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const { status, stderr } = await warehouse.write('--table t --partition d', formatColumn('decimal(50,1)', 9.5));
  t.equal(status, 0);
  t.match(stderr, /column v is decimal\(50,1\).*stored as text/);
  t.strictSame(await warehouse.queryRecords('SELECT v FROM t'), [{ v: '9.5' }]);
});
