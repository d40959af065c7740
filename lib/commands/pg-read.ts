import { defineCommand } from '../cli/command.js';
import { readerOptions } from '../cli/reader.js';
import { runSqlReader } from '../cli/sql-reader.js';
import { isTerminal } from '../cli/stdio.js';
import { urlType } from '../connectors/postgres/connection/config.js';
import { DIALECT } from '../connectors/postgres/dialect.js';
import * as postgres from '../connectors/postgres/options.js';
import { incrementalOptions } from '../sql/incremental/options.js';
import { selectionOptions, shardOption, tableOption } from '../sql/read-options.js';
import { createShardType } from '../sql/shards.js';
import { expandTables } from '../sql/table-list.js';
import { listingOptions } from '../sql/table-listing.js';

export default defineCommand({
  name: 'pg-read',
  summary: 'read a PostgreSQL table or query as records',
  examples: [
    "pg-read --table users --where 'age > 26' | stream-write --format table",
    "pg-read --sql 'select os, sum(paid) from orders group by 1' --plain | jq -r .os",
  ],
  options: {
    ...postgres.urlOptions,
    table: { ...tableOption, parse: (list: string) => expandTables(DIALECT, list) },
    ...selectionOptions,
    ...listingOptions,
    ...incrementalOptions,
    ...postgres.cursorOptions,
    shard: { ...shardOption, ...createShardType(DIALECT, urlType) },
    ...postgres.connectionOptions,
    ...readerOptions,
  },
  emitsRecords: true,
  run(options, context) {
    const sessionOptions = postgres.getSessionOptions(options, context);
    return runSqlReader(options, context, {
      resolveConfigs: (configs) => postgres.resolveConnectionConfigs(configs, options, context),
      async listTables(configs) {
        const { listTables } = await import('../connectors/postgres/read/list-tables.js');
        return listTables(configs, sessionOptions);
      },
      async openCursorConnection(configs) {
        const { openCursorConnection } = await import('../connectors/postgres/read/cursor-connection.js');
        return openCursorConnection(configs, sessionOptions);
      },
      async openSource(shards, selection) {
        const { openPostgresSource } = await import('../connectors/postgres/read/source.js');
        return openPostgresSource(shards, {
          ...selection,
          ...sessionOptions,
          usesCursor: options.cursor,
          maxFetchRowCount: options.fetchSize,
          estimatesRowCount: isTerminal(2) && !options.describe,
          outputZone: context.clock.zone,
          describesTypes: options.describe,
          warn: context.warn,
        });
      },
    });
  },
});
