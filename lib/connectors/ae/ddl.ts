/** The DDL of a custom table, and the metadata that its comments record. */
import { quoteIdentifier, quoteLiteral } from './sql.js';
import { PARTITION_COLUMN, QUOTED_PARTITION_COLUMN, type TableDefinition } from './table.js';
import { formatDdlType, type SqlColumn } from './types.js';

export type TableFormat = 'PARQUET' | 'ORC';

/** The appid is stored in the partition column's comment, so that the table's comment remains the user's. */
const APPID_COMMENT_PREFIX = 'appid=';

const formatComment = (text: string | undefined): string => (text ? ` COMMENT ${quoteLiteral(text)}` : '');

function formatColumnDefinition({ name, type, timeZone }: SqlColumn, timeDigits: number): string {
  const comment = formatComment(timeZone && `time_zone=${timeZone}`);
  return `${quoteIdentifier(name)} ${formatDdlType(type, timeDigits)}${comment}`;
}

/** The part of `CREATE TABLE` that follows the table's name. */
export function buildTableClauses(
  { columns, comment, appid }: TableDefinition,
  timeDigits: number,
  format: TableFormat = 'PARQUET',
): string {
  const definitions = [
    ...columns.map((column) => formatColumnDefinition(column, timeDigits)),
    `${QUOTED_PARTITION_COLUMN} varchar${formatComment(appid && APPID_COMMENT_PREFIX + appid)}`,
  ];
  const properties = `format = '${format}', partitioned_by = ARRAY[${quoteLiteral(PARTITION_COLUMN)}]`;
  return `(${definitions.join(', ')})${formatComment(comment)} WITH (${properties})`;
}

export function buildAddColumn(qualifiedTable: string, column: SqlColumn, timeDigits: number): string {
  return `ALTER TABLE ${qualifiedTable} ADD COLUMN ${formatColumnDefinition(column, timeDigits)}`;
}

export function buildWidenColumn(qualifiedTable: string, { name, type }: SqlColumn): string {
  return `ALTER TABLE ${qualifiedTable} ALTER COLUMN ${quoteIdentifier(name)} SET DATA TYPE ${type}`;
}

export function parseAppidComment(comment: string | null): string | undefined {
  return comment?.startsWith(APPID_COMMENT_PREFIX) ? comment.slice(APPID_COMMENT_PREFIX.length) : undefined;
}

/** The time zone that a column's comment records. Users may add their own text around it. */
export function parseTimeZoneComment(comment: string | null): string | undefined {
  return /\btime_zone=([\w/:+-]*\w)/.exec(comment ?? '')?.[1];
}
