/** The record streams of `ae-table list`, `describe` and `partitions`. */
import { createDescriptionSource, createRowSource } from '../../../pipeline/row-source.js';
import type { Source } from '../../../pipeline/source.js';
import type { Column } from '../../../records/columns.js';
import { CommandError } from '../../../util/errors.js';
import { toDescribedColumns } from '../discovery.js';
import { PARTITION_COLUMN } from '../table.js';
import { formatDdlType } from '../types.js';
import type { Warehouse } from '../warehouse.js';
import type { ListingRequest } from './options.js';
import type { TableCatalog } from './table-catalog.js';

export interface MaintenanceTarget {
  warehouse: Warehouse;
  catalog: TableCatalog;
  /** The warehouse and schema, as messages name them. */
  warehouseLabel: string;
}

const TABLE_COLUMNS: Column[] = [{ name: 'name', type: 'string' }];
const PARTITION_COLUMNS: Column[] = [
  { name: 'partition', type: 'string' },
  { name: 'rows', type: 'long' },
];

export function describeMissingTable(table: string, warehouseLabel: string): string {
  return `there is no table ${table} in ${warehouseLabel}`;
}

export async function openListing(
  { warehouse, catalog, warehouseLabel }: MaintenanceTarget,
  request: ListingRequest,
): Promise<Source> {
  if (request.action === 'list') {
    const rows = (await catalog.listTables()).map((name) => [name]);
    return createRowSource(TABLE_COLUMNS, rows);
  }
  const { action, table } = request;
  const definition = await warehouse.describeTable(table);
  if (!definition) throw new CommandError(`${describeMissingTable(table, warehouseLabel)}; see ae-table list`);
  if (action === 'describe') {
    const columns = [...definition.columns, { name: PARTITION_COLUMN, type: 'varchar' }];
    const formatType = (type: string): string => formatDdlType(type, warehouse.timeDigits);
    return createDescriptionSource(
      toDescribedColumns(columns.map(({ name, type }) => ({ name, type: formatType(type) }))),
    );
  }
  const partitions = (await catalog.listPartitions(table)).sort();
  const rowCounts = partitions.length > 0 ? await warehouse.countRows({ table, partitions }) : undefined;
  const rows = partitions.map((partition) => [partition, String(rowCounts?.get(partition))]);
  return createRowSource(PARTITION_COLUMNS, rows);
}
