/** Writes ordinary JSON: a `json` value is nested, and a number is bare however many digits it has. */
import { JsonError } from '../../bytes/json.js';
import { JsonScanner, removeWhitespace } from '../../bytes/json-scanner.js';
import { type Batch, NULL } from '../../records/batch.js';
import { type Column, isTemporal } from '../../records/columns.js';
import { RecordEncoder } from '../../records/wire/encoder.js';
import { CommandError, formatCount, quoteValue } from '../../util/errors.js';
import type { FormatOutput } from '../format.js';

export interface WriterSettings {
  /** The keys to write instead of the column names, if any. */
  keys: readonly string[];
  /** Times are converted to text with the run's zone and patterns, instead of keeping their ISO 8601 form. */
  formatsTimes: boolean;
}

export function openJsonLinesOutput(columns: readonly Column[], { keys, formatsTimes }: WriterSettings): FormatOutput {
  if (keys.length > 0 && columns.length > 0 && keys.length !== columns.length) {
    throw new CommandError(
      `the header has ${formatCount(keys.length, 'name')} for ${formatCount(columns.length, 'column')}`,
    );
  }
  const targets = columns.map((column): Column =>
    formatsTimes && isTemporal(column.type) ? { name: column.name, type: 'string' } : column,
  );
  const scanner = new JsonScanner();
  return {
    targets: formatsTimes ? targets : undefined,
    validate(batch) {
      for (const [index, { name, type }] of columns.entries()) {
        if (type === 'json') compactJsonColumn(scanner, batch, index, name);
      }
    },
    async *encode(batches) {
      const renamed = targets.map((column, index) => ({ ...column, name: keys[index] ?? column.name }));
      const encoder = new RecordEncoder(renamed, { isOrdinaryJson: true });
      for await (const batch of batches) yield encoder.encode(batch);
    },
  };
}

/** The record stream does not validate `json` values, and a line feed between their tokens would split the record. */
function compactJsonColumn(scanner: JsonScanner, batch: Batch, index: number, name: string): void {
  const { fieldOffsets } = batch;
  scanner.attach(batch);
  for (let row = 0; row < batch.rowCount; row++) {
    const slot = batch.getSlot(row, index);
    if (fieldOffsets[slot] === NULL) continue;
    scanner.whitespaceEnd = 0;
    try {
      scanner.validate(fieldOffsets[slot], fieldOffsets[slot + 1]);
      if (scanner.whitespaceEnd > 0) {
        fieldOffsets[slot + 1] = removeWhitespace(batch, fieldOffsets[slot], fieldOffsets[slot + 1]);
      }
    } catch (error) {
      if (!(error instanceof JsonError)) throw error;
      batch.reject(row, { column: name, reason: `${quoteValue(batch.get(slot)!)} is not JSON: ${error.message}` });
    }
  }
}
