/** What a load needs to know about a table. */
import { CommandError, quoteValue, UsageError } from '../../../util/errors.js';
import type { Session } from '../connection/session.js';
import { parseTableName, quoteLiteral, quoteTableName } from '../dialect.js';

export interface CatalogTable {
  database: string;
  name: string;
  /** The qualified name, as SQL. */
  sql: string;
  exists: boolean;
  isTransactional: boolean;
}

export interface TableColumn {
  name: string;
  sqlType: string;
  isGenerated: boolean;
  isInvisible: boolean;
  isAutoIncrement: boolean;
}

export async function findTable(session: Session, text: string): Promise<CatalogTable> {
  const parsed = parseTableName(text);
  if (!parsed) throw new UsageError(`expected a table name such as orders or shop.orders, got ${quoteValue(text)}`);
  const { name } = parsed;
  const database = parsed.database ?? (await session.query('select database()'))[0][0];
  if (!database) throw new UsageError(`no database is selected for the table ${name}; name one in --url or --table`);
  const rows = await session.query(
    `select t.table_type, e.transactions from information_schema.tables as t
     left join information_schema.engines as e on e.engine = t.engine
     where t.table_schema = ${quoteLiteral(database)} and t.table_name = ${quoteLiteral(name)}`,
  );
  const [tableType, transactions] = rows.at(0) ?? [];
  // The engine of a view's tables is unknown, and so is whether a load could be rolled back.
  if (tableType?.includes('VIEW')) throw new CommandError(`${database}.${name} is a view; load its table instead`);
  const sql = quoteTableName({ database, name });
  return { database, name, sql, exists: rows.length > 0, isTransactional: transactions === 'YES' };
}

/** `table` is SQL, and may be temporary. */
export async function listColumns(session: Session, table: string): Promise<TableColumn[]> {
  return ((await session.query(`show columns from ${table}`)) as string[][]).map(([name, sqlType, , , , extra]) => ({
    name,
    sqlType,
    isGenerated: /(?:virtual|stored|persistent) generated/i.test(extra),
    isInvisible: /invisible/i.test(extra),
    isAutoIncrement: /auto_increment/i.test(extra),
  }));
}

/** The column names of each unique index. An expression has an empty name. */
export async function listUniqueKeys(session: Session, table: string): Promise<string[][]> {
  const parts = (await session.query(`show index from ${table}`)).filter(([, isNonUnique]) => isNonUnique === '0');
  const indexes = Map.groupBy(parts, ([, , indexName]) => indexName);
  return Array.from(indexes.values(), (rows) => rows.map(([, , , , columnName]) => columnName ?? ''));
}

/** Throws if deleting the rows of `table` would change another table, through a foreign key. */
export async function checkNoCascade(session: Session, { database, name }: CatalogTable): Promise<void> {
  const [child] = await session.query(
    `select concat(constraint_schema, '.', table_name), delete_rule from information_schema.referential_constraints
     where unique_constraint_schema = ${quoteLiteral(database)} and referenced_table_name = ${quoteLiteral(name)}
       and delete_rule in ('CASCADE', 'SET NULL') and @@foreign_key_checks
       and not (constraint_schema = unique_constraint_schema and table_name = referenced_table_name)`,
  );
  if (!child) return;
  throw new CommandError(
    `emptying ${database}.${name} would change ${child[0]}, whose foreign key has ON DELETE ${child[1]}; use --mode upsert, or a DELETE in --pre-sql`,
  );
}

/** Throws if DELETE would run a trigger, which TRUNCATE would not. */
export async function checkNoDeleteTrigger(session: Session, { database, name }: CatalogTable): Promise<void> {
  const [trigger] = await session.query(
    `select trigger_name from information_schema.triggers where event_manipulation = 'DELETE'
     and event_object_schema = ${quoteLiteral(database)} and event_object_table = ${quoteLiteral(name)}`,
  );
  if (!trigger) return;
  throw new CommandError(
    `TRUNCATE runs as DELETE so that it can be rolled back, which would fire the trigger ${trigger[0]} of ${database}.${name}; write DELETE to allow that`,
  );
}
