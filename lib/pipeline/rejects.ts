import { type Batch, formatLocation, type RowError, type RowLocation } from '../records/batch.js';
import { addCounters, type RecordCounters } from '../records/counters.js';
import { CommandError, formatCount, quoteValue, UsageError } from '../util/errors.js';

/** Ends the error of a bad row, after any remedy that would keep the row. */
export const REJECT_REMEDY = '(--max-errors allows bad rows)';

export type ErrorLimit = { records: number } | { percent: number };

export function parseErrorLimit(text: string): ErrorLimit {
  if (/^\d+$/.test(text)) return { records: Number(text) };
  if (/^\d+(\.\d+)?%$/.test(text) && parseFloat(text) <= 100) return { percent: parseFloat(text) };
  throw new UsageError(`expected a count such as 10 or a percentage such as 0.5%, got ${quoteValue(text)}`);
}

/** Stores a stage's bad rows. */
export interface RejectLog {
  readonly path: string;
  add(entry: object): Promise<void>;
  /** Ends the log of a stage that has read all its input. `upstreamPaths` are the logs of the earlier stages. */
  finish(upstreamPaths: readonly string[]): Promise<void>;
  /** Ends the log after a failure, keeping the entries so far. Does nothing after `finish`. */
  close(): Promise<void>;
}

/** One stage's bad rows. With no limit the first of them fails the run; under a limit each goes to a file. */
export class Rejects implements AsyncDisposable {
  rowCount = 0;

  private readonly limit: ErrorLimit | undefined;
  private readonly log: RejectLog;

  constructor(limit: ErrorLimit | undefined, log: RejectLog) {
    this.limit = limit;
    this.log = log;
  }

  /** Whether the limit allows any bad row. */
  get isAllowed(): boolean {
    return this.limit !== undefined && !('records' in this.limit && this.limit.records === 0);
  }

  /** Logs the marked rows of a batch, and removes them from it. */
  async removeRejectedRows(batch: Batch): Promise<void> {
    if (batch.rowErrors.size === 0) return;
    for (const [row, rowError] of [...batch.rowErrors].sort(([a], [b]) => a - b)) {
      const location = batch.locateRow(row);
      await this.add(location, location.raw ?? JSON.stringify(rowError.values ?? batch.getValues(row)), rowError);
    }
    batch.drop((row) => batch.rowErrors.has(row));
  }

  private async add(location: RowLocation, raw: string, { column, reason }: RowError): Promise<void> {
    const describeError = (): string => `${formatLocation(location, column)}: ${reason}`;
    if (!this.isAllowed) throw new CommandError(`${describeError()} ${REJECT_REMEDY}`);
    const { source, line, row } = location;
    await this.log.add({ source, line, row, column, reason, raw });
    this.rowCount++;
    if ('records' in this.limit! && this.rowCount > this.limit.records) {
      throw new CommandError(
        `${describeError()}; that is more than the ${formatCount(this.limit.records, 'bad row')} allowed, see ${this.log.path}`,
      );
    }
  }

  /** Adds this stage's rejects to the upstream counters, and fails if the total exceeds the limit. */
  async enforceErrorLimit(upstreamCounters: RecordCounters): Promise<RecordCounters> {
    const { limit, log, rowCount } = this;
    await log.finish(upstreamCounters.rejectFiles);
    const isNewFile = rowCount > 0 && !upstreamCounters.rejectFiles.includes(log.path);
    const counters = addCounters(upstreamCounters, { rejected: rowCount, rejectFiles: isNewFile ? [log.path] : [] });
    if (!limit) return counters;
    const isExceeded =
      'records' in limit ? counters.rejected > limit.records : 100 * counters.rejected > limit.percent * counters.read;
    if (!isExceeded) return counters;
    const allowed = 'records' in limit ? limit.records : `${limit.percent}%`;
    const files = counters.rejectFiles.join(' and ');
    throw new CommandError(
      `${formatCount(counters.rejected, 'bad row')} in ${counters.read} is over the limit of ${allowed}; see ${files}`,
    );
  }

  async [Symbol.asyncDispose](): Promise<void> {
    // The log is still open only after a failure, and that failure is the one to report.
    await this.log.close().catch(() => undefined);
  }
}
