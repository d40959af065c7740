/**
 * Loads coordinate only through the names of their temporary tables, so one listing gives the state of all of them:
 *
 *     datax_pipes_TABLE_PARTITION_EXPIRY_OWNER_ROLE
 *
 * TABLE and PARTITION are hashes; a run on the entire table hashes the empty text, which is no partition. EXPIRY is
 * when the run's first lease expires. ROLE is a `StagingKind`, or one of these:
 *
 *     lease_EXPIRY         a renewal
 *     claim_EXPIRY         a renewal that also claims the partition or table
 *     publishing           a `Marker`
 *     publishing_copy      its copy during a rollback
 *     resolved_PARTITION   a partition of that marker that needs no more recovery
 *     transaction_ID       a transaction that the run may commit
 *     sample               the timestamps that `checkTimestampsStorable` tests
 */
import { hash } from 'node:crypto';
import { TEMP_TABLE_PREFIX } from '../table.js';
import type { Warehouse } from '../warehouse.js';

export interface ClaimScope {
  table: string;
  /** Absent for the entire table. */
  partition?: string;
}

export interface LoadRun {
  /** The prefix of its temporary tables' names. Of two runs whose scopes overlap, the lower name takes precedence. */
  name: string;
  /** The hashes of its `ClaimScope`. */
  scopeKey: string;
  owner: string;
  tables: string[];
  isAlive: boolean;
  claim: 'none' | 'live' | 'expired';
  /** Its marker tables. It has begun a change that a successor must finish or roll back if there is one. */
  markerNames: string[];
  transactions: string[];
}

export interface RunListing {
  runs: LoadRun[];
  /** An upper bound on how far the warehouse's clock is ahead of ours. */
  clockOffsetMs: number;
}

export type RenewalRole = 'lease' | 'claim';

const TABLE_NAME_PATTERN = new RegExp(
  `^(${TEMP_TABLE_PREFIX}([0-9a-f]{8}_[0-9a-f]{8})_([0-9a-z]+)_([0-9a-f]+))_([a-z]+)(?:_(\\w+))?$`,
);
const EXPIRY_RADIX = 36;

/** The form in which arbitrary text is part of a temporary table's name. */
export function hashName(text: string): string {
  return hash('sha256', text).slice(0, 8);
}

export function getScopeKey({ table, partition = '' }: ClaimScope): string {
  return `${hashName(table)}_${hashName(partition)}`;
}

/** Whether the scope `outerKey` includes all of `innerKey`. */
export function containsScope(outerKey: string, innerKey: string): boolean {
  return outerKey === innerKey || outerKey === `${innerKey.split('_')[0]}_${hashName('')}`;
}

export function isOverlapping(firstKey: string, secondKey: string): boolean {
  return containsScope(firstKey, secondKey) || containsScope(secondKey, firstKey);
}

export function buildRunName(scopeKey: string, expiryMs: number, owner: string): string {
  return `${TEMP_TABLE_PREFIX}${scopeKey}_${expiryMs.toString(EXPIRY_RADIX)}_${owner}`;
}

export function buildRenewalName(runName: string, role: RenewalRole, expiryMs: number): string {
  return `${runName}_${role}_${expiryMs.toString(EXPIRY_RADIX)}`;
}

export function buildPublishingName(runName: string): string {
  return `${runName}_publishing`;
}

export function isPublishing({ markerNames }: LoadRun): boolean {
  return markerNames.length > 0;
}

/** The hash is longer than that of a claim, where a collision only makes a load wait. */
export function buildResolvedName(runName: string, partition: string): string {
  return `${runName}_resolved_${hash('sha256', partition).slice(0, 24)}`;
}

export function buildTransactionName(runName: string, transaction: string): string {
  return `${runName}_transaction_${transaction.replaceAll('-', '_')}`;
}

export async function listRuns(warehouse: Warehouse): Promise<RunListing> {
  const requestTimeMs = Date.now();
  const { names, nowMs } = await warehouse.listTempTables();
  const isInFuture = (expiry: string): boolean => parseInt(expiry, EXPIRY_RADIX) > nowMs;
  const runs = new Map<string, LoadRun>();
  for (const table of names) {
    const match = TABLE_NAME_PATTERN.exec(table);
    if (!match) continue;
    const [, name, scopeKey, firstExpiry, owner, role, roleArgument] = match;
    const run = runs.getOrInsert(name, {
      name,
      scopeKey,
      owner,
      tables: [],
      isAlive: isInFuture(firstExpiry),
      claim: 'none',
      markerNames: [],
      transactions: [],
    });
    run.tables.push(table);
    const isRenewed = (role === 'lease' || role === 'claim') && isInFuture(roleArgument);
    run.isAlive ||= isRenewed;
    if (role === 'publishing') run.markerNames.push(table);
    if (role === 'transaction' && roleArgument) run.transactions.push(roleArgument.replaceAll('_', '-'));
    if (role === 'claim' && run.claim !== 'live') run.claim = isRenewed ? 'live' : 'expired';
  }
  return { runs: [...runs.values()], clockOffsetMs: nowMs - requestTimeMs };
}
