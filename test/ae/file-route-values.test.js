// Values that a file format or a server's time zone could change. The shared servers run in Asia/Shanghai.
import { rmSync } from 'node:fs';
import t from 'tap';
import { stopDaemon } from '../services/daemon.js';
import { startPresto } from '../services/presto.js';
import { formatStream } from '../support/records.js';
import { APPEND, createTestFunction, getTableFormat, OVERWRITE, traceLoad } from './file-route.js';
import { createWarehouse, FILE_ROUTE_CONFIGS, startClusterProxy } from './warehouses.js';

/** The clocks in Shanghai skipped this time. */
const GAP = '1988-04-17T02:30:00.5';
/** In ascending order: local mean time and its end, the Gregorian reform, times before 1970 and a repeated hour. */
const TIMESTAMPS = [
  '0001-01-01T00:00:00.001',
  '1500-03-01T01:02:03.004',
  '1582-10-10T12:00:00.001',
  '1890-01-01T00:00:00.001',
  '1900-12-31T23:58:00.001',
  '1942-06-01T00:00:00.999',
  '1969-12-31T23:59:58.501',
  '1970-01-01T00:00:00.001',
  '1988-09-11T01:30:00.001',
  '2024-03-10T02:30:00.001',
  '2038-01-19T03:14:08.001',
  '9999-12-31T23:59:59.999',
];
/** Each column's type, and its values as the server casts them to text. */
const COLUMNS = {
  tiny: ['tinyint', '-128', '127'],
  small: ['smallint', '-32768', '32767'],
  medium: ['int', '-2147483648', '2147483647'],
  big: ['bigint', '-9223372036854775808', '9223372036854775807'],
  d9: ['decimal(9,2)', '-9999999.99', '0.01', '-0.01'],
  d18: ['decimal(18,0)', '-999999999999999999', '999999999999999999'],
  d19: ['decimal(19,19)', '-0.9999999999999999999', '0.0000000000000000001'],
  d38: ['decimal(38,10)', `-${'9'.repeat(28)}.${'9'.repeat(10)}`, '18446744073709551616.0000000000', '-0.0000000001'],
  flag: ['boolean', 'true', 'false'],
  code: ['varchar(2)', '中😀', '', ' '],
  fixed: ['char(2)', 'ab', '中文'],
  day: ['date', ...TIMESTAMPS.map((text) => text.slice(0, 10))],
  missing: ['date'],
};
const REALS = [-3.4028235e38, 0.1, 1.4e-45, 'NaN', '-Infinity'];

const formatTimes = (...times) =>
  formatStream(
    'id:long,at:timestamp',
    times.map((at, id) => ({ id, at })),
  );
const toRecordText = (text) => text.replace(' ', 'T').replace(/\.?0+$/, '');
const queryTimes = async (warehouse, table = 't') =>
  (await warehouse.queryRecords(`SELECT CAST(at AS varchar) AS at FROM ${table} ORDER BY id`)).map(({ at }) =>
    toRecordText(at),
  );

async function assertAllValues(t, warehouse, timestamps, expectedMethod) {
  const names = Object.keys(COLUMNS);
  const getTexts = (id) => names.map((name) => COLUMNS[name][id + 1] ?? null);
  const records = timestamps.map((at, id) => ({
    id,
    at,
    ratio: REALS[id] ?? null,
    ...Object.fromEntries(getTexts(id).map((text, index) => [names[index], text])),
  }));
  const declared = ['ratio:float', ...names.map((name) => `${name}:${COLUMNS[name][0]}`)];
  const input = formatStream(`id:long,at:timestamp,ratio:double,${names.map((name) => `${name}:string`)}`, records);
  t.equal(await traceLoad(warehouse, `${APPEND} --columns '${declared}'`, input), expectedMethod);

  t.strictSame(await queryTimes(warehouse), timestamps);
  t.strictSame(
    await warehouse.runSql(`SELECT ratio, ${names.map((name) => `CAST(${name} AS varchar)`)} FROM %.t ORDER BY id`),
    records.map(({ id, ratio }) => [ratio, ...getTexts(id)]),
  );
  // A predicate is also applied to the file's statistics, which could skip the first or last value.
  for (const at of [timestamps[0], timestamps.at(-1)]) {
    const condition = `at = TIMESTAMP '${at.replace('T', ' ')}'`;
    t.strictSame(await warehouse.runSql(`SELECT count(*) FROM %.t WHERE ${condition}`), [[1]]);
  }
}

