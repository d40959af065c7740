// Each fast path against the general one.
import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import t from 'tap';
import { ByteBuffer } from '#lib/bytes/byte-buffer.js';
import { FROM_BYTEA } from '#lib/connectors/postgres/types.js';
import { Batch } from '#lib/records/batch.js';
import { parseColumns } from '#lib/records/column-list.js';
import { findCast } from '#lib/records/convert/casts.js';
import { isProvablyExactAsDouble } from '#lib/records/convert/exact-double.js';
import { createFastPath } from '#lib/records/convert/fast-paths.js';
import { createNormalizer } from '#lib/records/convert/normalize.js';
import { isExactAsDouble } from '#lib/records/convert/numbers.js';
import { createPatternParser } from '#lib/records/convert/pattern-fast-paths.js';
import { createConverter, createValidator } from '#lib/records/convert/transforms.js';
import { DatePattern } from '#lib/time/pattern.js';
import { parseZone } from '#lib/time/zone.js';
import { assertProperty } from '../support/property.js';

const conversionOptions = { zone: parseZone('GMT+8') };
const createColumn = (type, overrides) => ({ ...parseColumns(`x:${type}`)[0], ...overrides });

const sharedBatch = new Batch(2);

/** Returns the result of a fast path, or undefined if it declines. Asserts that the next field is unchanged. */
function applyFastPath(fastPath, text) {
  const batch = sharedBatch;
  batch.reset();
  batch.addValues([text, '12345678']);
  const isAccepted = fastPath(batch, 0);
  assert.deepEqual(batch.getValues(0), [isAccepted ? batch.get(0) : text, '12345678']);
  return isAccepted ? batch.get(0) : undefined;
}

const SAMPLES = [
  '0',
  '-12',
  '999999999999999999',
  '8999999999999999999',
  '2024-03-31T00:59:59.50+00:00',
  '1000-01-01T00:00:00+08:05:43',
  '-0.50',
  '12.34',
  '1.5e-07',
  't',
  'AAH/Cg0=',
  'eA==',
  '+e09',
  '0044-03-15 BC',
  '12000-01-01 00:00:00',
  'infinity',
  'false',
  '2024-02-29',
  '1900-02-28',
  '23:59:59.120',
  '08:30:00',
  '2024-12-31 23:59:59.100',
  '0001-01-01T00:00:00Z',
  '2024-01-02 03:04:05-03',
  '2024-01-02T03:04:05.5+05:30',
];
const nearlyValid = fc
  .tuple(
    fc.constantFrom(...SAMPLES),
    fc.array(fc.tuple(fc.nat(30), fc.nat(1), fc.constantFrom(...'0123456789-+.:eTZ /=é', '')), { maxLength: 2 }),
  )
  .map(([sample, edits]) =>
    edits.reduce(
      (text, [index, deleteCount, insertion]) =>
        text.slice(0, index % (text.length + 1)) + insertion + text.slice((index % (text.length + 1)) + deleteCount),
      sample,
    ),
  );
const TARGETS = [
  ...[
    'long',
    'decimal',
    'decimal(4,2)',
    'decimal(2,2)',
    'double',
    'bool',
    'date',
    'time',
    'time(0)',
    'timestamp',
    'timestamp(2)',
    'timestamptz',
    'bytes',
  ].map((type) => createColumn(type)),
  createColumn('long', { bits: 8 }),
  createColumn('double', { bits: 32 }),
  createColumn('double', { bits: 64 }),
  createColumn('string', { length: 3 }),
];

t.test('a column of values is validated as each value alone would be', async (t) => {
  const check = (texts, target) => {
    const validateRows = (rows) => {
      sharedBatch.reset();
      for (const text of rows) sharedBatch.addValues(['1', text]);
      createValidator([createColumn('string'), target], conversionOptions)(sharedBatch);
      return rows.map((_, row) => [sharedBatch.getValues(row), sharedBatch.rowErrors.get(row)?.reason]);
    };
    assert.deepEqual(
      validateRows(texts),
      texts.flatMap((text) => validateRows([text])),
    );
  };
  await assertProperty(t, [fc.array(fc.option(nearlyValid)), fc.constantFrom(...TARGETS)], check, 500);
});

t.test('the fast path of each type agrees with the general path', async (t) => {
  const acceptedTargets = new Set();
  const acceptedCasts = new Set();
  const check = (text, zone) => {
    for (const target of TARGETS) {
      const accepted = applyFastPath(createFastPath(target), text);
      if (accepted === undefined) continue;
      acceptedTargets.add(target);
      assert.equal(accepted, createNormalizer(target, conversionOptions)(text), `${text} as ${JSON.stringify(target)}`);
      const cast = findCast(target, createColumn('string'), { zone: parseZone(zone) });
      const converted = cast?.fastPath && applyFastPath(cast.fastPath, accepted);
      if (converted === undefined) continue;
      acceptedCasts.add(target.type);
      assert.equal(converted, cast.rewrite(accepted));
    }
  };
  await assertProperty(t, [nearlyValid, fc.constantFrom('GMT+8', 'UTC', 'Europe/Oslo')], check, 20_000);
  t.strictSame(
    TARGETS.filter((target) => !acceptedTargets.has(target)),
    [createColumn('decimal(2,2)')],
    'every fast path accepted a value, except that of a decimal with no integer digit',
  );
  t.strictSame([...acceptedCasts].sort(), ['time', 'timestamp', 'timestamptz']);
});

