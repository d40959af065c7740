/** `--dry-run`: the rows go to a temporary table, in a transaction that is never committed. */
import { createDryRunSink, formatPlannedRemark, formatPlannedStatement } from '../../../pipeline/dry-run.js';
import type { Sink } from '../../../pipeline/sink.js';
import type { Column } from '../../../records/columns.js';
import { parseScripts } from '../../../sql/scripts.js';
import { formatCount } from '../../../util/errors.js';
import { Session } from '../connection/session.js';
import { DIALECT, quoteIdentifier } from '../dialect.js';
import { attemptQuery } from './attempt-query.js';
import { planCreateTable } from './ddl.js';
import { resolveTableName, type TableName } from './identifiers.js';
import { Loader } from './loader.js';
import { planExistingTable, planNewTable } from './plan.js';
import { mayRedefineTable, planScripts } from './scripts.js';
import type { WriteOptions } from './sink.js';
import { getSinkConversion } from './target.js';

/** The part of a dry run that concerns the table and the rows, with the lines to print for it. */
type TableTrial = Partial<Sink> & { lines: string[] };

export async function openDryRunSink(streamColumns: readonly Column[], options: WriteOptions): Promise<Sink> {
  const [preSql, postSql] = [options.preSql, options.postSql].map((scripts) => parseScripts(DIALECT, scripts));
  await using cleanup = new AsyncDisposableStack();
  const session = cleanup.use(await Session.open(options.configs, 'begin', options));
  const table = await resolveTableName(session, options.table);
  const scripts = await planScripts(session, preSql, postSql, options.table, table);
  const prepare = mayRedefineTable(scripts.beforeRows, table) ? skipTrial : prepareTrial;
  const { lines, ...trial } = await prepare(session, table, streamColumns, options);

  const resources = cleanup.move();
  const sink = createDryRunSink({
    description: `${session.label} table ${table.sql}`,
    replaces: options.mode === 'overwrite' || scripts.mayRemoveRows,
    createsTable: options.create && !table.exists,
    planCommit: (rowCount) => [
      ...scripts.beforeRows.map(formatPlannedStatement),
      ...lines,
      formatPlannedRemark(
        `would ${options.mode === 'upsert' ? 'upsert' : 'insert'} ${formatCount(rowCount, 'row')} into ${table.sql}`,
      ),
      ...[...scripts.afterRows, ...scripts.afterCommit].map(formatPlannedStatement),
    ],
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  });
  return { ...sink, ...trial };
}

async function skipTrial(
  session: Session,
  table: TableName,
  streamColumns: readonly Column[],
  options: WriteOptions,
): Promise<TableTrial> {
  options.warn(`--pre-sql may change the definition of ${table.sql}, so the rows are not checked against it`);
  const lines: string[] = [];
  if (options.create) {
    lines.push(formatPlannedStatement((await planCreateTable(session, table, streamColumns, options)).sql));
  }
  if (options.addsColumns) lines.push(formatPlannedRemark(`would add the columns that ${table.sql} lacks`));
  if (options.mode === 'overwrite') lines.push(formatPlannedRemark(`would delete all rows of ${table.sql}`));
  return { lines };
}

async function prepareTrial(
  session: Session,
  table: TableName,
  streamColumns: readonly Column[],
  options: WriteOptions,
): Promise<TableTrial> {
  // The rollback releases the locks of the inspection, so none is held while the rows arrive.
  await session.query('savepoint inspection');
  const planTable = table.exists ? planExistingTable : planNewTable;
  const { lines, mapping, trialDefinitions } = await planTable(session, table, streamColumns, options);
  await session.query('rollback to inspection');

  // It has the table's own name, which the server's errors quote.
  const trialTable = `pg_temp.${quoteIdentifier(table.name)}`;
  const error = await attemptQuery(session, `create table ${trialTable} (${trialDefinitions.join(', ')})`);
  if (error) {
    options.warn(`cannot create a temporary table, so the server does not check the rows: ${error.message}`);
    return { lines, ...getSinkConversion(mapping) };
  }
  // A read-only transaction can still write to a temporary table.
  await session.query('set transaction read only');
  const loader = new Loader(session, { ...mapping, supportsCopy: true }, undefined, trialTable);
  return { lines, ...getSinkConversion(mapping), stage: (batches, reporter) => loader.load(batches, reporter) };
}
