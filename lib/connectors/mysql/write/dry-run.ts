/** `--dry-run`. The rows go to a temporary table, since a rollback restores neither AUTO_INCREMENT nor MyISAM. */
import { createDryRunSink, formatPlannedRemark, formatPlannedStatement } from '../../../pipeline/dry-run.js';
import type { Sink } from '../../../pipeline/sink.js';
import { StatementError } from '../../../sql/errors.js';
import { CommandError, formatCount } from '../../../util/errors.js';
import { buildAlterStatement } from './add-columns.js';
import type { Loader } from './loader.js';
import type { LoadPlan } from './plan.js';
import { splitAfterLastCommit } from './scripts.js';
import { findDuplicate } from './trial-table.js';

const MAX_COUNTED_ROWS = 1_000_000;

export async function createDryRunSteps(plan: LoadPlan, loader: Loader): Promise<Sink> {
  const { session, table, trialTable } = plan;
  await checkPrivileges(plan);
  let duplicate: string | undefined;
  const sink = createDryRunSink({ planCommit: (rowCount) => listSteps(plan, rowCount, duplicate) });
  if (!trialTable) return sink;
  return {
    ...sink,
    async stage(batches, reporter) {
      await loader.load({ sql: trialTable, isTransactional: true }, batches, reporter);
      if (plan.appendsToOldRows) duplicate = await findDuplicate(session, table, trialTable);
      // Only a load that can be rolled back would reject such rows one by one.
      if (duplicate && !(plan.isReversible && reporter.allowsBadRows)) throw new CommandError(duplicate);
    },
  };
}

/** The server checks the privileges of a statement when it is prepared. */
async function checkPrivileges({ session, table, target, clearSql, isReversible }: LoadPlan): Promise<void> {
  if (!isReversible) return;
  await session.prepare(target.buildInsert(table.sql, `(${target.columns.map(() => '?').join()})`));
  if (clearSql) await session.prepare(clearSql);
}

async function listSteps(plan: LoadPlan, rowCount: number, duplicate: string | undefined): Promise<string[]> {
  const { session, table, scripts, createSql, clearSql, newColumns, trialTable } = plan;
  const [committingStatements, reversibleStatements] = splitAfterLastCommit(scripts.beforeRows);
  const alterSql = newColumns.length > 0 && (await buildAlterStatement(session, table.sql, newColumns, trialTable));
  const statements = [createSql, ...committingStatements, alterSql, ...reversibleStatements];
  const remarks = [
    clearSql && table.exists && `would delete ${await describeRows(plan)}`,
    `would load ${formatCount(rowCount, 'row')} into ${table.sql}`,
    duplicate && `would reject those whose key exists: ${duplicate}`,
  ];
  const isText = (entry: unknown): entry is string => typeof entry === 'string';
  return [
    ...statements.filter(isText).map(formatPlannedStatement),
    ...remarks.filter(isText).map(formatPlannedRemark),
    ...[...scripts.afterRows, ...scripts.afterCommit].map(formatPlannedStatement),
  ];
}

async function describeRows({ session, table }: LoadPlan): Promise<string> {
  try {
    const sql = `select count(*) from (select 1 from ${table.sql} limit ${MAX_COUNTED_ROWS}) as counted`;
    const rowCount = Number((await session.query(sql))[0][0]);
    return `${rowCount === MAX_COUNTED_ROWS ? 'at least' : 'the'} ${formatCount(rowCount, 'row')} of ${table.sql}`;
  } catch (error) {
    // The load itself needs no SELECT privilege.
    if (!(error instanceof StatementError)) throw error;
    return `all rows of ${table.sql}`;
  }
}
