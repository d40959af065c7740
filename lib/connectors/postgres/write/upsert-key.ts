/** The key on which an upsert matches, and the columns that it sets. */
import { requireColumn, splitColumnLists } from '../../../sql/column-names.js';
import type { LoadSpec } from '../../../sql/write-options.js';
import { CommandError } from '../../../util/errors.js';
import type { Session } from '../connection/session.js';
import { buildOid, buildTextArray, DIALECT, quoteIdentifier } from '../dialect.js';
import { listUniqueKeys } from '../tables.js';
import type { ColumnMapping } from './target.js';

/** A key column and how its unique index compares it, each part as SQL. */
export interface KeyColumn {
  name: string;
  collation: string;
  equals: string;
  nullsAreEqual: boolean;
}

export interface ConflictKey {
  columns: KeyColumn[];
  supportsOnConflict: boolean;
}

export async function resolveUpsertKey(
  session: Session,
  table: ColumnMapping,
  options: LoadSpec,
): Promise<{ key: ConflictKey; updatedColumns: string[] }> {
  const loadedNames = table.columns.map(({ name }) => name);
  const resolveColumn = (name: string): string =>
    requireColumn(DIALECT, name, loadedNames, `the stream for ${table.name}`);
  const keys = (
    options.keys.length > 0 ? splitColumnLists(DIALECT, options.keys) : await getPrimaryKey(session, table.name)
  ).map(resolveColumn);
  const listed = splitColumnLists(DIALECT, options.updateColumns).map(resolveColumn);
  const others = table.columns.filter(({ name, isIdentity }) => !isIdentity && !keys.includes(name));
  const updatedColumns =
    options.onConflict === 'ignore' ? [] : listed.length > 0 ? listed : others.map(({ name }) => name);
  return { key: await describeKey(session, table.name, keys), updatedColumns };
}

export function createMissingKeyError(table: string): CommandError {
  return new CommandError(`${table} has no primary key; name the columns to match with --key`);
}

async function getPrimaryKey(session: Session, name: string): Promise<string[]> {
  const primary = (await listUniqueKeys(session, name)).find((key) => key.isPrimary);
  if (!primary) throw createMissingKeyError(name);
  return primary.columns;
}

/** Views and foreign tables have no indexes, so their keys compare with `=`. */
async function describeKey(session: Session, table: string, keys: readonly string[]): Promise<ConflictKey> {
  const [[hasIndexes, hasRules]] = await session.query(
    `select relkind in ('r', 'p'), exists (select from pg_rewrite where ev_class = pg_class.oid and ev_type in ('2', '3'))
     from pg_class where oid = ${buildOid(table)}`,
  );
  if (hasIndexes === 'f') {
    const columns = keys.map((key) => ({
      name: quoteIdentifier(key),
      collation: '',
      equals: '=',
      nullsAreEqual: false,
    }));
    return { columns, supportsOnConflict: false };
  }
  const rows = await session.query(
    `select json_agg(json_build_object(
              'name', '"' || replace(attname, '"', '""') || '"',
              'collation', coalesce((select format(' collate %s.%I', collnamespace::regnamespace, collname)
                                     from pg_collation where oid = indcollation[position]), ''),
              'equals', (select format('operator(%s.%s)', oprnamespace::regnamespace, oprname)
                         from pg_opclass join pg_amop on amopfamily = opcfamily and amopstrategy = 3
                                                     and amoplefttype = opcintype and amoprighttype = opcintype
                         join pg_operator on pg_operator.oid = amopopr where pg_opclass.oid = indclass[position]),
              'nullsAreEqual', not attnotnull and (to_jsonb(pg_index) ->> 'indnullsnotdistinct')::bool is true)),
            bool_and(indimmediate)
     from pg_index cross join generate_series(0, indnkeyatts - 1) as position
     left join pg_attribute on attrelid = indrelid and attnum = indkey[position]
     where indrelid = ${buildOid(table)} and indisunique and indisvalid and indpred is null
     group by indexrelid
     having array_agg(attname::text) <@ ${buildTextArray(keys)} and array_agg(attname::text) @> ${buildTextArray(keys)}
     -- Of several indexes, the one that treats the most values as equal decides.
     order by bool_or(indcollation[position] <> attcollation) desc, indexrelid desc limit 1`,
  );
  if (rows.length === 0) {
    throw new CommandError(`${table} has no unique index on exactly (${keys.join(', ')}); create one, or change --key`);
  }
  const [columns, isImmediate] = rows[0];
  return { columns: JSON.parse(columns!) as KeyColumn[], supportsOnConflict: isImmediate === 't' && hasRules === 'f' };
}
