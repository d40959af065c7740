/** The options of an incremental read from a database. */
import { defineOptions, type Values } from '../../options/table.js';
import { readStateOptions, resolveStatePath } from '../../pipeline/incremental/options.js';
import { quoteValue, UsageError } from '../../util/errors.js';

const UNIT_SECONDS: Partial<Record<string, bigint>> = { s: 1n, m: 60n, h: 3600n, d: 86_400n };

export interface Lookback {
  /** Seconds if `isDuration`. */
  amount: bigint;
  isDuration: boolean;
}

export interface IncrementalSpec {
  column: string;
  /** By default it depends on the column's type. */
  lookback: Lookback | undefined;
  statePath: string;
}

function parseLookback(text: string): Lookback {
  const [, digits, unit] = /^(\d{1,19})([smhd]?)$/.exec(text) ?? [];
  if (digits) return { amount: BigInt(digits) * (UNIT_SECONDS[unit] ?? 1n), isDuration: unit !== '' };
  throw new UsageError(
    `expected a count such as 5000, or a duration such as 90s, 15m, 2h or 3d, got ${quoteValue(text)}`,
  );
}

export const incrementalOptions = defineOptions({
  incremental: {
    value: 'COLUMN',
    help: 'Read only the rows in which this integer, date or timestamp has advanced since the last load.',
  },
  lookback: {
    value: 'N|DURATION',
    parse: parseLookback,
    help: 'How far before the saved maximum to read again, for rows that commit late. Default: 15m, or 10000 for an integer.',
  },
  ...readStateOptions,
});

export function resolveIncrementalSpec(options: Values<typeof incrementalOptions>): IncrementalSpec | undefined {
  const { incremental: column, lookback } = options;
  if (lookback && column === undefined) throw new UsageError('--lookback requires --incremental');
  const statePath = resolveStatePath(column !== undefined, options.state);
  return statePath === undefined ? undefined : { column: column!, lookback, statePath };
}
