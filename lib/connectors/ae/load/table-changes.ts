/** Compares a table with the columns of a load, and creates, extends or widens it. */
import { formatColumnEntries } from '../../../records/column-list.js';
import { CommandError, getErrorMessage } from '../../../util/errors.js';
import { checkAppid, indexByName, type TableDefinition } from '../table.js';
import type { SqlColumn } from '../types.js';
import type { Warehouse } from '../warehouse.js';
import { isWidening } from '../widening.js';

export interface TableChangeOptions {
  addColumns: boolean;
  widenColumns: boolean;
  appid: string | undefined;
}

/** The columns as they are to become. */
export interface TableChanges {
  added: SqlColumn[];
  widened: SqlColumn[];
}

/** What `table` needs in order to include `columns`. Throws if it belongs to another project, or the options forbid that. */
export function findTableChanges(
  table: TableDefinition,
  columns: readonly SqlColumn[],
  { appid, addColumns, widenColumns }: TableChangeOptions,
): TableChanges {
  checkAppid(table, appid, "; table names are shared by all projects, so use another name, or that project's appid");
  const formatColumns = (list: readonly SqlColumn[]): string =>
    formatColumnEntries(list.map(({ name, type }) => ({ name, type })));
  const columnLists = `this load has ${formatColumns(columns)}; the table has ${formatColumns(table.columns)}`;
  const existingColumns = indexByName(table.columns);
  const changes: TableChanges = { added: [], widened: [] };
  for (const column of columns) {
    const { name, type, timeZone } = column;
    const existing = existingColumns.get(name);
    if (!existing) {
      if (!addColumns) {
        throw new CommandError(`${table.name} has no column ${name}: ${columnLists}; --add-columns adds it`);
      }
      changes.added.push(column);
    } else if (existing.type !== type) {
      const isWider = isWidening(existing.type, type);
      if (!isWider || !widenColumns) {
        throw new CommandError(
          `column ${name} of ${table.name} is ${existing.type}, not ${type}: ${columnLists}; ` +
            `${isWider ? 'give --widen-columns, or ' : ''}declare the table's type`,
        );
      }
      changes.widened.push(column);
    } else if (existing.timeZone !== undefined && existing.timeZone !== timeZone) {
      throw new CommandError(
        `another load created column ${name} of ${table.name} in the time zone ${existing.timeZone}; run this load again`,
      );
    }
  }
  return changes;
}

/**
 * Creates the table `required`, or changes `existing` to include its columns, and returns the result. Other loads may
 * make the same changes concurrently, so a failed statement is an error only if the table is incomplete afterwards.
 */
export async function createOrChangeTable(
  warehouse: Warehouse,
  required: TableDefinition,
  existing: TableDefinition | undefined,
  options: TableChangeOptions,
): Promise<{ table: TableDefinition; changes: TableChanges }> {
  const { name, columns } = required;
  let cause: unknown;
  const recordError = (error: unknown): void => void (cause ??= error);
  let table = existing;
  if (!table) {
    await warehouse.createTable(required).catch(recordError);
    table = await warehouse.describeTable(name);
  }
  const changes = table ? findTableChanges(table, columns, options) : { added: [], widened: [] };
  for (const column of changes.widened) await warehouse.widenColumn(name, column).catch(recordError);
  for (const column of changes.added) await warehouse.addColumn(name, column).catch(recordError);
  if (!isEmpty(changes)) table = await warehouse.describeTable(name);
  if (table && isEmpty(findTableChanges(table, columns, options))) return { table, changes };
  const reason = getErrorMessage(cause ?? 'it was dropped during the load');
  throw new CommandError(`cannot create table ${name} or its columns: ${reason}`, { cause });
}

function isEmpty({ added, widened }: TableChanges): boolean {
  return added.length + widened.length === 0;
}
