import { join } from 'node:path';
import t from 'tap';
import { createWarehouse, WAREHOUSE_CONFIGS } from '../ae/warehouses.js';
import { skipUnlessRunning } from '../services/index.js';
import { formatStream } from '../support/records.js';
import { createBucket } from '../support/s3.js';
import { createTempDirectory, getStdout } from '../support/shell.js';
import { readStream } from './support.js';

const COLUMNS =
  'id:long,paid:decimal(20,2),score:double,note:string,tags:json,is_new:bool,day:date,at:timestamp(9),raw:bytes';
const SQL_COLUMNS =
  'id bigint, paid decimal(20,2), score double, note varchar, tags varchar, is_new boolean, day date, at timestamp, raw varbinary';
const RECORD = {
  id: '9007199254740993',
  paid: '123456789012345678.25',
  score: 0.1,
  note: '中\n"',
  tags: '[1]',
  is_new: true,
  day: '1969-12-31',
  at: '1969-12-31T23:59:59.123456789',
  raw: '8H//AAE=',
};

t.test('a Parquet object round-trips through S3', skipUnlessRunning('minio'), async (t) => {
  const { url, env } = await createBucket(t);
  const script = `s3-write ${url}/out/part --format parquet && s3-read ${url}/out/`;
  t.strictSame((await readStream(script, { env, input: formatStream(COLUMNS, [RECORD]) })).records, [RECORD]);
});

/** Presto reads a Parquet timestamp as an instant, and shows it in the session's zone. */
const buildLiteral = (value, type) =>
  `CAST(${type === 'timestamp' ? `TIMESTAMP '${value} UTC'` : `'${value}'`} AS ${type})`;

for (const [engine, config] of Object.entries({
  trino: WAREHOUSE_CONFIGS.directory,
  presto: WAREHOUSE_CONFIGS.presto,
})) {
  t.test(`${engine} filters our row groups correctly by their statistics`, skipUnlessRunning(engine), async (t) => {
    const warehouse = await createWarehouse(config);
    const cwd = createTempDirectory();
    const columns = [
      ['id:long', 'bigint', (index) => index - 20_000],
      ['small:decimal(9,2)', 'decimal(9,2)', (index) => `${index - 20_000}.25`],
      ['medium:decimal(18,2)', 'decimal(18,2)', (index) => `${index - 20_000}.25`],
      ['wide:decimal(38,10)', 'decimal(38,10)', (index) => `${index - 20_000}.25`],
      ['score:double', 'double', (index) => String((index - 20_000) / 8)],
      ['name:string', 'varchar', (index) => `${index % 2 ? '中' : 'a'}${index}`],
      // Its dictionary fills up, so a chunk has pages of both encodings.
      ['mixed:string', 'varchar', (index) => String(index < 20_000 ? index % 10 : index).padEnd(40, '.')],
      ['kind:string', 'varchar', (index) => `kind ${index >> 5}`],
      ['is_new:bool', 'boolean', (index) => index < 100],
      ['day:date', 'date', (index) => `${1000 + (index >> 3)}-01-31`],
      ['ms:timestamp(3)', 'timestamp', (index) => `${1000 + (index >> 3)}-01-31 08:30:00.125`],
      ['us:timestamp(6)', 'timestamp', (index) => `${1000 + (index >> 3)}-01-31 08:30:00.125`],
    ].map(([entry, type, getValue]) => ({ entry, name: entry.split(':')[0], type, getValue }));
    const records = Array.from({ length: 40_000 }, (_, index) =>
      Object.fromEntries(columns.map(({ name, getValue }) => [name, index % 97 === 1 ? null : getValue(index)])),
    );
    const input = formatStream(columns.map(({ entry }) => entry).join(), records);
    await getStdout('cat > input; for c in "" zstd; do file-write ours/a$c.parquet ${c:+--compress $c} < input; done', {
      cwd,
      input,
    });
    await warehouse.runSql(
      `CREATE TABLE %.ours (${columns.map(({ name, type }) => `${name} ${type}`).join()}) ` +
        `WITH (format = 'PARQUET', external_location = 'file://${join(cwd, 'ours')}')`,
    );
    const queries = columns.flatMap(({ name, type, getValue }) =>
      [0, 39_999].map((index) => ({
        sql: `SELECT '${name} ${index}', count(*) FROM %.ours WHERE ${name} = ${buildLiteral(getValue(index), type)}`,
        row: [`${name} ${index}`, 2 * records.filter((record) => record[name] === getValue(index)).length],
      })),
    );
    const rows = await warehouse.runSql(queries.map(({ sql }) => sql).join(' UNION ALL '));
    t.strictSame(Object.fromEntries(rows), Object.fromEntries(queries.map(({ row }) => row)));
  });
}

t.test('Trino reads our Parquet, and we read its INT96 and nested values', skipUnlessRunning('trino'), async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.directory);
  const cwd = createTempDirectory();
  await getStdout('file-write ours/a.parquet', { cwd, input: formatStream(COLUMNS, [RECORD]) });
  await warehouse.runSql(
    `CREATE TABLE %.ours (${SQL_COLUMNS}) WITH (format = 'PARQUET', external_location = 'file://${join(cwd, 'ours')}')`,
  );
  t.strictSame(await warehouse.queryRecords('SELECT * FROM ours'), [RECORD]);

  await warehouse.runSql(
    "CREATE TABLE %.theirs WITH (format = 'PARQUET') AS SELECT *, ARRAY[1, 2] AS list, MAP(ARRAY['k'], ARRAY[1]) AS map FROM %.ours",
  );
  const [[path]] = await warehouse.runSql('SELECT "$path" FROM %.theirs');
  const { records } = await readStream(`file-read ${path.replace(/^file:\/*/, '/')}`);
  t.strictSame(records, [{ ...RECORD, at: '1969-12-31T23:59:59.123', list: '[1,2]', map: '{"k":1}' }]);
});
