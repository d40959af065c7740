/** The interface of a cluster and of the embedded warehouse. The logic that decides when to publish is in `load/`. */
import type { Source } from '../../pipeline/source.js';
import type { Batch } from '../../records/batch.js';
import type { TargetColumn } from '../../records/convert/transforms.js';
import type { Zone } from '../../time/zone.js';
import { CommandError } from '../../util/errors.js';
import type { TableFormat } from './ddl.js';
import type { StagingTable } from './staging/kind.js';
import type { StorageFormat } from './storage-format.js';
import type { TableDefinition } from './table.js';
import type { SqlColumn } from './types.js';

export interface WarehouseSettings {
  catalog: string;
  /** The schema of a query's unqualified names. */
  schema: string;
  zone: Zone;
  signal: AbortSignal;
}

export interface QueryResult extends Source {
  /** The columns with the warehouse's SQL types. */
  sqlColumns: SqlColumn[];
}

export interface QueryReader {
  read(sql: string): Promise<QueryResult>;
}

export interface PartitionSet {
  table: string;
  /** Values of the partition column. */
  partitions: readonly string[];
}

/** A number of rows for each partition value. */
export type RowCounts = ReadonlyMap<string, number>;

/** Staged rows and their destination: all that a later run needs to publish them. */
export interface StagedLoad extends StagingTable {
  table: string;
  /** The columns that the staged fields fill, in the fields' order. The last may be the partition column. */
  columns: SqlColumn[];
  /** The partitions to publish: exactly one without a partition field, and otherwise any subset of those staged. */
  rowCounts: RowCounts;
}

export interface PartitionState {
  rowCount: number;
  /** Changes whenever a file of the partition is added, removed or rewritten. */
  fileDigest: string;
}

/**
 * Returns the time after which a write must not start, in milliseconds by the warehouse's clock. Throws a
 * `WriteRejectedError` if the claim on the partition is already lost.
 */
export type Fence = () => number;

/** A write that is known to have changed nothing, because it was not sent or the warehouse rejected it. */
export class WriteRejectedError extends CommandError {}

/** An overwrite of which nothing is visible yet. */
export interface PreparedOverwrite {
  /** If true, `apply` replaces the rows. If false, it deletes the old rows, and `appendStaged` must follow. */
  isAtomic: boolean;
  /** The open transaction that `apply` commits, if there is one. */
  transaction?: string;
  apply(fence: Fence): Promise<void>;
  /** Cleans up after a failed or skipped `apply`. Never rejects. */
  cancel(): Promise<void>;
}

/** The default of Hive's `max-partitions-per-writers`, past which an INSERT fails. */
export const MAX_INSERT_PARTITION_COUNT = 100;

/** Publishes staged rows by SQL statements, and finds out how far an interrupted one got. */
export interface SqlPublisher {
  /** Adds the rows in one statement, so `load` has at most `MAX_INSERT_PARTITION_COUNT` partitions. */
  appendStaged(load: StagedLoad, fence: Fence): Promise<void>;
  /** Fails, having changed nothing, if the old rows could be deleted and the new ones then not inserted. */
  prepareOverwrite(load: StagedLoad): Promise<PreparedOverwrite>;
  /** Has an entry for each of the partitions. */
  getPartitionStates(set: PartitionSet): Promise<ReadonlyMap<string, PartitionState>>;
  /** The partitions of `load` that contain their staged rows and no others, according to checksums. */
  findPublished(load: StagedLoad): Promise<string[]>;
  /** Differs between two tables that had one name, and sorts by creation time. Empty if the warehouse does not record it. */
  getCreationId(table: string): Promise<string>;
}

/** Publishes one partition atomically. It fails once the staging table is dropped, which is how a successor fences it. */
export interface FileMove {
  partition: string;
  /** After any error but a `WriteRejectedError`, the outcome is unknown. */
  apply(fence: Fence): Promise<void>;
}

export interface StagingRequest {
  runName: string;
  /** The definition that the table is expected to have when the rows are published. */
  table: TableDefinition;
  /** Absent if the last field is the partition. */
  partition?: string;
  /** The staged files may replace those of their partitions. */
  isOverwrite: boolean;
  /** The fields of the batches. The last may be the partition column. */
  columns: readonly SqlColumn[];
  /** The same fields, as the batches represent them. */
  targets: readonly TargetColumn[];
}

