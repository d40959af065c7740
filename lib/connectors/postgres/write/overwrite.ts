/** The DELETE of `--mode overwrite`, which must remove every row of its table and no row of another. */
import { CommandError } from '../../../util/errors.js';
import type { Session } from '../connection/session.js';
import { buildOid } from '../dialect.js';
import { selectWithPartitions } from './hierarchy.js';

const REMEDY = "use --mode upsert, or delete explicitly with --pre-sql 'delete from @table'";
/** TRIGGER_TYPE_DELETE in `pg_trigger.tgtype`. */
const DELETE_TRIGGER_BIT = 8;

/** Unlike TRUNCATE, DELETE lets other sessions, including the pipeline's reader, see the old rows until the commit. */
export async function deleteAllRows(session: Session, table: string): Promise<void> {
  const [[isForeign, canSelect, hasDeleteActions]] = await session.query(
    `select relkind = 'f', has_any_column_privilege(oid, 'select'),
            exists (select from pg_rewrite where ev_class in (${selectWithPartitions(table)}) and ev_type = '4')
            or exists (${selectDeleteTriggers(table)})
     from pg_class where oid = ${buildOid(table)}`,
  );
  // This blocks writers other than overwrites, and new foreign keys and triggers. A foreign table cannot be locked.
  if (isForeign === 'f') await session.query(`lock table ${table} in share row exclusive mode`);
  await checkOverwrite(session, table);

  const deletion = `delete from ${table}`;
  await (hasDeleteActions === 't' ? runWithCascadeCheck(session, table, deletion) : session.query(deletion));
  if ((canSelect === 't' || hasDeleteActions === 't') && (await hasRows(session, table))) {
    throw new CommandError(`cannot overwrite ${table}: a rule, trigger or policy kept old rows from being deleted`);
  }
}

/** Throws if the catalog shows that a DELETE would change another table, or may miss rows. */
export async function checkOverwrite(session: Session, table: string): Promise<void> {
  await checkDependentTables(session, table);
  await checkRowSecurity(session, table);
}

/** Call before the commit, at which deferred triggers of the DELETE would otherwise run unchecked. */
export async function runDeferredDeleteTriggers(session: Session, table: string): Promise<void> {
  const hasTriggers = await session.queryValue(`select exists (${selectDeleteTriggers(table)} and tgdeferrable)`);
  if (hasTriggers === 't') await runWithCascadeCheck(session, table, 'set constraints all immediate');
}

function selectDeleteTriggers(table: string): string {
  return `select from pg_trigger
          where tgrelid in (${selectWithPartitions(table)}) and not tgisinternal and tgtype & ${DELETE_TRIGGER_BIT} <> 0`;
}

/** Runs `sql`, and fails if it changed a table other than `table`. A trigger's effect is known only afterwards. */
async function runWithCascadeCheck(session: Session, table: string, sql: string): Promise<void> {
  const changesBefore = await listChangedTables(session, table);
  await session.query(sql);
  for (const [other, state] of await listChangedTables(session, table)) {
    if (state !== changesBefore.get(other)) throw createCascadeError(table, other, 'a trigger or rule');
  }
}

export async function hasRows(session: Session, table: string): Promise<boolean> {
  return (await session.queryValue(`select exists (select from ${table})`)) === 't';
}

function createCascadeError(table: string, other: string, mechanism: string): CommandError {
  return new CommandError(`emptying ${table} would also change ${other}, through ${mechanism}; ${REMEDY}`);
}

async function checkDependentTables(session: Session, table: string): Promise<void> {
  const rows = await session.query(
    `with members as (${selectWithPartitions(table)})
     select dependent::regclass::text, mechanism
     from (select conrelid, confrelid, 'its foreign key' from pg_constraint where confdeltype in ('c', 'n', 'd')
           union all
           select inhrelid, inhparent, 'inheritance' from pg_inherits) as links(dependent, referenced, mechanism)
     where referenced in (table members) and dependent not in (table members) order by dependent limit 1`,
  );
  for (const [other, mechanism] of rows) throw createCascadeError(table, other!, mechanism!);
}

/** Rows that a policy hides survive the DELETE, and no query of this role can find them. */
async function checkRowSecurity(session: Session, table: string): Promise<void> {
  const mayHideRows = await session.queryValue(
    `select row_security_active(${buildOid(table)})
            and not coalesce(bool_or(polpermissive and is_true) and bool_and(polpermissive or is_true), false)
     from pg_policy, coalesce(pg_get_expr(polqual, polrelid) = 'true', not polpermissive) as is_true
     where polrelid = ${buildOid(table)} and polcmd in ('*', 'r')
       and exists (select from unnest(polroles) as role where role = 0 or pg_has_role(nullif(role, 0), 'usage'))`,
  );
  if (mayHideRows === 't') {
    throw new CommandError(
      `cannot overwrite ${table}: row-level security may hide old rows, which would not be deleted; ${REMEDY}`,
    );
  }
}

/**
 * The other tables in which this session has deleted or updated rows, each with a text that changes when it does so
 * again. Inserts, as into an audit log, destroy nothing. TRUNCATE, and writes that the server does not count, show
 * only as locks.
 */
async function listChangedTables(session: Session, table: string): Promise<Map<string, string>> {
  const rows = await session.query(
    `with locks as (select relation, mode from pg_locks where pid = pg_backend_pid() and relation is not null)
     select oid::regclass::text, concat_ws(' ', row_count, is_locked, relfilenode)
     from pg_class, lateral (
       select pg_stat_get_xact_tuples_deleted(oid) + pg_stat_get_xact_tuples_updated(oid) as row_count,
              (oid, case when relkind = 'r' and current_setting('track_counts')::bool
                         then 'AccessExclusiveLock' else 'RowExclusiveLock' end) in (table locks) as is_locked
     ) as changes
     where relkind in ('r', 'f') and relpersistence <> 't' and relnamespace <> 'pg_catalog'::regnamespace
       and oid not in (${selectWithPartitions(table)}) and (row_count > 0 or is_locked)`,
  );
  return new Map(rows as [string, string][]);
}
