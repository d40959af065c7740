import type { Batch } from '../records/batch.js';
import type { TargetColumn } from '../records/convert/transforms.js';
import type { SchemaDrift } from '../records/counters.js';

/** For a sink that learns of bad rows only when its server rejects them. */
export interface BadRowReporter {
  /** False if the first bad row fails the run, so the sink need not look for further ones. */
  readonly allowsBadRows: boolean;
  /** Reports the rows marked with `batch.reject`, before the next batch is requested. Throws past the error limit. */
  readonly reportBadRows: (batch: Batch) => Promise<void>;
}

/**
 * A writer's destination. Nothing that `stage` does may be visible before `commit`.
 *
 * The gate disposes of a sink exactly once, after a success or any failure. Disposal releases its resources and rolls
 * back whatever has not been committed.
 */
export interface Sink extends Partial<AsyncDisposable> {
  /** The server, table and partition, or the path, for the summary. Absent for standard output. */
  readonly description?: string;
  /** Committing removes the previous contents. */
  readonly replaces?: boolean;
  /** The table does not exist, and the load creates it. */
  readonly createsTable?: boolean;
  /** Ends the error for an input with no records, if `--allow-empty` would not empty the destination. */
  readonly emptyInputRemedy?: string;
  /** The mode merges rows by key, but the table has none, so every row is appended. */
  readonly lacksUniqueKey?: boolean;
  /** The columns that the batches must have, if they differ from the input columns. */
  readonly targets?: readonly TargetColumn[];
  /** For each target, the index of its input column, or -1. By default they match by position. */
  readonly sourceIndexes?: readonly number[];
  /** Marks the converted rows that this sink cannot store. The gate removes them before `stage` sees the batch. */
  readonly validate?: (batch: Batch) => void;
  /** Consumes every batch. None is empty. */
  stage(batches: AsyncIterable<Batch>, reporter: BadRowReporter): Promise<void>;
  /** After `stage`: the number of rows that the destination itself filtered out, as a database trigger can. */
  getDroppedCount?(): number;
  commit(rowCount: number): Promise<void>;
  /**
   * Replaces `commit` under `--dry-run`, and returns the lines to print: the DDL, and what would be replaced. Only a
   * sink whose opening and `stage` changed nothing may have it.
   */
  planCommit?(rowCount: number): string[] | Promise<string[]>;
  /** Called after `commit` or `planCommit`. */
  getSchemaDrift?(): SchemaDrift;
}
