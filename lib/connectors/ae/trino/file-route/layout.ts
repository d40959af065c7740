/**
 * The columns and files of a staging table of the kind `parquet`.
 *
 * A typed file has the columns of the custom table in their order, so it can be moved there whether the catalog matches
 * by name or by position. A text file has its timestamps as text instead, in further columns. It takes the rows that the
 * server would not read back from a typed file, and is published by SQL.
 */
import { hashName } from '../../load/runs.js';
import { quoteIdentifier, quoteLiteral } from '../../sql.js';
import { PARTITION_COLUMN } from '../../table.js';
import { formatDdlType, type SqlColumn, toTargetColumn } from '../../types.js';
import type { StagingRequest } from '../../warehouse.js';
import type { ClusterClient } from '../client.js';
import { isParquetNameWritable } from '../table-format.js';

export type FileKind = 'typed' | 'text';

export interface StagedColumn extends SqlColumn {
  /** The index of its field in the batches, or -1 if it is always null. */
  fieldIndex: number;
}

export interface StagingLayout {
  columns: Record<FileKind, StagedColumn[]>;
  /** The index of the partition field in the batches, or -1. */
  partitionIndex: number;
}

export const isTimestamp = ({ type }: SqlColumn): boolean => type === 'timestamp';

const getTextColumnName = (name: string): string => `text_${hashName(name)}`;

function getStagedName(name: string, client: ClusterClient): string {
  return isParquetNameWritable(name, client) ? name : `column_${hashName(name)}`;
}

export function buildStagingLayout({ table, columns: fields }: StagingRequest, client: ClusterClient): StagingLayout {
  const tableColumns = table.columns.filter((column) => toTargetColumn(column, 0));
  const tableNames = new Set(tableColumns.map(({ name }) => name));
  const otherFields = fields.filter(({ name }) => name !== PARTITION_COLUMN && !tableNames.has(name));
  const fieldIndexes = new Map(fields.map(({ name }, index) => [name, index]));
  const findField = (name: string): number => fieldIndexes.get(name) ?? -1;
  const columns = [...tableColumns, ...otherFields].map(({ name, type }) => ({
    name,
    type,
    fieldIndex: findField(name),
  }));
  const typed = columns.map((column) => ({ ...column, name: getStagedName(column.name, client) }));
  const text = [
    ...typed.map((column) => (isTimestamp(column) ? { ...column, fieldIndex: -1 } : column)),
    ...columns
      .filter(isTimestamp)
      .map(({ name, fieldIndex }) => ({ name: getTextColumnName(name), type: 'varchar', fieldIndex })),
  ];
  return { columns: { typed, text }, partitionIndex: findField(PARTITION_COLUMN) };
}

/** `partition` is undefined for a load without a partition field. */
export function getStagedFileName(kind: FileKind, partition = ''): string {
  return `${kind}.${Buffer.from(partition).toString('base64url')}.parquet`;
}

/** The SQL for the staged value of `column`. */
export function buildStagedValue(column: SqlColumn, client: ClusterClient): string {
  if (column.name === PARTITION_COLUMN) {
    return `from_utf8(from_base64url(regexp_extract("$path", ${quoteLiteral(String.raw`([\w-]*)\.parquet$`)}, 1)))`;
  }
  const typedValue = quoteIdentifier(getStagedName(column.name, client));
  if (!isTimestamp(column)) return typedValue;
  const text = `replace(${getTextColumnName(column.name)}, 'T', ' ')`;
  return `coalesce(${typedValue}, CAST(${text} AS ${formatDdlType(column.type, client.timeDigits)}))`;
}
