/** The type under which each column is written, and the values that it cannot store. */
import { NINE, UPPER_T } from '../../../bytes/ascii.js';
import { type Batch, NULL } from '../../../records/batch.js';
import { describeType } from '../../../records/column-list.js';
import { type ColumnType, isTemporal } from '../../../records/columns.js';
import type { TargetColumn } from '../../../records/convert/transforms.js';
import { parseZone } from '../../../time/zone.js';
import { CommandError, quoteValue } from '../../../util/errors.js';
import { MAX_DECIMAL_DIGITS } from '../schema.js';
import { parseDigitPair } from './plain-values.js';

export interface StoredColumn extends TargetColumn {
  type: Exclude<ColumnType, 'timestamptz'>;
  /** A `timestamptz`, whose values are converted to timestamps in UTC. */
  isUtc?: boolean;
}

/** The properties that determine the encoding of a column. */
export type StoredType = Pick<StoredColumn, 'type' | 'bits' | 'precision' | 'scale' | 'isUtc'>;

const DEFAULT_SCALE = 10;
const DATE_LENGTH = '2027-01-31'.length;
/** The complete years of a 64-bit count of nanoseconds. */
export const NANOSECOND_YEARS = { min: 1678, max: 2261 };

const formatRemedy = (type: string): string => `give the column the type ${type} in the reader`;

export function toStoredColumns(columns: readonly TargetColumn[]): StoredColumn[] {
  if (columns.length > 0) return columns.map(toStoredColumn);
  throw new CommandError(
    'the input has no columns, and a Parquet file needs at least one; declare them with --columns',
  );
}

function toStoredColumn(column: TargetColumn): StoredColumn {
  const { type, precision } = column;
  if (type === 'decimal') return toStoredDecimal(column);
  if (type !== 'time' && type !== 'timestamp' && type !== 'timestamptz') return { ...column, type };
  const digits = precision === undefined ? 6 : precision <= 3 && type !== 'time' ? 3 : precision <= 6 ? 6 : 9;
  const stored = { remedy: formatRemedy(digits < 9 ? `${type}(9)` : 'string'), ...column, precision: digits };
  if (type !== 'timestamptz') return { ...stored, type };
  return { ...stored, type: 'timestamp', isUtc: true, zone: parseZone('+00:00') };
}

function toStoredDecimal(column: TargetColumn): StoredColumn {
  const { name, precision = MAX_DECIMAL_DIGITS } = column;
  const scale = column.precision === undefined ? DEFAULT_SCALE : (column.scale ?? 0);
  if (precision > MAX_DECIMAL_DIGITS || scale < 0 || scale > precision) {
    return { name, type: 'string' };
  }
  const remedy = formatRemedy(`decimal(${MAX_DECIMAL_DIGITS},SCALE) or string`);
  return { remedy, rangeRemedy: remedy, ...column, type: 'decimal', precision, scale };
}

/** Marks the rows with a value that is valid in a stream and has no portable representation in Parquet. */
export function rejectUnstorable(batch: Batch, columns: readonly StoredColumn[]): void {
  const { bytes, fieldOffsets, rowCount } = batch;
  columns.forEach((column, index) => {
    const { name, type, precision, isUtc } = column;
    if (type !== 'decimal' && !isTemporal(type)) return;
    for (let row = 0; row < rowCount; row++) {
      const slot = batch.getSlot(row, index);
      const start = fieldOffsets[slot];
      if (start === NULL) continue;
      const end = fieldOffsets[slot + 1];
      // NaN, infinity and BC all end in a letter.
      let isStorable = bytes[end - 1] <= NINE;
      let alternatives = 'string';
      if (type === 'date') isStorable &&= end - start === DATE_LENGTH;
      else if (type === 'time') isStorable = parseDigitPair(bytes, start) < 24;
      else if (type === 'timestamp') isStorable &&= bytes[start + DATE_LENGTH] === UPPER_T;
      if (isStorable && type === 'timestamp' && precision === 9) {
        const year = 100 * parseDigitPair(bytes, start) + parseDigitPair(bytes, start + 2);
        isStorable = year >= NANOSECOND_YEARS.min && year <= NANOSECOND_YEARS.max;
        alternatives = isUtc ? 'timestamptz(6) or string' : 'timestamp(6) or string';
      }
      if (isStorable) continue;
      const reason = `${quoteValue(batch.get(slot)!)} cannot be stored in a Parquet ${describeType(column)}; ${formatRemedy(alternatives)}`;
      batch.reject(row, { column: name, reason });
    }
  });
}
