/** Conversions between types. Each returns text that the target type's validator then parses. */
import { formatDate, formatIsoDateTime, formatTime, padNumber } from '../../time/date-time.js';
import { parseDateTime } from '../../time/parse-date-time.js';
import type { DatePattern } from '../../time/pattern.js';
import { fromEpochSeconds, resolveOffset, toEpochSeconds, toZone } from '../../time/zone.js';
import { CommandError, InvalidValueError } from '../../util/errors.js';
import { formatColumnEntries } from '../column-list.js';
import { type Column, type ColumnType, isNumeric, isTemporal, isTextual } from '../columns.js';
import { convertUndeclaredText, formatBinaryValue, getBytesConverter } from './bytes.js';
import { type ConversionOptions, isZoneConversionLossy, type Rewrite, type TargetColumn } from './normalize.js';
import { stripTrailingZeros } from './numbers.js';
import { createPatternFormatter } from './pattern-fast-paths.js';
import { createTimeToTextFastPath, createWallTimeFastPath, createZonedToTextFastPath } from './time-fast-paths.js';
import type { ColumnFastPath, FastPath } from './types.js';

export interface Cast {
  rewrite: Rewrite;
  fastPath?: FastPath;
  /** Takes precedence over `fastPath`. */
  columnFastPath?: ColumnFastPath;
}

/** The last millisecond of the year 9999. */
const MAX_EPOCH_MS = 253_402_300_799_999;
/** Every zone's midnight is a multiple of this. */
const QUARTER_HOUR_MS = 900_000;

/** Whether a conversion gives a value a meaning that it may not have, such as milliseconds since 1970. */
export function isReinterpretation(source: ColumnType, target: ColumnType): boolean {
  if (source === 'long') return isTemporal(target) || target === 'bool';
  if (isTemporal(source)) return target === 'long' || (source === 'time' && target !== 'time' && isTemporal(target));
  return isTextual(source) && target === 'bytes';
}

/**
 * The cast from one column to another, or undefined if the text needs no change. Throws for incompatible types.
 * `onChange` counts the times in a repeated or skipped hour.
 */
export function findCast(
  from: Column,
  to: TargetColumn,
  conversionOptions: ConversionOptions,
  onChange?: () => void,
): Cast | undefined {
  const [source, target] = [from.type, to.type];
  if (source === target) return undefined;
  if (isTextual(target)) {
    if (source === 'bytes') return { rewrite: (text) => formatBinaryValue(text, to.isReversible) };
    return castToText(source, conversionOptions, onChange);
  }
  if (isReinterpretation(source, target)) {
    return to.isDeclared || conversionOptions.usesDataxCasts
      ? createReinterpretingCast(source, to, conversionOptions, onChange)
      : createLosslessCast(from, to);
  }
  if (source === 'timestamptz' && target === 'timestamp') {
    return { fastPath: createWallTimeFastPath(conversionOptions.zone), rewrite: (text) => text };
  }
  if (isTextual(source) || (isNumeric(source) && isNumeric(target)) || (isTemporal(source) && isTemporal(target))) {
    return undefined;
  }
  if (source === 'bool' && isNumeric(target)) return { rewrite: (text) => (text === 'true' ? '1' : '0') };
  throw new CommandError(`column ${from.name} is ${source}, which cannot become the ${target} column ${to.name}`);
}

/** For an undeclared reinterpretation: converts only the values that have one possible meaning. */
function createLosslessCast({ name, type: source }: Column, to: TargetColumn): Cast {
  const remedy = `--columns '${formatColumnEntries([{ name, type: to.type }])}'`;
  if (to.type === 'bytes') return { rewrite: convertUndeclaredText };
  if (to.type === 'bool') {
    return {
      rewrite(text) {
        if (text === '0' || text === '1') return String(text === '1');
        throw new InvalidValueError(text, `is not a bool: expected 0 or 1; ${remedy} makes every other number true`);
      },
    };
  }
  const meaning =
    source === 'long'
      ? 'reads yyyyMMdd, or else milliseconds since 1970'
      : to.type === 'long'
        ? 'converts it to milliseconds since 1970'
        : 'gives it the date 1970-01-01';
  throw new CommandError(
    `column ${name} is ${source}, but the destination column ${to.name} is ${to.type}; ${remedy} ${meaning}`,
  );
}

