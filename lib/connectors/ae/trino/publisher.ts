/** The statements that move staged rows into partitions. */
import { CommandError, formatCount } from '../../../util/errors.js';
import { quoteIdentifier } from '../sql.js';
import { getPartitionSet, hasPartitionField, splitForInserts, sumRowCounts } from '../staged-load.js';
import { buildPartitionFilter, QUOTED_PARTITION_COLUMN } from '../table.js';
import {
  type Fence,
  type PartitionSet,
  type PartitionState,
  type PreparedOverwrite,
  type SqlPublisher,
  type StagedLoad,
  WriteRejectedError,
} from '../warehouse.js';
import { hasErrorName } from './errors.js';
import { buildPartitionRows, countRows, findPublished, getCreationId, getPartitionStates } from './inspect.js';
import type { Schema } from './schema.js';
import { INSERT_BEHAVIOR_PROPERTY } from './session-checks.js';
import { buildStagedQuery, buildStagedSelect } from './staging.js';
import { readTableParameters } from './table-properties.js';
import { rollBackTransaction, startTransaction } from './transaction.js';
import type { WriteTracker } from './write-tracker.js';

/** A deadline in the past, with which an INSERT is checked and planned as usual and writes no rows. */
const PAST_DEADLINE_MS = 1e12;

/** `now()` is when the coordinator starts the statement, from which time it is in `system.runtime.queries`. */
function buildDeadlinePredicate(deadlineMs: number): string {
  return `1000 * to_unixtime(now()) < ${deadlineMs}`;
}

export class Publisher implements SqlPublisher {
  /** The effect of an INSERT on existing rows in this session. */
  insertBehavior = 'APPEND';

  constructor(
    private readonly schema: Schema,
    private readonly writeTracker: WriteTracker,
  ) {}

  async appendStaged(load: StagedLoad, fence: Fence): Promise<void> {
    if (this.insertBehavior !== 'APPEND' && sumRowCounts(await countRows(this.schema, getPartitionSet(load))) > 0) {
      throw new WriteRejectedError(
        `cannot append to existing rows: the catalog's ${INSERT_BEHAVIOR_PROPERTY} is ${this.insertBehavior}, ` +
          'and the session may not set it to APPEND; use --mode overwrite or another partition',
      );
    }
    const rowCount = await this.runFencedWrite(this.buildInsert(load, fence()), fence);
    if (rowCount === 0) {
      throw new WriteRejectedError(
        'the INSERT wrote no rows: it started too late for --lease, or its staged rows are gone',
      );
    }
    checkInsertedCount(rowCount, load);
  }

  /** Trino's own overwrite setting is not used: on S3 it leaves wrong rows and reports success. */
  async prepareOverwrite(load: StagedLoad): Promise<PreparedOverwrite> {
    if (sumRowCounts(load.rowCounts) === 0) await this.checkManagedTable(load.table);
    return (await this.prepareTransaction(load)) ?? this.prepareDelete(load);
  }

  getPartitionStates(set: PartitionSet): Promise<Map<string, PartitionState>> {
    return getPartitionStates(this.schema, set);
  }

  findPublished(load: StagedLoad): Promise<string[]> {
    return findPublished(this.schema, load);
  }

  getCreationId(table: string): Promise<string> {
    return getCreationId(this.schema, table);
  }

