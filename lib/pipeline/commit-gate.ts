/** The only path from records to a commit. */
import { pipeline } from 'node:stream/promises';
import type { Batch } from '../records/batch.js';
import type { Column } from '../records/columns.js';
import { type ConversionOptions, createValidator } from '../records/convert/transforms.js';
import {
  addCounters,
  createCounters,
  mergeSchemaDrift,
  type RecordCounters,
  type Summary,
} from '../records/counters.js';
import { Frame } from '../records/wire/frame.js';
import { readRecords } from '../records/wire/input.js';
import { ignoreDisposalErrors } from '../util/dispose.js';
import { CommandError, formatCount, IncompleteInputError } from '../util/errors.js';
import { logVerbose } from '../util/log.js';
import { type ByteInput, isProven } from './byte-input.js';
import type { StateUpdate } from './incremental/state-update.js';
import type { ProgressListener } from './progress.js';
import { createProjection } from './projection.js';
import type { Rejects } from './rejects.js';
import type { Sink } from './sink.js';
import type { Source } from './source.js';

export interface CommitRules {
  allowEmpty: boolean;
  rejects: Rejects;
  signal: AbortSignal;
  progress: ProgressListener;
  /** Called when the commit starts, after which a signal must not interrupt the run. */
  onCommit: () => void;
  /** Makes the load a dry run, and receives the lines of the sink's `planCommit`. */
  printPlan?: (lines: string[]) => Promise<void>;
}

export interface GateOptions extends CommitRules {
  conversionOptions: ConversionOptions;
}

export interface StreamOptions extends GateOptions {
  /** Accepts input whose truncation would not be detected. */
  allowsUnproven: boolean;
  /** The column types of plain input. */
  declared?: readonly Column[];
  /** Returns undefined unless the load is incremental. */
  openStateUpdate?: (frame: Frame) => Promise<StateUpdate | undefined>;
}

/** A load whose rows come from a source in this process instead of from a record stream. */
export interface SourceLoad {
  sink: Sink;
  /** Stages the rows without transferring them and returns their count, or returns undefined to use `openSource`. */
  stageOnServer?(): Promise<number | undefined>;
  openSource(): Promise<Source>;
}

interface StagingResult {
  /** The counters of the stages so far, without this stage's rejected rows. */
  counters: RecordCounters;
  /** The number of records that reached this stage. */
  receivedCount: number;
}

/** Stages a record stream, and commits it only if it is complete, within the error limit and not wrongly empty. */
export async function loadStream(
  input: ByteInput,
  openSink: (columns: Column[]) => Sink | Promise<Sink>,
  options: StreamOptions,
): Promise<Summary> {
  const { conversionOptions, progress } = options;
  progress.waitFor('the reader');
  const frame = await Frame.open(input);
  if (!options.allowsUnproven && !isProven(frame, input)) throw createUnprovenInputError(frame);
  await using cleanup = new AsyncDisposableStack();
  const stateUpdate = await options.openStateUpdate?.(frame);
  if (stateUpdate) cleanup.use(ignoreDisposalErrors(stateUpdate));
  progress.expect(frame.begin?.expected);
  const records = await readRecords(frame, conversionOptions, { declared: options.declared });

  async function* readVerifiedBatches(): AsyncGenerator<Batch> {
    yield* records.batches;
    // A wrong count must fail the staging itself, before the sink finalizes anything.
    frame.verifyRecordCount(records.getRecordCount());
  }

  function openDestination(): Sink | Promise<Sink> {
    progress.waitFor('the destination');
    logVerbose(`opening the destination for ${formatCount(records.columns.length, 'column')}`);
    return openSink(records.columns);
  }

  const { sink, batches } = stateUpdate
    ? await stateUpdate.openSink(readVerifiedBatches(), openDestination)
    : { sink: await openDestination(), batches: readVerifiedBatches() };
  const summary = await stageAndCommit(sink, options, async () => {
    stateUpdate?.validateSink(sink);
    const source = { columns: records.columns, batches, isValidated: true };
    const { counters, receivedCount } = await stageSource(source, sink, options);
    await stateUpdate?.prepare();
    return {
      counters: addCounters(frame.verifyRecordCount(receivedCount), { changed: counters.changed }),
      receivedCount,
    };
  });
  if (!summary.dryRun) await stateUpdate?.save(summary);
  return summary;
}

