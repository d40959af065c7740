/** The rows of a query as a byte stream. The driver's cost per value is several times that of the query itself. */
import { spawnSync } from 'node:child_process';
import { addAbortListener } from 'node:events';
import { closeSync, constants, existsSync, openSync, rmSync } from 'node:fs';
import { markPromiseAsHandled } from 'node:util';
import { LF } from '../bytes/ascii.js';
import type { Chunks } from '../bytes/lines.js';
import { readPipeChunks } from '../bytes/read-chunks.js';
import { TabSeparatedCodec } from '../bytes/tab-separated.js';
import { type Batch, createRowLocator, formatLocation } from '../records/batch.js';
import { CommandError } from '../util/errors.js';
import { MAX_RECORD_BYTES } from '../util/limits.js';
import { quoteLiteral } from '../util/sql-quote.js';
import { createTempPath } from '../util/temp-path.js';
import type { DuckDbEngine } from './engine.js';
import { createTempFileError } from './temp-file.js';

const MKFIFO_PATH = '/usr/bin/mkfifo';
const MKFIFO_TIMEOUT_MS = 60_000;

const codec = new TabSeparatedCodec({ n: '\n', t: '\t', '\\': '\\' });

/** A `varchar` expression as a field of `streamRows`. */
export function buildEscapedText(value: string): string {
  return String.raw`replace(replace(replace(${value}, '\', '\\'), chr(9), '\t'), chr(10), '\n')`;
}

/** `buildEscapedText` for a `varchar` column, where searching a value costs much less than copying it. */
export function buildEscapedColumn(column: string): string {
  const isSpecial = String.raw`contains(${column}, '\') OR contains(${column}, chr(9)) OR contains(${column}, chr(10))`;
  return `CASE WHEN ${isSpecial} THEN ${buildEscapedText(column)} ELSE ${column} END`;
}

/** Moves the era in the text of a date or timestamp to its end. DuckDB writes `(BC)` before the time of day. */
export function buildEraSuffix(text: string): string {
  return String.raw`regexp_replace(${text}, ' \(BC\)(.*)', '\1 BC')`;
}

/** A date or timestamp expression as a field of `streamRows`. */
export function buildDateTimeText(value: string): string {
  const text = `CAST(${value} AS varchar)`;
  return `CASE WHEN CAST(${value} AS date) < DATE '0001-01-01' THEN ${buildEraSuffix(text)} ELSE ${text} END`;
}

/**
 * With several threads, COPY keeps the order of rows by buffering entire row groups, which can exceed the memory limit.
 * It streams instead if one source has no batch index, so this adds an empty one. Joins and aggregates stay parallel.
 */
export function withSequentialOutput(select: string, columnCount: number): string {
  const nulls = Array<string>(columnCount).fill('NULL').join(', ');
  return `(${select}) UNION ALL SELECT ${nulls} FROM pragma_version() WHERE library_version = ''`;
}

/** Streams query results through a named pipe, so that a slow consumer blocks DuckDB. One query runs at a time. */
export class RowPipe implements Disposable {
  private readonly path = createTempPath();
  private readonly abortListener: Disposable;

  private constructor(private readonly engine: DuckDbEngine) {
    // After a signal, the process may end before the consumer has disposed of the pipe.
    this.abortListener = addAbortListener(engine.signal, () => rmSync(this.path, { force: true }));
  }

  static open(engine: DuckDbEngine): RowPipe {
    engine.signal.throwIfAborted();
    const pipe = new RowPipe(engine);
    // Node cannot create a named pipe itself, and the PATH of a cron job may be minimal.
    const program = existsSync(MKFIFO_PATH) ? MKFIFO_PATH : 'mkfifo';
    const { error, status, stderr } = spawnSync(program, ['-m', '600', pipe.path], { timeout: MKFIFO_TIMEOUT_MS });
    if (error) throw new CommandError(`cannot run ${program}: ${error.message}; install coreutils`, { cause: error });
    if (status !== 0) throw createTempFileError(new Error(stderr.toString().trim().split(': ').at(-1)));
    return pipe;
  }

  /** The result of `select` as tab-separated lines. Free text in it must pass through `buildEscapedText`. */
  async *streamRows(select: string, label?: string): AsyncGenerator<Buffer> {
    const { engine, path } = this;
    engine.signal.throwIfAborted();
    const readFd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    // This descriptor delays the end of the stream until the statement has ended, even if it never opens the pipe.
    const writeFd = openSync(path, constants.O_WRONLY);
    const options = String.raw`FORMAT csv, HEADER false, DELIMITER '\t', QUOTE '', ESCAPE '', NULLSTR '\N', USE_TMP_FILE false`;
    let isRunning = true;
    const copy = engine.execute(`COPY (${select}) TO ${quoteLiteral(path)} (${options})`, label).finally(() => {
      isRunning = false;
      closeSync(writeFd);
    });
    markPromiseAsHandled(copy);
    try {
      // Leaving this closes `readFd`, which fails a write that DuckDB is blocked in.
      yield* readPipeChunks(readFd, engine.signal);
      await copy;
    } finally {
      if (isRunning) engine.interrupt();
      await copy.catch(() => undefined);
    }
  }

  [Symbol.dispose](): void {
    this.abortListener[Symbol.dispose]();
    rmSync(this.path, { force: true });
  }
}

/** Refills `batch` with the lines of `streamRows`. The rows are numbered from `precedingRowCount` + 1 in `source`. */
export async function* decodeRows(
  lines: Chunks,
  batch: Batch,
  precedingRowCount = 0,
  source?: string,
): AsyncGenerator<Batch> {
  let rowCount = precedingRowCount;
  // The lines are assembled in the batch itself. `readLineBlocks` would cost another copy of a long value.
  batch.reset();
  for await (const chunk of lines) {
    const lineEnd = chunk.indexOf(LF);
    if (batch.length + (lineEnd < 0 ? chunk.length : lineEnd) > MAX_RECORD_BYTES) {
      throw new CommandError(
        `${formatLocation({ source, row: rowCount + 1 })}: the row is longer than the limit of 64 MiB; omit its largest column`,
      );
    }
    const blockEnd = lineEnd < 0 ? chunk.length : chunk.lastIndexOf(LF) + 1;
    batch.append(chunk.subarray(0, blockEnd));
    if (lineEnd < 0) continue;
    if (!codec.decodeRows(batch)) throw createMalformedRowError(batch);
    batch.locator = createRowLocator(rowCount, source);
    rowCount += batch.rowCount;
    yield batch;
    batch.reset(chunk.subarray(blockEnd));
  }
  if (batch.length > 0) throw createMalformedRowError(batch);
}

function createMalformedRowError({ columnCount }: Batch): CommandError {
  return new CommandError(`DuckDB returned a malformed row; expected ${columnCount} fields`);
}
