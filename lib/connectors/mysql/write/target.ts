/** The mapping of the stream's columns to a table, and the statement that loads them. */
import type { Column } from '../../../records/columns.js';
import { requireColumn, splitColumnLists } from '../../../sql/column-names.js';
import { matchTableColumns } from '../../../sql/match-table.js';
import { findAbsentColumns } from '../../../sql/schema-drift.js';
import type { LoadSpec } from '../../../sql/write-options.js';
import { CommandError, UsageError } from '../../../util/errors.js';
import type { Session } from '../connection/session.js';
import { DIALECT, quoteIdentifier } from '../dialect.js';
import { listColumns, listUniqueKeys, type TableColumn } from './catalog.js';
import { type MysqlColumn, toMysqlColumn } from './columns.js';
import { createRepeatedHourCheck } from './repeated-hours.js';

export interface MysqlLoadSpec extends LoadSpec<LoadSpec['mode'] | 'replace' | 'ignore'> {
  isDryRun: boolean;
  warn: (message: string) => void;
}

export interface Target {
  columns: MysqlColumn[];
  /** For each of `columns`, the index of the stream column that supplies it. */
  sourceIndexes: number[] | undefined;
  /** The table's columns that the stream does not supply. */
  absentNames: string[];
  /** A row whose key exists is dropped. */
  skipsDuplicates: boolean;
  /** A row whose key exists is a bad row. */
  rejectsDuplicates: boolean;
  /** The table has an AUTO_INCREMENT column that the stream does not supply. */
  generatesIds: boolean;
  /** The mode matches rows on a unique key, but the table has none. */
  lacksUniqueKey: boolean;
  /** `table` and `values` are SQL. */
  buildInsert(table: string, values: string): string;
}

/** `describedTable` is the SQL name of the destination or of its trial table. */
export async function resolveTarget(
  session: Session,
  describedTable: string,
  streamColumns: readonly Column[],
  spec: MysqlLoadSpec,
): Promise<Target> {
  const { mode, table: tableName } = spec;
  const tableColumns = (await listColumns(session, describedTable)).map((column) => ({
    ...column,
    type: toMysqlColumn(column.name, column.sqlType, undefined).type,
  }));
  // As in SELECT *, an invisible column has no position.
  const candidates = tableColumns.filter(({ isInvisible }) => !isInvisible || !spec.byPosition);
  const { columns, sourceIndexes } = matchTableColumns(DIALECT, streamColumns, candidates, { ...spec, tableName });
  const suppliableColumns = candidates.filter(({ isGenerated, isAutoIncrement }) => !isGenerated && !isAutoIncrement);

  const handlesDuplicates = mode !== 'append' && mode !== 'overwrite';
  const uniqueKeys = handlesDuplicates ? await listUniqueKeys(session, describedTable) : [];
  const keyNames = mode === 'upsert' ? resolveKey(tableColumns, columns, uniqueKeys, spec) : [];
  const lacksUniqueKey = handlesDuplicates && uniqueKeys.length === 0;
  if (lacksUniqueKey) spec.warn(`${tableName} has no unique key, so every row is appended`);
  const updatedNames =
    mode === 'upsert' && spec.onConflict === 'update' ? listUpdatedNames(columns, keyNames, spec) : [];
  const skipsDuplicates = mode === 'ignore' || (mode === 'upsert' && updatedNames.length === 0);

  const verb = mode === 'replace' ? 'replace' : skipsDuplicates ? 'insert ignore' : 'insert';
  const list = columns.map(({ name }) => quoteIdentifier(name)).join(', ');
  const assignments = updatedNames.map(quoteIdentifier).map((name) => `${name} = values(${name})`);
  const suffix = assignments.length > 0 ? ` on duplicate key update ${assignments.join(', ')}` : '';
  const loadedColumns = columns.map(({ name, sqlType }, index) =>
    toMysqlColumn(name, sqlType, streamColumns[sourceIndexes?.[index] ?? -1]),
  );
  const instantColumns = loadedColumns.filter(({ zone }) => zone);
  const repeatedHourCheck = instantColumns.length > 0 ? await createRepeatedHourCheck(session) : undefined;
  for (const column of instantColumns) column.toServer = repeatedHourCheck;
  return {
    columns: loadedColumns,
    sourceIndexes,
    absentNames: findAbsentColumns(suppliableColumns, columns, spec),
    skipsDuplicates,
    rejectsDuplicates: !handlesDuplicates,
    generatesIds: tableColumns.some((column) => column.isAutoIncrement && !columns.includes(column)),
    lacksUniqueKey,
    buildInsert: (table, values) => `${verb} into ${table} (${list}) values ${values}${suffix}`,
  };
}

const getNames = (columns: readonly TableColumn[]): string[] => columns.map(({ name }) => name);

/** MySQL matches on every unique key, so `--key` is accepted only if no other key can match. */
function resolveKey(
  tableColumns: readonly TableColumn[],
  loadedColumns: readonly TableColumn[],
  uniqueKeys: readonly string[][],
  { keys, table }: MysqlLoadSpec,
): string[] {
  const keyNames = splitColumnLists(DIALECT, keys).map((key) =>
    requireColumn(DIALECT, key, getNames(loadedColumns), 'the stream'),
  );
  if (keyNames.length === 0) return keyNames;
  const isKey = (names: string[]): boolean => new Set(names).symmetricDifference(new Set(keyNames)).size === 0;
  if (!uniqueKeys.some(isKey)) {
    throw new CommandError(`--key: ${table} has no unique index on (${keyNames.join(', ')}); create one`);
  }
  const generatedId = tableColumns.find((column) => column.isAutoIncrement && !loadedColumns.includes(column));
  const otherKey = uniqueKeys.find(
    (names) => !keyNames.every((name) => names.includes(name)) && !(generatedId && names.includes(generatedId.name)),
  );
  if (!otherKey) return keyNames;
  throw new UsageError(
    `--key: MySQL would also match on the unique key (${otherKey.join(', ')}) of ${table}; omit --key to match on any unique key`,
  );
}

function listUpdatedNames(columns: readonly TableColumn[], keyNames: readonly string[], spec: MysqlLoadSpec): string[] {
  const names = getNames(columns);
  const listed = splitColumnLists(DIALECT, spec.updateColumns, names);
  if (listed.length > 0) return listed.map((name) => requireColumn(DIALECT, name, names, 'the stream'));
  return names.filter((name) => !keyNames.includes(name));
}
