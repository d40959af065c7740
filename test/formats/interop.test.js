// DuckDB and Trino read our files, and we read theirs, in each format and compression.
import { dirname } from 'node:path';
import t from 'tap';
import { createWarehouse, WAREHOUSE_CONFIGS } from '../ae/warehouses.js';
import { readStream, runInDuckDb } from '../parquet/support.js';
import { formatStream } from '../support/records.js';
import { createTempDirectory, getStdout } from '../support/shell.js';

const SUFFIXES = { none: '', gzip: '.gz', zstd: '.zst' };
/** The stream type, SQL type, record value and SQL literal of each column. */
const COLUMNS = {
  id: ['long', 'bigint', '9007199254740993', '9007199254740993'],
  paid: ['decimal(20,2)', 'decimal(20,2)', '123456789012345678.25', "'123456789012345678.25'"],
  score: ['double', 'double', 0.30000000000000004, "'0.30000000000000004'"],
  note: ['string', 'varchar', '商店 "a", 😀', `'商店 "a", 😀'`],
  is_new: ['bool', 'boolean', true, 'true'],
  day: ['date', 'date', '1969-12-31', "'1969-12-31'"],
  seen: ['timestamp', 'timestamp', '2027-03-14T02:30:00.125', "'2027-03-14 02:30:00.125'"],
};
const mapColumns = (mapColumn) => Object.entries(COLUMNS).map(([name, column]) => mapColumn(name, column));
const STREAM_COLUMNS = mapColumns((name, [type]) => `${name}:${type}`).join();
const RECORDS = [
  Object.fromEntries(mapColumns((name, [, , value]) => [name, value])),
  Object.fromEntries(mapColumns((name) => [name, null])),
];
const INPUT = formatStream(STREAM_COLUMNS, RECORDS);
const EXPECTED_SELECT =
  `SELECT * FROM (VALUES (${mapColumns((_, [, type, , literal]) => `CAST(${literal} AS ${type})`)}), ` +
  `(${mapColumns(() => 'NULL')})) AS expected (${mapColumns((name) => name)})`;

/** Gives the row count of `from`, and the number of expected rows that it lacks. */
const buildComparison = (from) =>
  `SELECT CAST(count(*) AS integer), (SELECT CAST(count(*) AS integer) FROM (${EXPECTED_SELECT} EXCEPT SELECT * FROM ${from})) FROM ${from}`;
const getFileName = (format, compression) => `a.${format}${format === 'parquet' ? '' : SUFFIXES[compression]}`;

const DUCKDB_COLUMNS = `columns = {${mapColumns((name, [, type]) => `${name}: '${type}'`)}}`;
const DUCKDB_FORMATS = {
  csv: {
    buildScan: (path) => `read_csv('${path}', ${DUCKDB_COLUMNS}, header = true, nullstr = '')`,
    args: "--header --null ''",
  },
  jsonl: { buildScan: (path) => `read_json('${path}', ${DUCKDB_COLUMNS})`, copyFormat: 'json' },
  parquet: { buildScan: (path) => `read_parquet('${path}')` },
};

for (const [format, { buildScan, args = '', copyFormat = format }] of Object.entries(DUCKDB_FORMATS)) {
  t.test(`DuckDB reads our ${format} files, and we read those of DuckDB`, async (t) => {
    for (const compression of Object.keys(SUFFIXES)) {
      const cwd = createTempDirectory();
      const name = getFileName(format, compression);
      await getStdout(`file-write ours/${name} --compress ${compression} ${args}`, { cwd, input: INPUT });
      t.strictSame(
        await runInDuckDb(cwd, buildComparison(buildScan(`%ours/${name}`))),
        [[2, 0]],
        `ours, ${compression}`,
      );

      const codec = compression === 'none' ? 'uncompressed' : compression;
      await runInDuckDb(cwd, `COPY (${EXPECTED_SELECT}) TO '%${name}' (FORMAT ${copyFormat}, COMPRESSION ${codec})`);
      const { records } = await readStream(`file-read ${name} ${args} --columns '${STREAM_COLUMNS}'`, { cwd });
      t.strictSame(records, RECORDS, `theirs, ${compression}`);
    }
  });
}

const HIVE_TIME_ARGS = "--datetime-format 'yyyy-MM-dd HH:mm:ss.SSS'";
const HIVE_TEXT_ARGS = String.raw`--format text --delimiter '\x01' --null '\N'`;
const TRINO_FORMATS = {
  txt: { tableFormat: 'TEXTFILE', writeArgs: `${HIVE_TEXT_ARGS} ${HIVE_TIME_ARGS}`, readArgs: HIVE_TEXT_ARGS },
  jsonl: { tableFormat: 'JSON', writeArgs: HIVE_TIME_ARGS, readArgs: '--format jsonl' },
  parquet: { tableFormat: 'PARQUET' },
};

for (const [format, { tableFormat, writeArgs = '', readArgs = '' }] of Object.entries(TRINO_FORMATS)) {
  const config = WAREHOUSE_CONFIGS.directory;
  t.test(`Trino reads our ${format} files, and we read those of Trino`, { ...config.testOptions }, async (t) => {
    const warehouse = await createWarehouse(config);
    const definitions = mapColumns((name, [, type]) => `${name} ${type}`);
    for (const compression of Object.keys(SUFFIXES)) {
      const cwd = createTempDirectory();
      const name = getFileName(format, compression);
      await getStdout(`file-write ${name} --compress ${compression} ${writeArgs}`, { cwd, input: INPUT });
      await warehouse.runSql(
        `CREATE TABLE %.ours_${compression} (${definitions}) WITH (format = '${tableFormat}', external_location = 'file://${cwd}')`,
      );
      t.strictSame(await warehouse.runSql(buildComparison(`%.ours_${compression}`)), [[2, 0]], `ours, ${compression}`);
    }
    // The catalog's default codec is gzip.
    await warehouse.runSql(`CREATE TABLE %.theirs WITH (format = '${tableFormat}') AS ${EXPECTED_SELECT}`);
    const [[path]] = await warehouse.runSql('SELECT "$path" FROM %.theirs');
    const directory = dirname(path.replace(/^file:\/*/, '/'));
    const { records } = await readStream(`file-read ${directory}/ ${readArgs} --columns '${STREAM_COLUMNS}'`);
    t.strictSame(records, RECORDS, 'theirs');
  });
}
