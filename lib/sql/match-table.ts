/** The mapping of a stream's columns to those of a table. */
import type { Column } from '../records/columns.js';
import { matchColumns } from '../records/match-columns.js';
import { quoteValue, UsageError } from '../util/errors.js';
import { requireColumn, splitColumnLists } from './column-names.js';
import type { SqlDialect } from './dialect.js';
import type { LoadSpec } from './write-options.js';

const REMEDY = 'add it with --add-columns, rename or drop it, or match with --by-position';

export interface TableMatchOptions extends Pick<LoadSpec, 'columns' | 'byPosition'> {
  /** The table's name in error messages. */
  tableName: string;
  warn: (message: string) => void;
}

/** Returns the columns that the stream supplies, in its order, and for each the index of its stream column. */
export function matchTableColumns<TableColumn extends Column & { isGenerated: boolean }>(
  dialect: SqlDialect,
  streamColumns: readonly Column[],
  tableColumns: readonly TableColumn[],
  options: TableMatchOptions,
): { columns: TableColumn[]; sourceIndexes: number[] | undefined } {
  const names = tableColumns.map((column) => column.name);
  const entries = splitColumnLists(dialect, options.columns, names);
  const byPosition = options.byPosition || entries.length > 0;
  const listed = entries.map(
    (entry) => tableColumns[names.indexOf(requireColumn(dialect, entry, names, options.tableName))],
  );
  const duplicate = listed.find((column, index) => listed.indexOf(column) < index);
  if (duplicate) throw new UsageError(`--column: ${quoteValue(duplicate.name)} is listed twice`);

  // The server computes generated columns. By position, the stream may have all of them or none.
  const writable = tableColumns.filter((column) => !column.isGenerated);
  const candidates =
    listed.length > 0 ? listed : byPosition && streamColumns.length !== tableColumns.length ? writable : tableColumns;
  const matchIndexes = matchColumns(streamColumns, candidates, { byPosition, warn: options.warn, remedy: REMEDY });
  const matched =
    streamColumns.length === 0 ? candidates : streamColumns.map((_, index) => candidates[matchIndexes.indexOf(index)]);
  const indexes = [...matched.keys()].filter((index) => !matched[index].isGenerated);
  return {
    columns: indexes.map((index) => matched[index]),
    sourceIndexes: streamColumns.length === 0 ? undefined : indexes,
  };
}
