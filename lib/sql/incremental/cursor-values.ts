/**
 * The values of a cursor, the column of `--incremental`, as bigints: an integer as it is, and a date or timestamp in
 * picoseconds since 1970, which is the finest precision of any server.
 */
import type { Column } from '../../records/columns.js';
import { formatDate, formatIsoDateTime, fromWallSeconds, toWallSeconds } from '../../time/date-time.js';
import { parseDateTime } from '../../time/parse-date-time.js';

const FRACTION_DIGITS = 12;
export const SECOND = 10n ** BigInt(FRACTION_DIGITS);
/** 0001-01-01, before which servers disagree about literals. */
export const MIN_TIME = -62_135_596_800n * SECOND;

export type TimeType = 'date' | 'timestamp' | 'timestamptz';
export type CursorType = 'integer' | TimeType;

export function getCursorType({ type, scale }: Column): CursorType | undefined {
  if (type === 'long' || (type === 'decimal' && scale === 0)) return 'integer';
  return type === 'date' || type === 'timestamp' || type === 'timestamptz' ? type : undefined;
}

/** Returns undefined for text that is not a finite value of `type`. */
export function parseCursorValue(text: string, type: CursorType): bigint | undefined {
  if (type === 'integer') return /^-?\d+$/.test(text) ? BigInt(text) : undefined;
  const fields = parseDateTime(text);
  if (!fields) return undefined;
  const seconds = toWallSeconds(fields) - (fields.offset ?? 0);
  return BigInt(seconds) * SECOND + BigInt(fields.fraction.padEnd(FRACTION_DIGITS, '0'));
}

/** The text that SQL accepts. A date omits the time of day, and a zoned timestamp is in UTC. */
export function formatCursorValue(value: bigint, type: CursorType): string {
  if (type === 'integer') return String(value);
  const picoseconds = ((value % SECOND) + SECOND) % SECOND;
  const fraction = String(picoseconds).padStart(FRACTION_DIGITS, '0').replace(/0+$/, '');
  const seconds = Number((value - picoseconds) / SECOND);
  const fields = fromWallSeconds(seconds, fraction, type === 'timestamptz' ? 0 : undefined);
  return type === 'date' ? formatDate(fields) : formatIsoDateTime(fields).replace('T', ' ');
}
