import {
  type DateTimeFields,
  formatDate,
  formatOffset,
  formatTime,
  fromWallSeconds,
  isMidnight,
  toWallSeconds,
} from '../../time/date-time.js';
import { parseDateTime } from '../../time/parse-date-time.js';
import { DatePattern } from '../../time/pattern.js';
import { isAmbiguousWallTime, resolveOffset, toZone, type Zone } from '../../time/zone.js';
import { InvalidValueError } from '../../util/errors.js';
import { describeType, formatColumnEntries } from '../column-list.js';
import type { Column, ColumnType } from '../columns.js';
import { getBytesConverter } from './bytes.js';
import {
  formatDigits,
  isExactAsFloat,
  normalizeDouble,
  normalizeLong,
  parseDigits,
  parseNonFinite,
  rejectAbbreviatedInteger,
  roundDigits,
} from './numbers.js';

/** A column that values must fit, with the limits of the destination's type. */
export interface TargetColumn extends Column {
  /** The width of a stored integer or binary float. */
  bits?: number;
  /** The maximum number of characters in a string. */
  length?: number;
  /** The user chose this type, so a value that loses digits in it is counted instead of rejected. */
  allowsPrecisionLoss?: boolean;
  /** Ends the error message for a value that would lose digits. */
  remedy?: string;
  /** Ends the error message for a value that is too large for the column. */
  rangeRemedy?: string;
  /** Ends the error message for a value with a fraction in an integer column. */
  fractionRemedy?: string;
  /** The zone of a zoneless column's values, instead of the run's. */
  zone?: Zone;
  /** `--columns` names this type, which permits conversions that reinterpret a value, such as long to timestamp. */
  isDeclared?: boolean;
  /** Text made from bytes must not be readable as other bytes. */
  isReversible?: boolean;
}

/** How a run reads and writes times as text. */
export interface ConversionOptions {
  zone: Zone;
  datetimeFormat?: DatePattern;
  dateFormat?: DatePattern;
  timeFormat?: DatePattern;
  extraFormats?: DatePattern[];
  /** Permits all of DataX's conversions, including those that reinterpret a value. */
  usesDataxCasts?: boolean;
}

/** Returns a value's canonical wire format, or throws `InvalidValueError`. */
export type Rewrite = (text: string) => string | null;

const TRUE = /^(?:true|t|yes|y|on|1)$/i;
const FALSE = /^(?:false|f|no|n|off|0)$/i;
/** Matches text that starts with a time of day, and so has no date. */
export const TIME_OF_DAY = /^\d\d?:/;
const INFINITE_TIME = /^-?infinity$/i;

export function getInputPatterns(column: Column, conversionOptions: ConversionOptions): DatePattern[] {
  if (column.format !== undefined) return [new DatePattern(column.format)];
  const { datetimeFormat, dateFormat, timeFormat, extraFormats = [] } = conversionOptions;
  return [datetimeFormat, dateFormat, timeFormat, ...extraFormats].filter((pattern) => pattern !== undefined);
}

/** The general path from any text to a value of `target`. `onChange` is called for each value that it changes. */
export function createNormalizer(
  target: TargetColumn,
  conversionOptions: ConversionOptions,
  onChange?: () => void,
): Rewrite {
  const onPrecisionLoss = (text: string): void => {
    if (target.allowsPrecisionLoss) return onChange?.();
    const remedy = formatRemedy(target.remedy);
    throw new InvalidValueError(text, `does not fit ${describeType(target)} without losing digits${remedy}`);
  };
  const rangeRemedy = formatRemedy(target.rangeRemedy);
  const checkInteger = target.isFreeText ? rejectAbbreviatedInteger : undefined;
  switch (target.type) {
    case 'string':
    case 'json':
      return (text) => fitLength(text, target);
    case 'bytes':
      return getBytesConverter(target);
    case 'bool':
      return withBlankAsNull(normalizeBool);
    case 'long':
      return withBlankAsNull((text) => {
        checkInteger?.(text);
        return normalizeLong(text, target.bits, rangeRemedy, formatRemedy(target.fractionRemedy));
      });
    case 'decimal':
      return withBlankAsNull((text) => {
        if (target.scale === 0) checkInteger?.(text);
        return parseNonFinite(text) ?? fitDecimal(text, target, onPrecisionLoss);
      });
    case 'double':
      return withBlankAsNull((text) => {
        const canonical = normalizeDouble(text);
        if (target.bits && !parseNonFinite(text) && !isExactAsFloat(canonical, target.bits, rangeRemedy)) {
          onPrecisionLoss(text);
        }
        return canonical;
      });
    default: {
      const parse = createDateTimeParser(target, conversionOptions);
      return withBlankAsNull((text) => {
        if (INFINITE_TIME.test(text) && target.type !== 'time') return text.toLowerCase();
        const dateTime = parse(text);
        const { value, losesPrecision } = fitDateTime(dateTime, target, conversionOptions.zone);
        if (losesPrecision) onPrecisionLoss(text);
        else if (isZoneConversionLossy(dateTime, target.type, conversionOptions.zone)) onChange?.();
        return value;
      });
    }
  }
}

function withBlankAsNull(rewrite: Rewrite): Rewrite {
  return (text) => {
    const trimmed = text.trim();
    return trimmed === '' ? null : rewrite(trimmed);
  };
}

