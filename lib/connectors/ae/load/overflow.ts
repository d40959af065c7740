/** Finds out whether a column that is staged in a wider type needs it. */
import { MINUS, POINT, ZERO } from '../../../bytes/ascii.js';
import { type Batch, NULL } from '../../../records/batch.js';
import type { TargetColumn } from '../../../records/convert/transforms.js';

type FitCheck = (batch: Batch, slot: number) => boolean;

/** Whether the field `index` of a row that is not rejected has a value that does not fit `narrow`. */
export function hasOverflow(batch: Batch, index: number, narrow: TargetColumn): boolean {
  const fits = createFitCheck(narrow);
  for (let row = 0; row < batch.rowCount; row++) {
    const slot = batch.getSlot(row, index);
    if (batch.fieldOffsets[slot] !== NULL && !fits(batch, slot) && !batch.rowErrors.has(row)) return true;
  }
  return false;
}

function createFitCheck({ type, bits = 64, length = Infinity, precision = 0, scale = 0 }: TargetColumn): FitCheck {
  if (type === 'decimal') return (batch, slot) => fitsDecimal(batch, slot, precision - scale, scale);
  const safeByteCount = type === 'long' ? String(2 ** (bits - 1)).length - 1 : length;
  return (batch, slot) => {
    if (batch.fieldOffsets[slot + 1] - batch.fieldOffsets[slot] <= safeByteCount) return true;
    const text = batch.get(slot)!;
    return type === 'long' ? BigInt.asIntN(bits, BigInt(text)) === BigInt(text) : [...text].length <= length;
  };
}

function fitsDecimal({ bytes, fieldOffsets }: Batch, slot: number, integerDigits: number, scale: number): boolean {
  let start = fieldOffsets[slot];
  let end = fieldOffsets[slot + 1];
  while (start < end && (bytes[start] === MINUS || bytes[start] === ZERO)) start++;
  let point = start;
  while (point < end && bytes[point] !== POINT) point++;
  while (end > point && bytes[end - 1] === ZERO) end--;
  return point - start <= integerDigits && end - point - 1 <= scale;
}
