/** The general path: inserts rows as SQL text, and finds those that the server rejects or warns about. */
import type { Batch } from '../../../records/batch.js';
import { loadWithBisection, type RangeRejection } from '../../../sql/bisect.js';
import { CommandError, formatCount } from '../../../util/errors.js';
import type { Session } from '../connection/session.js';
import { ROLLBACK_SQL, SAVEPOINT_SQL } from './bulk-loader.js';
import { isRowError, toRejection } from './row-errors.js';
import type { Target } from './target.js';
import { ValuesEncoder } from './values-encoder.js';

const DUPLICATE_KEY = 1062;
/** Deprecated syntax, an empty SELECT INTO or a SIGNAL in a trigger, and a statement unsafe for the binary log. */
const WARNINGS_WITHOUT_DATA_LOSS = new Set([1287, 1681, 1329, 1642, 1592]);
/** The command byte, with a margin for the difference between the names of a table and its trial table. */
const PACKET_OVERHEAD_BYTES = 256;
/** The rest of a range is sent again after each of its bad rows. */
const MAX_RANGE_ROW_COUNT = 1024;

export interface LoadTable {
  sql: string;
  isTransactional: boolean;
}

export class InsertLoader {
  /** The rows that were skipped because their key exists. */
  skippedCount = 0;
  private readonly session: Session;
  private readonly target: Target;
  private readonly encoder: ValuesEncoder;
  private readonly maxValuesBytes: number;
  private readonly maxRangeRowCount: number;

  constructor(session: Session, target: Target, limits: { maxPacketBytes: number; maxWarningCount: number }) {
    this.session = session;
    this.target = target;
    this.encoder = new ValuesEncoder(target.columns);
    this.maxValuesBytes = limits.maxPacketBytes - Buffer.byteLength(target.buildInsert('', '')) - PACKET_OVERHEAD_BYTES;
    // Each skipped row has a warning, and the server lists only so many.
    this.maxRangeRowCount = target.skipsDuplicates
      ? Math.min(Math.max(1, limits.maxWarningCount), MAX_RANGE_ROW_COUNT)
      : MAX_RANGE_ROW_COUNT;
  }

  /** Loads the rows that the server accepts, and calls `batch.reject` for the others. */
  loadBatch(table: LoadTable, batch: Batch, stopsAtBadRow: boolean, onSent: () => void): Promise<void> {
    return loadWithBisection(batch, {
      loadRange: async (_, startRow, endRow) => {
        const values = this.encoder.encode(batch, startRow, endRow);
        if (values.length > this.maxValuesBytes) {
          const size = formatCount(values.length, 'byte');
          return { reason: `the row takes ${size} as SQL; raise the server's max_allowed_packet` };
        }
        const sql = this.target.buildInsert(table.sql, values.toString());
        const rejection = await this.runInsert(sql, endRow - startRow, onSent);
        // Without a rollback, a retry would repeat the rows before the bad one.
        if (rejection && !table.isTransactional) throw new CommandError(rejection.reason);
        return rejection;
      },
      maxRangeRowCount: this.maxRangeRowCount,
      stopsAtBadRow,
    });
  }

  /** Returns why the statement failed, if a row was the cause. It is then rolled back. */
  private async runInsert(sql: string, rowCount: number, onSent: () => void): Promise<RangeRejection | undefined> {
    const { session, target } = this;
    try {
      await session.execute(SAVEPOINT_SQL);
      const result = session.execute(sql);
      onSent();
      const { affectedRows, warningStatus } = await result;
      const rejection = warningStatus > 0 ? await this.findDataWarning(warningStatus) : undefined;
      if (rejection) await session.execute(ROLLBACK_SQL);
      else if (target.skipsDuplicates) this.skippedCount += rowCount - affectedRows;
      return rejection;
    } catch (error) {
      if (!isRowError(error)) throw error;
      return toRejection(error.message, error.errorNumber);
    }
  }

  private async findDataWarning(warningCount: number): Promise<RangeRejection | undefined> {
    const warnings = await this.session.listWarnings();
    const isHarmless = (code: number): boolean =>
      WARNINGS_WITHOUT_DATA_LOSS.has(code) || (code === DUPLICATE_KEY && this.target.skipsDuplicates);
    const warning = warnings.find(({ code }) => !isHarmless(code));
    if (warning) return toRejection(`${warning.message} (warning ${warning.code})`, warning.code);
    if (warnings.length >= warningCount) return undefined;
    return { reason: 'the server has more warnings than max_error_count lets it list' };
  }
}