function formatRemedy(remedy: string | undefined): string {
  return remedy ? `; ${remedy}` : '';
}

function fitLength(text: string, target: TargetColumn): string {
  const { length = Infinity } = target;
  if (text.length > length && (text.length > 2 * length || [...text].length > length)) {
    throw new InvalidValueError(
      text,
      `is longer than the column's ${length} characters${formatRemedy(target.rangeRemedy)}`,
    );
  }
  return text;
}

export function normalizeBool(text: string): string {
  if (TRUE.test(text)) return 'true';
  if (FALSE.test(text)) return 'false';
  throw new InvalidValueError(text, 'is not a bool; write true or false');
}

function fitDecimal(text: string, target: TargetColumn, onPrecisionLoss: (text: string) => void): string {
  const digits = parseDigits(text, 'a decimal');
  const { precision, scale = 0 } = target;
  if (precision === undefined) return formatDigits(digits);
  const rounded = roundDigits(digits, scale);
  if (rounded.integer !== '0' && rounded.integer.length > precision - scale) {
    throw new InvalidValueError(text, `is out of range for ${describeType(target)}${formatRemedy(target.rangeRemedy)}`);
  }
  if (/[1-9]/.test(digits.fraction.slice(scale))) onPrecisionLoss(text);
  return formatDigits(rounded);
}

function createDateTimeParser(
  column: TargetColumn,
  conversionOptions: ConversionOptions,
): (text: string) => DateTimeFields {
  const patterns = getInputPatterns(column, conversionOptions);
  // DataX puts a time of day on 1970-01-01.
  const requiresDate = column.isFreeText && column.type !== 'time' && !conversionOptions.usesDataxCasts;
  return (text) => {
    for (const pattern of patterns) {
      const dateTime = pattern.parse(text);
      if (dateTime) return dateTime;
    }
    if (column.format) throw new InvalidValueError(text, `is not a ${column.type} that matches ${column.format}`);
    if (requiresDate && TIME_OF_DAY.test(text)) {
      throw new InvalidValueError(text, `has no date, so it is not a ${column.type}`);
    }
    return parseDateTime(text) ?? throwInvalidDateTime(text, column);
  };
}

const YEAR_LAST = /^(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b(?:( \d\d?:\d\d)(:\d\d(\.\d+)?)?( ?[ap]m)?)?/i;

function throwInvalidDateTime(text: string, { name, type }: Column): never {
  const [, first, separator, second, year, time, seconds, fraction, meridiem] = YEAR_LAST.exec(text) ?? [];
  if (!separator) throw new InvalidValueError(text, `is not a ${type} that exists, written like ${EXAMPLES[type]}`);
  const timePattern = [
    time && (meridiem ? ' h:mm' : ' H:mm'),
    seconds && ':ss',
    fraction && '.S',
    meridiem?.replace(/\w+/, 'a'),
  ].join('');
  const [dayFirst, monthFirst] = ['dM', 'Md'].map((order) => {
    const argument = [...order, 'y'.repeat(year.length)].join(separator) + timePattern;
    return `--columns '${formatColumnEntries([{ name, type, argument }])}'`;
  });
  if (Number(first) > 12) throw new InvalidValueError(text, `needs a date pattern: ${dayFirst}`);
  if (Number(second) > 12) throw new InvalidValueError(text, `needs a date pattern: ${monthFirst}`);
  throw new InvalidValueError(
    text,
    `could have its day or its month first; give its pattern: ${dayFirst} or ${monthFirst}`,
  );
}

const EXAMPLES: Partial<Record<ColumnType, string>> = {
  date: '2027-01-31',
  time: '08:30:00',
  timestamp: '2027-01-31 08:30:00',
  timestamptz: '2027-01-31 08:30:00+08:00',
};

/** Whether converting `dateTime` to `type` merges the two occurrences of a repeated hour, or moves a skipped time. */
export function isZoneConversionLossy(dateTime: DateTimeFields, type: ColumnType, zone: Zone): boolean {
  if (dateTime.isOffsetAmbiguous) return true;
  const isZoned = dateTime.offset !== undefined;
  return isZoned !== (type === 'timestamptz') && isAmbiguousWallTime(toZone(dateTime, zone), zone);
}

function fitDateTime(
  parsed: DateTimeFields,
  target: TargetColumn,
  zone: Zone,
): { value: string; losesPrecision: boolean } {
  const { type, precision = Infinity } = target;
  let dateTime = type === 'timestamptz' ? parsed : toZone(parsed, zone);
  if (dateTime.hour === 24 && type !== 'time') {
    dateTime = fromWallSeconds(toWallSeconds(dateTime), dateTime.fraction, dateTime.offset);
  }
  if (type === 'date') return { value: formatDate(dateTime), losesPrecision: !isMidnight(dateTime) };
  const losesDate = type === 'time' && (dateTime.year !== 1970 || dateTime.month !== 1 || dateTime.day !== 1);
  const losesPrecision = losesDate || /[1-9]/.test(dateTime.fraction.slice(precision));
  const time = formatTime({ ...dateTime, fraction: dateTime.fraction.slice(0, precision) });
  if (type === 'time') return { value: time, losesPrecision };
  const offset = type === 'timestamptz' ? formatOffset(resolveOffset(dateTime, zone)) : '';
  return { value: formatDate(dateTime, `T${time}${offset}`), losesPrecision };
}
