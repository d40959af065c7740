/** The types of a warehouse, under Trino's names, and their counterparts in a record stream. */
import { formatColumnEntries } from '../../records/column-list.js';
import type { Column } from '../../records/columns.js';
import type { TargetColumn } from '../../records/convert/transforms.js';

export interface SqlColumn {
  name: string;
  /** Such as `bigint`, `varchar(8)` or `decimal(12,2)`. */
  type: string;
  /** The zone of a `timestamp` column that was created for `timestamptz` values. */
  timeZone?: string;
}

export const MAX_DECIMAL_DIGITS = 38;
const DEFAULT_DECIMAL_TYPE = 'decimal(38,10)';

/** The types that a load can write. */
export const STORED_TYPES: ReadonlyMap<string, Omit<TargetColumn, 'name'>> = new Map([
  ['tinyint', { type: 'long', bits: 8 }],
  ['smallint', { type: 'long', bits: 16 }],
  ['integer', { type: 'long', bits: 32 }],
  ['bigint', { type: 'long', bits: 64 }],
  ['real', { type: 'double', bits: 32 }],
  ['double', { type: 'double', bits: 64 }],
  ['decimal', { type: 'decimal' }],
  ['varchar', { type: 'string' }],
  ['char', { type: 'string' }],
  ['boolean', { type: 'bool' }],
  ['date', { type: 'date' }],
  ['timestamp', { type: 'timestamp' }],
  ['varbinary', { type: 'bytes' }],
]);

/** Hive's and DataX's names, and those of a stream. */
export const TYPE_ALIASES: ReadonlyMap<string, string> = new Map([
  ['int', 'integer'],
  ['long', 'bigint'],
  ['float', 'real'],
  ['string', 'varchar'],
  ['bool', 'boolean'],
  ['datetime', 'timestamp'],
  ['binary', 'varbinary'],
  ['bytes', 'varbinary'],
]);

/** `timestamp(3) with time zone` is the base `timestamp with time zone` with the size 3. */
export function splitType(type: string): { base: string; sizes: number[] } {
  const [, name, sizes, rest] = /^([^(]*)(?:\(([\d, ]+)\)(.*))?/.exec(type.toLowerCase())!;
  return { base: name + (rest ?? ''), sizes: sizes?.split(',').map(Number) ?? [] };
}

export function isNested(type: string): boolean {
  return /^(?:array|map|row)\b/.test(type);
}

/** Converts a type that the server reports to its `--columns` form, in which a timestamp has no precision. */
export function normalizeType(type: string): string {
  const { base, sizes } = splitType(type);
  if (!STORED_TYPES.has(base)) return type;
  return sizes.length === 0 || base === 'timestamp' ? base : `${base}(${sizes.join(',')})`;
}

/** The type for DDL and casts. Presto's timestamp always has precision 3, and accepts no parameter. */
export function formatDdlType(type: string, timeDigits: number): string {
  return type === 'timestamp' && timeDigits !== 3 ? `timestamp(${timeDigits})` : type;
}

/** The constraints on a column's values, or `undefined` if a load cannot write its type. */
export function toTargetColumn({ name, type }: SqlColumn, timeDigits: number): TargetColumn | undefined {
  const { base, sizes } = splitType(type);
  const stored = STORED_TYPES.get(base);
  if (base === 'decimal') return { name, type: 'decimal', precision: sizes[0], scale: sizes[1] };
  if (base === 'timestamp') return { name, type: 'timestamp', precision: timeDigits };
  if (stored?.type !== 'long') return stored && { name, ...stored, length: sizes[0] };
  // An integer column cannot be widened to a type with fractions.
  const entry = formatColumnEntries([{ name, type: 'double' }]);
  return { name, ...stored, fractionRemedy: `round it, or load into a new table with --columns '${entry}'` };
}

/** The stream column for a column of a query's result. */
export function toStreamColumn({ name, type }: SqlColumn): Column {
  const { base, sizes } = splitType(type);
  if (base === 'decimal') return { name, type: 'decimal', precision: sizes[0], scale: sizes[1] };
  if (base === 'time' || base === 'timestamp') return { name, type: base, precision: sizes[0] ?? 3 };
  if (base === 'timestamp with time zone') return { name, type: 'timestamptz', precision: sizes[0] ?? 3 };
  return { name, type: base === 'json' || isNested(base) ? 'json' : (STORED_TYPES.get(base)?.type ?? 'string') };
}

/** The type of a new column for a stream column. */
export function getStoredType({ type, precision, scale = 0 }: Column): string {
  if (type === 'timestamptz') return 'timestamp';
  if (type !== 'decimal') return TYPE_ALIASES.get(type) ?? (STORED_TYPES.has(type) ? type : 'varchar');
  if (precision === undefined) return DEFAULT_DECIMAL_TYPE;
  const isSupported = precision <= MAX_DECIMAL_DIGITS && scale >= 0 && scale <= precision;
  return isSupported ? `decimal(${precision},${scale})` : 'varchar';
}
