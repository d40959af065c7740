/** What a load would do to its table, from the catalog alone. */
import { formatPlannedRemark, formatPlannedStatement } from '../../../pipeline/dry-run.js';
import type { Column } from '../../../records/columns.js';
import type { LoadSpec } from '../../../sql/write-options.js';
import { CommandError, formatCount } from '../../../util/errors.js';
import type { Session } from '../connection/session.js';
import { buildOid, quoteLiteral } from '../dialect.js';
import { buildColumnDefinition, planAddColumns, planCreateTable } from './ddl.js';
import type { TableName } from './identifiers.js';
import { describeInputColumns, describeNewColumns } from './input-columns.js';
import { checkOverwrite } from './overwrite.js';
import { type ColumnMapping, mapColumns, type TargetOptions } from './target.js';
import { listTrialDefinitions } from './trial-table.js';
import { createMissingKeyError, resolveUpsertKey } from './upsert-key.js';

/** Counting more would keep the table locked for long. */
const MAX_COUNTED_ROWS = 1_000_000;
/** `1 << CMD_INSERT`, in the result of `pg_relation_is_updatable`. */
const INSERT_EVENT_BIT = 8;

export interface TablePlan {
  /** The DDL and the remarks to print. */
  lines: string[];
  mapping: ColumnMapping;
  /** The columns and constraints of the trial table, as SQL. */
  trialDefinitions: string[];
}

export async function planNewTable(
  session: Session,
  table: TableName,
  streamColumns: readonly Column[],
  options: TargetOptions,
): Promise<TablePlan> {
  const { sql, columns, constraints } = await planCreateTable(session, table, streamColumns, options);
  const isUpsert = options.mode === 'upsert';
  if (isUpsert && constraints.length === 0) throw createMissingKeyError(table.sql);
  const schema = `(parse_ident(${quoteLiteral(table.qualified)}))[1]`;
  await requirePrivilege(session, `create ${table.sql}`, `has_schema_privilege(${schema}, 'create')`);
  const newTable = { name: table.sql, columns: await describeNewColumns(session, columns), addedColumns: [] };
  return {
    lines: [formatPlannedStatement(sql)],
    mapping: await mapColumns(session, streamColumns, newTable, options),
    trialDefinitions: [...columns.map(buildColumnDefinition), ...(isUpsert ? [] : constraints)],
  };
}

export async function planExistingTable(
  session: Session,
  table: TableName,
  streamColumns: readonly Column[],
  options: TargetOptions,
): Promise<TablePlan> {
  const { mode } = options;
  const name = table.sql;
  const change = await planAddColumns(session, table, streamColumns, options);
  const addedColumns = change?.columns ?? [];
  const columns = [
    ...(await describeInputColumns(session, name)),
    ...(await describeNewColumns(session, addedColumns)),
  ];
  const mapping = await mapColumns(session, streamColumns, { name, columns, addedColumns }, options);
  await checkInsertable(session, name);
  await checkPrivileges(session, name, mode, change !== undefined);
  if (mode === 'upsert') await resolveUpsertKey(session, mapping, options);
  if (mode === 'overwrite') await checkOverwrite(session, name);

  const lines = change ? [formatPlannedStatement(change.sql)] : [];
  if (mode === 'overwrite') lines.push(formatPlannedRemark(`would delete ${await describeRows(session, name)}`));
  const loadedNames = mapping.columns.map((column) => column.name);
  const definitions = await listTrialDefinitions(session, name, loadedNames, mode);
  return { lines, mapping, trialDefinitions: [...definitions, ...addedColumns.map(buildColumnDefinition)] };
}

async function checkInsertable(session: Session, table: string): Promise<void> {
  const events = Number(await session.queryValue(`select pg_relation_is_updatable(${buildOid(table)}, true)`));
  if (!(events & INSERT_EVENT_BIT)) throw new CommandError(`cannot insert into ${table}: it is not updatable`);
}

async function checkPrivileges(
  session: Session,
  table: string,
  mode: LoadSpec['mode'],
  isAltered: boolean,
): Promise<void> {
  const oid = buildOid(table);
  await requirePrivilege(session, `insert into ${table}`, `has_any_column_privilege(${oid}, 'insert')`);
  if (mode === 'overwrite') {
    await requirePrivilege(session, `delete from ${table}`, `has_table_privilege(${oid}, 'delete')`);
  }
  if (isAltered) {
    await requirePrivilege(
      session,
      `alter ${table}`,
      `pg_has_role(relowner, 'usage') from pg_class where oid = ${oid}`,
    );
  }
}

/** `selection` follows SELECT, and yields whether the role may perform `action`. */
async function requirePrivilege(session: Session, action: string, selection: string): Promise<void> {
  const [[role, isAllowed]] = await session.query(`select current_user, ${selection}`);
  if (isAllowed === 'f') throw new CommandError(`permission denied: the role ${role} may not ${action}`);
}

async function describeRows(session: Session, table: string): Promise<string> {
  const canSelect = await session.queryValue(`select has_any_column_privilege(${buildOid(table)}, 'select')`);
  if (canSelect === 'f') return `all rows of ${table}`;
  const rowCount = Number(
    await session.queryValue(`select count(*) from (select from ${table} limit ${MAX_COUNTED_ROWS}) as counted`),
  );
  return `${rowCount === MAX_COUNTED_ROWS ? 'at least' : 'the'} ${formatCount(rowCount, 'row')} of ${table}`;
}