function createReinterpretingCast(
  source: ColumnType,
  to: TargetColumn,
  conversionOptions: ConversionOptions,
  onChange?: () => void,
): Cast | undefined {
  const { usesDataxCasts } = conversionOptions;
  switch (to.type) {
    case 'bytes':
      return {
        rewrite: getBytesConverter({ format: usesDataxCasts ? 'utf8' : to.format, isFreeText: true }),
      };
    case 'bool':
      return { rewrite: (text) => String(text !== '0') };
    case 'long':
      return { rewrite: (text) => toEpochMilliseconds(text, conversionOptions, onChange) };
    default: {
      // The target's pattern reads the digits of a long.
      if (source === 'time' || to.format !== undefined) return undefined;
      const convert = usesDataxCasts || to.type === 'time' ? fromEpochMilliseconds : fromDigitsOrEpochMilliseconds;
      return { rewrite: (text) => convert(text, conversionOptions) };
    }
  }
}

function castToText(source: ColumnType, conversionOptions: ConversionOptions, onChange?: () => void): Cast | undefined {
  if (!isTemporal(source)) return undefined;
  const { zone, dateFormat, timeFormat, datetimeFormat } = conversionOptions;
  const pattern: DatePattern | undefined =
    source === 'date' ? dateFormat : source === 'time' ? timeFormat : datetimeFormat;
  if (source === 'date' && !pattern) return undefined;
  const showsOffset = pattern?.runs.some((run) => typeof run !== 'string' && 'XZz'.includes(run.letter));
  const defaultFastPath =
    source === 'timestamptz' ? createZonedToTextFastPath(zone) : createTimeToTextFastPath(source === 'timestamp');
  return {
    fastPath: pattern ? createPatternFormatter(pattern, source) : defaultFastPath,
    rewrite(text) {
      const parsed = parseDateTime(text);
      if (!parsed) return text;
      const dateTime = toZone(parsed, zone);
      if (isZoneConversionLossy(parsed, showsOffset ? 'timestamptz' : 'timestamp', zone)) onChange?.();
      // A pattern cannot express BC.
      if (pattern && dateTime.year > 0) return pattern.format({ ...dateTime, offset: resolveOffset(dateTime, zone) });
      const time = formatTime({ ...dateTime, fraction: stripTrailingZeros(dateTime.fraction) });
      return source === 'time' ? time : formatDate(dateTime, source === 'date' ? '' : ` ${time}`);
    },
  };
}

/** As milliseconds, 20270105 and a count of seconds would both fall in early 1970. */
function fromDigitsOrEpochMilliseconds(text: string, conversionOptions: ConversionOptions): string {
  if (parseDateTime(text)) return text;
  if (/^-?\d{1,10}$/.test(text) && Number(text) % QUARTER_HOUR_MS !== 0) {
    throw new InvalidValueError(
      text,
      'is not yyyyMMdd, and as milliseconds it is within months of 1970-01-01; multiply seconds by 1000',
    );
  }
  return fromEpochMilliseconds(text, conversionOptions);
}

function fromEpochMilliseconds(text: string, { zone }: ConversionOptions): string {
  const milliseconds = Number(text);
  if (Math.abs(milliseconds) > MAX_EPOCH_MS) throw new InvalidValueError(text, 'is not milliseconds since 1970');
  const seconds = Math.floor(milliseconds / 1000);
  const fraction = stripTrailingZeros(padNumber(milliseconds - 1000 * seconds, 3));
  return formatIsoDateTime(fromEpochSeconds(zone, seconds, fraction));
}

function toEpochMilliseconds(text: string, { zone }: ConversionOptions, onChange?: () => void): string {
  const dateTime = parseDateTime(text);
  if (!dateTime || /[1-9]/.test(dateTime.fraction.slice(3))) {
    throw new InvalidValueError(text, 'is not an integer number of milliseconds');
  }
  if (isZoneConversionLossy(dateTime, 'timestamptz', zone)) onChange?.();
  return String(1000 * toEpochSeconds(dateTime, zone) + Number(dateTime.fraction.padEnd(3, '0').slice(0, 3)));
}