/** Stages the rows of a source, on the server if possible, and commits them under the same rules as `loadStream`. */
export function loadSource(load: SourceLoad, options: GateOptions): Promise<Summary> {
  return stageAndCommit(load.sink, options, async () => {
    const rowCount = await load.stageOnServer?.();
    if (rowCount !== undefined) return { counters: { ...createCounters(), read: rowCount }, receivedCount: rowCount };
    const source = await load.openSource();
    await using cleanup = new AsyncDisposableStack();
    cleanup.use(ignoreDisposalErrors(source));
    return await stageSource(source, load.sink, options);
  });
}

function createUnprovenInputError(frame: Frame): IncompleteInputError {
  return new IncompleteInputError(
    frame.begin
      ? 'the reader took its input from a pipe, so an upstream crash is indistinguishable from the end of the data; ' +
          "run the source with file-read --exec 'CMD', or give --trust-eof"
      : 'plain records from a pipe cannot be verified as complete; run a filter inside rec-filter CMD ' +
          'or a source inside rec-frame CMD, or give --trust-eof',
  );
}

async function stageSource(source: Source, sink: Sink, options: GateOptions): Promise<StagingResult> {
  const { conversionOptions, rejects, progress } = options;
  let receivedCount = 0;
  let changedCount = 0;
  const validate = source.isValidated ? undefined : createValidator(source.columns, { zone: conversionOptions.zone });
  const project = createProjection(source.columns, sink, conversionOptions, () => changedCount++);

  /** Yields the valid rows of each batch, in the sink's columns. */
  async function* convertRows(batches: Source['batches']): AsyncGenerator<Batch> {
    for await (const received of batches) {
      receivedCount += received.rowCount;
      progress.advance(received.rowCount, received.length);
      validate?.(received);
      const batch = project(received);
      sink.validate?.(batch);
      await rejects.removeRejectedRows(batch);
      progress.waitFor('the destination');
      if (batch.rowCount > 0) yield batch;
      progress.waitFor('the reader');
    }
    progress.waitFor('the destination');
  }

  await pipeline(source.batches, convertRows, (batches) =>
    sink.stage(batches, {
      allowsBadRows: rejects.isAllowed,
      reportBadRows: (batch) => rejects.removeRejectedRows(batch),
    }),
  );
  const counters = { ...createCounters(), read: receivedCount, ...source.getCounters?.() };
  return { counters: addCounters(counters, { changed: changedCount }), receivedCount };
}

async function stageAndCommit(
  sink: Sink,
  { allowEmpty, rejects, signal, progress, onCommit, printPlan }: CommitRules,
  stage: () => Promise<StagingResult>,
): Promise<Summary> {
  await using cleanup = new AsyncDisposableStack();
  cleanup.use(ignoreDisposalErrors(sink));
  if (printPlan && !sink.planCommit) throw new Error('--dry-run opened a sink that stores');
  logVerbose(`staging for ${sink.description ?? 'standard output'}`);
  const staged = await stage();
  logVerbose(`staged; the input is complete, with ${formatCount(staged.receivedCount, 'record')}`);
  const droppedCount = sink.getDroppedCount?.() ?? 0;
  const counters = await rejects.enforceErrorLimit(addCounters(staged.counters, { filtered: droppedCount }));
  const acceptedCount = staged.receivedCount - rejects.rowCount;
  const writtenCount = acceptedCount - droppedCount;
  if (acceptedCount === 0 && sink.replaces && !allowEmpty) {
    const { description, emptyInputRemedy = '--allow-empty empties it' } = sink;
    throw new CommandError(`there are no records, so ${description} was left as it is; ${emptyInputRemedy}`);
  }
  signal.throwIfAborted();
  if (printPlan) {
    await printPlan(await sink.planCommit!(writtenCount));
  } else {
    onCommit();
    progress.waitFor('the commit');
    logVerbose(`committing ${formatCount(writtenCount, 'row')}`);
    await sink.commit(writtenCount);
    logVerbose('committed');
  }
  const drift = mergeSchemaDrift([sink.getSchemaDrift?.() ?? {}]);
  const summary = { ...counters, written: writtenCount, destination: sink.description, ...drift };
  return printPlan ? { ...summary, dryRun: true } : summary;
}
