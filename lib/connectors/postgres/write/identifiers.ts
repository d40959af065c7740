/** The names in a load's options. The server silently truncates a long one, which may then name another object. */
import { CommandError, quoteValue } from '../../../util/errors.js';
import type { Session } from '../connection/session.js';
import { buildTextArray } from '../dialect.js';
import { getNameCandidates } from '../tables.js';

/** The server measures them, because its limit counts bytes in the database's encoding. */
export async function checkIdentifierLengths(session: Session, kind: string, names: readonly string[]): Promise<void> {
  if (names.length === 0) return;
  const rows = await session.query(
    `select given, octet_length(given), current_setting('max_identifier_length')
     from unnest(${buildTextArray(names)}) as given where given::name::text <> given limit 1`,
  );
  for (const [name, byteCount, maxBytes] of rows) {
    throw new CommandError(
      `${kind} ${quoteValue(name!, 200)} has ${byteCount} bytes, over PostgreSQL's limit of ${maxBytes} bytes; use a shorter name`,
    );
  }
}

export interface TableName {
  /** Without its schema or quotes. */
  name: string;
  /** As SQL, quoted only where necessary. */
  sql: string;
  /** As SQL, with the schema in which the table would be created. */
  qualified: string;
  exists: boolean;
}

/** The interpretation of `--table` that names a table, or else the first whose schema exists. */
export async function resolveTableName(session: Session, given: string): Promise<TableName> {
  const rows = await session.query(
    `select to_json(path), (select string_agg(quote_ident(part), '.') from unnest(path) as part),
            concat_ws('.', quote_ident(schema), quote_ident(path[cardinality(path)])),
            path::name[]::text[] = path and to_regclass(candidate) is not null,
            cardinality(path) > 1 and schema in (select nspname::text from pg_namespace)
     from unnest(${buildTextArray(getNameCandidates(given))}) with ordinality as candidates(candidate, rank),
          parse_ident(candidate) as path, coalesce(path[cardinality(path) - 1], current_schema::text) as schema
     order by 4 desc, 5 desc, rank limit 1`,
  );
  if (rows.length === 0) throw new CommandError(`--table: expected a table name, got ${quoteValue(given)}`);
  const [path, sql, qualified, exists] = rows[0] as string[];
  const parts = JSON.parse(path) as string[];
  await checkIdentifierLengths(session, '--table: the name', parts);
  return { name: parts.at(-1)!, sql, qualified, exists: exists === 't' };
}
