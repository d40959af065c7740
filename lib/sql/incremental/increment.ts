/** Plans an incremental read of the tables and queries of one or more servers. */
import type { StageContext } from '../../pipeline/context.js';
import { SavedState } from '../../pipeline/incremental/state-file.js';
import type { Source } from '../../pipeline/source.js';
import { UsageError } from '../../util/errors.js';
import { withLocation } from '../errors.js';
import type { Shard, TableRange } from '../shards.js';
import { type Cursor, getCeiling, resolveCursor } from './cursor.js';
import { formatCursorValue } from './cursor-values.js';
import { type Measurement, measureCursor } from './measure.js';
import { findLongTransactions } from './open-transactions.js';
import type { IncrementalSpec } from './options.js';
import { type Position, type PositionFields, SavedPositions } from './positions.js';
import type { CursorServer } from './server.js';
import { planExactWindow, planOverlappingWindow, type Window } from './windows.js';

/** The limit for all tables together, which keeps the state under about 1 MB. */
const MAX_TIE_DIGEST_COUNT = 100_000;
const LOOKBACK_REPEATS =
  'the reader repeats the rows of its --lookback; load with --mode upsert on a unique key, or if no row changes or commits late, give the reader --lookback 0';

export type IncrementContext = Pick<StageContext, 'name' | 'signal' | 'warn'>;
type ShardContent = Pick<Shard<unknown>, 'tables' | 'queries'>;

export class Increment {
  private readonly state: SavedState<PositionFields>;
  private readonly savedPositions: SavedPositions;
  private readonly windows = new Map<Cursor, Window>();
  private queryCount = 0;

  /** `tableCount` is the number of tables and queries of all servers. */
  constructor(
    private readonly spec: IncrementalSpec,
    private readonly tableCount: number,
    private readonly context: IncrementContext,
  ) {
    this.state = new SavedState(spec.statePath, context.name);
    this.savedPositions = new SavedPositions(this.state);
  }

  /** Returns the rows to read from `server`. The read must take its snapshot after this has returned. */
  async planShard(server: CursorServer, { tables, queries }: ShardContent, where?: string): Promise<TableRange[]> {
    const { signal, warn } = this.context;
    const measurements: Measurement[] = [];
    for (const table of [...tables, ...queries.map((query) => toFromItem(server, query))]) {
      measurements.push(await this.measureTable(server, table, where));
    }
    const isExact = this.spec.lookback?.amount === 0n;
    const transactions = isExact ? [] : await findLongTransactions(server, signal);
    return measurements.flatMap((measurement) => {
      const { table, label, conditions } = measurement.cursor;
      const window = isExact
        ? planExactWindow(measurement, Math.ceil(MAX_TIE_DIGEST_COUNT / this.tableCount), warn)
        : planOverlappingWindow(measurement, transactions, warn);
      this.windows.set(measurement.cursor, window);
      return window.ranges.map(({ condition = '1 = 1', filter }) => ({
        table,
        label,
        where: [...conditions, condition].join(' and '),
        filter,
      }));
    });
  }

  /** Call it after the last `planShard`. Returns the source that `openSource` opens, with the next state. */
  async openSource(openSource: () => Promise<Source>): Promise<Source> {
    const unreadPositions = this.savedPositions.listUnclaimed();
    const repeats = this.spec.lookback?.amount === 0n ? undefined : LOOKBACK_REPEATS;
    return this.state.attachTo(await openSource(), repeats, () => {
      const results = Array.from(this.windows, ([cursor, window]) => ({ cursor, ...window.getResult() }));
      const positions = results.map(({ cursor: { source, column, type, digest }, position }): Position => {
        const maximum = position && formatCursorValue(position.maximum, type);
        return { source, column, type, digest, ...position, maximum };
      });
      return {
        fields: { positions: [...positions, ...unreadPositions] },
        repeats: results.find((result) => result.repeats)?.repeats,
      };
    });
  }

  private async measureTable(server: CursorServer, table: string, where: string | undefined): Promise<Measurement> {
    const queryName = `query ${this.queryCount + 1}`;
    let label = table.startsWith('(') ? queryName : table;
    try {
      const cursor = await resolveCursor(server, { table, queryName, where }, this.spec);
      label = cursor.label;
      if (label === queryName) this.queryCount++;
      const ceiling = getCeiling(cursor.type, await server.readClock());
      return await measureCursor(cursor, this.savedPositions.claim(cursor), ceiling);
    } catch (error) {
      throw withLocation(error, label);
    }
  }
}

/** The line break ends a trailing line comment. */
function toFromItem({ dialect }: CursorServer, query: string): string {
  const statements = dialect.tokenizer.splitSql(query, ';');
  if (statements.length === 1) return `(${statements[0]}\n) as given`;
  throw new UsageError(`--incremental requires a query of one statement, got ${statements.length}`);
}
