/** Derives the rows to publish from the staged ones, inside the warehouse. */
import { CommandError, formatCount } from '../../../util/errors.js';
import { quoteIdentifier } from '../sql.js';
import { hasPartitionField, sumRowCounts } from '../staged-load.js';
import type { StagingTable } from '../staging/kind.js';
import { indexByName, type TableDefinition } from '../table.js';
import { formatDdlType } from '../types.js';
import type { StagedLoad, Warehouse } from '../warehouse.js';
import { verifyStagedRowCounts } from './outcome.js';
import { PARTITION_FIELD } from './plan.js';
import { buildMergeQuery, type MergeColumns } from './upsert.js';

/** Stages the complete new contents of an upsert's partitions in `target`. */
export async function stageMergedRows(
  warehouse: Warehouse,
  load: StagedLoad,
  table: TableDefinition,
  mergeColumns: MergeColumns,
  target: StagingTable,
): Promise<StagedLoad> {
  const columns = hasPartitionField(load) ? [...table.columns, PARTITION_FIELD.column] : table.columns;
  const select = await buildMergeQuery(warehouse, load, mergeColumns, columns);
  const rowCount = await warehouse.stageQuery(target.staging, select, columns);
  const merged = { ...load, ...target, columns };
  const rowCounts = await warehouse.countStaged(merged);
  if (sumRowCounts(rowCounts) === rowCount && rowCounts.size === load.rowCounts.size) return { ...merged, rowCounts };
  throw new CommandError(
    `the merge wrote ${formatCount(rowCount, 'row')} for ${formatCount(load.rowCounts.size, 'partition')}, but its staging table ` +
      `contains ${sumRowCounts(rowCounts)} for ${rowCounts.size}, so nothing was published`,
  );
}

/** Returns `load` if it has the types of `table`. Otherwise it stages the rows again, with those types. */
export async function stageInTableTypes(
  warehouse: Warehouse,
  load: StagedLoad,
  table: TableDefinition,
  reserveStaging: () => StagingTable,
): Promise<StagedLoad> {
  const tableColumns = indexByName(table.columns);
  const columns = load.columns.map((column) => tableColumns.get(column.name) ?? column);
  if (columns.every(({ type }, index) => type === load.columns[index].type)) return load;
  const values = columns.map(
    ({ name, type }, index) =>
      `CAST(${quoteIdentifier(name)} AS ${formatDdlType(type, warehouse.timeDigits)}) AS c${index}`,
  );
  const select = `SELECT ${values.join(', ')} FROM (${await warehouse.buildStagedQuery(load)})`;
  const target = reserveStaging();
  await warehouse.stageQuery(target.staging, select, columns);
  const narrowed = { ...load, ...target, columns };
  await verifyStagedRowCounts(warehouse, narrowed);
  return narrowed;
}
