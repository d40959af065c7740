/** Runs a relational connector's reader as a command. */
import type { Values } from '../options/table.js';
import type { Source } from '../pipeline/source.js';
import type { Summary } from '../records/counters.js';
import { type incrementalOptions, resolveIncrementalSpec } from '../sql/incremental/options.js';
import type { CursorConnection } from '../sql/incremental/sharded-source.js';
import { resolveSelection, type selectionOptions } from '../sql/read-options.js';
import type { Selection } from '../sql/select.js';
import type { Shard } from '../sql/shards.js';
import { type listingOptions, validateListOptions } from '../sql/table-listing.js';
import type { Context } from './command.js';
import { type readerOptions, runReader } from './reader.js';
import { readSqlFile } from './text-file.js';

type SharedOptions = typeof selectionOptions & typeof incrementalOptions & typeof listingOptions & typeof readerOptions;
type SqlReaderValues<Config> = Values<SharedOptions> & { url: Config[]; table: string[][]; shard: Shard<Config>[] };

/** Each function loads its part of the connector on demand. */
export interface SqlReader<Config> {
  /** Completes `configs` from the environment. An empty list gives the default. */
  resolveConfigs: (configs: readonly Config[]) => Promise<Config[]>;
  listTables: (configs: readonly Config[]) => Promise<Source>;
  openSource: (shards: readonly Shard<Config>[], selection: Selection) => Promise<Source>;
  openCursorConnection: (configs: readonly Config[]) => Promise<CursorConnection<Config>>;
}

export function runSqlReader<Config>(
  options: SqlReaderValues<Config>,
  context: Context,
  { resolveConfigs, listTables, openSource, openCursorConnection }: SqlReader<Config>,
): Promise<Summary> {
  return runReader(options, context, async () => {
    const incremental = resolveIncrementalSpec(options);
    if (options.list) {
      validateListOptions(options);
      return listTables(await resolveConfigs(options.url));
    }
    const selection = resolveSelection(options);
    const fileQueries = await Promise.all(options.sqlFile.map((path) => readSqlFile(path, context)));
    const queries = [...options.sql, ...fileQueries];
    const shards = [{ configs: options.url, tables: options.table.flat(), queries }, ...options.shard];
    for (const shard of shards) shard.configs = await resolveConfigs(shard.configs);

    // Splitting a table reads its keys.
    if (options.describe) return openSource(shards, { ...selection, channelCount: 1 });
    if (!incremental) return openSource(shards, selection);
    const { openIncrementalSource } = await import('../sql/incremental/sharded-source.js');
    return openIncrementalSource(
      { openCursorConnection, openSource: (plannedShards) => openSource(plannedShards, selection) },
      shards,
      { ...incremental, where: selection.where },
      context,
    );
  });
}
