/** The differences between a stream's columns and those of its table. */
import type { Column } from '../records/columns.js';
import type { LoadSpec } from './write-options.js';

type NamedColumn = Pick<Column, 'name'>;

/** The stream's columns that `--add-columns` adds. As in matching, a name that differs only in case is not new. */
export function findNewColumns(
  streamColumns: readonly Column[],
  tableColumns: readonly NamedColumn[],
  { addsColumns }: Pick<LoadSpec, 'addsColumns'>,
): Column[] {
  const tableNames = new Set(tableColumns.map(({ name }) => name.toLowerCase()));
  return addsColumns ? streamColumns.filter(({ name }) => !tableNames.has(name.toLowerCase())) : [];
}

/**
 * The names of the `tableColumns` that are not loaded, unless `--column` omits them deliberately. The caller excludes
 * the columns whose values the server generates.
 */
export function findAbsentColumns(
  tableColumns: readonly NamedColumn[],
  loadedColumns: readonly NamedColumn[],
  { columns: listedColumns }: Pick<LoadSpec, 'columns'>,
): string[] {
  if (listedColumns.length > 0) return [];
  const loadedNames = new Set(loadedColumns.map(({ name }) => name));
  return tableColumns.map(({ name }) => name).filter((name) => !loadedNames.has(name));
}
