import { defineCommand } from '../cli/command.js';
import { readerOptions, runReader } from '../cli/reader.js';
import { readSqlFile } from '../cli/text-file.js';
import { openQueryReader, requireServerAddress } from '../connectors/ae/connect.js';
import { openEmptyResult, openTableList } from '../connectors/ae/discovery.js';
import { serverOption, sessionOptions } from '../connectors/ae/options.js';
import { readStatement } from '../connectors/ae/read-statement.js';
import { isReadOnly } from '../connectors/ae/sql.js';
import { incrementalOptions, resolveIncrementalSpec } from '../sql/incremental/options.js';
import { UsageError } from '../util/errors.js';

export default defineCommand({
  name: 'ae-read',
  summary: "read a query on AE's warehouse as records",
  examples: [
    "ae-read --sql 'select 6 * 7 as answer' | stream-write --format table",
    `ae-read --sql "select '@[{yyyy-MM-dd}-{1day}]' as day" --plain | jq -r .day`,
  ],
  options: {
    ...serverOption,
    sql: { value: 'SQL', help: 'The query.' },
    sqlFile: { value: 'FILE', help: 'A file that contains the query.' },
    list: { help: 'Emit one record for each table and view of the catalog, instead of running a query.' },
    ...incrementalOptions,
    ...sessionOptions,
    ...readerOptions,
  },
  emitsRecords: true,
  run: (options, context) =>
    runReader(options, context, async () => {
      const incremental = resolveIncrementalSpec(options);
      const address = requireServerAddress(options);
      const sql = await readStatement('--sql', options.sql, options.sqlFile, (path) => readSqlFile(path, context));
      if (options.list) {
        if (sql !== undefined) throw new UsageError('--list cannot be combined with --sql or --sql-file');
        return openTableList(address, options, context);
      }
      if (sql === undefined) throw new UsageError('give --sql or --sql-file');
      if (!isReadOnly(sql)) {
        throw new UsageError('the statement must be a query, SHOW, DESCRIBE or EXPLAIN; it was not run');
      }
      if (options.describe) return openEmptyResult(sql, address, options, context);
      if (incremental) {
        const { openIncrementalQuery } = await import('../connectors/ae/incremental.js');
        return openIncrementalQuery(sql, address, incremental, options, context);
      }
      return (await openQueryReader(address, options, context)).read(sql);
    }),
});
