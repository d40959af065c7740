import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import t from 'tap';
import { FileLayout } from '#lib/formats/parquet/write/file-layout.js';
import { parseDouble } from '#lib/formats/parquet/write/parse-double.js';
import { RowGroupBuilder } from '#lib/formats/parquet/write/row-group-builder.js';
import { toStoredColumns } from '#lib/formats/parquet/write/stored-columns.js';
import { Batch } from '#lib/records/batch.js';
import { formatDigits, fromScaledInteger } from '#lib/records/convert/numbers.js';
import { assertProperty, edgeCaseString } from '../support/property.js';
import { createTempDirectory } from '../support/shell.js';
import { runInDuckDb } from './support.js';

const formatDouble = (value) => (Object.is(value, -0) ? '-0' : String(value));
const fraction = (precision) => fc.stringMatching(new RegExp(`^(\\.[0-9]{1,${precision}})?$`));
const isoText = (minYear, maxYear) =>
  fc
    .date({
      min: new Date(`${minYear}-01-01T00:00Z`),
      max: new Date(`${maxYear}-12-31T23:59:59Z`),
      noInvalidDate: true,
    })
    .map((date) => date.toISOString().slice(0, 19));

const integerCase = (bits, sqlType) => ({
  column: { type: 'long', bits },
  sqlType,
  values: fc.bigInt(-(2n ** BigInt(bits - 1)), 2n ** BigInt(bits - 1) - 1n).map(String),
});
const decimalCase = (precision, scale) => ({
  column: { type: 'decimal', precision, scale },
  sqlType: `decimal(${precision},${scale})`,
  values: fc
    .bigInt(1n - 10n ** BigInt(precision), 10n ** BigInt(precision) - 1n)
    .map((units) => formatDigits(fromScaledInteger(units, scale))),
});
const timeCase = (type, precision, sqlType, years = ['0001', '9999']) => ({
  column: { type, precision },
  sqlType,
  values: fc
    .tuple(isoText(...years), fraction(precision))
    .map((parts) => parts.join('').slice(type === 'time' ? 11 : 0)),
});

const CASES = [
  integerCase(8, 'tinyint'),
  integerCase(16, 'smallint'),
  integerCase(32, 'integer'),
  integerCase(64, 'bigint'),
  ...[
    [1, 1],
    [9, 2],
    [10, 0],
    [18, 6],
    [19, 0],
    [38, 10],
    [38, 38],
  ].map((size) => decimalCase(...size)),
  { column: { type: 'double' }, sqlType: 'double', values: fc.double().map(formatDouble) },
  { column: { type: 'double', bits: 32 }, sqlType: 'float', values: fc.float().map(formatDouble) },
  { column: { type: 'bool' }, sqlType: 'boolean', values: fc.boolean().map(String) },
  { column: { type: 'date' }, sqlType: 'date', values: isoText('0001', '9999').map((text) => text.slice(0, 10)) },
  timeCase('time', 6, 'time'),
  timeCase('time', 9, 'time_ns'),
  timeCase('timestamp', 3, 'timestamp'),
  timeCase('timestamp', 6, 'timestamp'),
  timeCase('timestamp', 9, 'timestamp_ns', ['1678', '2261']),
  { column: { type: 'string' }, sqlType: 'varchar', values: edgeCaseString },
  { column: { type: 'bytes' }, sqlType: 'blob', values: fc.uint8Array().map((bytes) => bytes.toBase64()) },
];
const COLUMNS = toStoredColumns(CASES.map(({ column }, index) => ({ name: `c${index}`, ...column })));

/** Runs of rows that cycle through the first values of a column, or are null. They vary what a page contains. */
const runs = fc.array(
  fc.record({
    rowCount: fc.oneof(fc.integer({ min: 1, max: 20 }), fc.integer({ min: 400, max: 1200 })),
    distinctCount: fc.constantFrom(1, 3, 100, 300),
    nullPeriod: fc.constantFrom(1, 2, 50, Infinity),
    endsRowGroup: fc.nat(3).map((value) => value === 0),
  }),
  { minLength: 1, maxLength: 8 },
);

