import type { Source } from '../../../pipeline/source.js';
import { createTableListing } from '../../../sql/table-listing.js';
import type { ConnectionConfig } from '../connection/config.js';
import { Session, type SessionOptions } from '../connection/session.js';

/**
 * Unless a name starts with a quote, `--table` reads a bracket in it as a range. `reltuples` is -1 until a table is
 * analyzed, and before PostgreSQL 14 it is 0.
 */
const LIST_SQL = `
  select case when strpos(nspname || relname, '[') = 0 then pg_class.oid::regclass::text
              else format('"%s"."%s"', replace(nspname, '"', '""'), replace(relname, '"', '""')) end,
         case when relispartition then 'partition' when relkind = 'v' then 'view'
              when relkind = 'm' then 'materialized view' when relkind = 'f' then 'foreign table' else 'table' end,
         case when reltuples > 0 then reltuples::bigint end, nspname
  from pg_class join pg_namespace on pg_namespace.oid = relnamespace
  where relkind in ('r', 'p', 'v', 'm', 'f') and nspname !~ '^(pg_|information_schema$)'
    and has_schema_privilege(relnamespace, 'usage') and has_any_column_privilege(pg_class.oid, 'select')
  order by nspname, relname`;

/** The tables and views that the role may read, except the system catalogs. */
export async function listTables(configs: readonly ConnectionConfig[], options: SessionOptions): Promise<Source> {
  await using session = await Session.open(configs, 'begin read only', options);
  return createTableListing(await session.query(LIST_SQL));
}
