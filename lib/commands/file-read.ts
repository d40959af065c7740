import { type Context, defineCommand } from '../cli/command.js';
import { runFileReader } from '../cli/file-commands.js';
import { checkOutputOptions } from '../cli/file-conflicts.js';
import { readerOptions, runReader } from '../cli/reader.js';
import { sourceOptions } from '../connectors/file/options.js';
import { FileReader } from '../connectors/file/source.js';
import { resolveStatePath } from '../pipeline/incremental/options.js';
import type { Source } from '../pipeline/source.js';
import { LocalStorage } from '../storage/local/local-storage.js';
import { quoteValue, UsageError } from '../util/errors.js';

const STDIN_FD = 0;

async function openCommandSource(reader: FileReader, command: string, { signal }: Context): Promise<Source> {
  const { startShellCommand } = await import('../cli/subprocess.js');
  const { stdout } = await startShellCommand(command, signal);
  return reader.openStream({ name: 'the output of --exec', chunks: stdout });
}

async function openStdinSource(reader: FileReader, context: Context): Promise<Source> {
  const name = 'standard input';
  const file = new LocalStorage(context.signal).openDescriptor(name, STDIN_FD);
  if (file) return reader.openStream(file, file.sizeBytes);
  return Object.assign(await reader.openStream({ name, chunks: context.stdin() }), { unproven: true });
}

export default defineCommand({
  name: 'file-read',
  summary: 'read CSV, text, JSON Lines or Parquet from files or a command',
  operands: { usage: '[PATH…]' },
  examples: [
    "file-read orders.csv.gz --header --columns 'id:long,paid:decimal(12,2)' | stream-write --format table",
    "file-read --exec 'gzip -dc orders.csv.gz' --header --plain | jq -r .os",
  ],
  options: {
    exec: { value: 'COMMAND', help: 'Read the output of this shell command, and fail if it fails.' },
    ...sourceOptions,
    noSubfolders: { minor: true, help: 'Do not descend into subdirectories.' },
    ...readerOptions,
  },
  emitsRecords: true,
  async run(options, context) {
    const { exec } = options;
    const { operands } = context;
    if (exec !== undefined && operands.length > 0) {
      throw new UsageError(`give --exec or ${quoteValue(operands[0])}, not both`);
    }
    if (operands.length > 0 && operands.join() !== '-') {
      return runFileReader(options, context, {
        open: () => new LocalStorage(context.signal),
        validateInputs: (paths) => checkOutputOptions(options, paths),
      });
    }
    if (options.list) throw new UsageError('--list needs a PATH');
    if (resolveStatePath(options.incremental, options.state)) throw new UsageError('--incremental needs a PATH');
    const reader = new FileReader(options, context);
    return runReader(options, context, () =>
      exec === undefined ? openStdinSource(reader, context) : openCommandSource(reader, exec, context),
    );
  },
});
