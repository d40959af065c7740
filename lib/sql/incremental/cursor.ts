/** The column of `--incremental` in one table or query. */
import { computeDigest } from '../../pipeline/incremental/state-file.js';
import { describeType } from '../../records/column-list.js';
import { quoteValue, UsageError } from '../../util/errors.js';
import { requireColumn } from '../column-names.js';
import { parseWhere } from '../select.js';
import { type CursorType, formatCursorValue, getCursorType, SECOND } from './cursor-values.js';
import type { IncrementalSpec, Lookback } from './options.js';
import type { CursorServer, ServerClock } from './server.js';

const DEFAULT_LOOKBACK_COUNT = 10_000n;
const DEFAULT_LOOKBACK_SECONDS = 15n * 60n;

/** What a saved position applies to. */
export interface CursorIdentity {
  /** The server, and the table or the number of the query. */
  source: string;
  column: string;
  type: CursorType;
  /** A digest of the query and the session's settings. SQL text is not stored, since it may contain a secret. */
  digest: string;
}

export interface CursorTable {
  /** A table name or a FROM item. */
  table: string;
  /** The name of `table` if it is not a plain table. */
  queryName: string;
  where: string | undefined;
}

export interface Cursor extends CursorIdentity {
  server: CursorServer;
  table: string;
  /** The name of the table or query in messages. */
  label: string;
  fromSql: string;
  /** The condition of `--where`, if there is one. */
  conditions: string[];
  columnSql: string;
  nullCondition: string;
  /** In the unit of the cursor's values. */
  lookback: bigint;
  buildComparison: (operator: '<' | '<=' | '=' | '>=' | '>', value: bigint) => string;
}

export async function resolveCursor(
  server: CursorServer,
  { table, queryName, where }: CursorTable,
  spec: IncrementalSpec,
): Promise<Cursor> {
  const { dialect } = server;
  const from = await server.resolveFromItem(table);
  const label = from.isTable ? from.sql : queryName;
  const columns = await server.describeColumns(`select * from ${from.sql}`);
  const names = columns.map(({ name }) => name);
  const column = requireColumn(dialect, spec.column, names, label);
  const definition = columns[names.indexOf(column)];
  const type = getCursorType(definition);
  if (!type) {
    throw new UsageError(
      `--incremental: column ${quoteValue(column)} of ${label} is ${describeType(definition)}; expected an integer, a date or a timestamp, so cast it in --sql`,
    );
  }
  const columnSql = dialect.quoteIdentifier(column);
  const conditions = parseWhere(dialect, where);
  const zeroDateCondition = server.hasZeroDates && type !== 'integer' ? ` or ${columnSql} = 0` : '';
  return {
    source: `${server.name} ${from.isTable ? `table ${label}` : label}`,
    column,
    type,
    digest: computeDigest([from.sql, conditions, server.namespace, type === 'timestamp' ? server.zoneName : undefined]),
    server,
    table,
    label,
    fromSql: from.sql,
    conditions,
    columnSql,
    nullCondition: `(${columnSql} is null${zeroDateCondition})`,
    lookback: resolveLookback(spec.lookback, column, type),
    buildComparison(operator, value) {
      const text = formatCursorValue(value, type);
      const literal = type === 'integer' ? text : (server.formatTimeLiteral?.(text, type) ?? `'${text}'`);
      return `${columnSql} ${operator} ${literal}`;
    },
  };
}

function resolveLookback(lookback: Lookback | undefined, column: string, type: CursorType): bigint {
  const isTime = type !== 'integer';
  if (lookback && lookback.amount > 0n && lookback.isDuration !== isTime) {
    const expected = isTime ? 'a duration with a unit, such as 15m' : 'a count without a unit, such as 10000';
    throw new UsageError(`--lookback: column ${quoteValue(column)} has the type ${type}, so expected ${expected}`);
  }
  return isTime
    ? (lookback?.amount ?? DEFAULT_LOOKBACK_SECONDS) * SECOND
    : (lookback?.amount ?? DEFAULT_LOOKBACK_COUNT);
}

/**
 * The greatest value that a position may take: the current time, since one row from the future would hide all rows
 * until then. Around a daylight saving transition, local times repeat or jump, so the limit is earlier by that shift.
 */
export function getCeiling(type: CursorType, { epochSeconds, offset, nearbyOffsets }: ServerClock): bigint | undefined {
  if (type === 'integer') return undefined;
  const localShift = offset - Math.abs(nearbyOffsets[1] - nearbyOffsets[0]);
  // A column with less precision may have rounded the current time up.
  return BigInt(Math.ceil(epochSeconds) + (type === 'timestamptz' ? 0 : localShift)) * SECOND;
}
