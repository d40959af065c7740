/** The options and process wiring of every command that consumes records. */
import { defineOptions, type Values } from '../options/table.js';
import type { ByteInput } from '../pipeline/byte-input.js';
import { type GateOptions, loadSource, loadStream, type SourceLoad } from '../pipeline/commit-gate.js';
import { getIncrementStart } from '../pipeline/incremental/control-fields.js';
import type { Destination } from '../pipeline/incremental/destination.js';
import { writeStateOptions } from '../pipeline/incremental/options.js';
import type { Rejects } from '../pipeline/rejects.js';
import type { Sink } from '../pipeline/sink.js';
import { parseColumns } from '../records/column-list.js';
import type { Column } from '../records/columns.js';
import { getConversionOptions, jobStageOptions, timeFormatOptions } from '../records/convert/options.js';
import type { Summary } from '../records/counters.js';
import { UsageError } from '../util/errors.js';
import type { Context } from './command.js';
import { createRejects, rejectOptions } from './reject-options.js';
import { isPipe, isTerminal } from './stdio.js';
import { summaryOptions } from './summary.js';

export const trustOptions = defineOptions({
  trustEof: {
    minor: true,
    help: 'Treat the end of a pipe as the end of the data, although it may be an upstream crash.',
  },
});

export const writerOptions = defineOptions({
  allowEmpty: { help: 'Allow an input with no records to replace the existing data.' },
  ...writeStateOptions,
  ...trustOptions,
  ...rejectOptions,
  ...summaryOptions,
  ...timeFormatOptions,
  ...jobStageOptions,
});

export const dryRunOptions = defineOptions({
  dryRun: { help: 'Read and convert the entire input, print what a load would do, and change nothing.' },
});

export const plainInputOptions = defineOptions({
  columns: {
    value: 'NAME:TYPE,…',
    parse: parseColumns,
    minor: true,
    help: 'The column types of plain input, instead of inferred ones.',
  },
});

export const positionOptions = defineOptions({
  byPosition: { minor: true, help: 'Match columns by position, as jobs do, instead of by name.' },
});

export interface Writer {
  /** False when the records only go to standard output. */
  stores?: boolean;
  /** The column types of plain input, where the user gave them. */
  declared?: readonly Column[];
  /** Standard input by default. */
  input?: ByteInput;
  /** How the rows are assigned to the partitions of `--table`. */
  partitioning?: Omit<Destination, 'table'>;
  open(columns: Column[]): Sink | Promise<Sink>;
}

type WriterValues = Values<typeof writerOptions> &
  Partial<Values<typeof dryRunOptions>> &
  Partial<Record<'mode' | 'table', string>>;

function getGateOptions(options: WriterValues, context: Context, rejects: Rejects): GateOptions {
  return {
    allowEmpty: options.allowEmpty,
    conversionOptions: getConversionOptions(options, context),
    rejects,
    signal: context.signal,
    progress: context.progress,
    onCommit: context.ignoreSignals,
    printPlan: options.dryRun ? (lines) => context.write(lines.map((line) => `${line}\n`).join('')) : undefined,
  };
}

/** Loads standard input into a sink, through the commit gate. */
export async function runWriter(options: WriterValues, context: Context, writer: Writer): Promise<Summary> {
  const { stores = true, declared, partitioning } = writer;
  const { state: path, mode, table, dryRun = false } = options;
  if (path !== undefined && !stores) throw new UsageError('--state requires --output: printing stores nothing');
  await using rejects = createRejects(options, context);
  if (stores || !(isPipe(1) || isTerminal(1))) context.progress.show();
  return await loadStream(writer.input ?? context.stdin(), (columns) => writer.open(columns), {
    ...getGateOptions(options, context, rejects),
    declared,
    allowsUnproven: options.trustEof || !stores,
    onCommit: () => stores && context.ignoreSignals(),
    async openStateUpdate(frame) {
      if (!stores || (path === undefined && !getIncrementStart(frame.begin?.extensions))) return undefined;
      const { openStateUpdate } = await import('./state-update.js');
      const destination = table === undefined ? undefined : { table, ...partitioning };
      return openStateUpdate(frame, { path, mode, destination, warn: context.warn }, dryRun);
    },
  });
}

/** Loads a source of the command's own, such as a query, into a sink, through the commit gate. */
export async function runSourceWriter(
  options: WriterValues,
  context: Context,
  openLoad: () => Promise<SourceLoad>,
): Promise<Summary> {
  if (options.state !== undefined) throw new UsageError('--state requires input from an incremental reader');
  await using rejects = createRejects(options, context);
  const gateOptions = getGateOptions(options, context, rejects);
  context.progress.show();
  context.progress.waitFor('the query');
  return await loadSource(await openLoad(), gateOptions);
}
