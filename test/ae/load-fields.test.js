// The byte loops of a load against the general conversions, and the errors of its options.
import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import t from 'tap';
import { hasOverflow } from '#lib/connectors/ae/load/overflow.js';
import { createRowNumberer } from '#lib/connectors/ae/load/upsert.js';
import { MAX_PARTITION_COUNT, PartitionIndex } from '#lib/connectors/ae/partition-index.js';
import { toTargetColumn } from '#lib/connectors/ae/types.js';
import { isWidening, selectWiderType } from '#lib/connectors/ae/widening.js';
import { Batch } from '#lib/records/batch.js';
import { parseColumns } from '#lib/records/column-list.js';
import { createNormalizer } from '#lib/records/convert/normalize.js';
import { assertProperty, edgeCaseString } from '../support/property.js';
import { formatStream } from '../support/records.js';
import { createWarehouse, formatIdStream, WAREHOUSE_CONFIGS } from './warehouses.js';

function createBatch(values) {
  const batch = new Batch(1);
  for (const value of values) batch.addValues([value]);
  return batch;
}

t.test('a partition index numbers values as a Map does', (t) => {
  const value = fc.oneof(edgeCaseString, fc.nat(2000).map(String));
  return assertProperty(
    t,
    [fc.array(value, { maxLength: MAX_PARTITION_COUNT, size: 'max' })],
    (values) => {
      const batch = createBatch(values);
      const index = new PartitionIndex();
      const expected = new Map();
      for (const [row, text] of values.entries()) {
        assert.equal(index.findIndex(batch, batch.getSlot(row, 0)), expected.get(text) ?? -1);
        if (!expected.has(text)) expected.set(text, index.add(text));
      }
      assert.deepEqual(index.values, [...expected.keys()]);
    },
    30,
  );
});

t.test('a value overflows a type exactly if the conversion to that type rejects it', (t) => {
  const nearLimit = fc.tuple(fc.constantFrom(7n, 15n, 31n, 40n), fc.constantFrom(1n, -1n), fc.bigInt(-2n, 2n));
  const integer = nearLimit.map(([bits, sign, delta]) => String(sign * 2n ** bits + delta));
  const cases = fc.oneof(
    fc.tuple(fc.constantFrom('tinyint', 'smallint', 'integer'), integer),
    fc.tuple(
      fc.constantFrom('decimal(2,2)', 'decimal(3,1)', 'decimal(2,0)'),
      fc.stringMatching(/^-?(0|[19][09]{0,2})(\.[05]{1,3})?$/),
    ),
    fc.tuple(fc.constantFrom('varchar(1)', 'varchar(6)'), edgeCaseString),
  );
  return assertProperty(t, [cases], ([type, text]) => {
    const target = toTargetColumn({ name: 'x', type }, 0);
    const assertOutcome = hasOverflow(createBatch([null, text]), 0, target) ? assert.throws : assert.doesNotThrow;
    assertOutcome(() => createNormalizer(target, {})(text));
  });
});

t.test('row numbers continue across batches', async (t) => {
  const numberRows = createRowNumberer(0);
  const numbers = [3, 1200].flatMap((rowCount) => {
    const batch = createBatch(Array(rowCount).fill(null));
    numberRows(batch);
    return Array.from({ length: rowCount }, (_, row) => batch.getValues(row)[0]);
  });
  t.strictSame(
    numbers,
    Array.from({ length: 1203 }, (_, index) => String(index + 1)),
  );
});

t.test('a wider type has all the digits of the old one', async (t) => {
  for (const [type, sourceType, expected] of [
    ['smallint', 'long', 'bigint'],
    ['bigint', 'long', undefined],
    ['real', 'double', undefined],
    ['char(2)', 'string', undefined],
    ['varchar(2)', 'string', 'varchar'],
    ['decimal(10,2)', 'decimal(6,4)', 'decimal(12,4)'],
    ['decimal(10,2)', 'decimal(5,1)', undefined],
    ['decimal(10,2)', 'decimal', 'decimal(38,2)'],
    ['decimal(38,10)', 'decimal(40,2)', undefined],
    ['decimal(36,2)', 'decimal(20,10)', 'decimal(38,4)'],
  ]) {
    t.equal(selectWiderType(type, parseColumns(`x:${sourceType}`)[0], false), expected, `${type} for ${sourceType}`);
  }
  t.equal(isWidening('decimal(10,2)', 'decimal(11,4)'), false);
});

