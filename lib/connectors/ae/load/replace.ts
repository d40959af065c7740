/** Replaces the rows of partitions, each one atomically or recoverably. Repeating it is harmless, so nothing is rolled back. */
import { getErrorMessage, PostCommitError } from '../../../util/errors.js';
import { filterPartitions, getPartitionSet, splitForInserts } from '../staged-load.js';
import type { TableDefinition } from '../table.js';
import type { PartitionState, StagedLoad } from '../warehouse.js';
import { appendByInsert } from './append.js';
import { applyMoves } from './moves.js';
import {
  checkRowCounts,
  createUnchangedError,
  createZeroCounts,
  describePartitions,
  type PublishContext,
} from './outcome.js';
import { overwriteBySql, PartialOverwriteError } from './sql-overwrite.js';

/**
 * Moves come first, so that none is pending while a marker keeps successors from dropping the staging table.
 * `knownStates` are those from which the staged rows were derived, if they were.
 */
export async function replaceRows(
  context: PublishContext,
  load: StagedLoad,
  table: TableDefinition,
  finishCommand: string,
  knownStates?: ReadonlyMap<string, PartitionState>,
): Promise<void> {
  const { warehouse, lease } = context;
  const replacedPartitions = new Set<string>();

  async function replaceByMoves(): Promise<void> {
    const moves = await warehouse.prepareMoves(load, table, 'overwrite');
    const { failure, movedPartitions, unknownPartitions } = await applyMoves(lease, moves);
    for (const partition of movedPartitions) replacedPartitions.add(partition);
    if (failure && unknownPartitions.length > 0) {
      const partitions = describePartitions({ table: load.table, partitions: unknownPartitions }, Infinity);
      throw new PostCommitError(
        `${getErrorMessage(failure.cause)}; the outcome is unknown, and ${partitions} may contain the old rows or the new`,
        failure,
      );
    }
    if (failure) throw createUnchangedError(failure.cause, lease, getRemainingLoad());
    if (moves.length === 0) return;
    const { rowCounts } = filterPartitions(load, (partition) => replacedPartitions.has(partition));
    await checkRowCounts(warehouse, load.table, rowCounts);
  }

  async function replaceBySql(remaining: StagedLoad): Promise<void> {
    const states = knownStates ?? (await warehouse.sqlPublisher!.getPartitionStates(getPartitionSet(remaining)));
    const hasRows = (partition: string): boolean => states.get(partition)!.rowCount > 0;
    for (const part of splitForInserts(filterPartitions(remaining, (partition) => !hasRows(partition)))) {
      await appendByInsert(context, part, createZeroCounts(part.rowCounts));
      for (const partition of part.rowCounts.keys()) replacedPartitions.add(partition);
    }
    const occupied = filterPartitions(remaining, hasRows);
    if (occupied.rowCounts.size > 0) await overwriteBySql(context, occupied, states, finishCommand);
  }

  function getRemainingLoad(): StagedLoad {
    return filterPartitions(load, (partition) => !replacedPartitions.has(partition));
  }

  try {
    await replaceByMoves();
    const remaining = getRemainingLoad();
    if (remaining.rowCounts.size > 0) await replaceBySql(remaining);
  } catch (cause) {
    if (replacedPartitions.size === 0) throw cause;
    const partitions = describePartitions({ table: load.table, partitions: [...replacedPartitions] }, Infinity);
    const ErrorClass = cause instanceof PartialOverwriteError ? PartialOverwriteError : PostCommitError;
    throw new ErrorClass(
      `the new rows of ${partitions} were committed, and a later step failed, so run this load again: ${getErrorMessage(cause)}`,
      { cause },
    );
  }
}
