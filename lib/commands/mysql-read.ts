import { defineCommand } from '../cli/command.js';
import { readerOptions } from '../cli/reader.js';
import { runSqlReader } from '../cli/sql-reader.js';
import { urlType } from '../connectors/mysql/connection/config.js';
import { DIALECT } from '../connectors/mysql/dialect.js';
import * as mysql from '../connectors/mysql/options.js';
import { incrementalOptions } from '../sql/incremental/options.js';
import { selectionOptions, shardOption, tableOption } from '../sql/read-options.js';
import { createShardType } from '../sql/shards.js';
import { expandTables } from '../sql/table-list.js';
import { listingOptions } from '../sql/table-listing.js';

const NO_SPLIT_HELP = 'Accepted as in pg-read, but a MySQL table is always read on one connection.';

export default defineCommand({
  name: 'mysql-read',
  summary: 'read a MySQL or MariaDB table or query as records',
  examples: [
    "mysql-read --table users --where 'age > 26' | stream-write --format table",
    "mysql-read --sql 'select os, sum(paid) from orders group by 1' --plain | jq -r .os",
  ],
  options: {
    ...mysql.urlOptions,
    table: { ...tableOption, parse: (list: string) => expandTables(DIALECT, list) },
    ...selectionOptions,
    ...listingOptions,
    ...incrementalOptions,
    splitPk: { ...selectionOptions.splitPk, help: NO_SPLIT_HELP },
    autoPk: { ...selectionOptions.autoPk, help: NO_SPLIT_HELP },
    channels: { ...selectionOptions.channels, help: NO_SPLIT_HELP },
    alwaysSplit: { ...selectionOptions.alwaysSplit, help: NO_SPLIT_HELP },
    shard: { ...shardOption, ...createShardType(DIALECT, urlType) },
    ...mysql.connectionOptions,
    ...readerOptions,
  },
  emitsRecords: true,
  run(options, context) {
    const sessionOptions = mysql.getSessionOptions(options, context);
    return runSqlReader(options, context, {
      resolveConfigs: (configs) => mysql.resolveConnectionConfigs(configs, options, context),
      async listTables(configs) {
        const { listTables } = await import('../connectors/mysql/read/catalog.js');
        return listTables(configs, sessionOptions);
      },
      async openCursorConnection(configs) {
        const { openCursorConnection } = await import('../connectors/mysql/read/cursor-connection.js');
        return openCursorConnection(configs, sessionOptions);
      },
      async openSource(shards, selection) {
        const { openMysqlSource } = await import('../connectors/mysql/read/source.js');
        return openMysqlSource(shards, {
          ...selection,
          ...sessionOptions,
          estimatesRowCount: false,
          describesTypes: options.describe,
          warn: context.warn,
        });
      },
    });
  },
});
