/** Small record streams about a source: its tables, or its columns. */
import { Batch } from '../records/batch.js';
import { describeType } from '../records/column-list.js';
import type { Column } from '../records/columns.js';
import type { Source } from './source.js';

const DESCRIPTION_COLUMNS = ['name', 'type', 'source_type'].map((name): Column => ({ name, type: 'string' }));

/** A source of rows that are already in memory, each value as text. */
export function createRowSource(columns: Column[], rows: Iterable<readonly (string | null)[]>): Source {
  const batch = new Batch(columns.length);
  for (const row of rows) batch.addValues(row);
  return { columns, batches: [batch] };
}

/** One record for each of `columns`. */
export function createDescriptionSource(columns: readonly Column[]): Source {
  const rows = columns.map((column) => [column.name, describeType(column), column.sourceType ?? null]);
  return createRowSource(DESCRIPTION_COLUMNS, rows);
}