/** Fills a staging table. Each `StagingKind` that takes rows from this process has an implementation. */
export interface StagingWriter {
  /** Final once `writeBatches` has settled, and `undefined` if no table was created. The caller drops it. */
  readonly table: StagingTable | undefined;
  /** Returns the number of rows, once all of them are staged. */
  writeBatches(batches: AsyncIterable<Batch>): Promise<number>;
  /** After `writeBatches`: like `Warehouse.countStaged`, but fails if the warehouse reads other values than were written. */
  verifyRows?(load: StagedLoad): Promise<RowCounts>;
  /** Waits for the writes that a failed `writeBatches` left in progress. Never rejects. */
  waitForWrites(): Promise<void>;
}

/** A warehouse's tables in the schema of custom tables. */
export interface Warehouse extends QueryReader {
  /** Identifies the statements of this process. */
  readonly owner: string;
  /** The number of fractional digits in a timestamp. Known once any other call has returned. */
  readonly timeDigits: number;
  /** Absent if `prepareMoves` returns a move for every partition of every load. */
  readonly sqlPublisher?: SqlPublisher;

  /** Adapts to the warehouse's settings. Call it first. */
  prepareSession(): Promise<void>;
  /** Fails if the user lacks a privilege that every load needs. Call it before the first change. */
  checkPrivileges(): Promise<void>;

  describeTable(table: string): Promise<TableDefinition | undefined>;
  /** The file format of a table, or `undefined` if it stores every value that a new table does. */
  getStorageFormat(table: string): Promise<StorageFormat | undefined>;
  createTable(table: TableDefinition): Promise<void>;
  /** The format that `createTable` would choose, if it has a choice. `mayMove` assumes that the storage is reachable. */
  predictTableFormat?(table: TableDefinition, mayMove: boolean): TableFormat;
  addColumn(table: string, column: SqlColumn): Promise<void>;
  /** Whether `widenColumn` works on `table`. Absent if it always does. It changes nothing. */
  canWidenColumns?(table: TableDefinition): Promise<boolean>;
  /** Gives a column the wider type of `column`. */
  widenColumn(table: string, column: SqlColumn): Promise<void>;
  /** Has an entry for each of the partitions. */
  countRows(set: PartitionSet): Promise<RowCounts>;
  /** A query for the rows of the partitions, with all of the table's columns and the partition column. */
  buildPartitionQuery(set: PartitionSet): Promise<string>;

  /** The names of all temporary tables, and the time by the warehouse's clock. */
  listTempTables(): Promise<{ names: string[]; nowMs: number }>;
  /** Creates a temporary table that contains `text`, or whose name is its only content. Idempotent. */
  createMarkerTable(name: string, text?: string): Promise<void>;
  readMarkerTable(name: string): Promise<string>;
  dropTempTable(name: string): Promise<void>;
  /**
   * Returns once no started statement of `owner`, and none of its `transactions`, can change a table. For this process's
   * own statements it fails unless the end of each one is confirmed.
   */
  stopWrites(owner: string, transactions?: readonly string[]): Promise<void>;

  /** Creates a staging table for rows from this process. The warehouse selects its kind, and later publishes by kind. */
  openStaging(request: StagingRequest): Promise<StagingWriter>;
  /** Creates a staging table of the kind `query`, and returns its row count. `select` names its `columns` c0, c1, …. */
  stageQuery(staging: string, select: string, columns: readonly SqlColumn[]): Promise<number>;
  /** The number of staged rows in each partition, including those that `load` omits. An empty one may have no entry. */
  countStaged(load: StagedLoad): Promise<RowCounts>;
  /** A query for the staged rows, with each field under its column's name, and always with the partition column. */
  buildStagedQuery(load: StagedLoad): Promise<string>;

  /**
   * Returns a move for each partition that one move can publish; for an append, that is all of them or none. It changes
   * no rows. `table` is the current definition, which may differ from that of the `StagingRequest`.
   */
  prepareMoves(load: StagedLoad, table: TableDefinition, mode: 'append' | 'overwrite'): Promise<FileMove[]>;
  /** Removes the files that the moves of an append added. Idempotent; any process may call it, even without the staging table. */
  removeAppendedFiles(load: StagedLoad): Promise<void>;

  /** Lets later calls run for a few seconds, even if the run was aborted. */
  startCleanupDeadline(): void;
}
