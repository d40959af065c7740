/** The ALTER TABLE of `--add-columns`. */
import { type Column, isTextual } from '../../../records/columns.js';
import { runStatements } from '../../../sql/scripts.js';
import type { Session } from '../connection/session.js';
import { quoteIdentifier } from '../dialect.js';
import { getSqlType } from './columns.js';
import type { SqlModes } from './transaction.js';

/** The default character set of `describedTable` decides whether text needs one of its own. Both tables are SQL. */
export async function buildAlterStatement(
  session: Session,
  table: string,
  columns: readonly Column[],
  describedTable = table,
): Promise<string> {
  const [[, definition]] = await session.query(`show create table ${describedTable}`);
  const charset = /^\).*?\bcharset=utf8mb4\b/im.test(definition!) ? '' : ' character set utf8mb4';
  const clauses = columns.map(
    (column) =>
      `add column ${quoteIdentifier(column.name)} ${getSqlType(column, false)}${isTextual(column.type) ? charset : ''}`,
  );
  return `alter table ${table} ${clauses.join(', ')}`;
}

/** This commits any open transaction, unless `columns` is empty. */
export async function addColumns(
  session: Session,
  modes: SqlModes,
  table: string,
  columns: readonly Column[],
): Promise<void> {
  if (columns.length === 0) return;
  const sql = await buildAlterStatement(session, table, columns);
  await modes.allowZeroDates(() => runStatements(session, [sql]));
}
