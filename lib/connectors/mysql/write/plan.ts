/** Decides what a load will do, and whether its rows must first be checked in a trial table. It changes nothing. */
import type { Column } from '../../../records/columns.js';
import { StatementError } from '../../../sql/errors.js';
import { findNewColumns } from '../../../sql/schema-drift.js';
import { CommandError } from '../../../util/errors.js';
import type { Session } from '../connection/session.js';
import { addColumns } from './add-columns.js';
import { findTable, listColumns, type CatalogTable } from './catalog.js';
import { buildClearStatement, planScripts, type ScriptPlan } from './scripts.js';
import { type MysqlLoadSpec, resolveTarget, type Target } from './target.js';
import { excludeOtherLoads, SqlModes } from './transaction.js';
import { buildCreateStatement, createTrialTable, findNewDefinition } from './trial-table.js';

export interface LoadPlan {
  session: Session;
  modes: SqlModes;
  table: CatalogTable;
  target: Target;
  scripts: ScriptPlan;
  /** The statement of `--create`, which precedes the scripts. */
  createSql: string | undefined;
  /** The statement of `--mode overwrite`, which follows `--pre-sql`. */
  clearSql: string | undefined;
  /** The stream's columns that `--add-columns` adds. */
  newColumns: Column[];
  replaces: boolean;
  /** A rollback would undo the whole load. */
  isReversible: boolean;
  /** The table keeps its rows, and a row with one of their keys is a bad row. */
  appendsToOldRows: boolean;
  /** The SQL name of the trial table. */
  trialTable: string | undefined;
}

/** `spec.preSql` and `spec.postSql` are single statements. */
export async function planLoad(
  session: Session,
  streamColumns: readonly Column[],
  spec: MysqlLoadSpec,
): Promise<LoadPlan> {
  const modes = new SqlModes(session);
  await modes.useStrictMode();
  const table = await findTable(session, spec.table);
  // A plain name stays as it was given, since `@table` may be part of a literal or of another name.
  const tableSql = /^(?:[\w$.\P{ASCII}]|`[^`]*`)+$/u.test(spec.table) ? spec.table : table.sql;
  const scripts = await planScripts(session, spec.preSql, spec.postSql, tableSql);

  const isMissing = !table.exists && findNewDefinition(table, scripts.beforeRows) === undefined;
  if (isMissing && !spec.create) {
    throw new CommandError(`${session.label} has no table ${spec.table}; give --create to create it`);
  }
  const createSql = isMissing ? buildCreateStatement(table, streamColumns, spec) : undefined;
  const newDefinition = findNewDefinition(table, createSql ? [createSql] : scripts.beforeRows);
  const clearSql = spec.mode === 'overwrite' ? await buildClearStatement(session, table) : undefined;
  const clearsTable = clearSql !== undefined || scripts.mayRemoveRowsBefore;
  const replaces = clearsTable || scripts.mayRemoveRowsAfter;
  if (replaces && !spec.isDryRun) await excludeOtherLoads(session, table);

  const listNewColumns = async (described: string): Promise<Column[]> =>
    spec.addsColumns ? findNewColumns(streamColumns, await listColumns(session, described), spec) : [];
  const isReversible = table.isTransactional && scripts.isReversible && (await listNewColumns(table.sql)).length === 0;
  let trialTable: string | undefined;
  try {
    if (!isReversible || spec.isDryRun) {
      trialTable = await modes.allowZeroDates(() => createTrialTable(session, table, newDefinition));
    }
  } catch (error) {
    // The real load would need no trial table.
    if (!isReversible || !(error instanceof StatementError)) throw error;
    spec.warn(`the server does not check the rows in this dry run: ${error.message}`);
  }
  const newColumns = trialTable ? await listNewColumns(trialTable) : [];
  if (trialTable) await addColumns(session, modes, trialTable, newColumns);

  const target = await resolveTarget(session, trialTable ?? table.sql, streamColumns, spec);
  const appendsToOldRows = newDefinition === undefined && spec.mode === 'append' && !clearsTable;
  const steps = { scripts, createSql, clearSql, newColumns };
  return { session, modes, table, target, ...steps, replaces, isReversible, appendsToOldRows, trialTable };
}
