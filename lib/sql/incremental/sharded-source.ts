import type { Source } from '../../pipeline/source.js';
import type { Shard } from '../shards.js';
import { Increment, type IncrementContext } from './increment.js';
import type { IncrementalSpec } from './options.js';
import type { CursorServer } from './server.js';

export interface CursorConnection<Config> extends CursorServer, AsyncDisposable {
  /** Selects the endpoint that accepted this connection. */
  config: Config;
}

export interface ShardedDatabase<Config> {
  openCursorConnection(configs: readonly Config[]): Promise<CursorConnection<Config>>;
  openSource(shards: readonly Shard<Config>[]): Promise<Source>;
}

/** Plans the increment of each shard on a connection of its own, and then reads it. */
export async function openIncrementalSource<Config>(
  database: ShardedDatabase<Config>,
  shards: readonly Shard<Config>[],
  { where, ...spec }: IncrementalSpec & { where: string | undefined },
  context: IncrementContext,
): Promise<Source> {
  const tableCount = shards.reduce((sum, { tables, queries }) => sum + tables.length + queries.length, 0);
  const increment = new Increment(spec, tableCount, context);
  const plannedShards: Shard<Config>[] = [];
  for (const shard of shards) {
    await using connection = await database.openCursorConnection(shard.configs);
    const ranges = await increment.planShard(connection, shard, where);
    // Another endpoint may be a replica that lacks rows below the new position.
    plannedShards.push({ configs: [connection.config], tables: [], queries: [], ranges });
  }
  return increment.openSource(() => database.openSource(plannedShards));
}
