/** Cumulative counts of a pipeline. The `end` line passes them from each stage to the next. */
export interface RecordCounters {
  read: number;
  rejected: number;
  filtered: number;
  /** Rows of bare delimiters that a reader skipped. */
  skipped: number;
  /** Values rounded or truncated to fit a narrower type. */
  changed: number;
  rejectFiles: string[];
}

export function createCounters(): RecordCounters {
  return { read: 0, rejected: 0, filtered: 0, skipped: 0, changed: 0, rejectFiles: [] };
}

export function addCounters(first: RecordCounters, second: Partial<RecordCounters>): RecordCounters {
  return {
    read: first.read + (second.read ?? 0),
    rejected: first.rejected + (second.rejected ?? 0),
    filtered: first.filtered + (second.filtered ?? 0),
    skipped: first.skipped + (second.skipped ?? 0),
    changed: first.changed + (second.changed ?? 0),
    rejectFiles: first.rejectFiles.concat(second.rejectFiles ?? []),
  };
}

/** How the columns of a stream differed from those of its existing table. Each list contains column names. */
export interface SchemaDrift {
  addedColumns?: string[];
  widenedColumns?: string[];
  /** The table's columns that the stream did not supply. */
  absentColumns?: string[];
}

/** The union of the lists of each kind. Empty lists are omitted. */
export function mergeSchemaDrift(drifts: readonly SchemaDrift[]): SchemaDrift {
  const merged: SchemaDrift = {};
  for (const kind of ['addedColumns', 'widenedColumns', 'absentColumns'] as const) {
    const names = new Set(drifts.flatMap((drift) => drift[kind] ?? []));
    if (names.size > 0) merged[kind] = [...names];
  }
  return merged;
}

/** The outcome of a stage that succeeded. */
export interface Summary extends RecordCounters, SchemaDrift {
  written: number;
  /** Where a writer stored the records. */
  destination?: string;
  /** Nothing was stored, and the other fields state what a real run would have done. */
  dryRun?: true;
}
