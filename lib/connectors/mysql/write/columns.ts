/** A table's columns as the targets of a load, and the SQL types of a new table. */
import { NINE, SPACE, ZERO } from '../../../bytes/ascii.js';
import { type Column, type ColumnType, isTextual } from '../../../records/columns.js';
import type { Cast } from '../../../records/convert/casts.js';
import type { TargetColumn } from '../../../records/convert/transforms.js';
import { parseZone } from '../../../time/zone.js';
import { InvalidValueError } from '../../../util/errors.js';

export interface MysqlColumn extends TargetColumn {
  /** The SQL before and after a value. Without it, the value is a bare literal. */
  delimiters?: [string, string];
  /** The expression that converts a variable with the value's text, where LOAD DATA cannot store that text itself. */
  convertText?: (variable: string) => string;
  toServer?: Cast;
}

const QUOTES: [string, string] = ["'", "'"];
const UNSIGNED_64 = { type: 'decimal', precision: 20, scale: 0, allowsPrecisionLoss: false } as const;
const BINARY_TYPE = /binary|blob|geom|point|linestring|polygon|vector/;

/** MySQL has no NaN or infinity, which as bare words would be column names. */
const FINITE_NUMBER: Cast = {
  fastPath({ bytes, fieldOffsets }, slot) {
    const lastByte = bytes[fieldOffsets[slot + 1] - 1];
    return lastByte >= ZERO && lastByte <= NINE;
  },
  rewrite(text) {
    throw new InvalidValueError(text, 'is not a finite number, which MySQL requires');
  },
};

const BLANK_AS_NULL: Cast = {
  fastPath: ({ bytes, fieldOffsets }, slot) =>
    fieldOffsets[slot] < fieldOffsets[slot + 1] && bytes[fieldOffsets[slot]] > SPACE,
  rewrite: (text) => (text.trim() === '' ? null : text),
};

/** A TIME may be negative or over 24 hours. The server would read other text leniently, and round without a warning. */
function createDurationCast(precision: number): Cast {
  return {
    rewrite(text) {
      if (text.trim() === '') return null;
      const match = /^\s*-?\d+:\d\d(?::\d\d(?:\.(\d+))?)?\s*$/.exec(text);
      if (match && !/[1-9]/.test(match[1]?.slice(precision) ?? '')) return text.trim();
      throw new InvalidValueError(text, `is not a time such as 08:30:00 with at most ${precision} fractional digits`);
    },
  };
}

/** `sqlType` is as in SHOW COLUMNS. `source` is the stream's column, which selects among a type's conversions. */
export function toMysqlColumn(name: string, sqlType: string, source: Column | undefined): MysqlColumn {
  // The table's types are the user's own choice, so they may narrow a value.
  return { name, allowsPrecisionLoss: true, ...parseSqlType(sqlType, source?.type ?? 'string') };
}

function parseSqlType(sqlType: string, sourceType: ColumnType): Omit<MysqlColumn, 'name'> {
  const [, typeName, sizeText = '0', scaleText] = /^(\w+)(?:\((\d+)(?:,(\d+))?\))?/.exec(sqlType)!;
  const size = Number(sizeText);
  // The server silently rounds a FLOAT(M,D) or DOUBLE(M,D) as it would a DECIMAL.
  if (scaleText !== undefined) {
    return { type: 'decimal', precision: size, scale: Number(scaleText), toServer: FINITE_NUMBER };
  }
  const bytes: Omit<MysqlColumn, 'name'> = {
    type: 'bytes',
    delimiters: ["from_base64('", "')"],
    convertText: (variable) => `from_base64(${variable})`,
  };
  switch (typeName) {
    case 'tinyint':
    case 'smallint':
    case 'mediumint':
    case 'int':
      return { type: 'long' };
    case 'year':
      // As text, 0 would be the year 2000.
      return { type: 'long', convertText: (variable) => `${variable} + 0` };
    case 'bigint':
      return sqlType.includes('unsigned') ? { ...UNSIGNED_64, toServer: FINITE_NUMBER } : { type: 'long' };
    case 'float':
    case 'double':
      return { type: 'double', bits: typeName === 'float' ? 32 : 64, toServer: FINITE_NUMBER };
    case 'bit':
      if (sourceType === 'bytes') return bytes;
      return size === 1
        ? { type: 'bool', convertText: (variable) => `${variable} = 'true'` }
        : { ...UNSIGNED_64, toServer: FINITE_NUMBER, convertText: (variable) => `cast(${variable} as unsigned)` };
    case 'date':
      return { type: 'date', delimiters: QUOTES };
    case 'time':
      return isTextual(sourceType)
        ? { type: 'string', delimiters: QUOTES, toServer: createDurationCast(size) }
        : { type: 'time', precision: size, delimiters: QUOTES };
    case 'timestamp':
      if (sourceType !== 'timestamptz') return { type: 'timestamp', precision: size, delimiters: QUOTES };
      // The server reads a TIMESTAMP in the session's zone, which may differ from the run's.
      return {
        type: 'timestamp',
        precision: size,
        zone: parseZone('UTC'),
        delimiters: ["convert_tz('", "','+00:00',@@time_zone)"],
        convertText: (variable) => `convert_tz(${variable},'+00:00',@@time_zone)`,
      };
    case 'datetime':
      return { type: 'timestamp', precision: size, delimiters: QUOTES };
    case 'json':
      return { type: 'json', delimiters: QUOTES, toServer: BLANK_AS_NULL };
    default:
      return BINARY_TYPE.test(typeName) ? bytes : { type: 'string', delimiters: QUOTES };
  }
}

const MAX_DECIMAL_PRECISION = 65;
const MAX_DECIMAL_SCALE = 30;

const SQL_TYPES: Record<ColumnType, string> = {
  long: 'bigint',
  decimal: `decimal(${MAX_DECIMAL_PRECISION},${MAX_DECIMAL_SCALE})`,
  double: 'double',
  string: 'longtext',
  // The JSON type would round long numbers to doubles.
  json: 'longtext',
  bool: 'bit(1)',
  date: 'date',
  time: 'time(6)',
  timestamp: 'datetime(6)',
  timestamptz: 'datetime(6)',
  bytes: 'longblob',
};

/** A key needs a type of bounded length. */
export function getSqlType({ type, precision = Infinity, scale = 0 }: Column, isKey: boolean): string {
  if (isKey && isTextual(type)) return 'varchar(255)';
  if (isKey && type === 'bytes') return 'varbinary(255)';
  const fits = type === 'decimal' && precision <= MAX_DECIMAL_PRECISION && scale <= MAX_DECIMAL_SCALE;
  return fits ? `decimal(${precision},${scale})` : SQL_TYPES[type];
}
