/** Reports what Excel changes when it opens a CSV file directly. No quoting prevents that. */
import { MINUS, ZERO } from '../../bytes/ascii.js';
import { type Batch, NULL } from '../../records/batch.js';
import type { Column } from '../../records/columns.js';
import { skipDigitsInRange } from '../../records/convert/digits.js';
import { formatCount, quoteValue } from '../../util/errors.js';

const MAX_DIGITS = 15;
const MAX_DATA_ROW_COUNT = 1_048_575;
const IMPORT_REMEDY = 'open the file with Data > From Text/CSV, and make the column Text';

/** Whether a field is an integer that Excel would round, or whose leading zeros it would drop. */
function isAlteredInteger({ bytes, view, fieldOffsets }: Batch, slot: number): boolean {
  const end = fieldOffsets[slot + 1];
  const start = fieldOffsets[slot] + (bytes[fieldOffsets[slot]] === MINUS ? 1 : 0);
  const mayChange = end - start > (bytes[start] === ZERO ? 1 : MAX_DIGITS);
  return mayChange && skipDigitsInRange(view, start, end) === end;
}

/** Returns a function to call with each batch. It warns once for each column, and once for the row count. */
export function createExcelLimitCheck(
  columns: readonly Column[],
  warn: (message: string) => void,
): (batch: Batch) => void {
  const watchedIndexes = new Set(columns.keys().filter((index) => columns[index].type !== 'double'));
  let rowCount = 0;
  return (batch) => {
    const { fieldOffsets, stride } = batch;
    const endSlot = stride * batch.rowCount;
    for (const index of watchedIndexes) {
      let slot = 2 * index;
      while (slot < endSlot && (fieldOffsets[slot] === NULL || !isAlteredInteger(batch, slot))) slot += stride;
      if (slot >= endSlot) continue;
      watchedIndexes.delete(index);
      const value = quoteValue(batch.get(slot)!);
      warn(
        `column ${columns[index].name} contains ${value}, but Excel drops leading zeros and keeps ${MAX_DIGITS} digits; ${IMPORT_REMEDY}`,
      );
    }
    if (rowCount <= MAX_DATA_ROW_COUNT && (rowCount += batch.rowCount) > MAX_DATA_ROW_COUNT) {
      warn(`Excel loads only the first ${formatCount(MAX_DATA_ROW_COUNT, 'row')}; export fewer rows to each file`);
    }
  };
}
