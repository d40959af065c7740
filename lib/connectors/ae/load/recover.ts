/** Finds the killed and failed runs on a table, fences them, recovers their markers and drops their temporary tables. */
import { CommandError, getErrorMessage } from '../../../util/errors.js';
import type { Warehouse } from '../warehouse.js';
import { Lease } from './lease.js';
import { readMarker } from './marker.js';
import { describeLoad, type PublishContext } from './outcome.js';
import { type Conflict, discardRun, recoverRun } from './recover-run.js';
import {
  containsScope,
  getScopeKey,
  isOverlapping,
  isPublishing,
  listRuns,
  type LoadRun,
  type RunListing,
} from './runs.js';

export interface RecoveryOptions {
  table: string;
  leaseSeconds: number;
  signal: AbortSignal;
  warn: (message: string) => void;
}

/** Before a load: recovers the unfinished runs on the table that no claim covers, and returns their conflicts. */
export async function recoverTable(
  warehouse: Warehouse,
  listing: RunListing,
  options: RecoveryOptions,
): Promise<Conflict[]> {
  await dropExpiredStaging(warehouse, listing, options);
  const allConflicts: Conflict[] = [];
  for (const [scopeKey, [run]] of groupUnfinishedRuns(listing, options.table)) {
    try {
      const isClaimed = listing.runs.some((other) => isOverlapping(other.scopeKey, scopeKey) && other.claim === 'live');
      const conflicts = isClaimed ? undefined : await finishScope(warehouse, listing, scopeKey, 0, options);
      if (conflicts) allConflicts.push(...conflicts);
      else await warnOfUnfinishedRun(warehouse, run, options);
    } catch (error) {
      options.signal.throwIfAborted();
      // If the run overlaps this load, recovery is repeated under this load's claim, where an error is final.
      options.warn(getErrorMessage(error));
    }
  }
  return allConflicts;
}

/** Recovers every unfinished run on a table. */
export async function finishLoads(
  warehouse: Warehouse,
  options: RecoveryOptions & { waitSeconds: number },
): Promise<void> {
  const { table, waitSeconds } = options;
  await warehouse.prepareSession();
  const [listing] = await Promise.all([listRuns(warehouse), warehouse.checkPrivileges()]);
  await dropExpiredStaging(warehouse, listing, options);
  const unfinishedRuns = groupUnfinishedRuns(listing, table);
  if (unfinishedRuns.size === 0) options.warn(`${table} has no unfinished load`);
  const problems = new Set<string>();
  for (const scopeKey of unfinishedRuns.keys()) {
    const conflicts = await finishScope(warehouse, listing, scopeKey, waitSeconds, options);
    for (const { message } of conflicts ?? []) problems.add(message);
    if (!conflicts) problems.add(`timed out after ${waitSeconds} s (--wait) waiting for another load of ${table}`);
  }
  if (problems.size > 0) throw new CommandError([...problems].join('; '));
}

/** Under a claim, stops or finishes the writes of `otherRuns`. Returns the overwrites that cannot be finished. */
export async function recoverClaimedScope(context: PublishContext, otherRuns: readonly LoadRun[]): Promise<Conflict[]> {
  const { warehouse, lease } = context;
  for (const run of otherRuns.filter((other) => other.claim === 'expired' || isPublishing(other))) {
    await warehouse.stopWrites(run.owner, run.transactions);
    // Dropping its staging tables fences its moves. A run that is alive without a claim is only waiting for one.
    if (!isPublishing(run) && !run.isAlive) await discardRun(warehouse, run);
  }
  const conflicts: Conflict[] = [];
  for (const run of otherRuns.filter(isPublishing)) {
    try {
      const conflict = await recoverRun(context, run);
      if (conflict) conflicts.push(conflict);
    } catch (cause) {
      const isStopped = await lease.stopWrites();
      // The run may have been only paused, and have removed its own tables meanwhile.
      const { runs } = await listRuns(warehouse);
      if (isStopped && !runs.some((other) => other.name === run.name && isPublishing(other))) continue;
      const remedy = `to abandon it, drop ${run.markerNames.join(' and ')}`;
      throw new CommandError(`cannot recover an earlier load: ${getErrorMessage(cause)}; ${remedy}`, { cause });
    }
  }
  return conflicts;
}

/** Drops the temporary tables of every run whose lease has expired, unless it was publishing. */
async function dropExpiredStaging(
  warehouse: Warehouse,
  { runs }: RunListing,
  { warn, signal }: RecoveryOptions,
): Promise<void> {
  for (const run of runs.filter((other) => !other.isAlive && !isPublishing(other))) {
    try {
      // Its claim is the only evidence that one of its statements may still be running.
      if (run.claim !== 'none') await warehouse.stopWrites(run.owner, run.transactions);
      await discardRun(warehouse, run);
    } catch (error) {
      signal.throwIfAborted();
      warn(`cannot drop the temporary tables ${run.name}_* of an earlier load: ${getErrorMessage(error)}`);
    }
  }
}

/** The runs on `table` that have a marker, by the key of their scope. */
export function groupUnfinishedRuns({ runs }: RunListing, table: string): Map<string, LoadRun[]> {
  return Map.groupBy(
    runs.filter((run) => isPublishing(run) && containsScope(getScopeKey({ table }), run.scopeKey)),
    ({ scopeKey }) => scopeKey,
  );
}

async function warnOfUnfinishedRun(warehouse: Warehouse, run: LoadRun, { warn }: RecoveryOptions): Promise<void> {
  // A live run may have finished and dropped its marker since the listing.
  const marker = await readMarker(warehouse, run).catch(() => undefined);
  if (!marker) return;
  const [subject, risk] =
    marker.method === 'append' ? ['an append to', 'only some of its rows'] : ['an overwrite of', 'no rows'];
  warn(
    `${subject} ${describeLoad(marker)} is unfinished, so queries may see ${risk} there; ` +
      'if its load has died, --finish waits for the lease to expire and recovers it',
  );
}

/** Claims a scope and recovers it. Returns `undefined` if another run's claim lasts longer than `waitSeconds`. */
async function finishScope(
  warehouse: Warehouse,
  listing: RunListing,
  scopeKey: string,
  waitSeconds: number,
  { leaseSeconds, signal, warn }: RecoveryOptions,
): Promise<Conflict[] | undefined> {
  await using lease = new Lease(warehouse, scopeKey, listing, leaseSeconds);
  const otherRuns = await lease.acquireClaim(waitSeconds, signal);
  return otherRuns && (await recoverClaimedScope({ warehouse, lease, warn }, otherRuns));
}
