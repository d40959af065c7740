/** The temporary table into which a dry run loads, so that the server checks each value. */
import type { LoadSpec } from '../../../sql/write-options.js';
import type { Session } from '../connection/session.js';
import { buildOid, buildTextArray } from '../dialect.js';
import { selectWithPartitions } from './hierarchy.js';

/** TRIGGER_TYPE_ROW, TRIGGER_TYPE_BEFORE and TRIGGER_TYPE_INSERT in `pg_trigger.tgtype`. */
const BEFORE_INSERT_ROW_BITS = 7;

/**
 * The definitions of the `loadedNames` columns of `table`, and of the constraints that they alone decide. Defaults and
 * triggers are omitted, because they may have effects that a rollback does not undo.
 */
export async function listTrialDefinitions(
  session: Session,
  table: string,
  loadedNames: readonly string[],
  mode: LoadSpec['mode'],
): Promise<string[]> {
  // A trigger or a rule may repair or redirect a row that would violate a constraint.
  const mayRewriteRows = await session.queryValue(
    `select exists (select from pg_trigger where tgrelid in (${selectWithPartitions(table)})
                                             and tgtype & ${BEFORE_INSERT_ROW_BITS} = ${BEFORE_INSERT_ROW_BITS})
            or exists (select from pg_rewrite where ev_class = ${buildOid(table)} and ev_type = '3')`,
  );
  const checksConstraints = mayRewriteRows === 'f';
  // An upsert may repeat a key, and may omit a required column of existing rows.
  const checksNewRows = checksConstraints && mode !== 'upsert';
  const rows = await session.query(
    `with attributes as (
       select pg_attribute.*, attname::text = any (${buildTextArray(loadedNames)}) as is_loaded,
              attnotnull and not atthasdef and attidentity = '' and typdefault is null as is_required
       from pg_attribute join pg_type on pg_type.oid = atttypid
       where attrelid = ${buildOid(table)} and attnum > 0 and not attisdropped)
     select format('%I %s%s', attname, format_type(atttypid, atttypmod),
                   case when attnotnull and ${checksConstraints} then ' not null' end)
     from attributes where is_loaded or (is_required and ${checksNewRows})
     union all
     select format('constraint %I %s', conname, definition) from pg_constraint, pg_get_constraintdef(oid) as definition
     where conrelid = ${buildOid(table)} and conkey <@ array(select attnum from attributes where is_loaded)
       and (contype = 'c' and ${checksConstraints}
            or contype in ('p', 'u') and ${checksNewRows} and definition not like '% INCLUDE (%')`,
  );
  return rows.flat() as string[];
}
