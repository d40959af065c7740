// The tests of --partition-by, upserts, widening and dry runs that every warehouse must pass.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatStream, splitLines } from '../support/records.js';
import { getStdout, quoteShellWord } from '../support/shell.js';
import { formatIdStream } from './warehouses.js';

/** A stream of `columns` from rows of values. */
function formatRows(columns, ...rows) {
  const names = columns.split(/,(?!\d)/).map((entry) => entry.split(':')[0]);
  return formatStream(
    columns,
    rows.map((row) => Object.fromEntries(names.map((name, index) => [name, row[index]]))),
  );
}

const queryRows = async (warehouse, sql) => (await warehouse.queryRecords(sql)).map(Object.values);
const readJson = (warehouse, name) => splitLines(readFileSync(join(warehouse.cwd, name), 'utf8')).map(JSON.parse);
const formatQueryOption = (sql) => `--from-sql ${quoteShellWord(sql)}`;

/** `test(title, body)` calls `body(t, warehouse)`. */
export function addPartitionTests(test) {
  test('--from-sql accepts the years 1 and 9999, and rejects a later one', async (t, warehouse) => {
    const formatArgs = (select) => `--table t --partition-by v:yyyyMMdd ${formatQueryOption(select)}`;
    for (const value of ["DATE '9999-12-31'", "TIMESTAMP '9999-12-31 00:00:00.000'"]) {
      const select = `SELECT 1 AS id, CAST(${value} + INTERVAL '1' DAY AS ${value.split(' ')[0]}) AS v`;
      t.match(await warehouse.write(formatArgs(select)), {
        status: 1,
        stderr: /column v\b.* cannot be stored in a Hive/,
      });
    }
    await warehouse.load(formatArgs("SELECT * FROM (VALUES (1, DATE '0001-01-01'), (2, DATE '9999-12-31')) r (id, v)"));
    t.strictSame(await warehouse.getIdsByPartition('t'), { '00010101': [1], 99991231: [2] });
  });

  test('--partition-by appends to, and overwrites, only the partitions in the stream', async (t, warehouse) => {
    const args = '--table t --partition-by AT:yyyyMMdd --time-zone Asia/Shanghai';
    const formatEvents = (...rows) => formatRows('id:long,at:timestamptz', ...rows);
    await warehouse.load(
      args,
      formatEvents(
        [1, '2027-01-01T15:59:59+00:00'],
        [2, '2027-01-01T16:00:00+00:00'],
        [3, '2027-01-03T00:00:00+08:00'],
      ),
    );
    await warehouse.load(args, formatEvents([4, '2027-01-02T12:00:00+08:00'], [5, '2027-01-04T12:00:00+08:00']));
    t.strictSame(await warehouse.getIdsByPartition('t'), {
      20270101: [1],
      20270102: [2, 4],
      20270103: [3],
      20270104: [5],
    });

    // The column's own zone applies. The partitions have two files, one file and none.
    const { stderr } = await warehouse.write(
      '--table t --partition-by at:yyyyMMdd --time-zone UTC --mode overwrite',
      formatEvents(
        [6, '2027-01-01T23:00:00+00:00'],
        [7, '2027-01-03T12:00:00+08:00'],
        [8, '2027-01-05T12:00:00+08:00'],
      ),
    );
    t.match(stderr, /wrote 3 rows to partitions "20270102", "20270103", "20270105" of t/);
    t.strictSame(await queryRows(warehouse, 'SELECT "$pt", id, CAST("at" AS date) AS day FROM t ORDER BY 1'), [
      ['20270101', 1, '2027-01-01'],
      ['20270102', 6, '2027-01-02'],
      ['20270103', 7, '2027-01-03'],
      ['20270104', 5, '2027-01-04'],
      ['20270105', 8, '2027-01-05'],
    ]);
    t.strictSame(await warehouse.listTempTables(), []);
  });

  test('a row without a valid partition value is a bad row', async (t, warehouse) => {
    const values = [`a/b='c" %2F:`, null, '', '中', '\\N', '/'.repeat(90), 'A', 'a'];
    const input = formatRows('id:long,region:string', ...values.entries());
    t.match(await warehouse.write('--table t --partition-by region', input), {
      status: 1,
      stderr: /2, column region: null cannot be a partition value/,
    });
    t.strictSame(await warehouse.listTables(), []);
    await warehouse.load('--table t --partition-by region --max-errors 5 --rejects rejects', input);
    t.strictSame(await warehouse.getIdsByPartition('t'), { [values[0]]: [0], A: [6], a: [7] });
    t.equal(readJson(warehouse, 'rejects').length, 5);
  });

  test('--partition-by copies the partitions of a query as it does those of a stream', async (t, warehouse) => {
    const rows =
      "(VALUES (1, TIMESTAMP '0987-01-31 23:00:00'), (2, TIMESTAMP '2027-02-01 01:00:00'), (3, NULL)) AS v (id, seen)";
    const args = `--table t --partition-by "seen:yyyy-MM'h'HH" --mode overwrite`;
    const { stderr } = await warehouse.write(`${args} ${formatQueryOption(`SELECT * FROM ${rows} WHERE id < 3`)}`);
    t.match(stderr, /^ae-table-write: wrote 2 rows/);
    const expected = { '0987-01h23': [1], '2027-02h01': [2] };
    t.strictSame(await warehouse.getIdsByPartition('t'), expected);
    t.match(await warehouse.write(`${args} ${formatQueryOption(`SELECT * FROM ${rows}`)}`), {
      status: 1,
      stderr: /column seen: null cannot be a partition value/,
    });

    await warehouse.load(`--table copy --partition-by '$pt' ${formatQueryOption('SELECT * FROM t')}`);
    await getStdout(
      `ae-read --sql 'SELECT "$pt", id + 10 AS id FROM t' | ae-table-write --table copy --partition-by '$pt'`,
      warehouse.getShellOptions(),
    );
    t.strictSame(await warehouse.getIdsByPartition('copy'), { '0987-01h23': [1, 11], '2027-02h01': [2, 12] });
    t.strictSame(await warehouse.listTempTables(), []);
  });
}

