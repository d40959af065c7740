/** Prefixes an apostrophe to text that a spreadsheet would evaluate as a formula. */
import { type Batch, NULL } from '../../records/batch.js';

/** Excel in East Asian locales also evaluates the full-width forms. */
const FORMULA_STARTS = [...'=+-@\t\r\n＝＋－＠'];
const FORMULA_START_BYTES = new Set(FORMULA_STARTS.map((character) => Buffer.from(character)[0]));

export function guardFormula(text: string): string {
  return FORMULA_STARTS.includes(text[0]) ? `'${text}` : text;
}

export function guardColumnFormulas(batch: Batch, column: number): void {
  for (let row = 0; row < batch.rowCount; row++) {
    const slot = batch.getSlot(row, column);
    const start = batch.fieldOffsets[slot];
    if (start === NULL || start === batch.fieldOffsets[slot + 1]) continue;
    if (FORMULA_START_BYTES.has(batch.bytes[start])) batch.set(slot, guardFormula(batch.get(slot)!));
  }
}
