/** Acquires the exclusive right to change partitions, and resolves the conflicts that earlier runs left in them. */
import { CommandError } from '../../../util/errors.js';
import type { Warehouse } from '../warehouse.js';
import { Lease } from './lease.js';
import { describePartitions } from './outcome.js';
import { recoverClaimedScope, type RecoveryOptions } from './recover.js';
import type { Conflict } from './recover-run.js';
import { type ClaimScope, getScopeKey, listRuns, type LoadRun } from './runs.js';

export interface ClaimOptions extends ClaimScope, RecoveryOptions {
  /** The timeout for another run's claim. */
  waitSeconds: number;
  /** Called while another run has the claim. */
  onWait: () => void;
}

function describeScope({ table, partition }: ClaimScope): string {
  return partition === undefined ? table : describePartitions({ table, partitions: [partition] });
}

/** Returns the other runs whose scopes overlap the claim, which `recoverClaimedScope` must receive before any change. */
export async function waitForClaim(lease: Lease, options: ClaimOptions): Promise<LoadRun[]> {
  const { waitSeconds, signal, onWait } = options;
  const otherRuns = await lease.acquireClaim(waitSeconds, signal, onWait);
  if (otherRuns) return otherRuns;
  throw new CommandError(
    `timed out after ${waitSeconds} s (--wait) waiting for another load of ${describeScope(options)}; no data was changed`,
  );
}

/**
 * Claims an entire table in order to remove rows, and recovers earlier runs. The caller disposes of the lease, and
 * passes the conflicts to `supersedeConflicts`.
 */
export async function claimTable(
  warehouse: Warehouse,
  options: Omit<ClaimOptions, 'partition'>,
): Promise<{ lease: Lease; conflicts: Conflict[] }> {
  const { table, leaseSeconds, warn } = options;
  await warehouse.prepareSession();
  const [listing] = await Promise.all([listRuns(warehouse), warehouse.checkPrivileges()]);
  await using cleanup = new AsyncDisposableStack();
  const lease = cleanup.use(new Lease(warehouse, getScopeKey({ table }), listing, leaseSeconds));
  const conflicts = await recoverClaimedScope({ warehouse, lease, warn }, await waitForClaim(lease, options));
  cleanup.move();
  return { lease, conflicts };
}

/** Fails if rows may be missing from one of `partitions`, to whose contents a load would add. */
export function checkAppendAllowed(conflicts: readonly Conflict[], partitions: readonly string[]): void {
  const conflict = conflicts.find(
    (candidate) => candidate.blocksAppend && candidate.partitions.some((partition) => partitions.includes(partition)),
  );
  if (conflict) throw new CommandError(conflict.message);
}

/** Discards the conflicting rows of the partitions that the caller replaces or drops, and warns of the others. */
export async function supersedeConflicts(
  conflicts: readonly Conflict[],
  isReplaced: (partition: string) => boolean,
  warn: (message: string) => void,
): Promise<void> {
  for (const conflict of conflicts) {
    const replaced = conflict.partitions.filter((partition) => isReplaced(partition));
    warn(
      replaced.length === conflict.partitions.length ? `${conflict.problem}; this run supersedes it` : conflict.message,
    );
    if (replaced.length > 0) await conflict.discard(replaced);
  }
}
