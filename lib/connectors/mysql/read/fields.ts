/** The fields of a result as record columns. */
import type { Column } from '../../../records/columns.js';

/** How the binary protocol represents a value. */
export const ENCODING = {
  text: 0,
  bytes: 1,
  bit: 2,
  int8: 3,
  int16: 4,
  int32: 5,
  int64: 6,
  float32: 7,
  float64: 8,
  date: 9,
  dateTime: 10,
  time: 11,
} as const;

/** The fixed-length part of a column definition. */
export interface FieldDefinition {
  characterSet: number;
  columnLength: number;
  columnType: number;
  flags: number;
  decimals: number;
}

const TYPE = {
  decimal: 0,
  tiny: 1,
  short: 2,
  long: 3,
  float: 4,
  double: 5,
  null: 6,
  timestamp: 7,
  longLong: 8,
  int24: 9,
  date: 10,
  time: 11,
  dateTime: 12,
  year: 13,
  bit: 16,
  json: 245,
  newDecimal: 246,
};
const BINARY_CHARACTER_SET = 63;
const UNSIGNED_FLAG = 32;
const MAX_TIME_PRECISION = 6;
const MAX_DECIMAL_SCALE = 30;

const ENCODINGS_BY_TYPE = new Map<number, number>([
  [TYPE.tiny, ENCODING.int8],
  [TYPE.short, ENCODING.int16],
  [TYPE.year, ENCODING.int16],
  [TYPE.int24, ENCODING.int32],
  [TYPE.long, ENCODING.int32],
  [TYPE.longLong, ENCODING.int64],
  [TYPE.float, ENCODING.float32],
  [TYPE.double, ENCODING.float64],
  [TYPE.date, ENCODING.date],
  [TYPE.dateTime, ENCODING.dateTime],
  [TYPE.timestamp, ENCODING.dateTime],
  [TYPE.time, ENCODING.time],
  ...[TYPE.decimal, TYPE.newDecimal, TYPE.json, TYPE.null].map((type): [number, number] => [type, ENCODING.text]),
]);

export const isUnsigned = ({ flags }: FieldDefinition): boolean => (flags & UNSIGNED_FLAG) !== 0;

export const isBitString = ({ columnType, columnLength }: FieldDefinition): boolean =>
  columnType === TYPE.bit && columnLength > 1;

export function getEncoding({ columnType, columnLength, characterSet }: FieldDefinition): number {
  if (columnType === TYPE.bit) return columnLength === 1 ? ENCODING.bit : ENCODING.bytes;
  return ENCODINGS_BY_TYPE.get(columnType) ?? (characterSet === BINARY_CHARACTER_SET ? ENCODING.bytes : ENCODING.text);
}

/** `isStored` is false for an expression, whose declared precision is only the server's estimate. */
export function toColumn(name: string, field: FieldDefinition, isStored: boolean): Column {
  const { columnType, columnLength, decimals } = field;
  const precision = Math.min(decimals, MAX_TIME_PRECISION);
  switch (getEncoding(field)) {
    case ENCODING.bytes:
      return { name, type: 'bytes' };
    case ENCODING.bit:
      return { name, type: 'bool' };
    case ENCODING.int64:
      return isUnsigned(field) ? { name, type: 'decimal', precision: 20, scale: 0 } : { name, type: 'long' };
    case ENCODING.float32:
    case ENCODING.float64:
      return { name, type: 'double' };
    case ENCODING.date:
      return { name, type: 'date' };
    case ENCODING.dateTime:
      return { name, type: 'timestamp', precision };
    case ENCODING.time:
      return { name, type: 'time', precision };
    case ENCODING.text: {
      if (columnType !== TYPE.decimal && columnType !== TYPE.newDecimal) {
        return { name, type: columnType === TYPE.json ? 'json' : 'string' };
      }
      // The length includes the sign and the point.
      const digitCount = columnLength - (isUnsigned(field) ? 0 : 1) - (decimals > 0 ? 1 : 0);
      const isExact = isStored && decimals <= Math.min(digitCount, MAX_DECIMAL_SCALE);
      return isExact ? { name, type: 'decimal', precision: digitCount, scale: decimals } : { name, type: 'decimal' };
    }
    default:
      return { name, type: 'long' };
  }
}