/** `allTypes` has the `records`, and the `input` stream, of a table with every type. */
export function addUpsertTests(test, allTypes) {
  test('an upsert stores every type unchanged, in new rows and in those that it keeps', async (t, warehouse) => {
    const args = '--table t --partition d --mode upsert --key id';
    await warehouse.load('--table t --partition d', allTypes.input);
    await warehouse.load(args, allTypes.input);
    await warehouse.load(args, formatIdStream(0, 1));
    t.strictSame(
      await warehouse.queryRecords('SELECT * FROM t ORDER BY id'),
      allTypes.records.map((record) => ({ ...record, $pt: 'd' })),
    );
  });

  test('an upsert keeps the last row of each key, and the old rows and values that it does not name', async (t, warehouse) => {
    const oldRows = [
      [1, 'a', 'old', 'kept'],
      [1, 'b', 'old', 'other'],
      [2, 'a', 'old', 'twice'],
      [2, 'a', 'old', 'twice'],
      [3, 'a', 'old', 'repeated'],
      [3, 'a', 'old', 'repeated'],
      [null, 'a', 'old', 'no key'],
    ];
    await warehouse.load(
      '--table t --partition d',
      formatRows('id:long,kind:string,note:string,extra:string', ...oldRows),
    );
    const versions = Array.from({ length: 12 }, (_, version) => [`v${version}`, 'a', 1]);
    const input = formatRows(
      'note:string,kind:string,id:long',
      ...versions,
      [null, 'a', 2],
      ['new', 'a', 4],
      ['x', null, 5],
    );
    const args = '--table t --partition d --mode upsert --key ID,kind';
    t.match(await warehouse.write(args, input), { status: 1, stderr: /column kind: null cannot be a --key value/ });
    t.match(await warehouse.write(`${args} --max-errors 1`, input), {
      status: 0,
      stderr: /columns absent from the stream: extra/,
    });
    t.strictSame(await queryRows(warehouse, 'SELECT id, kind, note, extra FROM t ORDER BY id NULLS LAST, kind'), [
      [1, 'a', 'v11', 'kept'],
      oldRows[1],
      [2, 'a', null, 'twice'],
      ...oldRows.slice(4, 6),
      [4, 'a', 'new', null],
      oldRows[6],
    ]);
    t.strictSame(await warehouse.listTempTables(), []);
  });

  test('an upsert keeps the old values of a column that --columns lists and the stream lacks', async (t, warehouse) => {
    const columns = 'id:long,note:string,extra:string';
    await warehouse.load('--table t --partition d', formatRows(columns, [1, 'old', 'kept']));
    await warehouse.load(
      `--table t --partition d --mode upsert --key id --add-columns --columns ${columns},added:date`,
      formatRows('id:long,note:string', [1, 'new'], [2, 'new']),
    );
    t.strictSame(await queryRows(warehouse, 'SELECT id, note, extra, added FROM t ORDER BY id'), [
      [1, 'new', 'kept', null],
      [2, 'new', null, null],
    ]);
  });

  test('an upsert with --partition-by merges within each partition, from a stream or a query', async (t, warehouse) => {
    const args = '--table t --partition-by day:yyyyMMdd --mode upsert --key id';
    const input = formatRows(
      'id:long,day:date,n:long',
      [1, '2027-01-01', 1],
      [1, '2027-01-02', 2],
      [1, '2027-01-01', 3],
      [2, '2027-01-01', 4],
    );
    await warehouse.load(args, input);
    const formatValues = (rows) =>
      formatQueryOption(`SELECT * FROM (VALUES ${rows}) AS v (id, day, n) ORDER BY n DESC`);
    const { stderr } = await warehouse.write(
      `${args} ${formatValues("(2, DATE '2027-01-01', 5), (2, DATE '2027-01-03', 6)")}`,
    );
    t.match(stderr, /^ae-table-write: wrote 2 rows/);
    await warehouse.load(`${args} ${formatValues("(1, DATE '2027-01-02', 7), (1, DATE '2027-01-02', 8)")}`);
    t.strictSame(await queryRows(warehouse, 'SELECT "$pt", id, n FROM t ORDER BY 1, 2'), [
      ['20270101', 1, 3],
      ['20270101', 2, 5],
      ['20270102', 1, 7],
      ['20270103', 2, 6],
    ]);
    t.strictSame(await warehouse.listTempTables(), []);
  });
}

