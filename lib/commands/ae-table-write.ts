import { defineCommand } from '../cli/command.js';
import { readSqlFile } from '../cli/text-file.js';
import { dryRunOptions, positionOptions, runSourceWriter, runWriter, writerOptions } from '../cli/writer.js';
import { requireServerAddress } from '../connectors/ae/connect.js';
import { toPlainColumn } from '../connectors/ae/declared-columns.js';
import { openDryRun } from '../connectors/ae/load/dry-run.js';
import { openQueryDryRun, openQueryLoad } from '../connectors/ae/load/from-query.js';
import { finishLoads } from '../connectors/ae/load/recover.js';
import { TableLoad } from '../connectors/ae/load/table-load.js';
import { sessionOptions } from '../connectors/ae/options.js';
import { readStatement } from '../connectors/ae/read-statement.js';
import { getLoadOptions, openWarehouse } from '../connectors/ae/write.js';
import { checkTableWriteOptions, tableWriteOptions } from '../connectors/ae/write-options.js';
import { getConversionOptions } from '../records/convert/options.js';

export default defineCommand({
  name: 'ae-table-write',
  summary: 'load records into partitions of an AE custom table',
  examples: [
    "pg-read --table users | ae-table-write --table users --partition '@[{yyyyMMdd}-{1day}]' --mode overwrite",
    'pg-read --table users | ae-table-write --table latest_users --partition all --mode upsert --key id',
    "ae-table-write --table user_count --partition all --mode overwrite --from-sql 'select count(*) n from temp.users'",
  ],
  options: { ...tableWriteOptions, ...positionOptions, ...sessionOptions, ...dryRunOptions, ...writerOptions },
  async run(values, context) {
    const address = requireServerAddress(values);
    const sql = await readStatement('--from-sql', values.fromSql, values.fromSqlFile, (path) =>
      readSqlFile(path, context),
    );
    checkTableWriteOptions(values, sql !== undefined);
    const warehouse = await openWarehouse(address, values, context);
    const loadOptions = getLoadOptions(address, values, context, getConversionOptions(values, context));
    if (values.finish) return finishLoads(warehouse, loadOptions);
    if (sql !== undefined) {
      const openLoad = values.dryRun ? openQueryDryRun : openQueryLoad;
      return runSourceWriter(values, context, () => openLoad(warehouse, sql, loadOptions));
    }
    const { partition, partitionBy: rule } = values;
    return runWriter(values, context, {
      partitioning: {
        partition,
        partitionBy: rule && rule.columnName + (rule.pattern ? `:${rule.pattern.source}` : ''),
      },
      declared: values.byPosition ? undefined : values.columns?.map(toPlainColumn),
      open: (columns) =>
        values.dryRun ? openDryRun(warehouse, columns, loadOptions) : TableLoad.open(warehouse, columns, loadOptions),
    });
  },
});
