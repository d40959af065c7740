/** Adds staged rows to all of their partitions or to none. A rerun would duplicate any that remained after a failure. */
import { CommandError, formatCount, getErrorMessage, PostCommitError } from '../../../util/errors.js';
import { getPartitionSet, sumRowCounts } from '../staged-load.js';
import type { TableDefinition } from '../table.js';
import {
  type FileMove,
  MAX_INSERT_PARTITION_COUNT,
  type RowCounts,
  type StagedLoad,
  type Warehouse,
  WriteRejectedError,
} from '../warehouse.js';
import { writeMarker } from './marker.js';
import { applyMoves } from './moves.js';
import {
  checkRowCounts,
  createUnchangedError,
  describeLoad,
  describePartitions,
  findMismatch,
  type PublishContext,
} from './outcome.js';
import { buildPublishingName } from './runs.js';

export async function appendRows(
  context: PublishContext,
  load: StagedLoad,
  table: TableDefinition,
  finishCommand: string,
): Promise<void> {
  const { warehouse } = context;
  const moves = await warehouse.prepareMoves(load, table, 'append');
  if (moves.length === 0) checkInsertPartitionCount(load.rowCounts.size);
  const oldCounts = await warehouse.countRows(getPartitionSet(load));
  if (moves.length === 0) await appendByInsert(context, load, oldCounts);
  else if (moves.length === 1) await appendByMove(context, load, oldCounts, moves);
  else await appendByMoves(context, load, oldCounts, moves, finishCommand);
}

export function checkInsertPartitionCount(partitionCount: number): void {
  if (partitionCount <= MAX_INSERT_PARTITION_COUNT) return;
  throw new CommandError(
    `this append is published by one INSERT, which can write at most ${MAX_INSERT_PARTITION_COUNT} partitions, and ` +
      '--partition-by gives more; no rows were changed; use --mode overwrite or upsert, or split the input',
  );
}

/** The INSERT is never retried. `oldCounts` are those of the partitions of `load`. */
export async function appendByInsert(
  { warehouse, lease }: PublishContext,
  load: StagedLoad,
  oldCounts: RowCounts,
): Promise<void> {
  try {
    await warehouse.sqlPublisher!.appendStaged(load, lease.fence);
  } catch (cause) {
    if (cause instanceof WriteRejectedError) throw createUnchangedError(cause, lease, load);
    const isStopped = await lease.stopWrites();
    // If the count fails too, the outcome is reported as unknown.
    const rowCounts = await warehouse.countRows(getPartitionSet(load)).catch(() => undefined);
    // Without the claim, the counts may include another load's changes.
    if (rowCounts && !lease.isClaimLost) {
      if (!findMismatch(rowCounts, addRowCounts(oldCounts, load))) return;
      if (!findMismatch(rowCounts, oldCounts) && isStopped) throw createUnchangedError(cause, lease, load);
    }
    throw createUnknownOutcomeError(cause, load, oldCounts, isStopped ? '' : ' once the query has ended');
  }
  await verifyAppend(warehouse, load, oldCounts);
}

async function appendByMove(
  { warehouse, lease }: PublishContext,
  load: StagedLoad,
  oldCounts: RowCounts,
  moves: readonly FileMove[],
): Promise<void> {
  const { failure, unknownPartitions } = await applyMoves(lease, moves);
  if (!failure) return verifyAppend(warehouse, load, oldCounts);
  if (unknownPartitions.length > 0) throw createUnknownOutcomeError(failure.cause, load, oldCounts);
  throw createUnchangedError(failure.cause, lease, load);
}

/** Dropping the marker commits the moves. Until then, this run or its successor rolls them back. */
async function appendByMoves(
  { warehouse, lease }: PublishContext,
  load: StagedLoad,
  oldCounts: RowCounts,
  moves: readonly FileMove[],
  finishCommand: string,
): Promise<void> {
  const markerName = buildPublishingName(lease.runName);
  let changedPartitions: string[] = [];
  try {
    await writeMarker(warehouse, markerName, { ...load, method: 'append' });
    const { failure, movedPartitions, unknownPartitions } = await applyMoves(lease, moves);
    changedPartitions = [...movedPartitions, ...unknownPartitions];
    if (failure) throw failure.cause;
    await checkRowCounts(warehouse, load.table, addRowCounts(oldCounts, load));
    lease.checkClaim();
  } catch (cause) {
    try {
      if (changedPartitions.length > 0) await rollBackAppend(warehouse, load);
    } catch (rollbackError) {
      throw new PostCommitError(
        `${getErrorMessage(cause)}; rows may have been added to ${describePartitions({ table: load.table, partitions: changedPartitions }, Infinity)}, ` +
          `and removing them failed: ${getErrorMessage(rollbackError)}; the next load of the table removes them, so ` +
          `this one can be run again; to remove them now, run: ${finishCommand}`,
        { cause },
      );
    }
    // If the marker remains, recovery finds nothing to remove.
    await warehouse.dropTempTable(markerName).catch(() => undefined);
    throw createUnchangedError(cause, lease, load);
  }
  try {
    await warehouse.dropTempTable(markerName);
    // Only a marker that was dropped under the claim cannot have been read by a successor.
    lease.checkClaim();
  } catch (cause) {
    throw createUnknownOutcomeError(cause, load, oldCounts, ` after running ${finishCommand}`);
  }
}

/** Dropping the staging table first fences a move that is still in progress. */
export async function rollBackAppend(warehouse: Warehouse, load: StagedLoad): Promise<void> {
  await warehouse.dropTempTable(load.staging);
  await warehouse.removeAppendedFiles(load);
}

function addRowCounts(oldCounts: RowCounts, { rowCounts }: StagedLoad): RowCounts {
  return new Map(rowCounts.entries().map(([partition, rowCount]) => [partition, oldCounts.get(partition)! + rowCount]));
}

async function verifyAppend(warehouse: Warehouse, load: StagedLoad, oldCounts: RowCounts): Promise<void> {
  await checkRowCounts(warehouse, load.table, addRowCounts(oldCounts, load)).catch((cause: unknown) => {
    throw new PostCommitError(
      `the insert of ${formatCount(sumRowCounts(load.rowCounts), 'row')} into ${describeLoad(load, Infinity)} was committed, ` +
        `but verifying it failed: ${getErrorMessage(cause)}; do not append the rows again, and check whether something ` +
        'else writes to the table',
      { cause },
    );
  });
}

/** `condition` says when the rows can be counted. */
function createUnknownOutcomeError(cause: unknown, load: StagedLoad, oldCounts: RowCounts, condition = ''): Error {
  const oldCount = sumRowCounts(oldCounts);
  return new PostCommitError(
    `${getErrorMessage(cause)}; the outcome is unknown, so count the rows in ${describeLoad(load, Infinity)}${condition}: ` +
      `unless another load has changed them, ${oldCount + sumRowCounts(load.rowCounts)} means that the load is complete, ` +
      `and ${oldCount} that it must be run again`,
    { cause },
  );
}
