/** Overwrites partitions that have rows, by SQL and under a marker. Every error states what they now contain. */
import { CommandError, getErrorMessage, PostCommitError } from '../../../util/errors.js';
import { retry } from '../../../util/retry.js';
import { filterPartitions, splitForInserts } from '../staged-load.js';
import { type PartitionState, type StagedLoad, WriteRejectedError } from '../warehouse.js';
import { getOverwriteStates, type Marker, type OverwriteState, writeMarker } from './marker.js';
import {
  checkRowCounts,
  createUnchangedError,
  createZeroCounts,
  describeLoad,
  describeState,
  type PublishContext,
} from './outcome.js';
import { buildPublishingName } from './runs.js';

const MAX_OVERWRITE_ATTEMPTS = 2;
const UNCONFIRMED_WRITE = 'the end of its last statement could not be confirmed';

/** An overwrite stopped after it may have changed a partition. Its marker and staged rows must not be dropped. */
export class PartialOverwriteError extends PostCommitError {}

/** Makes the first visible change of an overwrite, once `beforeApply` has returned. Returns the resulting state. */
export async function applyOverwrite(
  { warehouse, lease }: PublishContext,
  load: StagedLoad,
  beforeApply: (isAtomic: boolean) => void | Promise<void>,
): Promise<'published' | 'emptied'> {
  const prepared = await warehouse.sqlPublisher!.prepareOverwrite(load);
  try {
    if (prepared.transaction) await lease.recordTransaction(prepared.transaction);
    await beforeApply(prepared.isAtomic);
    await prepared.apply(lease.fence);
  } catch (error) {
    await prepared.cancel();
    throw error;
  }
  return prepared.isAtomic ? 'published' : 'emptied';
}

export async function fillEmptiedPartitions({ warehouse, lease }: PublishContext, load: StagedLoad): Promise<void> {
  for (const part of splitForInserts(load)) await warehouse.sqlPublisher!.appendStaged(part, lease.fence);
}

/** `finishCommand` is the command line that finishes the overwrite if it is interrupted. */
export async function overwriteBySql(
  context: PublishContext,
  load: StagedLoad,
  oldStates: ReadonlyMap<string, PartitionState>,
  finishCommand: string,
): Promise<void> {
  const { warehouse, lease, warn } = context;
  const markerName = buildPublishingName(lease.runName);
  const creationId = await warehouse.sqlPublisher!.getCreationId(load.table);
  const fileDigests = new Map(oldStates.entries().map(([partition, { fileDigest }]) => [partition, fileDigest]));
  /** Set once the marker may exist. */
  let marker: Marker | undefined;
  let states = new Map<string, OverwriteState>(load.rowCounts.keys().map((partition) => [partition, 'unchanged']));
  const selectPartitions = (...selected: OverwriteState[]): StagedLoad =>
    filterPartitions(load, (partition) => selected.includes(states.get(partition)!));
  const areAll = (expected: OverwriteState): boolean => states.values().every((state) => state === expected);

  async function recordIntent(isAtomic: boolean): Promise<void> {
    lease.checkClaim();
    if (!isAtomic) lease.checkNeverExpired();
    const method = isAtomic ? 'transaction' : 'delete';
    if (marker && marker.method !== method) {
      throw new CommandError('the catalog accepted a transaction in only one of two attempts');
    }
    marker = { ...load, method, origin: { creationId, fileDigests } };
    await writeMarker(warehouse, markerName, marker);
  }

  async function publishRows(): Promise<void> {
    if (areAll('published')) return;
    const unchanged = selectPartitions('unchanged');
    if (unchanged.rowCounts.size > 0) {
      const state = await applyOverwrite(context, unchanged, recordIntent);
      for (const partition of unchanged.rowCounts.keys()) states.set(partition, state);
    }
    const emptied = selectPartitions('emptied');
    if (emptied.rowCounts.size > 0) {
      // On Presto, a DELETE past its deadline succeeds and deletes nothing.
      await checkRowCounts(warehouse, load.table, createZeroCounts(emptied.rowCounts));
      await fillEmptiedPartitions(context, emptied);
    }
    await checkRowCounts(warehouse, load.table, load.rowCounts);
  }

  function createUnfinishedError(cause: unknown, outcome: string): PartialOverwriteError {
    const remedy = lease.isClaimLost
      ? 'another load may have finished or replaced it; to finish it otherwise, run'
      : `its new rows are safe in ${load.staging} until another load of the table publishes them; to publish them now, run`;
    return new PartialOverwriteError(`${getErrorMessage(cause)}; ${outcome}; ${remedy}: ${finishCommand}`, { cause });
  }

  /** Updates `states` after a failed attempt. Throws unless all are `published`, or another attempt may follow. */
  async function resolveFailure(cause: unknown, canRetry: boolean): Promise<void> {
    if (!marker) throw createUnchangedError(cause, lease, load);
    const isAtomic = marker.method === 'transaction';
    const unknownOutcome = `the outcome is unknown, and ${describeLoad(load)} may ${isAtomic ? 'contain the old rows or the new' : 'be empty'}`;
    if (areAll('unchanged') && cause instanceof WriteRejectedError) {
      // If the marker remains, recovery finds the partitions unchanged, or already overwritten by a successor.
      await warehouse.dropTempTable(markerName).catch(() => undefined);
      // A successor may have finished an atomic overwrite, but it never starts one that takes two statements.
      if (!isAtomic) throw createUnchangedError(cause, lease, load);
      throw new PostCommitError(`${cause.message}; another load may have finished this one, so ${unknownOutcome}`, {
        cause,
      });
    }
    const isStopped = await lease.stopWrites();
    // If this check fails too, the outcome is reported as unknown.
    const actualStates = await getOverwriteStates(warehouse, lease.runName, marker).catch(() => undefined);
    states = actualStates ?? states;
    if (actualStates && areAll('published')) return;
    if (!isStopped) throw createUnfinishedError(cause, `${UNCONFIRMED_WRITE}, so ${unknownOutcome}`);
    if (!actualStates || lease.isClaimLost) throw createUnfinishedError(cause, unknownOutcome);
    const modified = selectPartitions('modified', 'dropped');
    if (modified.rowCounts.size > 0) {
      throw new PartialOverwriteError(
        `${getErrorMessage(cause)}; ${describeState(modified, 'left with neither the old rows nor exactly the new ones')}, ` +
          `which are in ${load.staging}; check that nothing else writes to the table, then run this load again`,
        { cause },
      );
    }
    if (canRetry) return;
    if (!areAll('unchanged')) throw createUnfinishedError(cause, describeProgress());
    try {
      await warehouse.dropTempTable(markerName);
      // Only a marker that was dropped under the claim cannot have been read by a successor.
      lease.checkClaim();
    } catch {
      throw createUnfinishedError(cause, unknownOutcome);
    }
    throw createUnchangedError(cause, lease, load);
  }

  function describeProgress(): string {
    return (['published', 'unchanged', 'emptied'] as const)
      .filter((state) => selectPartitions(state).rowCounts.size > 0)
      .map((state) => describeState(selectPartitions(state), state === 'emptied' ? 'empty' : state))
      .join(', and ');
  }

  await retry(publishRows, {
    async getDelayMs(error, attemptCount) {
      await resolveFailure(error, attemptCount < MAX_OVERWRITE_ATTEMPTS);
      return 0;
    },
  });
  await warehouse.dropTempTable(markerName).catch((error: unknown) => {
    warn(`the load is complete, and a later one will remove ${markerName}: ${getErrorMessage(error)}`);
  });
}
