import type { Batch } from '../records/batch.js';
import type { Column, Extensions } from '../records/columns.js';
import type { RecordCounters } from '../records/counters.js';

/**
 * A reader's input. It only finds field boundaries; its consumer validates and encodes the values, and disposes of it
 * however far it was read.
 */
export interface Source extends Partial<AsyncDisposable> {
  columns: Column[];
  /** Ends normally only when everything has been read. The source marks the bad rows that it detects. */
  batches: AsyncIterable<Batch> | Iterable<Batch>;
  /** The estimated record count. */
  expected?: number;
  /** The source cannot distinguish a complete input from a truncated one. */
  unproven?: boolean;
  /** The values are already in their canonical wire format. */
  isValidated?: boolean;
  /** The source's own counters. Called after the last batch. */
  getCounters?(): Partial<RecordCounters>;
  /** Further fields of the `begin` line, such as the unknown ones of a middle stage's input. */
  beginExtensions?: Extensions;
  /** Further fields of the `end` line. Called after the last batch, and never under `--limit`. */
  getEndExtensions?(): Extensions | undefined;
}
