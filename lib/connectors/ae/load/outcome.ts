/** The checks of row counts, and the terms in which errors state what the partitions contain. */
import { CommandError, formatCount, getErrorMessage, quoteValue } from '../../../util/errors.js';
import { getPartitionSet } from '../staged-load.js';
import type { PartitionSet, RowCounts, StagedLoad, Warehouse } from '../warehouse.js';
import type { Lease } from './lease.js';

const MAX_LISTED_PARTITION_COUNT = 5;

/** What every step of publishing needs. */
export interface PublishContext {
  warehouse: Warehouse;
  /** Has the claim on the partitions. */
  lease: Lease;
  warn: (message: string) => void;
}

/** Lists at most `maxCount` of the partitions. */
export function describePartitions({ table, partitions }: PartitionSet, maxCount = MAX_LISTED_PARTITION_COUNT): string {
  const listed = partitions.toSorted().slice(0, maxCount);
  const rest = partitions.length > listed.length ? ` and ${partitions.length - listed.length} more` : '';
  const noun = partitions.length === 1 ? 'partition' : 'partitions';
  return `${noun} ${listed.map((partition) => quoteValue(partition)).join(', ')}${rest} of ${table}`;
}

export function describeLoad(load: StagedLoad, maxCount?: number): string {
  return describePartitions(getPartitionSet(load), maxCount);
}

/** States that the partitions of `load` are, for example, "empty". */
export function describeState(load: StagedLoad, state: string): string {
  return `${describeLoad(load)} ${load.rowCounts.size === 1 ? 'is' : 'are'} ${state}`;
}

export function createUnchangedError(cause: unknown, lease: Lease, load: StagedLoad): CommandError {
  const outcome = lease.isClaimLost
    ? `this load did not change ${describeLoad(load)}`
    : describeState(load, 'unchanged');
  return new CommandError(`${getErrorMessage(cause)}; ${outcome}`, { cause });
}

/** The first partition of `expected` that has another count in `actual`. */
export function findMismatch(
  actual: RowCounts,
  expected: RowCounts,
): { partition: string; problem: string } | undefined {
  for (const [partition, expectedCount] of expected) {
    const rowCount = actual.get(partition) ?? 0;
    if (rowCount !== expectedCount) {
      return { partition, problem: `contains ${formatCount(rowCount, 'row')} instead of ${expectedCount}` };
    }
  }
  return undefined;
}

export async function verifyStagedRowCounts(warehouse: Warehouse, load: StagedLoad): Promise<void> {
  checkStagedRowCounts(load, await warehouse.countStaged(load));
}

export function checkStagedRowCounts(load: StagedLoad, stagedCounts: RowCounts): void {
  const mismatch = findMismatch(stagedCounts, load.rowCounts);
  if (!mismatch) return;
  const subject = load.rowCounts.size > 1 ? `for partition ${quoteValue(mismatch.partition)}, the` : 'the';
  throw new CommandError(
    `${subject} staging table ${mismatch.problem}, so nothing was published; ` +
      'with --stage, check that every node of the cluster can read that location',
  );
}

export async function checkRowCounts(warehouse: Warehouse, table: string, expected: RowCounts): Promise<void> {
  const mismatch = findMismatch(await warehouse.countRows({ table, partitions: [...expected.keys()] }), expected);
  if (!mismatch) return;
  throw new CommandError(`${describePartitions({ table, partitions: [mismatch.partition] })} ${mismatch.problem}`);
}

/** The same partitions, without rows. */
export function createZeroCounts(rowCounts: RowCounts): RowCounts {
  return new Map(rowCounts.keys().map((partition) => [partition, 0]));
}
