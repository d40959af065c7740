/** Operations on a `StagedLoad` and its row counts. */
import { PARTITION_COLUMN } from './table.js';
import { MAX_INSERT_PARTITION_COUNT, type PartitionSet, type RowCounts, type StagedLoad } from './warehouse.js';
import type { SqlColumn } from './types.js';

/** Whether each staged row carries its partition, as its last field. */
export function hasPartitionField({ columns }: { columns: readonly SqlColumn[] }): boolean {
  return columns.at(-1)?.name === PARTITION_COLUMN;
}

/** The partition of a load without a partition field. */
export function getOnlyPartition({ rowCounts }: StagedLoad): string {
  const [partition] = rowCounts.keys();
  return partition;
}

export function getPartitionSet({ table, rowCounts }: StagedLoad): PartitionSet {
  return { table, partitions: [...rowCounts.keys()] };
}

export function sumRowCounts(rowCounts: RowCounts): number {
  return rowCounts.values().reduce((sum, rowCount) => sum + rowCount, 0);
}

/** The part of `load` whose partitions `isIncluded` accepts. */
export function filterPartitions<Load extends StagedLoad>(
  load: Load,
  isIncluded: (partition: string) => boolean,
): Load {
  return { ...load, rowCounts: new Map(load.rowCounts.entries().filter(([partition]) => isIncluded(partition))) };
}

/** The parts of `load` that one INSERT each can write. Partitions without rows are omitted. */
export function splitForInserts(load: StagedLoad): StagedLoad[] {
  const entries = [...load.rowCounts].filter(([, rowCount]) => rowCount > 0);
  const parts: StagedLoad[] = [];
  while (entries.length > 0) parts.push({ ...load, rowCounts: new Map(entries.splice(0, MAX_INSERT_PARTITION_COUNT)) });
  return parts;
}
