/** The only path from a source to a record stream. */
import { pipeline } from 'node:stream/promises';
import type { Batch } from '../records/batch.js';
import { type ConversionOptions, createValidator } from '../records/convert/transforms.js';
import { addCounters, createCounters, type Summary } from '../records/counters.js';
import { formatBeginLine, formatEndLine } from '../records/wire/control.js';
import { RecordEncoder } from '../records/wire/encoder.js';
import { ignoreDisposalErrors } from '../util/dispose.js';
import { CommandError, formatCount } from '../util/errors.js';
import { MAX_COLUMNS } from '../util/limits.js';
import { logVerbose } from '../util/log.js';
import type { ProgressListener } from './progress.js';
import { createRateLimiter, type RateLimits } from './rate-limit.js';
import type { Rejects } from './rejects.js';
import type { Source } from './source.js';

export interface EmitOptions {
  /** Omits the control lines. */
  isPlain: boolean;
  maxRecordCount: number;
  rateLimits: RateLimits;
  conversionOptions: ConversionOptions;
  rejects: Rejects;
  signal: AbortSignal;
  progress: ProgressListener;
  /** The chunk may be reused once this resolves. */
  write: (chunk: Uint8Array | string) => Promise<void>;
  /** Receives the first column of plain output in which a number had to be quoted. */
  onQuotedNumber: (column: string) => void;
}

/** Opens a source and writes its records. The `end` line is written only if all of them were read. */
export async function emitRecords(openSource: () => Source | Promise<Source>, options: EmitOptions): Promise<Summary> {
  const { isPlain, maxRecordCount, rejects, signal, progress, write } = options;
  progress.waitFor('the source');
  logVerbose('opening the source');
  const source = await openSource();
  await using cleanup = new AsyncDisposableStack();
  cleanup.use(ignoreDisposalErrors(source));
  const { columns, unproven } = source;
  if (columns.length > MAX_COLUMNS) {
    throw new CommandError(`${columns.length} columns are over the limit of ${MAX_COLUMNS}`);
  }
  let writtenCount = 0;
  let changedCount = 0;
  const validate = source.isValidated
    ? undefined
    : createValidator(columns, options.conversionOptions, () => changedCount++);
  const encoder = new RecordEncoder(columns);
  const throttle = createRateLimiter(options.rateLimits, signal);

  async function* selectValidRows(batches: Source['batches']): AsyncGenerator<Batch> {
    for await (const batch of batches) {
      signal.throwIfAborted();
      validate?.(batch);
      truncateAfterValidRows(batch, maxRecordCount - writtenCount);
      await rejects.removeRejectedRows(batch);
      yield batch;
      writtenCount += batch.rowCount;
      if (writtenCount === maxRecordCount) return;
    }
  }

  async function writeRows(batches: AsyncIterable<Batch>): Promise<void> {
    for await (const batch of batches) {
      const lines = encoder.encode(batch);
      if (throttle) for await (const slice of throttle(batch, lines)) await write(slice);
      else await write(lines);
      progress.advance(batch.rowCount, batch.length);
    }
  }

  const expected = source.expected && Math.min(Math.round(source.expected), maxRecordCount);
  progress.expect(expected);
  logVerbose(`reading ${formatCount(columns.length, 'column')}`);
  if (!isPlain) await write(formatBeginLine({ columns, expected, unproven, extensions: source.beginExtensions }));
  if (maxRecordCount > 0) await pipeline(source.batches, selectValidRows, writeRows);

  signal.throwIfAborted();
  logVerbose(`read ${formatCount(writtenCount, 'record')}`);
  const sourceCounters = { ...createCounters(), read: writtenCount + rejects.rowCount, ...source.getCounters?.() };
  const counters = await rejects.enforceErrorLimit(addCounters(sourceCounters, { changed: changedCount }));
  // An incremental state describes all of the source's rows.
  const extensions = maxRecordCount === Infinity ? source.getEndExtensions?.() : undefined;
  if (!isPlain) await write(formatEndLine(writtenCount, counters, extensions));
  else if (encoder.quotedNumberColumn !== undefined) options.onQuotedNumber(encoder.quotedNumberColumn);
  return { ...counters, written: writtenCount };
}

/** Truncates a batch after `maxValidCount` valid rows, so that a bad row past `--limit` is never reported. */
function truncateAfterValidRows(batch: Batch, maxValidCount: number): void {
  if (batch.rowCount <= maxValidCount) return;
  let rowCount = 0;
  for (let validCount = 0; rowCount < batch.rowCount && validCount < maxValidCount; rowCount++) {
    if (!batch.rowErrors.has(rowCount)) validCount++;
  }
  batch.truncate(rowCount);
}
