/** The statements of `--create` and `--add-columns`. Nothing here runs them. */
import type { Column } from '../../../records/columns.js';
import { requireColumn, splitColumnLists } from '../../../sql/column-names.js';
import { unquoteIdentifier } from '../../../sql/quote.js';
import { findNewColumns } from '../../../sql/schema-drift.js';
import type { LoadSpec } from '../../../sql/write-options.js';
import type { Session } from '../connection/session.js';
import { buildOid, DIALECT, quoteIdentifier } from '../dialect.js';
import { createMissingTableError } from '../tables.js';
import { getSqlType } from '../types.js';
import { checkIdentifierLengths, type TableName } from './identifiers.js';

export interface TableChange {
  sql: string;
  /** The columns that `sql` defines. */
  columns: Column[];
  /** The constraints that `sql` defines, as SQL. */
  constraints: string[];
}

export function buildColumnDefinition(column: Column): string {
  return `${quoteIdentifier(column.name)} ${getSqlType(column)}`;
}

/** Throws without `--create`. */
export async function planCreateTable(
  session: Session,
  table: TableName,
  streamColumns: readonly Column[],
  spec: LoadSpec,
): Promise<TableChange> {
  if (!spec.create) throw await createMissingTableError(session, spec.table, '; give --create to create it');
  const listed = splitColumnLists(DIALECT, spec.columns).map(unquoteIdentifier);
  const columns = streamColumns.map((column, index) => ({ ...column, name: listed[index] ?? column.name }));
  const names = columns.map(({ name }) => name);
  await checkIdentifierLengths(session, 'the column name', names);
  const keys = splitColumnLists(DIALECT, spec.keys).map((key) =>
    quoteIdentifier(requireColumn(DIALECT, key, names, 'the stream')),
  );
  const constraints = keys.length > 0 ? [`primary key (${keys.join(', ')})`] : [];
  const definitions = [...columns.map(buildColumnDefinition), ...constraints];
  return { sql: `create table if not exists ${table.sql} (${definitions.join(', ')})`, columns, constraints };
}

/** Undefined if there is nothing to add. It takes no lock on `table`, which two loads could not both upgrade. */
export async function planAddColumns(
  session: Session,
  table: TableName,
  streamColumns: readonly Column[],
  spec: LoadSpec,
): Promise<TableChange | undefined> {
  if (!spec.addsColumns) return undefined;
  const rows = await session.query(
    `select attname from pg_attribute where attrelid = ${buildOid(table.sql)} and attnum > 0 and not attisdropped`,
  );
  const columns = findNewColumns(
    streamColumns,
    rows.map(([name]) => ({ name: name! })),
    spec,
  );
  if (columns.length === 0) return undefined;
  await checkIdentifierLengths(
    session,
    'the column name',
    columns.map(({ name }) => name),
  );
  const actions = columns.map((column) => `add column ${buildColumnDefinition(column)}`);
  return { sql: `alter table ${table.sql} ${actions.join(', ')}`, columns, constraints: [] };
}
