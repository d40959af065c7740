/** A Parquet timestamp is 64 bits of one unit. Microseconds cover every year, and nanoseconds about six centuries. */
import { ZERO } from '../../../../bytes/ascii.js';
import { NANOSECOND_YEARS } from '../../../../formats/parquet/write/stored-columns.js';
import { type Batch, NULL } from '../../../../records/batch.js';
import type { TargetColumn } from '../../../../records/convert/transforms.js';
import { toTargetColumn } from '../../types.js';
import { isTimestamp, type StagedColumn } from './layout.js';

const MICROSECOND_TEXT_LENGTH = '2027-01-31T08:00:00.123456'.length;

type ValueTest = (bytes: Buffer, start: number, end: number) => boolean;

const fitsMicroseconds: ValueTest = (bytes, start, end) => {
  for (let offset = start + MICROSECOND_TEXT_LENGTH; offset < end; offset++) if (bytes[offset] !== ZERO) return false;
  return true;
};

const fitsNanoseconds: ValueTest = (bytes, start) => {
  let year = 0;
  for (let offset = start; offset < start + 4; offset++) year = 10 * year + bytes[offset] - ZERO;
  return year >= NANOSECOND_YEARS.min && year <= NANOSECOND_YEARS.max;
};

function isEveryValue(batch: Batch, fieldIndex: number, test: ValueTest): boolean {
  const { bytes, fieldOffsets } = batch;
  for (let row = 0; fieldIndex >= 0 && row < batch.rowCount; row++) {
    const slot = batch.getSlot(row, fieldIndex);
    if (fieldOffsets[slot] !== NULL && !test(bytes, fieldOffsets[slot], fieldOffsets[slot + 1])) return false;
  }
  return true;
}

/** The columns of a file. A timestamp column is in nanoseconds only if `sample` needs them. */
export function selectFileColumns(
  columns: readonly StagedColumn[],
  timeDigits: number,
  sample?: Batch,
): TargetColumn[] {
  return columns.map((column) => {
    const needsNanoseconds =
      isTimestamp(column) && sample && !isEveryValue(sample, column.fieldIndex, fitsMicroseconds);
    return toTargetColumn(column, needsNanoseconds ? 9 : Math.min(timeDigits, 6))!;
  });
}

/** Whether every timestamp in `batch` fits the unit that `selectFileColumns` chose. */
export function fitsFileColumns(
  batch: Batch,
  columns: readonly StagedColumn[],
  fileColumns: readonly TargetColumn[],
): boolean {
  return columns.every(
    (column, index) =>
      !isTimestamp(column) ||
      isEveryValue(batch, column.fieldIndex, fileColumns[index].precision === 9 ? fitsNanoseconds : fitsMicroseconds),
  );
}

/** The server's text of a date or timestamp, or a record's, in one form. */
export function normalizeTimeText(text: string | null): string | undefined {
  return text?.replace('T', ' ').replace(/(\.\d*?[1-9])0+$|\.0+$/, '$1');
}
