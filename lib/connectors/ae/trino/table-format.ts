/** What the servers' own Parquet writers cannot store, and so which format a new table gets. */
import { CommandError, quoteValue } from '../../../util/errors.js';
import type { TableFormat } from '../ddl.js';
import type { SqlColumn } from '../types.js';
import type { ClusterClient } from './client.js';
import type { Schema } from './schema.js';
import { readTableProperties } from './table-properties.js';

/** Presto's writer parses a file's schema from text, in which these characters are delimiters. */
export function isParquetNameWritable(name: string, { isPresto }: ClusterClient): boolean {
  return !isPresto || !/[ ;{}()=]/.test(name);
}

/** Fails if a new column called `name` would make every later INSERT into `table` fail. */
export async function checkNameWritable(schema: Schema, table: string, name: string): Promise<void> {
  if (isParquetNameWritable(name, schema.client)) return;
  if ((await readTableProperties(schema, table))?.get('format') !== 'PARQUET') return;
  throw new CommandError(
    `Presto cannot write the column ${quoteValue(name)} as Parquet: expected none of space ; { } ( ) = in its name; rename it`,
  );
}

/** Trino's writer converts a timestamp to UTC from the server's zone, which moves a time in a DST gap. */
export function mayShiftInParquet({ type }: SqlColumn, { isPresto }: ClusterClient): boolean {
  return type === 'timestamp' && !isPresto;
}

/** Parquet, unless the server writes the rows and could not store them in it. */
export function selectTableFormat(columns: readonly SqlColumn[], client: ClusterClient, isMoved: boolean): TableFormat {
  const isStorable = (column: SqlColumn): boolean =>
    isParquetNameWritable(column.name, client) && !mayShiftInParquet(column, client);
  return isMoved || columns.every(isStorable) ? 'PARQUET' : 'ORC';
}
