import { defineCommand } from '../cli/command.js';
import { dryRunOptions, plainInputOptions, positionOptions, runWriter, writerOptions } from '../cli/writer.js';
import * as postgres from '../connectors/postgres/options.js';
import { createDrainableInput } from '../pipeline/drainable-input.js';
import { resolveLoadSpec, scriptOptions, targetOptions } from '../sql/write-options.js';

export default defineCommand({
  name: 'pg-write',
  summary: 'load records into a PostgreSQL table in one transaction',
  examples: [
    'pg-read --table orders | pg-write --table orders_copy --create --mode overwrite',
    'pg-read --table users | pg-write --table users_copy --create --mode upsert --key id',
  ],
  options: {
    ...postgres.urlOptions,
    ...targetOptions,
    ...dryRunOptions,
    ...positionOptions,
    ...scriptOptions,
    ...plainInputOptions,
    ...postgres.connectionOptions,
    ...writerOptions,
  },
  async run(options, context) {
    const loadSpec = resolveLoadSpec(options);
    const configs = await postgres.resolveConnectionConfigs(options.url, options, context);
    const openSink = options.dryRun
      ? (await import('../connectors/postgres/write/dry-run.js')).openDryRunSink
      : (await import('../connectors/postgres/write/sink.js')).openPostgresSink;
    const { input, drain } = createDrainableInput(context.stdin(), context.signal);
    const sessionOptions = postgres.getSessionOptions(options, context);
    const sinkOptions = { ...loadSpec, ...sessionOptions, configs, drainInput: drain, warn: context.warn };
    return runWriter(options, context, {
      input,
      declared: options.columns,
      open: (columns) => openSink(columns, sinkOptions),
    });
  },
});
