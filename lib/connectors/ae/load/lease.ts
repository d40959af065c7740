/** A run's liveness lease, and its claim on a partition or a table. Both are stored in the warehouse and expire by its clock. */
import { CommandError } from '../../../util/errors.js';
import { pollUntil } from '../../../util/poll.js';
import { type Fence, type Warehouse, WriteRejectedError } from '../warehouse.js';
import {
  buildRenewalName,
  buildRunName,
  buildTransactionName,
  isOverlapping,
  listRuns,
  type LoadRun,
  type RenewalRole,
  type RunListing,
} from './runs.js';

const RENEWALS_PER_LEASE = 4;
/** The fraction of a claim's duration that must remain when a statement is sent. */
const SEND_MARGIN = 0.2;
/** The fraction that must remain when the warehouse starts the statement, so that a successor finds it listed. */
const START_MARGIN = 0.1;
const POLL_INTERVAL_MS = 500;
/** A claim that expires this many times before it is acquired has too short a duration for its server. */
const MAX_LAPSE_COUNT = 5;

export class Lease implements AsyncDisposable {
  /** The prefix of the names of this run's temporary tables. */
  readonly runName: string;
  private readonly durationMs: number;
  private readonly clockOffsetMs: number;
  private readonly renewalTimer: NodeJS.Timeout;
  private role: RenewalRole = 'lease';
  /** Oldest first. */
  private readonly renewalTables: string[] = [];
  private readonly transactionTables: string[] = [];
  /** Never rejects. */
  private pendingRenewal: Promise<void> | undefined;
  private leaseExpiryMs: number;
  private claimExpiryMs: number | undefined;
  /** The lease expired at least once, so other runs may have treated this one as dead. */
  private hasLeaseExpired = false;
  /** The current claim expired before one of its renewals. */
  private hasClaimLapsed = false;
  private hasUnconfirmedWrite = false;

  constructor(
    private readonly warehouse: Warehouse,
    readonly scopeKey: string,
    { clockOffsetMs }: RunListing,
    durationSeconds: number,
  ) {
    this.durationMs = 1000 * durationSeconds;
    this.clockOffsetMs = clockOffsetMs;
    this.leaseExpiryMs = this.getNextExpiryMs();
    this.runName = buildRunName(scopeKey, this.leaseExpiryMs, warehouse.owner);
    this.renewalTimer = setInterval(() => {
      // A failed renewal is retried at the next interval, and `checkClaim` reports a claim that expired meanwhile.
      if (!this.pendingRenewal) this.renew(this.role).catch(() => undefined);
    }, this.durationMs / RENEWALS_PER_LEASE).unref();
  }

  get isClaimLost(): boolean {
    const { claimExpiryMs = Infinity } = this;
    return this.hasClaimLapsed || this.getWarehouseTimeMs() > claimExpiryMs - SEND_MARGIN * this.durationMs;
  }

  /**
   * Returns the other runs whose scopes overlap this one's, or `undefined` if one of them still has a claim after `waitSeconds`.
   * A run stores its claim and then lists the runs. Of any two, at least one sees the other, and the newer backs off.
   */
  acquireClaim(waitSeconds: number, signal: AbortSignal, onWait?: () => void): Promise<LoadRun[] | undefined> {
    let shouldBackOff = false;
    let lapseCount = 0;
    const tryClaim = async (): Promise<LoadRun[] | undefined> => {
      for (;;) {
        const role = shouldBackOff ? 'lease' : 'claim';
        if (role !== this.role || this.isClaimLost) await this.setRole(role);
        const otherRuns = (await listRuns(this.warehouse)).runs.filter(
          ({ scopeKey, name }) => isOverlapping(scopeKey, this.scopeKey) && name !== this.runName,
        );
        const competingRuns = otherRuns.filter(({ claim }) => claim === 'live');
        if (competingRuns.length === 0 && this.role === 'claim' && !this.isClaimLost) return otherRuns;
        if (this.isClaimLost && ++lapseCount === MAX_LAPSE_COUNT) this.checkClaim();
        shouldBackOff = competingRuns.some(({ name }) => name < this.runName);
        if (competingRuns.length > 0) return undefined;
      }
    };
    return pollUntil(tryClaim, { timeoutMs: 1000 * waitSeconds, intervalMs: POLL_INTERVAL_MS, signal, onWait });
  }

