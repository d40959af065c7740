/** Generates the values of a column: constant, random or sequential. */
import { parseColumnEntries, toColumn } from '../../records/column-list.js';
import { splitAtOperator } from '../../records/column-tokens.js';
import { type Column, isTemporal } from '../../records/columns.js';
import { type ConversionOptions, createNormalizer } from '../../records/convert/normalize.js';
import {
  type DateTimeFields,
  DAY_SECONDS,
  formatDate,
  formatTime,
  fromWallSeconds,
  getDaysInMonth,
  type TimeUnit,
  toWallSeconds,
} from '../../time/date-time.js';
import { parseDateTime } from '../../time/parse-date-time.js';
import { parseZone } from '../../time/zone.js';
import { InvalidValueError, quoteValue, UsageError } from '../../util/errors.js';
import { findSampleGenerator, pickInteger } from './samples.js';

/** `name:type=text` is a constant, `name:type~a,b` is random, `name:type+start,step` is a sequence, and `name:type` is null. */
export interface GeneratorSpec {
  column: Column;
  operator?: '=' | '~' | '+';
  text: string;
}

/** A constant, or the value of each row. Both must still be validated against the column. */
export type ValueGenerator = string | null | ((row: number) => string);

const ALPHANUMERIC = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';
const UNITS: Record<string, TimeUnit> = {
  y: 'year',
  M: 'month',
  w: 'week',
  d: 'day',
  h: 'hour',
  m: 'minute',
  s: 'second',
};
const UNIT_SECONDS = { week: 7 * DAY_SECONDS, day: DAY_SECONDS, hour: 3600, minute: 60, second: 1 };
const MAX_DECIMAL_PLACES = 100;
const MAX_RANDOM_LENGTH = 1024 * 1024;

export function parseGeneratorSpec(text: string): GeneratorSpec {
  const split = splitAtOperator(text, '=~+');
  const entries = split ? parseColumnEntries(split.head) : [];
  if (entries.length !== 1) {
    throw new UsageError(`expected one column such as id:long+1 or city=Oslo, got ${quoteValue(text)}`);
  }
  const spec = {
    column: toColumn(entries[0]),
    operator: split!.operator as GeneratorSpec['operator'],
    text: split!.tail,
  };
  createValueGenerator(spec, { zone: parseZone('UTC') });
  return spec;
}

export function createValueGenerator(
  { column, operator, text }: GeneratorSpec,
  conversionOptions: ConversionOptions,
): ValueGenerator {
  const parts = text.split(',').map((part) => part.trim());
  try {
    if (operator === '~') return createRandomGenerator(column, parts, conversionOptions);
    if (operator === '+') return createSequenceGenerator(column, parts, conversionOptions);
    if (operator === undefined) return null;
    return column.type === 'bytes'
      ? Buffer.from(text).toString('base64')
      : createNormalizer(column, conversionOptions)(text);
  } catch (error) {
    throw error instanceof InvalidValueError
      ? new UsageError(`column ${column.name}: ${error.message}`, { cause: error })
      : error;
  }
}

function parseInteger(text: string): bigint {
  if (!/^[+-]?\d+$/.test(text)) throw new InvalidValueError(text, 'is not an integer');
  return BigInt(text);
}

function parseTimeArgument(column: Column, text: string, conversionOptions: ConversionOptions): DateTimeFields {
  const fields = parseDateTime(createNormalizer({ ...column, type: 'timestamp' }, conversionOptions)(text) ?? '');
  if (!fields) throw new InvalidValueError(text, 'is not a date');
  return fields;
}

function formatValue({ type }: Column, fields: DateTimeFields): string {
  return type === 'time' ? formatTime(fields) : formatDate(fields, type === 'date' ? '' : `T${formatTime(fields)}`);
}

