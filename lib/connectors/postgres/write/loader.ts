/** Loads batches into a table: through COPY, or through INSERT where COPY would not have the same effect. */
import { WIDEN_REMEDY } from '../../../pipeline/projection.js';
import { REJECT_REMEDY } from '../../../pipeline/rejects.js';
import type { BadRowReporter } from '../../../pipeline/sink.js';
import { type Batch, formatLocation } from '../../../records/batch.js';
import { type BisectOptions, loadWithBisection, type RangeRejection } from '../../../sql/bisect.js';
import { withLocation } from '../../../sql/errors.js';
import { CommandError } from '../../../util/errors.js';
import { ServerError } from '../connection/errors.js';
import type { Session } from '../connection/session.js';
import { CopyTextEncoder } from '../copy-text.js';
import { quoteIdentifier } from '../dialect.js';
import { copyChunks } from './copy-in.js';
import type { TargetTable } from './target.js';
import { STAGING_TABLE, type Upsert } from './upsert.js';

/** Bad data, a violated constraint or view check option, a value too large for an index, and a trigger's exception. */
const ROW_ERROR_SQL_STATE = /^(?:22|23|44|54000|P0001)/;
/** A string that is too long, and a number that is out of range. */
const TOO_LARGE_SQL_STATES = ['22001', '22003'];
/** The protocol counts a statement's parameters in 16 bits. */
const MAX_PARAMETER_COUNT = 32_767;

function isRowError(error: unknown): error is ServerError {
  if (!(error instanceof ServerError)) return false;
  // A row that violates a row-level security policy has the SQLSTATE of a missing privilege.
  return ROW_ERROR_SQL_STATE.test(error.sqlState) || error.response.routine === 'ExecWithCheckOptions';
}

function isValueTooLarge({ sqlState }: ServerError): boolean {
  return TOO_LARGE_SQL_STATES.includes(sqlState);
}

/** The line and column of the COPY input, which the server gives only in the localized context of an error. */
function parseErrorLocation({ response }: ServerError): { line?: number; column?: string } {
  const [, line, column] = /^COPY .*?, \S+ (\d+)(?:, \S+ (.*?)(?::|$))?/m.exec(response.where ?? '') ?? [];
  return { line: line ? Number(line) : undefined, column: column ?? response.column };
}

export class Loader {
  /** The rows that the server accepted without an error. */
  sentCount = 0;
  /** The rows that the server reports as stored. A trigger, a rule or `--on-conflict ignore` makes it lower. */
  storedCount = 0;
  private readonly session: Session;
  private readonly table: TargetTable;
  private readonly upsert: Upsert | undefined;
  private readonly copyDestination: string;
  private readonly columnList: string;
  private readonly usesCopy: boolean;
  private readonly encoder = new CopyTextEncoder();

  /** `copyDestination` is the SQL name of the table that COPY fills. */
  constructor(
    session: Session,
    table: TargetTable,
    upsert: Upsert | undefined,
    copyDestination = upsert ? STAGING_TABLE : table.name,
  ) {
    this.copyDestination = copyDestination;
    this.session = session;
    this.table = table;
    this.upsert = upsert;
    this.columnList = table.columns.map(({ name }) => quoteIdentifier(name)).join(', ');
    this.usesCopy = upsert !== undefined || table.supportsCopy;
  }

  load(batches: AsyncIterable<Batch>, reporter: BadRowReporter): Promise<void> {
    return this.usesCopy && !reporter.allowsBadRows ? this.copyAll(batches) : this.loadValidRows(batches, reporter);
  }

  /** Loads everything in one statement, which the first bad row fails. */
  private async copyAll(batches: AsyncIterable<Batch>): Promise<void> {
    const { encoder } = this;
    let rowCount = 0;
    async function* encodeBatches(): AsyncGenerator<Buffer> {
      for await (const batch of batches) {
        rowCount += batch.rowCount;
        yield encoder.encode(batch);
      }
    }
    try {
      const resumeTimeout = await this.session.settings.suspendStatementTimeout();
      const copiedCount = await this.copyRows(encodeBatches());
      await resumeTimeout();
      this.storedCount = (await this.upsert?.mergeStagedRows()) ?? copiedCount;
      this.sentCount = rowCount;
    } catch (error) {
      if (!(error instanceof ServerError)) throw error;
      const { line, column } = parseErrorLocation(error);
      const location = formatLocation({ source: this.table.name, row: line }, column);
      if (!isValueTooLarge(error)) throw withLocation(error, location);
      throw new CommandError(`${location}: ${error.message}; ${WIDEN_REMEDY} ${REJECT_REMEDY}`, { cause: error });
    }
  }

  /** Loads batch by batch, and reports each row that the server rejects. */
  private async loadValidRows(batches: AsyncIterable<Batch>, reporter: BadRowReporter): Promise<void> {
    const options: BisectOptions = {
      loadRange: (batch, startRow, endRow) => this.loadRange(batch, startRow, endRow),
      maxRangeRowCount: this.usesCopy ? Infinity : Math.floor(MAX_PARAMETER_COUNT / this.table.columns.length),
      stopsAtBadRow: !reporter.allowsBadRows,
    };
    if (reporter.allowsBadRows) await this.session.query('set constraints all immediate');
    await this.session.query('savepoint loaded');
    for await (const batch of batches) {
      await loadWithBisection(batch, options);
      await reporter.reportBadRows(batch);
    }
  }

  private async loadRange(batch: Batch, startRow: number, endRow: number): Promise<RangeRejection | undefined> {
    try {
      const rowCount = await (this.usesCopy
        ? this.copyRows([this.encoder.encode(batch, startRow, endRow)])
        : this.insertRows(batch, startRow, endRow));
      this.storedCount += (await this.upsert?.mergeStagedRows()) ?? rowCount;
      this.sentCount += endRow - startRow;
      await this.session.query('release loaded; savepoint loaded');
      return undefined;
    } catch (error) {
      if (!isRowError(error)) throw error;
      await this.session.query('rollback to loaded');
      const { line, column } = parseErrorLocation(error);
      const reason = isValueTooLarge(error) ? `${error.message}; ${WIDEN_REMEDY}` : error.message;
      return { reason, column, rowIndex: line ? line - 1 : undefined };
    }
  }

  /** Returns the server's row count. */
  private copyRows(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<number> {
    const sql = `copy ${this.copyDestination} (${this.columnList}) from stdin`;
    return copyChunks(this.session, sql, chunks);
  }

  /** Returns the server's row count. Unlike a staging table, parameters need no privilege beyond INSERT. */
  private insertRows(batch: Batch, startRow: number, endRow: number): Promise<number> {
    const rows = Array.from({ length: endRow - startRow }, (_, index) => batch.getValues(startRow + index));
    const tuples = rows.map(
      (row, index) => `(${row.map((_, column) => `$${index * row.length + column + 1}`).join()})`,
    );
    const sql = `insert into ${this.table.name} (${this.columnList}) overriding system value values ${tuples.join()}`;
    return this.session.modifyRows(sql, rows.flat());
  }
}
