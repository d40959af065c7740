/** Decides which rows of one table to read, and where the next run starts. */
import type { Batch } from '../../records/batch.js';
import { CommandError, formatCount } from '../../util/errors.js';
import { SECOND } from './cursor-values.js';
import type { Measurement } from './measure.js';
import type { SavedPosition } from './positions.js';
import type { OpenTransaction } from './server.js';
import { TieFilter, TieRecorder } from './ties.js';

export interface RowRange {
  /** Undefined selects all rows. */
  condition: string | undefined;
  /** Receives each batch of the range, and may drop rows. */
  filter?: (batch: Batch) => void;
}

export interface Window {
  /** At least one, so that the columns are known. */
  ranges: RowRange[];
  /** Called after the last batch. `repeats` is as in `IncrementEnd`. */
  getResult(): { position: SavedPosition | undefined; repeats?: string };
}

type Warn = (message: string) => void;

/** Reads every row from the lookback on, including those from the future and those with a null cursor. */
export function planOverlappingWindow(
  measurement: Measurement,
  transactions: readonly OpenTransaction[],
  warn: Warn,
): Window {
  const { saved, windowCondition } = measurement;
  const candidate = findSafeMaximum(measurement, transactions, warn);
  const maximum = candidate === undefined || (saved && saved.maximum > candidate) ? saved?.maximum : candidate;
  const position = maximum === undefined ? undefined : { maximum };
  return { ranges: [{ condition: windowCondition }], getResult: () => ({ position }) };
}

/** A position whose lookback covers the rows that `transactions` have yet to commit, if one is known. */
function findSafeMaximum(
  { cursor, maximum }: Measurement,
  transactions: readonly OpenTransaction[],
  warn: Warn,
): bigint | undefined {
  if (maximum === undefined) return undefined;
  const isInteger = cursor.type === 'integer';
  if (transactions.some(({ isWriting, ageSeconds }) => isWriting && (isInteger || ageSeconds === undefined))) {
    warn(`an open transaction may be writing to ${cursor.label}, so the next run reads these rows again`);
    return undefined;
  }
  if (isInteger) return maximum;
  // An age, unlike a start time, applies in whatever zone the column has.
  const age = BigInt(Math.ceil(Math.max(0, ...transactions.map(({ ageSeconds = 0 }) => ageSeconds)))) * SECOND;
  return 2n * age > cursor.lookback ? maximum - age : maximum;
}

/** Reads each row once, for `--lookback 0`. */
export function planExactWindow(measurement: Measurement, maxDigestCount: number, warn: Warn): Window {
  const { cursor, saved, nullCount, futureCount, tieCount } = measurement;
  const { label, column, buildComparison } = cursor;
  if (nullCount > 0) {
    throw new CommandError(
      `${label}: ${column} is null in ${formatCount(nullCount, 'row')}, which --lookback 0 cannot track; exclude them with a condition, or omit --lookback and upsert`,
    );
  }
  if (futureCount > 0) {
    warn(`${label}: ${column} is in the future in ${formatCount(futureCount, 'row')}, which a later run will read`);
  }
  const maximum = measurement.maximum ?? saved?.maximum;
  if (maximum === undefined) return { ranges: [{ condition: '1 = 0' }], getResult: () => ({ position: undefined }) };

  // A run with a lookback saves no ties, so none of its rows can be recognized.
  const savedTies = { tieCount: saved?.tieCount ?? Infinity, tieDigests: saved?.tieDigests };
  const hasNewTies = saved !== undefined && tieCount > (saved.tieCount ?? 0);
  const hasAdvanced = maximum !== saved?.maximum;
  if (!hasNewTies && !hasAdvanced) {
    return { ranges: [{ condition: '1 = 0' }], getResult: () => ({ position: { ...savedTies, maximum, tieCount } }) };
  }

  const tieFilter = new TieFilter(savedTies);
  const recorder = new TieRecorder(maxDigestCount);
  const ranges: RowRange[] = [];
  if (hasAdvanced) {
    if (hasNewTies) {
      ranges.push({
        condition: buildComparison('=', saved.maximum),
        filter: (batch) => tieFilter.dropLoadedRows(batch),
      });
    }
    const lowerBounds = saved ? [buildComparison('>', saved.maximum)] : [];
    ranges.push({ condition: [...lowerBounds, buildComparison('<', maximum)].join(' and ') });
  }
  ranges.push({
    condition: buildComparison('=', maximum),
    filter(batch) {
      recorder.addRows(batch);
      if (!hasAdvanced) tieFilter.dropLoadedRows(batch);
    },
  });
  const repeats = `the rows of ${label} at the saved maximum of ${column} cannot be told from new ones; load this increment with --mode upsert on a unique key`;
  return {
    ranges,
    getResult: () => ({
      position: { maximum, ...recorder.getTies() },
      repeats: hasNewTies && tieFilter.mayRepeatRows ? repeats : undefined,
    }),
  };
}
