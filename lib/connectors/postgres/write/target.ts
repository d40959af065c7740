/** The table that a load writes to, and the mapping of the stream's columns to it. */
import type { Sink } from '../../../pipeline/sink.js';
import type { Column } from '../../../records/columns.js';
import { composeTransforms, createColumnTransform } from '../../../records/convert/transforms.js';
import type { SchemaDrift } from '../../../records/counters.js';
import { splitColumnLists } from '../../../sql/column-names.js';
import { matchTableColumns } from '../../../sql/match-table.js';
import { unquoteIdentifier } from '../../../sql/quote.js';
import { findAbsentColumns } from '../../../sql/schema-drift.js';
import type { LoadSpec } from '../../../sql/write-options.js';
import type { Session } from '../connection/session.js';
import { buildOid, DIALECT } from '../dialect.js';
import { planAddColumns, planCreateTable } from './ddl.js';
import { checkIdentifierLengths, resolveTableName, type TableName } from './identifiers.js';
import { describeInputColumns, type InputColumn } from './input-columns.js';
import { excludeOtherLoads } from './locks.js';

export interface TargetOptions extends LoadSpec {
  warn: (message: string) => void;
  /** Lets the upstream stages finish, and so release their locks. */
  drainInput: () => Promise<void>;
}

export interface ColumnMapping {
  /** The table, as SQL. */
  name: string;
  /** The columns that the stream supplies, in its order. The others get their defaults. */
  columns: InputColumn[];
  /** For each of `columns`, the index of the stream column that supplies it. */
  sourceIndexes: number[] | undefined;
  drift: SchemaDrift;
}

export interface TargetTable extends ColumnMapping {
  /** COPY ignores rules, and rejects views and row-level security. */
  supportsCopy: boolean;
}

/** Creates the table or adds its missing columns, where the options allow that. */
export async function resolveTarget(
  session: Session,
  streamColumns: readonly Column[],
  options: TargetOptions,
): Promise<TargetTable> {
  const table = await resolveTableName(session, options.table);
  if (!table.exists) {
    const { sql } = await planCreateTable(session, table, streamColumns, options);
    // Of two concurrent CREATE TABLE IF NOT EXISTS, the second would fail on the catalog's unique index.
    await excludeOtherLoads(session, table);
    await session.query(sql);
  }
  const addedColumns = await addColumns(session, table, streamColumns, options);
  const [[name, supportsCopy]] = (await session.query(
    `select oid::regclass::text, relkind <> 'v' and not row_security_active(oid)
            and not exists (select from pg_rewrite where ev_class = pg_class.oid and ev_type = '3')
     from pg_class where oid = ${buildOid(table.sql)}`,
  )) as string[][];
  const columns = await describeInputColumns(session, name);
  const mapping = await mapColumns(session, streamColumns, { name, columns, addedColumns }, options);
  return { ...mapping, supportsCopy: supportsCopy === 't' };
}

/** Returns the columns that it added. */
async function addColumns(
  session: Session,
  table: TableName,
  streamColumns: readonly Column[],
  options: TargetOptions,
): Promise<Column[]> {
  if (!(await planAddColumns(session, table, streamColumns, options))) return [];
  // ALTER TABLE blocks the table's readers until the commit, which must not then wait for a slow source.
  await options.drainInput();
  await excludeOtherLoads(session, table);
  // A concurrent load may have added some of the columns by now.
  const change = await planAddColumns(session, table, streamColumns, options);
  if (change) await session.query(change.sql);
  return change?.columns ?? [];
}

/** `table.columns` includes `table.addedColumns`. */
export async function mapColumns(
  session: Session,
  streamColumns: readonly Column[],
  table: { name: string; columns: InputColumn[]; addedColumns: readonly Column[] },
  options: TargetOptions,
): Promise<ColumnMapping> {
  const { name } = table;
  const entries = splitColumnLists(
    DIALECT,
    options.columns,
    table.columns.map((column) => column.name),
  );
  const byPosition = options.byPosition || entries.length > 0;
  const usedNames = byPosition ? entries.map(unquoteIdentifier) : streamColumns.map((column) => column.name);
  await checkIdentifierLengths(session, 'the column name', usedNames);
  const match = matchTableColumns(DIALECT, streamColumns, table.columns, { ...options, tableName: name });
  const suppliable = table.columns.filter(({ isGenerated, isSerial }) => !isGenerated && !isSerial);
  const drift = {
    addedColumns: table.addedColumns.map((column) => column.name),
    absentColumns: findAbsentColumns(suppliable, match.columns, options),
  };
  return { name, ...match, drift };
}

/** The members of a sink by which the gate converts the stream to the table's columns. */
export function getSinkConversion({
  columns,
  sourceIndexes,
  drift,
}: ColumnMapping): Pick<Sink, 'targets' | 'sourceIndexes' | 'validate' | 'getSchemaDrift'> {
  return {
    targets: columns,
    sourceIndexes,
    validate: composeTransforms(
      columns.map(({ name, toServer }, index) => toServer && createColumnTransform(index, name, toServer)),
    ),
    getSchemaDrift: () => drift,
  };
}
