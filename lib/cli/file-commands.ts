/** Runs the file connector as a command. The commands differ only in their storage. */
import { sinkOptions } from '../connectors/file/options.js';
import { createSinkFactory } from '../connectors/file/sink.js';
import { FileReader, type FileSourceOptions } from '../connectors/file/source.js';
import { EmptyFilesError } from '../formats/format.js';
import { defineOptions, type Values } from '../options/table.js';
import { resolveStatePath } from '../pipeline/incremental/options.js';
import type { Summary } from '../records/counters.js';
import type { Storage } from '../storage/storage.js';
import type { Context } from './command.js';
import { type readerOptions, runReader } from './reader.js';
import { dryRunOptions, plainInputOptions, runWriter, writerOptions } from './writer.js';

export interface StorageBinding {
  /** The path that an operand names. Throws a `UsageError` if it is invalid. By default, the operand itself. */
  parsePath?: (operand: string) => string;
  open: () => Storage | Promise<Storage>;
  /** Throws if the command must not read these files. */
  validateInputs?: (paths: string[]) => void;
}

export const fileWriterOptions = defineOptions({
  ...sinkOptions,
  ...dryRunOptions,
  ...plainInputOptions,
  ...writerOptions,
});

/** Empty files add no rows to an increment, which then has the columns of the last load. */
function ignoreEmptyFiles(error: unknown): undefined {
  if (!(error instanceof EmptyFilesError)) throw error;
}

/** Reads the files that the operands name, or with `--list` prints their paths. */
export async function runFileReader(
  options: FileSourceOptions & Values<typeof readerOptions>,
  context: Context,
  { parsePath = String, open, validateInputs }: StorageBinding,
): Promise<Summary | void> {
  const patterns = context.operands.map((operand) => parsePath(operand));
  const statePath = resolveStatePath(options.incremental, options.state);
  const reader = new FileReader(options, context);
  const storage = await open();
  const increment =
    statePath === undefined || options.describe
      ? undefined
      : new (await import('../connectors/file/incremental.js')).FileIncrement(statePath, storage, context);
  // After the first load has shown that the patterns are right, their files may have been archived.
  const listedFiles = await reader.listFiles(storage, patterns, increment?.isFirstLoad === false);
  const files = increment ? await increment.selectFiles(listedFiles) : listedFiles;
  validateInputs?.(files.map(({ path }) => path));
  if (options.list) return context.write(files.map(({ path }) => `${path}\n`).join(''));
  return runReader(options, context, async () => {
    if (!increment) return reader.openFiles(storage, files);
    const source = files.length > 0 ? await reader.openFiles(storage, files).catch(ignoreEmptyFiles) : undefined;
    return increment.attachState(source, options.allowRepeats, (path) => reader.hasSkipped(path));
  });
}

/** Stores standard input in the file that the operand names. */
export async function runFileWriter(
  options: Values<typeof fileWriterOptions>,
  context: Context,
  { parsePath = String, open }: StorageBinding,
): Promise<Summary> {
  const [operand] = context.operands;
  const openSink = await createSinkFactory(options, context, operand, parsePath(operand));
  const storage = await open();
  return runWriter(options, context, { declared: options.columns, open: (columns) => openSink(storage, columns) });
}
