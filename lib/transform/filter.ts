/** `dx_filter`, which drops the rows that match. */
import { type Column, type ColumnType, isNumeric, isTemporal } from '../records/columns.js';
import { findCast } from '../records/convert/casts.js';
import { type ConversionOptions, normalizeBool, TIME_OF_DAY } from '../records/convert/normalize.js';
import { stripTrailingZeros } from '../records/convert/numbers.js';
import { type DateTimeFields, toWallSeconds } from '../time/date-time.js';
import { parseDateTime } from '../time/parse-date-time.js';
import { toEpochSeconds } from '../time/zone.js';
import { InvalidValueError, quoteValue, UsageError } from '../util/errors.js';
import { compareExactly } from './arithmetic.js';
import { translateJavaPattern } from './java-pattern.js';
import { compileRegex } from './regex.js';
import type { Transform } from './types.js';

/** The result of each operator, given the sign of the value minus the argument. */
const COMPARISONS = new Map<string, (sign: number) => boolean>([
  ['>', (sign) => sign > 0],
  ['>=', (sign) => sign >= 0],
  ['<', (sign) => sign < 0],
  ['<=', (sign) => sign <= 0],
  ['=', (sign) => sign === 0],
  ['==', (sign) => sign === 0],
  ['!=', (sign) => sign !== 0],
]);

const compareValues = <T>(a: T, b: T): number => (a < b ? -1 : a > b ? 1 : a === b ? 0 : NaN);

export function createFilter(operatorText: string, argument: string): Transform {
  const operator = operatorText.toLowerCase();
  if (operator === 'like' || operator === 'not like') {
    const pattern = translateJavaPattern(argument, true);
    const dropsMatches = operator === 'like';
    return async ({ readText }) => {
      const regex = await compileRegex(pattern);
      return {
        needsTimeout: true,
        run(batch, row) {
          const text = readText(batch, row);
          return (text !== null && regex.test(text)) === dropsMatches;
        },
      };
    };
  }
  const matchesSign = COMPARISONS.get(operator);
  if (!matchesSign) {
    throw new UsageError(
      `expected one of like, not like, ${[...COMPARISONS.keys()].join(', ')}, got ${quoteValue(operatorText)}`,
    );
  }
  const isEquality = !/^[<>]/.test(operator);
  const meansNull = isEquality && argument.toLowerCase() === 'null';
  const dropsNull = isEquality && meansNull === (operator !== '!=');
  return ({ column, conversionOptions, readValue }) => {
    const isTyped = isNumeric(column.type) || isTemporal(column.type) || column.type === 'bool';
    const compare = meansNull && isTyped ? () => NaN : createComparator(column, argument, conversionOptions);
    return {
      run(batch, row) {
        const value = readValue(batch, row);
        return value === null ? dropsNull : matchesSign(compare(value));
      },
    };
  };
}

/** Returns the sign of a value minus the argument, or NaN if they are unordered. */
type Comparator = (value: string) => number;

function createComparator(column: Column, argument: string, conversionOptions: ConversionOptions): Comparator {
  const { name, type } = column;
  try {
    if (isNumeric(type)) return createNumberComparator(type, argument);
    if (isTemporal(type)) return createTimeComparator(column, argument, conversionOptions);
    const operand = type === 'bool' ? normalizeBool(argument) : argument;
    return (value) => compareValues(type === 'bytes' ? Buffer.from(value, 'base64').toString() : value, operand);
  } catch (error) {
    if (!(error instanceof InvalidValueError)) throw error;
    throw new UsageError(`cannot compare the ${type} column ${name}: ${error.message}`, { cause: error });
  }
}

function createNumberComparator(type: ColumnType, argument: string): Comparator {
  if (!/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?$/i.test(argument)) {
    throw new InvalidValueError(argument, 'is not a number');
  }
  const number = Number(argument);
  // Rounding keeps order, so only a tie between floats needs the exact digits.
  return (value) => {
    const sign = compareValues(Number(value), number);
    return sign === 0 && type !== 'double' && /\d$/.test(value) ? compareExactly(value, argument) : sign;
  };
}

function createTimeComparator({ name, type }: Column, argument: string, options: ConversionOptions): Comparator {
  if (type !== 'time' && TIME_OF_DAY.test(argument)) throw new InvalidValueError(argument, 'has no date');
  const cast = /^-?\d+$/.test(argument)
    ? findCast({ name, type: 'long' }, { name, type, isDeclared: true }, options)
    : undefined;
  const operand = parseDateTime(cast?.rewrite(argument) ?? argument);
  if (!operand) throw new InvalidValueError(argument, 'is neither a time nor milliseconds since 1970');
  // Two zoneless values are compared as written, because a zone would move those in a skipped hour.
  const isZoneless = type !== 'timestamptz' && operand.offset === undefined;
  const toSeconds = isZoneless ? toWallSeconds : (fields: DateTimeFields) => toEpochSeconds(fields, options.zone);
  const [seconds, fraction] = [toSeconds(operand), stripTrailingZeros(operand.fraction)];
  return (value) => {
    const fields = parseDateTime(value);
    if (!fields) return value === 'infinity' ? 1 : -1;
    return compareValues(toSeconds(fields), seconds) || compareValues(stripTrailingZeros(fields.fraction), fraction);
  };
}