const testOnTrino = createTestFunction(t, 'directory');

testOnTrino('every type reads back exactly from a moved file', (t, warehouse) =>
  assertAllValues(t, warehouse, [...TIMESTAMPS, GAP].sort(), 'files, move'),
);

createTestFunction(t, 'presto')('every type reads back exactly', (t, warehouse) =>
  assertAllValues(t, warehouse, TIMESTAMPS, 'files, insert'),
);

t.test('presto in UTC: every type reads back exactly', FILE_ROUTE_CONFIGS.presto.testOptions, async (t) => {
  const presto = await startPresto({ timeZone: 'UTC' });
  t.teardown(() => stopDaemon(presto, 'SIGKILL').then(() => rmSync(presto.directory, { recursive: true })));
  const warehouse = await createWarehouse(FILE_ROUTE_CONFIGS.presto, presto.server);
  await assertAllValues(t, warehouse, [...TIMESTAMPS, GAP].sort(), 'files, insert');
});

testOnTrino(
  'nanoseconds are moved, and go by SQL if their column also has a year outside their range',
  async (t, warehouse) => {
    const times = ['1678-01-01T00:00:00.000000001', `${GAP}00000001`, '2261-12-31T23:59:59.999999999'];
    t.equal(await traceLoad(warehouse, APPEND, formatTimes(...times)), 'files, move');
    t.strictSame(await queryTimes(warehouse), times);

    // The first batches fit microseconds.
    const mixed = [...Array(20_000).fill(TIMESTAMPS.at(-1)), times[0], '9999-12-31T23:59:59.999999999'];
    t.equal(await traceLoad(warehouse, OVERWRITE, formatTimes(...mixed)), 'files, insert');
    t.strictSame(await queryTimes(warehouse), mixed);
  },
);

testOnTrino('a time in a DST gap is never shifted by an INSERT', async (t, warehouse) => {
  const times = ['1988-04-17T01:59:59.9', GAP, '1988-04-17T03:30:00.5'];
  await warehouse.load('--table by_sql --partition d --route sql', formatTimes(...times));
  t.strictSame([await getTableFormat(warehouse, 'by_sql'), await queryTimes(warehouse, 'by_sql')], ['ORC', times]);
  t.equal(
    await traceLoad(warehouse, '--table by_sql --partition d --mode overwrite', formatTimes(GAP)),
    'files, insert',
  );
  t.strictSame(await queryTimes(warehouse, 'by_sql'), [GAP]);

  await warehouse.load(APPEND, formatTimes(times[0]));
  t.match(await warehouse.write(`${OVERWRITE} --route sql`, formatTimes(...times)), {
    status: 1,
    stderr: /column at: 1988-04-17 02:30:00.50* does not exist in the server's time zone.* as 1988-04-17 03:30/,
  });
  t.strictSame([await queryTimes(warehouse), await warehouse.listTempTables()], [[times[0]], []]);
});

for (const [args, time, aggregate] of [
  [APPEND, '2027-01-01 08', 'minimum'],
  ['--table t --partition-by id', '2027-01-03 08', 'maximum'],
]) {
  testOnTrino(`${args} publishes nothing if the server reads another ${aggregate}`, async (t, warehouse) => {
    const env = await startClusterProxy(t, 'trino', async (_request, forward) => {
      const response = await forward();
      return { ...response, body: response.body.toString().replaceAll(`${time}:00`, `${time}:01`) };
    });
    const input = formatTimes('2027-01-01T08:00:00', '2027-01-03T08:00:00', '2027-01-02T08:00:00', null);
    t.match(await warehouse.write(args, input, { env }), {
      status: 1,
      stderr: `the staged ${aggregate} of column at as ${time}:01:00 instead of ${time}:00:00, so nothing was published`,
    });
    t.strictSame(await warehouse.listTables(), []);
  });
}
