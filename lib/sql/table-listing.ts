/** The `--list` of the relational readers. */
import { defineOptions, type Values } from '../options/table.js';
import { createRowSource } from '../pipeline/row-source.js';
import type { Source } from '../pipeline/source.js';
import { parseColumns } from '../records/column-list.js';
import { UsageError } from '../util/errors.js';
import type { selectionOptions } from './read-options.js';

export const listingOptions = defineOptions({
  list: { help: 'Emit one record for each table and view, with a name that --table accepts.' },
});

type ListValues = Values<typeof selectionOptions> & { table: unknown[]; shard: unknown[] };

/** Throws if `--list` is combined with an option that selects rows, which it would ignore. */
export function validateListOptions({ table, sql, sqlFile, shard, column, excludeColumn, where }: ListValues): void {
  if ([...table, ...sql, ...sqlFile, ...shard, ...column, ...excludeColumn].length > 0 || where !== undefined) {
    throw new UsageError(
      '--list cannot be combined with --table, --sql or their options; for the columns of a table, give --describe',
    );
  }
}

/** Each of `rows` has a table's name, kind, estimated row count and schema. */
export function createTableListing(rows: readonly (string | null)[][]): Source {
  return createRowSource(parseColumns('name,kind,estimated_rows:long,schema'), rows);
}
