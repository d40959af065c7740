/** Staging of the kind `lines`. Planning `INSERT … VALUES` costs milliseconds a row, so one literal has thousands of rows. */
import { LF } from '../../../bytes/ascii.js';
import type { Column } from '../../../records/columns.js';
import { CommandError, formatCount } from '../../../util/errors.js';
import { retry } from '../../../util/retry.js';
import { countLines } from '../staged-text.js';
import { buildStagingTable } from '../staging/kind.js';
import { type ChunkSink, TextStagingWriter } from '../staging/text-writer.js';
import type { StagingWriter } from '../warehouse.js';
import { BULK_TAG, CoordinatorThrottle, type ThrottleOptions } from './coordinator-throttle.js';
import { hasErrorName, ResponseLostError } from './errors.js';
import type { Schema } from './schema.js';

/** By default, `query.max-length` is 1,000,000 characters. */
const MAX_LITERAL_BYTES = 980_000;
const INSERT_CONCURRENCY = 4;
const MAX_ATTEMPTS = 5;

export interface LiteralStagingOptions extends ThrottleOptions {
  /** False if an INSERT cannot add to existing rows. Each one then creates a partition of the staging table. */
  canAppend: boolean;
}

export async function openLiteralStaging(
  schema: Schema,
  runName: string,
  columns: readonly Column[],
  options: LiteralStagingOptions,
): Promise<StagingWriter> {
  const table = buildStagingTable(runName, 'lines');
  const properties = `format = 'ORC'${options.canAppend ? '' : ", partitioned_by = ARRAY['chunk']"}`;
  await schema.createTable(table.staging, `(line_count integer, lines varchar, chunk integer) WITH (${properties})`);
  return new TextStagingWriter(table, columns, new LiteralSink(schema, schema.qualifyName(table.staging), options));
}

class LiteralSink implements ChunkSink {
  readonly chunkBytes = MAX_LITERAL_BYTES;
  readonly isSql = true;
  readonly concurrency = INSERT_CONCURRENCY;
  private readonly throttle: CoordinatorThrottle;
  /** Reduced whenever the server rejects a statement as too long. */
  private maxLiteralBytes = MAX_LITERAL_BYTES;
  private statementCount = 0;

  constructor(
    private readonly schema: Schema,
    private readonly qualifiedTable: string,
    options: ThrottleOptions,
  ) {
    this.throttle = new CoordinatorThrottle(schema, MAX_LITERAL_BYTES, options);
  }

  waitForCapacity(): Promise<void> {
    return this.throttle.acquire();
  }

  async writeChunk(chunk: Buffer, _chunkIndex: number, rowCount: number): Promise<void> {
    for (let start = 0; start < chunk.length;) {
      const end = 1 + Math.max(chunk.lastIndexOf(LF, start + this.maxLiteralBytes - 1), chunk.indexOf(LF, start));
      const lines = chunk.subarray(start, end);
      const lineCount = lines.length === chunk.length ? rowCount : countLines(lines);
      // The throttle counts chunks, so only the first statement of each is tagged.
      const tag = start === 0 && chunk.length > MAX_LITERAL_BYTES / 2 ? BULK_TAG : undefined;
      try {
        await this.insertLines(lines, lineCount, tag);
        start = end;
      } catch (cause) {
        if (!hasErrorName(cause, 'QUERY_TEXT_TOO_LARGE')) throw cause;
        if (lineCount === 1) {
          throw new CommandError(
            `a row of ${formatCount(lines.length, 'byte')} exceeds the server's limit for a SQL statement: ${cause.message}; load it with --route files or --stage`,
            { cause },
          );
        }
        this.maxLiteralBytes = Math.min(this.maxLiteralBytes, lines.length >> 1);
      }
    }
  }

  /** After a lost response, the INSERT is retried only if its row is absent. */
  private async insertLines(lines: Buffer, lineCount: number, tag: string | undefined): Promise<void> {
    const { schema, qualifiedTable } = this;
    const index = this.statementCount++;
    const sql = [`INSERT INTO ${qualifiedTable} VALUES (${lineCount}, '`, lines.subarray(0, -1), `', ${index})`];
    let isInserted = false;
    await retry(async () => (isInserted ? undefined : schema.executeWrite(sql, { tag })), {
      async getDelayMs(error, attemptCount) {
        if (!(error instanceof ResponseLostError) || attemptCount === MAX_ATTEMPTS) throw error;
        // If the lost statement commits after this query, the staged row count is wrong and nothing is published.
        isInserted = (await schema.queryNumber(`SELECT count(*) FROM ${qualifiedTable} WHERE chunk = ${index}`)) > 0;
        return 0;
      },
    });
  }
}