  /** Returns `undefined`, having changed nothing, if the catalog cannot delete and insert in one transaction. */
  private async prepareTransaction(load: StagedLoad): Promise<PreparedOverwrite | undefined> {
    const { schema } = this;
    const transaction = await startTransaction(schema);
    if (!transaction) return undefined;
    // A transaction that cannot be rolled back is never committed, and the coordinator expires it.
    const cancel = (): Promise<void> => rollBackTransaction(schema, transaction).catch(() => undefined);
    let isAccepted = false;
    try {
      await schema.executeWrite(`DELETE FROM ${buildPartitionRows(schema, getPartitionSet(load))}`, { transaction });
      // With no rows to write, this fails because of the transaction or the table. `prepareDelete` determines which.
      await schema.executeWrite(this.buildInsert(load, PAST_DEADLINE_MS), { transaction });
      isAccepted = true;
      for (const part of splitForInserts(load)) {
        checkInsertedCount(await schema.executeWrite(this.buildInsert(part), { transaction }), part);
      }
    } catch (error) {
      await cancel();
      if (!isAccepted && hasErrorName(error, 'NOT_SUPPORTED', 'AUTOCOMMIT_WRITE_CONFLICT')) return undefined;
      throw error;
    }
    return {
      isAtomic: true,
      transaction,
      cancel,
      apply: async (fence) => {
        fence();
        await this.runFencedWrite('COMMIT', fence, transaction);
      },
    };
  }

  /** The DELETE is irreversible, so the INSERT is tested first, and every value is converted once. */
  private async prepareDelete(load: StagedLoad): Promise<PreparedOverwrite> {
    const { schema } = this;
    await this.checkManagedTable(load.table);
    await schema.queryRows(this.buildInsert(load, PAST_DEADLINE_MS));
    const { values, from } = buildStagedSelect(schema, load);
    await schema.queryRows(`SELECT ${values.map((value) => `count(${value})`).join(', ')} FROM ${from}`);
    return {
      isAtomic: false,
      cancel: () => Promise.resolve(),
      apply: (fence) => this.deleteRows(getPartitionSet(load), fence),
    };
  }

  /** The files that a DELETE leaves would reappear beside the new rows, or block the next INSERT. */
  private async checkManagedTable(table: string): Promise<void> {
    const { external } = await readTableParameters(this.schema, table);
    if (external?.toUpperCase() !== 'TRUE') return;
    throw new CommandError(
      `cannot overwrite the external table ${table} on this catalog, because a DELETE would leave its files; load into a managed table`,
    );
  }

  async deleteRows(set: PartitionSet, fence: Fence): Promise<void> {
    const sql = `DELETE FROM ${buildPartitionRows(this.schema, set)} AND ${buildDeadlinePredicate(fence())}`;
    try {
      await this.runFencedWrite(sql, fence);
    } catch (cause) {
      // Past the deadline the predicate is false, which Trino treats as a row-level delete and rejects during planning.
      if (!hasErrorName(cause, 'NOT_SUPPORTED')) throw cause;
      throw new WriteRejectedError(`the DELETE started too late for --lease, or is not supported: ${cause.message}`, {
        cause,
      });
    }
  }

  private runFencedWrite(sql: string, fence: Fence, transaction?: string): Promise<number> {
    return this.writeTracker.runWrite(sql, { transaction, beforeResend: () => Promise.resolve(void fence()) });
  }

  private buildInsert(load: StagedLoad, deadlineMs?: number): string {
    const names = load.columns.map(({ name }) => quoteIdentifier(name));
    const conditions = hasPartitionField(load) ? [buildPartitionFilter([...load.rowCounts.keys()])] : [];
    if (!hasPartitionField(load)) names.push(QUOTED_PARTITION_COLUMN);
    if (deadlineMs !== undefined) conditions.push(buildDeadlinePredicate(deadlineMs));
    return (
      `INSERT INTO ${this.schema.qualifyName(load.table)} (${names.join(', ')}) ` +
      `SELECT * FROM (${buildStagedQuery(this.schema, load)})` +
      (conditions.length > 0 ? ` WHERE ${conditions.join(' AND ')}` : '')
    );
  }
}

function checkInsertedCount(rowCount: number, load: StagedLoad): void {
  const stagedCount = sumRowCounts(load.rowCounts);
  if (rowCount === stagedCount) return;
  throw new CommandError(`the server inserted ${formatCount(rowCount, 'row')} of the ${stagedCount} staged`);
}