t.test('options that do not fit each other or the stream are rejected before anything is created', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const input = formatStream('id:long,ratio:double,seen:timestamp', [
    { id: 1, ratio: 'NaN', seen: '2027-01-01T00:00:00' },
  ]);
  for (const [args, status, stderr] of [
    ['--partition d --partition-by id', 2, /--partition cannot be combined with --partition-by/],
    ['--partition-by seen:', 2, /expected COLUMN or COLUMN:PATTERN/],
    ['--partition-by seen:YYYY', 2, /write yyyy/],
    ['--partition-by seen:yyyyMMddhh', 2, /write the hour as HH/],
    ['--partition d --mode upsert', 2, /requires --key/],
    ['--partition d --key id', 2, /--key requires --mode upsert/],
    ['--finish --dry-run', 2, /--finish cannot be combined/],
    ['--partition-by sen:yyyy', 1, /--partition-by: the input has no column "sen"; did you mean seen/],
    ['--partition-by seen', 1, /needs a pattern, as in 'seen:yyyyMMdd'/],
    ['--partition-by id:yyyy', 1, /id is bigint, and a pattern needs a date/],
    ['--partition-by ratio', 1, /ratio is double; expected text/],
    ['--partition d --mode upsert --key id,other', 1, /--key: the input has no column "other"/],
    ['--partition d --mode upsert --key ratio', 1, /NaN cannot be a --key value/],
  ]) {
    t.match(await warehouse.write(`--table t ${args}`, input), { status, stderr }, args);
  }
  t.strictSame(await warehouse.listTables(), []);
});

t.test('an upsert rejects a table or stream with a column named as its row number', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const input = formatStream('id:long,$row_number:long', [{ id: 1, $row_number: 9 }]);
  const args = '--table t --partition d --mode upsert --key id';
  const failure = { status: 1, stderr: 'reserves the column name $row_number' };
  t.match(await warehouse.write(args, input), failure);
  await warehouse.load('--table t --partition d', input);
  t.match(await warehouse.write(args, formatStream('id:long', [{ id: 1 }])), failure);
  t.strictSame(await warehouse.queryRecords('SELECT "$row_number" FROM t'), [{ $row_number: 9 }]);
});

t.test('a pattern formats text that contains a time, and an empty stream replaces no partition', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const args = '--table t --partition-by seen:yyyyMMdd --mode overwrite --time-zone Asia/Shanghai';
  const texts = ['2027-01-01 23:59:59', '2027-01-01T16:00:00Z', '2027/1/3', 'soon', ''];
  const input = formatStream(
    'id:long,seen:string',
    texts.map((seen, id) => ({ id, seen })),
  );
  t.match(await warehouse.write(`${args} --max-errors 2`, input), { status: 0, stderr: /wrote 3 rows/ });
  const emptyInput = formatStream('id:long,seen:string', []);
  t.match(await warehouse.write(args, emptyInput), { status: 1, stderr: /--allow-empty accepts that/ });
  await warehouse.load(`${args} --allow-empty`, emptyInput);
  t.strictSame(await warehouse.getIdsByPartition('t'), { 20270101: [0], 20270102: [1], 20270103: [2] });
});

t.test('a load fails at the row that exceeds the limit of partitions', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  const input = formatIdStream(...Array(2000).keys());
  t.match(await warehouse.write('--table t --partition-by id --max-errors 100%', input), {
    status: 1,
    stderr: /row 1001, column id: --partition-by gives more than 1,000 partitions/,
  });
  t.strictSame(await warehouse.listTables(), []);
});
