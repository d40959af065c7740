/** A load with steps that cannot be rolled back. None runs until a trial table has accepted the complete input. */
import type { BadRowReporter, Sink } from '../../../pipeline/sink.js';
import { StatementError } from '../../../sql/errors.js';
import { findNewColumns } from '../../../sql/schema-drift.js';
import { runStatements } from '../../../sql/scripts.js';
import { CommandError, getErrorMessage, PostCommitError } from '../../../util/errors.js';
import { addColumns } from './add-columns.js';
import { findTable, listColumns } from './catalog.js';
import type { Loader } from './loader.js';
import type { LoadPlan } from './plan.js';
import type { RowSpool } from './row-spool.js';
import { splitAfterLastCommit } from './scripts.js';
import { commitLoad } from './transaction.js';
import { findDuplicate } from './trial-table.js';

/** The spooled rows have been counted as accepted, so one that the table rejects fails the load. */
const FAILING_REPORTER: BadRowReporter = {
  allowsBadRows: false,
  reportBadRows({ rowErrors }) {
    const [rowError] = rowErrors.values();
    return rowError ? Promise.reject(new CommandError(rowError.reason)) : Promise.resolve();
  },
};

export function createCheckedSteps(plan: LoadPlan, loader: Loader, spool: RowSpool): Pick<Sink, 'stage' | 'commit'> {
  const { session, modes, table, target, scripts, createSql, clearSql, newColumns, trialTable } = plan;
  const [committingStatements, reversibleStatements] = splitAfterLastCommit(scripts.beforeRows);
  let mayHaveChanged = false;

  async function defineTable(): Promise<void> {
    if (createSql) await runStatements(session, [createSql]);
    mayHaveChanged = createSql !== undefined || committingStatements.length > 0;
    await modes.runUserStatements(committingStatements);
    if (newColumns.length > 0) {
      // `--pre-sql` or another load may have added some of them since.
      const missingColumns = findNewColumns(newColumns, await listColumns(session, table.sql), { addsColumns: true });
      await addColumns(session, modes, table.sql, missingColumns);
    }
    mayHaveChanged = true;
  }

  return {
    async stage(batches, reporter) {
      await spool.writeBatches(loader.loadBatches({ sql: trialTable!, isTransactional: true }, batches, reporter));
      const duplicate = plan.appendsToOldRows && (await findDuplicate(session, table, trialTable!));
      if (duplicate) throw new CommandError(duplicate);
      await session.execute('commit and no chain no release');
    },
    async commit() {
      try {
        await defineTable();
        // These follow the last implicit commit, so that a failure restores the rows that they delete.
        await modes.runUserStatements([...reversibleStatements, ...(clearSql ? [clearSql] : [])]);
        const batches = spool.readBatches(target.columns.length);
        await loader.load(await findTable(session, table.sql), batches, FAILING_REPORTER);
        await commitLoad(session, modes, scripts);
      } catch (cause) {
        if (cause instanceof PostCommitError || (!mayHaveChanged && cause instanceof StatementError)) throw cause;
        const message = `${getErrorMessage(cause)}; the load had steps that cannot be rolled back, so check ${table.name} before loading again`;
        throw new PostCommitError(message, { cause });
      }
    },
  };
}
