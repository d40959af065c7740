/** `ae-table drop` and `drop-partition`: check, claim, discard interrupted loads, drop, verify. */
import { CommandError, formatCount, getErrorMessage, PostCommitError, quoteValue } from '../../../util/errors.js';
import { type ClaimOptions, claimTable, supersedeConflicts } from '../load/claim.js';
import type { Lease } from '../load/lease.js';
import { checkRowCounts, describePartitions } from '../load/outcome.js';
import { sumRowCounts } from '../staged-load.js';
import { checkAppid } from '../table.js';
import { type RowCounts, WriteRejectedError } from '../warehouse.js';
import { compareWithCutoff } from './cutoff.js';
import { describeMissingTable, type MaintenanceTarget } from './listings.js';
import type { DropRequest } from './options.js';

export interface DropOptions extends Omit<ClaimOptions, 'table' | 'partition'> {
  appid: string | undefined;
  allowMissing: boolean;
  /** Called before the first change that a signal must not interrupt. */
  onCommit: () => void;
}

export class TableDrop {
  private readonly table: string;

  constructor(
    private readonly target: MaintenanceTarget,
    private readonly request: DropRequest,
    private readonly options: DropOptions,
  ) {
    this.table = request.table;
  }

  /** Returns a description of each thing that `run` would drop. */
  async plan(): Promise<string[]> {
    if (!(await this.checkTable())) return [];
    const partitions = this.selectPartitions(await this.target.catalog.listPartitions(this.table));
    return this.describeDropped(partitions, await this.countRows(partitions));
  }

  /** Returns a description of each thing that was dropped. */
  async run(): Promise<string[]> {
    const { target, table, options } = this;
    // Claiming recovers earlier loads, which another project must not do. The table may then change during the wait.
    if (!(await this.checkTable())) return [];
    const claim = await claimTable(target.warehouse, { ...options, table });
    await using lease = claim.lease;
    if (!(await this.checkTable())) return [];

    const existing = await target.catalog.listPartitions(table);
    const conflicting = claim.conflicts.flatMap((conflict) => conflict.partitions);
    const selected = this.selectPartitions([...new Set([...existing, ...conflicting])]);
    const partitions = [...new Set(selected).intersection(new Set(existing))];
    const rowCounts = await this.countRows(partitions);
    options.onCommit();
    // Recovery would take a dropped partition for one that the interrupted overwrite had emptied, and fill it.
    await supersedeConflicts(claim.conflicts, (partition) => selected.includes(partition), options.warn);
    if (this.request.action === 'drop' || partitions.length > 0) await this.applyDrop(partitions, lease);
    return this.describeDropped(partitions, rowCounts);
  }

  /** Returns whether the table exists. Fails if that is required, or if it belongs to another project. */
  private async checkTable(): Promise<boolean> {
    const definition = await this.target.warehouse.describeTable(this.table);
    if (definition) checkAppid(definition, this.options.appid, ", so nothing was dropped; give that project's appid");
    else this.reportMissing(describeMissingTable(this.table, this.target.warehouseLabel));
    return definition !== undefined;
  }

  private reportMissing(problem: string): void {
    if (!this.options.allowMissing) {
      throw new CommandError(`${problem}, so nothing was dropped; --allow-missing skips it`);
    }
    this.options.warn(problem);
  }

  private selectPartitions(existing: readonly string[]): string[] {
    const { request, table } = this;
    if (request.action === 'drop') return existing.toSorted();
    const { selection } = request;
    if (Array.isArray(selection)) {
      const missing = [...new Set(selection).difference(new Set(existing))];
      if (missing.length > 0) this.reportMissing(`cannot find ${describePartitions({ table, partitions: missing })}`);
      return selection.filter((partition) => !missing.includes(partition)).sort();
    }
    const {
      before = [],
      notBefore = [],
      otherFormat,
    } = Object.groupBy(existing, (partition) => compareWithCutoff(partition, selection));
    const cutoff = `--before ${quoteValue(selection.text)}`;
    if (otherFormat) {
      const others = describePartitions({ table, partitions: otherFormat });
      if (before.length + notBefore.length === 0) {
        throw new CommandError(`${cutoff} has another format than ${others}, so nothing was dropped; use that format`);
      }
      this.options.warn(`keeping ${others}, in another format than ${cutoff}`);
    }
    if (before.length === 0) this.options.warn(`${table} has no partition to drop for ${cutoff}`);
    return before.sort();
  }

  /** The counts are only reported, so a corrupt file must not prevent its partition from being dropped. */
  private async countRows(partitions: readonly string[]): Promise<RowCounts | undefined> {
    if (partitions.length === 0) return new Map();
    return this.target.warehouse.countRows({ table: this.table, partitions }).catch((error: unknown) => {
      this.options.signal.throwIfAborted();
      return void this.options.warn(`cannot count the rows to drop: ${getErrorMessage(error)}`);
    });
  }

  private describeDropped(partitions: readonly string[], rowCounts: RowCounts | undefined): string[] {
    const { table, target } = this;
    if (this.request.action === 'drop') {
      const counts = [formatCount(partitions.length, 'partition')];
      if (rowCounts) counts.push(formatCount(sumRowCounts(rowCounts), 'row'));
      return [`table ${table} in ${target.warehouseLabel} (${counts.join(', ')})`];
    }
    return partitions.map((partition) => {
      const count = rowCounts ? ` (${formatCount(rowCounts.get(partition)!, 'row')})` : '';
      return `${describePartitions({ table, partitions: [partition] })} in ${target.warehouseLabel}${count}`;
    });
  }

  /** Drops `partitions`, or the table. After an error, what remains determines the exit status. */
  private async applyDrop(partitions: readonly string[], lease: Lease): Promise<void> {
    const { table } = this;
    const { warehouse, catalog } = this.target;
    const isTableDrop = this.request.action === 'drop';
    const set = { table, partitions };
    async function isUnchanged(): Promise<boolean> {
      if (isTableDrop) return (await warehouse.describeTable(table)) !== undefined;
      return new Set(partitions).isSubsetOf(new Set(await catalog.listPartitions(table)));
    }
    try {
      if (isTableDrop) return await catalog.dropTable(table, lease);
      await catalog.dropPartitions(set, lease);
      // On Presto, a DELETE past its deadline succeeds and deletes nothing.
      await checkRowCounts(warehouse, table, new Map(partitions.map((partition) => [partition, 0])));
    } catch (cause) {
      const message = getErrorMessage(cause);
      const isRejected =
        cause instanceof WriteRejectedError || ((await lease.stopWrites()) && (await isUnchanged().catch(() => false)));
      if (isRejected) throw new CommandError(`${message}; nothing was dropped`, { cause });
      const subject = isTableDrop ? table : describePartitions(set);
      throw new PostCommitError(`${message}; ${subject} may have been dropped; run this again with --allow-missing`, {
        cause,
      });
    }
  }
}