  /** Throws if another run may have claimed the partition. */
  checkClaim(): void {
    if (!this.isClaimLost) return;
    throw new WriteRejectedError(
      'the claim on the partition expired before it was renewed; on a busy server, increase --lease',
    );
  }

  /** `checkClaim` cannot stop a request that is delayed after it, so each write also has a deadline. */
  readonly fence: Fence = () => {
    this.checkClaim();
    return Math.floor(this.claimExpiryMs! - START_MARGIN * this.durationMs);
  };

  /** Throws if the lease has ever expired: a run that saw that may drop the staged rows at any later time. */
  checkNeverExpired(): void {
    if (!this.hasLeaseExpired) return;
    throw new CommandError(
      'the lease expired before it was renewed, so another load may remove the staged rows; on a busy server, increase --lease',
    );
  }

  /** A COMMIT cannot have a deadline. Instead, a successor rolls back the transactions recorded here. */
  async recordTransaction(transaction: string): Promise<void> {
    const table = buildTransactionName(this.runName, transaction);
    this.transactionTables.push(table);
    await this.warehouse.createMarkerTable(table);
  }

  /**
   * Stops this run's writes after a failure, and returns whether that is confirmed. If not, `release` lets the claim
   * expire, so that no successor starts before the deadline of such a write.
   */
  async stopWrites(): Promise<boolean> {
    this.hasUnconfirmedWrite = await this.warehouse.stopWrites(this.warehouse.owner).then(
      () => false,
      () => true,
    );
    return !this.hasUnconfirmedWrite;
  }

  /** Makes `release` let the claim expire, so that a successor drops the staging table, which fences a late move. */
  recordUnconfirmedMove(): void {
    this.hasUnconfirmedWrite = true;
  }

  /** Never rejects: a claim that cannot be dropped expires. */
  async [Symbol.asyncDispose](): Promise<void> {
    await this.release().catch(() => undefined);
  }

  async release(): Promise<void> {
    clearInterval(this.renewalTimer);
    await this.pendingRenewal;
    if (this.hasUnconfirmedWrite) return;
    await Promise.all([
      this.dropOldRenewals(0),
      ...this.transactionTables.map((table) => this.warehouse.dropTempTable(table)),
    ]);
  }

  private getWarehouseTimeMs(): number {
    return Date.now() + this.clockOffsetMs;
  }

  private getNextExpiryMs(): number {
    return Math.ceil(this.getWarehouseTimeMs() + this.durationMs);
  }

  /** Starts a new claim, or withdraws the current one. */
  private async setRole(role: RenewalRole): Promise<void> {
    while (this.pendingRenewal) await this.pendingRenewal;
    this.role = role;
    this.claimExpiryMs = undefined;
    this.hasClaimLapsed = false;
    await this.renew(role);
    if (role === 'lease') await this.dropOldRenewals(1);
  }

  private renew(role: RenewalRole): Promise<void> {
    const renewal = this.writeRenewal(role).finally(() => (this.pendingRenewal = undefined));
    // The caller receives the error; other waiters only need the renewal to have ended.
    this.pendingRenewal = renewal.catch(() => undefined);
    return renewal;
  }

  private async writeRenewal(role: RenewalRole): Promise<void> {
    const expiryMs = this.getNextExpiryMs();
    const table = buildRenewalName(this.runName, role, expiryMs);
    await this.warehouse.createMarkerTable(table);
    this.renewalTables.push(table);
    this.hasLeaseExpired ||= this.getWarehouseTimeMs() >= this.leaseExpiryMs;
    this.leaseExpiryMs = expiryMs;
    if (role === 'claim') {
      this.hasClaimLapsed ||= this.getWarehouseTimeMs() >= (this.claimExpiryMs ?? expiryMs);
      this.claimExpiryMs = expiryMs;
    }
    // Keep the previous renewal too, because a concurrent listing could miss both the dropped table and the new one.
    await this.dropOldRenewals(2);
  }

  private async dropOldRenewals(keepCount: number): Promise<void> {
    while (this.renewalTables.length > keepCount) {
      const [oldest] = this.renewalTables;
      await this.warehouse.dropTempTable(oldest);
      if (this.renewalTables[0] === oldest) this.renewalTables.shift();
    }
  }
}
