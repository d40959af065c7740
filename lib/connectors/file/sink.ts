/** A file as a sink for records: format, then compression, then storage. */
import { compressChunks } from '../../compression/codecs.js';
import { createFormatWriter } from '../../formats/select-writer.js';
import type { Values } from '../../options/table.js';
import type { StageContext } from '../../pipeline/context.js';
import type { Sink } from '../../pipeline/sink.js';
import type { Column } from '../../records/columns.js';
import type { jobStageOptions } from '../../records/convert/options.js';
import { getDirectory, type Storage } from '../../storage/storage.js';
import { quoteValue, UsageError } from '../../util/errors.js';
import { DirectoryPattern } from './directory-pattern.js';
import { openHiveSink } from './hive-columns.js';
import type { sinkOptions } from './options.js';
import { OutputNamePattern } from './output-name-pattern.js';
import { OutputSet } from './output-set.js';

export type FileSinkOptions = Values<typeof sinkOptions> & Values<typeof jobStageOptions> & { dryRun: boolean };
export type SinkFactory = (storage: Storage, columns: readonly Column[]) => Promise<Sink>;

/** The file name in a value of `--also-replace`, which may start with the directory of `operand`. */
function parseFormerName(text: string, operand: string): string {
  const directory = getDirectory(operand);
  const name = text.startsWith(directory) ? text.slice(directory.length) : text;
  if (name !== '' && !name.includes('/')) return name;
  throw new UsageError(`--also-replace: expected a file name in the directory of ${operand}, got ${quoteValue(text)}`);
}

/** `path` is the normalized form of `operand`. Throws a `UsageError` if it conflicts with `options`. */
export async function createSinkFactory(
  options: FileSinkOptions,
  context: StageContext,
  operand: string,
  path: string,
): Promise<SinkFactory> {
  const { mode } = options;
  const { warn, signal } = context;
  const directory = getDirectory(path);
  const name = path.slice(directory.length);
  if (name === '' || name === '-') {
    const remedy = name === '' ? `add one, as in ${directory}data.csv` : 'stream-write prints to standard output';
    throw new UsageError(`expected a path that ends in a file name, got ${quoteValue(operand)}; ${remedy}`);
  }
  const pattern = new OutputNamePattern(directory, name);
  if (mode === 'append' && !pattern.hasWildcard) {
    throw new UsageError(`--mode append adds a file, so its name needs a *, as in '${name.replace(/\.|$/, '-*$&')}'`);
  }
  const formerPatterns = options.alsoReplace.map(
    (text) => new OutputNamePattern(directory, parseFormerName(text, operand)),
  );
  if (options.replaceAll) formerPatterns.push(new DirectoryPattern(directory));
  const { writer, compression } = await createFormatWriter(options, {
    role: 'writer',
    path: name,
    isJob: options.asDatax,
    signal,
    warn,
  });

  async function openSink(storage: Storage, columns: readonly Column[]): Promise<Sink> {
    const format = writer.open(columns);
    const file = await new OutputSet(storage, { pattern, formerPatterns, mode, isDryRun: options.dryRun }).createFile(
      warn,
    );
    return {
      get description() {
        return file.path;
      },
      replaces: file.replaces,
      targets: format.targets,
      validate: format.validate,
      async stage(batches) {
        for await (const chunk of compressChunks(format.encode(batches), compression)) await file.write(chunk);
      },
      commit: () => file.commit(),
      planCommit: file.planCommit,
      [Symbol.asyncDispose]: () => file.discard(),
    };
  }

  return (storage, inputColumns) =>
    openHiveSink(inputColumns, options, context, (columns) => openSink(storage, columns));
}
