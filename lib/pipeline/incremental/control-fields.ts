/** What an incremental reader adds to the control lines of its stream. */
import type { Extensions } from '../../records/columns.js';

/** The value of `incremental` in the `begin` line. */
export interface IncrementStart {
  /** The revision of the state from which the reader started, or null if there was none. */
  base: string | null;
  /** Why the stream may contain rows that an earlier run loaded, and the remedy. */
  repeats?: string;
}

/** The fields of the `end` line. Under `--limit` it has none of them. */
export interface IncrementEnd {
  state?: unknown;
  /** As in `IncrementStart`, if it became known only while the rows were read. */
  repeats?: string;
}

export function getIncrementStart(beginExtensions: Extensions | undefined): IncrementStart | undefined {
  return (beginExtensions?.incremental ?? undefined) as IncrementStart | undefined;
}
