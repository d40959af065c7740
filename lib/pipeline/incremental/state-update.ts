/** A writer's part in an incremental load: it rejects what would lose or duplicate rows, and saves the state. */
import type { Batch } from '../../records/batch.js';
import type { RecordCounters } from '../../records/counters.js';
import type { Frame } from '../../records/wire/frame.js';
import { CommandError, formatCount, getErrorMessage, PostCommitError, UsageError } from '../../util/errors.js';
import { logVerbose } from '../../util/log.js';
import type { Sink } from '../sink.js';
import { getIncrementStart, type IncrementEnd, type IncrementStart } from './control-fields.js';
import { describeDestination, type Destination } from './destination.js';
import { peekRows, UNOPENED_SINK } from './empty-increment.js';
import { formatState, getRevision, isState, readState } from './state-file.js';

const MERGING_MODES = ['upsert', 'replace', 'ignore'];

/** A file that only this process may replace, until it is disposed of. */
export interface LockedFile extends AsyncDisposable {
  write(text: string): Promise<void>;
  commit(): Promise<void>;
}

export interface StateUpdateOptions {
  path: string | undefined;
  /** The writer's `--mode`, if it has that option. */
  mode: string | undefined;
  /** Undefined if the writer has no table. */
  destination: Destination | undefined;
  /** Absent in a dry run. */
  lockFile?: (path: string) => Promise<LockedFile>;
  warn: (message: string) => void;
}

export class StateUpdate implements AsyncDisposable {
  private appends: boolean;
  private hasNewState = false;

  private constructor(
    private readonly frame: Frame,
    private readonly start: IncrementStart,
    private readonly file: LockedFile | undefined,
    private readonly lastDestination: Destination | undefined,
    private readonly options: StateUpdateOptions,
  ) {
    this.appends = !MERGING_MODES.includes(options.mode ?? 'append');
  }

  /**
   * Locks the state file, and requires it to be the one from which the reader started. An older increment could
   * otherwise overwrite newer rows, and move the state backwards.
   */
  static async open(frame: Frame, options: StateUpdateOptions): Promise<StateUpdate> {
    const { path, mode } = options;
    const start = getIncrementStart(frame.begin?.extensions);
    if (!start) {
      throw new UsageError(
        `--state ${path}: the input carries no state; give the reader --incremental and --state, and omit --plain`,
      );
    }
    if (!path) throw new UsageError("the input is incremental; give the reader's --state FILE to this writer too");
    if (mode === 'overwrite') {
      throw new UsageError(
        'the input is incremental, so --mode overwrite would discard the rows of earlier runs; give another --mode',
      );
    }
    // This comes first, so that a path that is not a state file gets no lock file.
    readState(path);
    await using cleanup = new AsyncDisposableStack();
    const file = cleanup.use(await options.lockFile?.(path));
    const saved = readState(path);
    if (getRevision(saved) !== start.base) {
      throw new CommandError(
        `--state ${path} is not the state from which the input was read: another run has advanced it, or the reader has another --state; nothing was loaded`,
      );
    }
    const update = new StateUpdate(frame, start, file, saved?.destination, options);
    update.rejectRepeats(start.repeats);
    cleanup.move();
    return update;
  }

  /** Opens the sink, unless the increment is empty. A first load always opens it, since it may create the table. */
  async openSink(
    batches: AsyncGenerator<Batch>,
    open: () => Sink | Promise<Sink>,
  ): Promise<{ sink: Sink; batches: AsyncGenerator<Batch> }> {
    if (this.start.base === null && this.frame.begin!.columns.length > 0) return { sink: await open(), batches };
    const peeked = await peekRows(batches);
    if (peeked.isEmpty) this.options.warn('the increment has no rows');
    return { sink: peeked.isEmpty ? UNOPENED_SINK : await open(), batches: peeked.batches };
  }

  validateSink(sink: Sink): void {
    if (sink.replaces) {
      throw new UsageError(
        `the input is incremental, but this load may remove the earlier rows of ${sink.description}; write to a new file, or omit the --pre-sql or --post-sql that may remove rows`,
      );
    }
    const { path, destination } = this.options;
    // A table with another name may be new by design, as with one table for each month.
    if (sink.createsTable && destination && destination.table === this.lastDestination?.table) {
      throw new UsageError(
        `--state ${path} records earlier loads into table ${destination.table}, which does not exist, so a new table would lack their rows; remove ${path} to load everything again`,
      );
    }
    this.appends ||= Boolean(sink.lacksUniqueKey);
    this.rejectRepeats(this.start.repeats);
  }

  /** Writes the new state under a temporary name, so that a full disk fails the run before its commit. */
  async prepare(): Promise<void> {
    const { state, repeats }: IncrementEnd = this.frame.getEndExtensions() ?? {};
    this.rejectRepeats(repeats);
    this.hasNewState = isState(state);
    if (isState(state)) await this.file?.write(formatState({ ...state, destination: this.options.destination }));
  }

  /** Call it after the commit. */
  async save({ rejected, rejectFiles }: RecordCounters): Promise<void> {
    const { path, warn } = this.options;
    if (!this.hasNewState) return warn(`the reader had --limit, so ${path} stays, and the next run repeats these rows`);
    try {
      await this.file!.commit();
    } catch (cause) {
      throw new PostCommitError(`the rows are committed, but the next run may repeat them: ${getErrorMessage(cause)}`, {
        cause,
      });
    }
    logVerbose(`saved the state in ${path}`);
    if (rejected > 0) {
      warn(`${path} has advanced past ${formatCount(rejected, 'bad row')}; keep ${rejectFiles.join(' and ')}`);
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.file?.[Symbol.asyncDispose]();
  }

  private rejectRepeats(reason: string | undefined): void {
    if (reason === undefined) return;
    if (this.appends) throw new UsageError(`appending would duplicate rows: ${reason}`);
    const [last, current] = [this.lastDestination, this.options.destination].map(describeDestination);
    if (!this.lastDestination || last === current) return;
    throw new UsageError(
      `the input repeats rows that were loaded into ${last}, so they cannot be merged in ${current}; give each destination its own --state, and partition by one column and pattern in every run`,
    );
  }
}