function createRandomGenerator(column: Column, parts: string[], conversionOptions: ConversionOptions): ValueGenerator {
  const { type } = column;
  const throwInvalid = (reason: string): never => {
    throw new InvalidValueError(parts.join(','), reason);
  };
  const generator = parts.length === 1 ? findSampleGenerator(parts[0]) : undefined;
  if (generator) {
    if (generator.type !== type) throwInvalid(`gives a ${generator.type}, not a ${type}`);
    return generator.generate;
  }
  const isFractional = type === 'double' || type === 'decimal';
  if (parts.length !== 2 && !(parts.length === 3 && isFractional)) throwInvalid('is not a range; expected LOW,HIGH');
  const stepSeconds = type === 'date' ? DAY_SECONDS : 1;
  const [low, high] = parts.map((part) =>
    isTemporal(type)
      ? Math.floor(toWallSeconds(parseTimeArgument(column, part, conversionOptions)) / stepSeconds)
      : Number(parseInteger(part)),
  );
  if (!Number.isSafeInteger(high - low) || !Number.isSafeInteger(high)) {
    throwInvalid('is too wide a range; expected bounds and a width below 2^53');
  }
  // The two numbers are the weights of false and true, with DataX's special cases.
  if (type === 'bool') {
    return () => String(low === 0 || low === high || (high !== 0 && Math.random() * (low + high + 1) >= low + 1));
  }
  if (low > high) throwInvalid('has a lower bound above its upper bound; expected LOW,HIGH');

  const pickInRange = (): number => pickInteger(low, high);
  if (type === 'long') return () => String(pickInRange());
  if (isTemporal(type)) return () => formatValue(column, fromWallSeconds(pickInRange() * stepSeconds));
  if (isFractional) {
    const scale = parts[2] === undefined ? column.scale : Number(parseInteger(parts[2]));
    if (scale !== undefined && (scale < 0 || scale > MAX_DECIMAL_PLACES)) {
      throwInvalid(`is not a range with a scale from 0 to ${MAX_DECIMAL_PLACES}`);
    }
    return () =>
      scale === undefined ? String(pickInRange() + Math.random()) : (pickInRange() + Math.random()).toFixed(scale);
  }
  if (low < 0 || high > MAX_RANDOM_LENGTH) throwInvalid(`is not a range of lengths from 0 to ${MAX_RANDOM_LENGTH}`);
  return () => {
    let text = '';
    for (let remaining = pickInRange(); remaining > 0; remaining--) {
      text += ALPHANUMERIC[pickInteger(0, ALPHANUMERIC.length - 1)];
    }
    return type === 'bytes' ? btoa(text) : text;
  };
}

function createSequenceGenerator(
  column: Column,
  [startText, stepText = '1', unitText = 'd']: string[],
  conversionOptions: ConversionOptions,
): ValueGenerator {
  const step = parseInteger(stepText);
  if (!isTemporal(column.type)) {
    const start = parseInteger(startText);
    return (row) => String(start + step * BigInt(row));
  }
  const start = parseTimeArgument(column, startText, conversionOptions);
  const unit = Object.entries(UNITS).find(([letter, name]) => [letter, name, `${name}s`].includes(unitText))?.[1];
  if (!unit) throw new InvalidValueError(unitText, `is not a unit; expected one of ${Object.values(UNITS).join(', ')}`);
  return (row) => formatValue(column, addWallTime(start, Number(step) * row, unit));
}

/** Runs for every row and accepts years beyond 275760, so it does not use Temporal. */
function addWallTime(start: DateTimeFields, count: number, unit: TimeUnit): DateTimeFields {
  if (unit !== 'month' && unit !== 'year') {
    return fromWallSeconds(toWallSeconds(start) + count * UNIT_SECONDS[unit], start.fraction);
  }
  const monthCount = 12 * start.year + start.month - 1 + count * (unit === 'year' ? 12 : 1);
  const year = Math.floor(monthCount / 12);
  const month = monthCount - 12 * year + 1;
  return { ...start, year, month, day: Math.min(start.day, getDaysInMonth(year, month)) };
}
