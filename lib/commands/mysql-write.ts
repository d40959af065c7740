import { defineCommand } from '../cli/command.js';
import { dryRunOptions, plainInputOptions, positionOptions, runWriter, writerOptions } from '../cli/writer.js';
import * as mysql from '../connectors/mysql/options.js';
import { createDrainableInput } from '../pipeline/drainable-input.js';
import { resolveLoadSpec, scriptOptions, targetOptions } from '../sql/write-options.js';
import { BATCH_BYTES } from '../util/limits.js';

/** Each batch is a statement, which costs a round trip and the server's setup. */
const INPUT_CHUNK_BYTES = 4 * BATCH_BYTES;

export default defineCommand({
  name: 'mysql-write',
  summary: 'load records into a MySQL or MariaDB table in one transaction',
  examples: [
    'pg-read --table orders | mysql-write --table orders_copy --create --mode overwrite',
    'pg-read --table users --column id,age | mysql-write --table users --mode upsert',
  ],
  options: {
    ...mysql.urlOptions,
    ...targetOptions,
    mode: {
      choices: [...targetOptions.mode.choices, 'replace', 'ignore'],
      default: 'append',
      help: 'Insert the rows, or replace all existing rows; or, where a unique key matches, update, replace or keep the old row.',
    },
    key: { ...targetOptions.key, help: 'The unique key on which an upsert matches, and the primary key for --create.' },
    updateColumn: {
      ...targetOptions.updateColumn,
      help: 'The columns that an upsert sets in an existing row, instead of all but those of --key.',
    },
    ...dryRunOptions,
    ...positionOptions,
    ...scriptOptions,
    ...plainInputOptions,
    ...mysql.connectionOptions,
    ...writerOptions,
  },
  async run(options, context) {
    const loadSpec = { ...resolveLoadSpec(options), isDryRun: options.dryRun };
    const configs = await mysql.resolveConnectionConfigs(options.url, options, context);
    const { openMysqlSink } = await import('../connectors/mysql/write/sink.js');
    const { input, drain } = createDrainableInput(context.stdin(INPUT_CHUNK_BYTES), context.signal);
    const sessionOptions = mysql.getSessionOptions(options, context);
    const sinkOptions = { ...loadSpec, ...sessionOptions, configs, drainInput: drain, warn: context.warn };
    return runWriter(options, context, {
      input,
      declared: options.columns,
      open: (columns) => openMysqlSink(columns, sinkOptions),
    });
  },
});