/** Writes a.parquet, and returns its rows as text, each followed by the index of its row group. */
async function writeParquet(directory, seed, runs, codec, pageBytes) {
  const pools = await Promise.all(CASES.map(({ values }) => fc.sample(values, { seed, numRuns: 300 })));
  const builder = new RowGroupBuilder(COLUMNS, codec, pageBytes);
  const layout = new FileLayout(COLUMNS);
  const batch = new Batch(COLUMNS.length);
  const rowGroups = [];
  const rows = [];
  for (const [index, { rowCount, distinctCount, nullPeriod, endsRowGroup }] of runs.entries()) {
    batch.reset();
    for (let row = 1; row <= rowCount; row++) {
      const values = pools.map((pool) => (row % nullPeriod === 0 ? null : pool[(index + (row % distinctCount)) % 300]));
      assert.ok(!values.includes(undefined));
      batch.addValues(values);
      rows.push([...values, String(rowGroups.length)]);
    }
    builder.addBatch(batch);
    if (endsRowGroup || index === runs.length - 1) rowGroups.push(Buffer.concat(layout.addRowGroup(builder.finish())));
  }
  writeFileSync(join(directory, 'a.parquet'), Buffer.concat([...rowGroups, ...layout.finish()]));
  return rows;
}

/** Each result row names a column in which DuckDB's own parse of the text differs from the file. */
function buildComparison() {
  const expected = CASES.map(({ sqlType }, index) =>
    sqlType === 'blob' ? `from_base64(r[${index + 1}]) AS e${index}` : `r[${index + 1}]::${sqlType} AS e${index}`,
  );
  const checks = CASES.map(({ sqlType }, index) => {
    const [value, reference] = [`c${index}`, `e${index}`];
    // A chunk with a NaN has no bounds, and DuckDB shows an infinite bound as null.
    const [min, max] = [`min(${reference})`, `max(${reference})`].map((bound) =>
      /double|float/.test(sqlType) ? `if(bool_or(isnan(${reference})) OR isinf(${bound}), NULL, ${bound})` : bound,
    );
    return `SELECT '${sqlType}', row_group_id FROM pairs JOIN metadata USING (row_group_id)
      WHERE path_in_schema = '${value}' GROUP BY row_group_id
      HAVING bool_or(${value}::varchar IS DISTINCT FROM ${reference}::varchar)
        OR any_value(stats_null_count) <> count(*) - count(${reference})
        OR any_value(stats_min_value)::${sqlType} IS DISTINCT FROM ${min}
        OR any_value(stats_max_value)::${sqlType} IS DISTINCT FROM ${max}`;
  });
  return `CREATE TABLE metadata AS FROM parquet_metadata('%a.parquet');
    CREATE TABLE pairs AS FROM '%a.parquet' POSITIONAL JOIN
      (SELECT ${expected.join()}, r[-1]::int AS row_group_id FROM read_json('%rows.json', columns = {r: 'varchar[]'}));
    ${checks.join(' UNION ALL ')}
    UNION ALL SELECT 'row count', count(*) FROM pairs HAVING count(*) > count(row_group_id)`;
}

t.test('DuckDB reads the values and statistics of every type, across pages and row groups', async (t) => {
  const directory = createTempDirectory();
  const codecs = fc.constantFrom('uncompressed', 'snappy', 'gzip', 'zstd');
  const arbitraries = [fc.noShrink(fc.nat()), runs, codecs, fc.constantFrom(64, 1024, 8192, 262_144)];
  async function assertSameValues(...parameters) {
    const rows = await writeParquet(directory, ...parameters);
    writeFileSync(join(directory, 'rows.json'), rows.map((row) => JSON.stringify({ r: row })).join('\n'));
    assert.deepEqual(await runInDuckDb(directory, buildComparison()), []);
  }
  await assertProperty(t, arbitraries, assertSameValues, 20);
});

t.test('parseDouble returns what Number does', async (t) => {
  const printed = fc
    .tuple(fc.double({ min: -1e15, max: 1e15 }), fc.integer({ min: 1, max: 21 }))
    .map(([value, digitCount]) => value.toPrecision(digitCount));
  const digits = fc
    .tuple(fc.bigInt(-(10n ** 20n), 10n ** 20n), fc.nat(4), fc.nat(24))
    .map(([units, shift, scale]) => formatDigits(fromScaledInteger(units / 10n ** BigInt(shift), scale)));
  // Halfway between two doubles, and 1 in the last digit from there.
  const ties = fc
    .tuple(fc.bigInt(2n ** 52n, 2n ** 53n), fc.nat(3), fc.bigInt(-1n, 1n))
    .map(([value, scale, delta]) =>
      formatDigits(fromScaledInteger((2n * value + 1n) * 5n ** BigInt(scale) + delta, scale)),
    );
  const assertSame = (texts) =>
    texts.forEach((text) => assert.equal(parseDouble(Buffer.from(text), 0, text.length), Number(text), text));
  await assertProperty(t, [fc.array(fc.oneof(printed, digits, ties), { minLength: 200 })], assertSame);
});
