/** The source of `ae-read --incremental`. */
import { resolve } from 'node:path';
import type { StageContext } from '../../pipeline/context.js';
import type { Source } from '../../pipeline/source.js';
import type { Batch } from '../../records/batch.js';
import { Increment } from '../../sql/incremental/increment.js';
import type { IncrementalSpec } from '../../sql/incremental/options.js';
import { type CursorServer, TRANSITION_MARGIN_SECONDS } from '../../sql/incremental/server.js';
import { CommandError, UsageError } from '../../util/errors.js';
import { formatServerAddress, type ServerAddress } from './address.js';
import { openQueryReader } from './connect.js';
import type { ServerValues } from './options.js';
import { queryRows, readAndDispose } from './query-rows.js';
import { DIALECT, isQuery } from './sql.js';
import type { QueryReader, QueryResult } from './warehouse.js';

function createCursorServer(
  reader: QueryReader,
  address: ServerAddress,
  { catalog, schema }: ServerValues,
  { clock: { zone } }: StageContext,
): CursorServer {
  const isCluster = 'url' in address;
  return {
    dialect: DIALECT,
    name: isCluster ? address.url.host : formatServerAddress({ directory: resolve(address.directory) }),
    namespace: `${catalog}.${schema}`,
    zoneName: zone.name,
    resolveFromItem: (sql) => Promise.resolve({ sql, isTable: false }),
    async describeColumns(sql) {
      const result = await reader.read(`${sql} limit 0`);
      await result[Symbol.asyncDispose]?.();
      return result.columns;
    },
    async queryRow(sql) {
      const [row] = await queryRows(reader, sql);
      if (!row) throw new CommandError('the warehouse returned no row for an aggregate query');
      return row;
    },
    readClock() {
      const epochSeconds = Date.now() / 1000;
      const [offset, before, after] = [0, -1, 1].map((sign) =>
        zone.getOffsetAt(epochSeconds + sign * TRANSITION_MARGIN_SECONDS),
      );
      return Promise.resolve({ epochSeconds, offset, nearbyOffsets: [before, after] });
    },
    // DuckDB's TIMESTAMP literal has neither a zone nor nanoseconds, but it converts a string as required.
    formatTimeLiteral: isCluster ? (text, type) => `${type === 'date' ? 'date' : 'timestamp'} '${text}'` : undefined,
  };
}

export async function openIncrementalQuery(
  sql: string,
  address: ServerAddress,
  spec: IncrementalSpec,
  options: ServerValues,
  context: StageContext,
): Promise<Source> {
  if (!isQuery(sql)) throw new UsageError('--incremental requires a query, not SHOW, DESCRIBE or EXPLAIN');
  const increment = new Increment(spec, 1, context);
  const reader = await openQueryReader(address, options, context);
  const server = createCursorServer(reader, address, options, context);
  const ranges = await increment.planShard(server, { tables: [], queries: [sql] });
  const readRange = (index: number): Promise<QueryResult> =>
    reader.read(`select * from ${ranges[index].table} where ${ranges[index].where}`);

  return increment.openSource(async () => {
    let result = await readRange(0);
    async function* readBatches(): AsyncGenerator<Batch> {
      for (const [index, { filter }] of ranges.entries()) {
        if (index > 0) result = await readRange(index);
        for await (const batch of readAndDispose(result)) {
          filter?.(batch);
          yield batch;
        }
      }
    }
    return {
      columns: result.columns,
      batches: readBatches(),
      [Symbol.asyncDispose]: async () => result[Symbol.asyncDispose]?.(),
    };
  });
}
