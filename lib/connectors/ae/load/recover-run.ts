/** Finishes or rolls back what the marker of one killed or failed run records. */
import { CommandError, formatCount } from '../../../util/errors.js';
import { filterPartitions, sumRowCounts } from '../staged-load.js';
import { parseStagingName } from '../staging/kind.js';
import type { StagedLoad, Warehouse } from '../warehouse.js';
import { rollBackAppend } from './append.js';
import { getOverwriteStates, type Marker, type OverwriteState, readMarker, writeMarker } from './marker.js';
import { checkRowCounts, describeLoad, type PublishContext, verifyStagedRowCounts } from './outcome.js';
import { buildPublishingName, buildResolvedName, containsScope, getScopeKey, type LoadRun } from './runs.js';
import { applyOverwrite, fillEmptiedPartitions } from './sql-overwrite.js';

/** Partitions of an interrupted overwrite that are not published, because they have changed since. */
export interface Conflict {
  partitions: string[];
  problem: string;
  /** The problem and its remedy. */
  message: string;
  /** The partitions may lack rows that an append or an upsert depends on. */
  blocksAppend: boolean;
  /** Discards the staged rows of some of the partitions. It needs a claim on them. */
  discard(partitions: readonly string[]): Promise<void>;
}

/**
 * Drops the marker first, since after a crash the remaining tables are ordinary expired staging. Drops the claim after
 * the staging tables, since it makes a successor fence them.
 */
export async function discardRun(warehouse: Warehouse, { tables, markerNames }: LoadRun): Promise<void> {
  const stagingNames = tables.filter((table) => parseStagingName(table));
  for (const table of new Set([...markerNames, ...stagingNames, ...tables])) await warehouse.dropTempTable(table);
}

/** Recovers the partitions of `run` that the lease has claimed. It publishes only into a state that `run` has left. */
export async function recoverRun(context: PublishContext, run: LoadRun): Promise<Conflict | undefined> {
  const { warehouse, lease, warn } = context;
  const marker = await readMarker(warehouse, run);
  if (marker.method === 'append') {
    // A paused owner may still drop its marker, which must not leave a rollback half done.
    const copyName = `${buildPublishingName(run.name)}_copy`;
    await writeMarker(warehouse, copyName, marker);
    run.markerNames.push(copyName);
    await rollBackAppend(warehouse, marker);
    warn(`rolled back ${describeEarlierLoad(marker)}, which was interrupted; run it again`);
    return void (await discardRun(warehouse, run));
  }
  if (!run.tables.includes(marker.staging)) {
    warn(`discarded the marker of ${describeEarlierLoad(marker)}: its staged rows are gone`);
    return void (await discardRun(warehouse, run));
  }
  if (!warehouse.sqlPublisher) {
    await repeatMove(context, marker);
    return void (await discardRun(warehouse, run));
  }

  const unresolved = new Set(
    marker.rowCounts.keys().filter((partition) => !run.tables.includes(buildResolvedName(run.name, partition))),
  );
  /** While other partitions need the marker, a record keeps later changes to these from being taken for conflicts. */
  async function resolvePartitions(partitions: readonly string[]): Promise<void> {
    for (const partition of partitions) unresolved.delete(partition);
    if (unresolved.size === 0) return discardRun(warehouse, run);
    for (const partition of partitions) {
      const resolvedName = buildResolvedName(run.name, partition);
      await warehouse.createMarkerTable(resolvedName);
      run.tables.push(resolvedName);
    }
  }

  const claimed = filterPartitions(
    marker,
    (partition) =>
      unresolved.has(partition) && containsScope(lease.scopeKey, getScopeKey({ table: marker.table, partition })),
  );
  if (claimed.rowCounts.size === 0) return void (await resolvePartitions([]));
  const states = await getOverwriteStates(warehouse, run.name, claimed);
  lease.checkClaim();
  const selectPartitions = (...selected: OverwriteState[]): Marker =>
    filterPartitions(claimed, (partition) => selected.includes(states.get(partition)!));
  await finishOverwrite(context, selectPartitions);
  await resolvePartitions([...selectPartitions('published', 'unchanged', 'emptied').rowCounts.keys()]);

  const conflicting = selectPartitions('modified', 'dropped');
  if (conflicting.rowCounts.size === 0) return undefined;
  const isDropped = selectPartitions('dropped').rowCounts.size > 0;
  return { ...describeConflict(run, conflicting, isDropped), discard: resolvePartitions };
}

/**
 * Release 0.1.0 wrote a marker for an overwrite by one rename too. Every later load resolves it before its own change,
 * so the partition has the old rows or the staged ones.
 */
async function repeatMove({ warehouse, lease, warn }: PublishContext, marker: Marker): Promise<void> {
  const table = await warehouse.describeTable(marker.table);
  if (!table) return warn(`discarded ${describeEarlierLoad(marker)}, because the table has been dropped since`);
  await verifyStagedRowCounts(warehouse, marker);
  for (const move of await warehouse.prepareMoves(marker, table, 'overwrite')) await move.apply(lease.fence);
  await checkRowCounts(warehouse, marker.table, marker.rowCounts);
  warn(`finished ${describeEarlierLoad(marker)}`);
}

async function finishOverwrite(
  context: PublishContext,
  selectPartitions: (...states: OverwriteState[]) => Marker,
): Promise<void> {
  const { warehouse, warn } = context;
  const published = selectPartitions('published');
  const unchanged = selectPartitions('unchanged');
  if (published.rowCounts.size > 0) warn(`${describeEarlierLoad(published)} was already complete`);
  const isAtomic = unchanged.method === 'transaction';
  // A paused owner may still drop its staged rows, so no DELETE may depend on them.
  if (!isAtomic && unchanged.rowCounts.size > 0) {
    warn(`discarded ${describeEarlierLoad(unchanged)}, which stopped before it changed anything; run it again`);
  }

  const pending = isAtomic ? unchanged : selectPartitions('emptied');
  if (pending.rowCounts.size === 0) return;
  await verifyStagedRowCounts(warehouse, pending);
  if (isAtomic) await applyOverwrite(context, pending, checkAtomic);
  else await fillEmptiedPartitions(context, pending);
  await checkRowCounts(warehouse, pending.table, pending.rowCounts);
  warn(`finished ${describeEarlierLoad(pending)}`);
}

function checkAtomic(isAtomic: boolean): void {
  if (!isAtomic) throw new CommandError('the catalog no longer replaces a partition in one transaction');
}

function describeEarlierLoad(load: StagedLoad): string {
  return `an earlier load of ${formatCount(sumRowCounts(load.rowCounts), 'row')} into ${describeLoad(load)}`;
}

function describeConflict(run: LoadRun, marker: Marker, isDropped: boolean): Omit<Conflict, 'discard'> {
  const modified = marker.origin
    ? 'the partition has been modified since'
    : 'its marker does not record what the partition contained';
  const reason = isDropped ? 'the table has been dropped since' : modified;
  const problem = `${describeEarlierLoad(marker)} was interrupted and is not published, because ${reason}`;
  const remedy = `overwrite the partition again, or keep its current rows by dropping ${buildPublishingName(run.name)}`;
  return {
    partitions: [...marker.rowCounts.keys()],
    problem,
    message: `${problem}; its rows are in ${marker.staging}; ${remedy}`,
    blocksAppend: !isDropped,
  };
}
