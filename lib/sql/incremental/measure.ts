/** Finds how far a cursor has advanced. */
import { RESTART_REMEDY } from '../../pipeline/incremental/state-file.js';
import { CommandError } from '../../util/errors.js';
import type { Cursor } from './cursor.js';
import { MIN_TIME, parseCursorValue } from './cursor-values.js';
import type { SavedPosition } from './positions.js';

export interface Measurement {
  cursor: Cursor;
  saved: SavedPosition | undefined;
  /** Selects the rows from the lookback on, and those whose cursor is null. Undefined selects all rows. */
  windowCondition: string | undefined;
  /** The greatest value in the window that does not exceed the ceiling. */
  maximum: bigint | undefined;
  nullCount: number;
  /** The rows above the ceiling. */
  futureCount: number;
  /** The rows at the saved maximum. */
  tieCount: number;
}

/** `ceiling` is the result of `getCeiling`. */
export async function measureCursor(
  cursor: Cursor,
  saved: SavedPosition | undefined,
  ceiling: bigint | undefined,
): Promise<Measurement> {
  const { server, type, columnSql, nullCondition, buildComparison } = cursor;
  const start = saved && saved.maximum - cursor.lookback;
  const hasStart = start !== undefined && (type === 'integer' || start >= MIN_TIME);
  const windowCondition = hasStart ? `(${buildComparison('>=', start)} or ${nullCondition})` : undefined;
  const futureCondition = ceiling === undefined ? '1 = 0' : buildComparison('>', ceiling);
  const counts = [nullCondition, futureCondition, saved ? buildComparison('=', saved.maximum) : '1 = 0'].map(
    (condition) => `count(case when ${condition} then 1 end)`,
  );
  const [maximumText, ...countTexts] = await server.queryRow(
    `select max(case when not (${futureCondition} or ${nullCondition}) then ${columnSql} end), ${counts.join(', ')} ` +
      `from ${cursor.fromSql} where ${[...cursor.conditions, windowCondition ?? '1 = 1'].join(' and ')}`,
  );
  const maximum = maximumText === null ? undefined : parseCursorValue(maximumText, type);
  if (saved && maximum === undefined && type === 'integer') await rejectRestartedCounter(cursor, saved);
  const [nullCount, futureCount, tieCount] = countTexts.map(Number);
  return { cursor, saved, windowCondition, maximum, nullCount, futureCount, tieCount };
}

/** After a table was rebuilt, or its sequence restarted, its new rows would stay below the window. */
async function rejectRestartedCounter(cursor: Cursor, saved: SavedPosition): Promise<void> {
  const [maximum] = await cursor.server.queryRow(`select max(${cursor.columnSql}) from ${cursor.fromSql}`);
  if (maximum === null || BigInt(maximum) >= saved.maximum - cursor.lookback) return;
  throw new CommandError(
    `${cursor.label}: the greatest ${cursor.column} is ${maximum}, but ${saved.maximum} was loaded, so the newest rows were deleted or the values restarted; if they restarted, ${RESTART_REMEDY}`,
  );
}
