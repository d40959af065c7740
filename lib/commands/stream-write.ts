import { defineCommand } from '../cli/command.js';
import { dryRunOptions, plainInputOptions, runWriter, writerOptions } from '../cli/writer.js';
import { compressChunks } from '../compression/codecs.js';
import type { OutputFile } from '../connectors/file/output-set.js';
import { formatPrinterOptions } from '../formats/registry.js';
import { createFormatWriter } from '../formats/select-writer.js';

async function createOutputFile(path: string, isDryRun: boolean, signal: AbortSignal): Promise<OutputFile> {
  if (!isDryRun) return (await import('../storage/local/atomic-file.js')).AtomicFile.create(path);
  const { checkOutputPath, DryRunFile } = await import('../connectors/file/dry-run.js');
  const { LocalStorage } = await import('../storage/local/local-storage.js');
  const oldFile = await checkOutputPath(new LocalStorage(signal), path);
  return new DryRunFile(path, oldFile ? [oldFile] : []);
}

export default defineCommand({
  name: 'stream-write',
  summary: 'print records as text, CSV, JSON or a table',
  examples: [
    'pg-read --table users | stream-write --format table',
    'pg-read --table users | stream-write --format csv --output users.csv',
  ],
  options: {
    ...formatPrinterOptions,
    output: { value: 'FILE', short: 'o', help: 'Replace this file, and only if the input is complete.' },
    ...dryRunOptions,
    ...plainInputOptions,
    ...writerOptions,
  },
  async run(options, context) {
    const { output: path, asDatax } = options;
    const isStored = path !== undefined;
    const { writer, compression } = await createFormatWriter(options, {
      role: 'printer',
      path,
      isJob: asDatax,
      terminalWidth: context.terminalWidth,
      signal: context.signal,
      warn: context.warn,
    });
    return runWriter(options, context, {
      stores: isStored,
      declared: options.columns,
      async open(columns) {
        const output = writer.open(columns);
        const file = isStored ? await createOutputFile(path, options.dryRun, context.signal) : undefined;
        return {
          description: path,
          replaces: file?.replaces,
          targets: output.targets,
          validate: output.validate,
          async stage(batches) {
            for await (const chunk of compressChunks(output.encode(batches), compression)) {
              await (file ?? context).write(chunk);
            }
          },
          commit: async () => file?.commit(),
          planCommit: file ? file.planCommit : () => [],
          [Symbol.asyncDispose]: async () => file?.discard(),
        };
      },
    });
  },
});
