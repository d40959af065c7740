/** What `--list` and `--describe` read from `information_schema`. */
import type { FieldPacket } from 'mysql2';
import type { Source } from '../../../pipeline/source.js';
import { createTableListing } from '../../../sql/table-listing.js';
import type { ConnectionConfig } from '../connection/config.js';
import { Session, type SessionOptions } from '../connection/session.js';
import { quoteLiteral, quoteTableName } from '../dialect.js';

const PLAIN_NAME = /^[\p{L}\p{N}_$]+$/u;
const LIST_SQL = `
  select table_name, if(table_type like '%VIEW', 'view', 'table'), nullif(table_rows, 0), table_schema, database() is null
  from information_schema.tables
  where table_type <> 'SEQUENCE' and (table_schema = database()
     or database() is null and table_schema not in ('information_schema', 'mysql', 'performance_schema', 'sys'))
  order by table_schema, table_name`;

/** The tables and views of the default database, or without one, those of every database but the system's. */
export async function listTables(configs: readonly ConnectionConfig[], options: SessionOptions): Promise<Source> {
  await using session = await Session.open(configs, options);
  const rows = (await session.query(LIST_SQL)).map(([name, kind, rowCount, schema, isQualified]) => {
    const database = isQualified === '1' ? schema! : undefined;
    const parts = [database ?? [], name!].flat();
    const isPlain = parts.every((part) => PLAIN_NAME.test(part));
    return [isPlain ? parts.join('.') : quoteTableName({ database, name: name! }), kind, rowCount, schema];
  });
  return createTableListing(rows);
}

/** The declared type of each field that is a column of a table or view. The server declares none for an expression. */
export async function listSourceTypes(
  session: Session,
  fields: readonly FieldPacket[],
): Promise<(string | undefined)[]> {
  const typesByTable = new Map<string, Map<string, string>>();
  const sourceTypes: (string | undefined)[] = [];
  for (const { schema = '', orgTable, orgName } of fields) {
    const condition = `table_schema = ${quoteLiteral(schema)} and table_name = ${quoteLiteral(orgTable)}`;
    if (!typesByTable.has(condition)) {
      const rows = await session.query(
        `select lower(column_name), column_type from information_schema.columns where ${condition}`,
      );
      typesByTable.set(condition, new Map(rows as [string, string][]));
    }
    sourceTypes.push(typesByTable.get(condition)!.get(orgName.toLowerCase()));
  }
  return sourceTypes;
}