t.test('timestamptz to timestamp agrees with Temporal, and counts exactly the repeated times', async (t) => {
  const zones = fc.constantFrom('Europe/Berlin', 'America/New_York', 'Australia/Lord_Howe', 'Asia/Shanghai');
  const halfHours = fc.integer({ min: -100, max: 100 });
  let repeatedCount = 0;
  const check = (zone, year, halfHourCount) => {
    const start = Temporal.ZonedDateTime.from({ timeZone: zone, year, month: 3, day: 31 });
    const zoned = (start.getTimeZoneTransition('next') ?? start).add({ minutes: 30 * halfHourCount });
    const wallTime = zoned.toPlainDateTime();
    const [earlier, later] = ['earlier', 'later'].map((disambiguation) =>
      wallTime.toZonedDateTime(zone, { disambiguation }),
    );
    let changedCount = 0;
    const convert = createConverter(
      [createColumn('timestamptz')],
      [createColumn('timestamp')],
      { zone: parseZone(zone) },
      () => changedCount++,
    );
    const batch = sharedBatch;
    batch.reset();
    batch.addValues([zoned.toInstant().toString({ timeZone: '+03:00' })]);
    convert(batch);
    assert.equal(batch.get(0), wallTime.toString());
    assert.equal(changedCount, earlier.equals(later) ? 0 : 1);
    repeatedCount += changedCount;
  };
  await assertProperty(t, [zones, fc.integer({ min: 1985, max: 2030 }), halfHours], check, 1500);
  t.ok(repeatedCount > 0, `${repeatedCount} repeated`);
});

t.test('the fast parser of a date pattern agrees with the general path', async (t) => {
  const formats = [
    'dd/MM/yyyy',
    'yyyyMMddHHmmss',
    'yyyy-MM-dd HH:mm:ss.SSS',
    'yyyy年M月d日',
    'HH:mm',
    'd.M.yy',
    ' yyyy',
  ];
  const digits = fc.array(fc.constantFrom(...'0000011111222234569x'), { minLength: 30, maxLength: 30 });
  const types = fc.constantFrom({ type: 'date' }, { type: 'timestamp' }, { type: 'timestamp', precision: 1 });
  let acceptedCount = 0;
  await assertProperty(
    t,
    [fc.constantFrom(...formats), types, digits],
    (format, type, filler) => {
      const target = { name: 'x', format, ...type };
      const text = format.replace(/\b[Md]\b/g, '$&$&').replace(/[a-z]/gi, (_, index) => filler[index]);
      const batch = new Batch(1);
      batch.addValues([text]);
      const isAccepted = createPatternParser(new DatePattern(format), target)?.(batch, 0);
      if (isAccepted) acceptedCount++;
      assert.equal(batch.get(0), isAccepted ? createNormalizer(target, {})(text) : text);
    },
    3000,
  );
  t.ok(acceptedCount > 100, `${acceptedCount} accepted`);
});

t.test('the fast formatter of a date pattern agrees with the general path', async (t) => {
  const formats = [
    'dd/MM/yyyy',
    'yyyyMMddHHmmss',
    'yyyy-MM-dd HH:mm:ss.SSS',
    'ss.SSSSSS',
    ' yyyy年MM月',
    'd.M.y',
    'MMM',
  ];
  let writtenCount = 0;
  const check = (text, type, format) => {
    const pattern = new DatePattern(format);
    const patterned = { ...conversionOptions, dateFormat: pattern, datetimeFormat: pattern };
    const { rewrite, fastPath } = findCast(createColumn(type), createColumn('string'), patterned);
    const batch = new Batch(1);
    batch.addValues([text]);
    createValidator([createColumn(type)], conversionOptions)(batch);
    const actual = batch.get(0) !== null && fastPath ? applyFastPath(fastPath, batch.get(0)) : undefined;
    if (actual === undefined) return;
    writtenCount++;
    assert.equal(actual, rewrite(batch.get(0)));
  };
  await assertProperty(
    t,
    [nearlyValid, fc.constantFrom('date', 'timestamp'), fc.constantFrom(...formats)],
    check,
    4000,
  );
  t.ok(writtenCount > 100, `${writtenCount} written`);
});

t.test("PostgreSQL's hexadecimal becomes the same base64 by either path", (t) =>
  assertProperty(t, [fc.uint8Array({ maxLength: 12 })], (bytes) => {
    const text = `\\x${Buffer.from(bytes).toString('hex')}`;
    assert.equal(applyFastPath(FROM_BYTEA.fastPath, text), FROM_BYTEA.rewrite(text));
  }),
);

const isProvablyExact = (text) => isProvablyExactAsDouble(ByteBuffer.of(text).view, 0, text.length);
const binaryExponents = fc.oneof(fc.integer({ min: -16, max: 70 }), fc.noBias(fc.integer({ min: -1074, max: 1023 })));
const doubles = fc
  .tuple(fc.noBias(fc.double({ min: 1, max: 2, noNaN: true })), binaryExponents)
  .map(([significand, exponent]) => significand * 2 ** exponent);

t.test('a number that is provably exact as a double is exact on the general path', async (t) => {
  const check = (value, digitCount) => {
    for (let digit = 0; digit < 10; digit++) {
      const text = value.toPrecision(digitCount).replace(/\d(?=e|$)/, digit);
      if (isProvablyExact(text)) assert.ok(isExactAsDouble(text), text);
    }
  };
  await assertProperty(t, [doubles, fc.integer({ min: 15, max: 18 })], check, 5000);
});

t.test('doubles printed with 16 or 17 digits are provably exact', async (t) => {
  const plainTexts = ['0.30000000000000004', '-3.141592653589793', '123456.78901234567', '0.00012345678901234567'];
  for (const text of [...plainTexts, '0.300000000000000040', String(Math.PI * 1e-30), String(Math.E * 1e200)]) {
    t.equal(isProvablyExact(text), true, text);
  }
});