export function addSchemaTests(test, { canWiden }) {
  const COLUMNS = 'id:long,price:decimal(12,4),code:string';
  const NARROW_ROW = [2147483647, 99.5, '中文'];
  const createNarrowTable = (warehouse) =>
    warehouse.load(
      `--table t --partition old --columns 'id:int,price:decimal(4,2),code:varchar(2)'`,
      formatRows(COLUMNS, NARROW_ROW),
    );

  test('--widen-columns widens only the columns that a value needs, where the server can', async (t, warehouse) => {
    await createNarrowTable(warehouse);
    const args = '--table t --partition new --summary summary';
    const wideRows = [
      [2147483648, 1.5, 'ab'],
      [1, 12345.6789, 'abc'],
    ];
    t.match(await warehouse.write(args, formatRows(COLUMNS, wideRows[0])), {
      status: 1,
      stderr: /out of range.*--widen-columns widens the column to bigint.*--max-errors/,
    });
    await warehouse.load(`${args} --widen-columns`, formatRows(COLUMNS, NARROW_ROW));
    t.equal(readJson(warehouse, 'summary')[0].widenedColumns, undefined);

    const result = await warehouse.write(`${args} --widen-columns`, formatRows(COLUMNS, wideRows[0]));
    if (canWiden) {
      t.match(result, { status: 0, stderr: /columns widened: id$/m });
      await warehouse.load(`${args} --widen-columns`, formatRows(COLUMNS, wideRows[1]));
      t.strictSame(readJson(warehouse, 'summary')[0].widenedColumns, ['price', 'code']);
    } else {
      t.match(result, {
        status: 1,
        stderr: /cannot change a column's type.*ALTER TABLE t CHANGE COLUMN `id` `id` bigint/,
      });
    }
    t.strictSame(await queryRows(warehouse, 'SELECT id, price, code FROM t ORDER BY id'), [
      ...(canWiden ? [wideRows[1]] : []),
      NARROW_ROW,
      NARROW_ROW,
      ...(canWiden ? [wideRows[0]] : []),
    ]);
  });

  test('--dry-run prints the DDL and the effect, and creates no table', async (t, warehouse) => {
    const created = await warehouse.load('--table t --partition d --dry-run', formatIdStream(1));
    t.match(
      created,
      /^CREATE TABLE \S+\."t" \("id" bigint, "\$pt" varchar\).*;\n-- would add 1 row to the 0 rows in partition "d" of t\n$/,
    );
    t.strictSame(await warehouse.listTables(), []);

    await warehouse.load('--table t --partition d', formatRows('id:long,old:string', [1, 'x'], [2, 'y']));
    const args = '--table t --partition-by part --mode overwrite --add-columns';
    const input = formatRows('id:long,part:string', [3, 'e'], [4, 'd']);
    const { stdout, stderr } = await warehouse.write(`${args} --dry-run`, input);
    t.strictSame(splitLines(stdout.replace(/\S+\."t"/, 't')), [
      'ALTER TABLE t ADD COLUMN "part" varchar;',
      '-- would replace the 2 rows in partition "d" of t with 1 row',
      '-- would replace the 0 rows in partition "e" of t with 1 row',
    ]);
    t.match(
      stderr,
      /would write 2 rows to partitions "d", "e" of t.*columns to add: part; columns absent from the stream: old/,
    );
    t.equal(
      (await warehouse.write(`--table t --partition d --dry-run ${formatQueryOption("SELECT 'x' AS id")}`)).status,
      1,
    );
    t.strictSame(await queryRows(warehouse, 'SELECT * FROM t ORDER BY id'), [
      [1, 'x', 'd'],
      [2, 'y', 'd'],
    ]);
    t.match((await warehouse.write(args, input)).stderr, /columns added: part; columns absent from the stream: old/);
  });
}
