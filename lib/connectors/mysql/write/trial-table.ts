/** The temporary table in which rows are checked, where the real load could not be rolled back. */
import type { Column } from '../../../records/columns.js';
import { requireColumn, splitColumnLists } from '../../../sql/column-names.js';
import { withLocation } from '../../../sql/errors.js';
import { normalizeStatement } from '../../../sql/scripts.js';
import { CommandError } from '../../../util/errors.js';
import type { Session } from '../connection/session.js';
import {
  DIALECT,
  parseIdentifier,
  parseTableName,
  quoteIdentifier,
  quoteTableName,
  TABLE_NAME_PATTERN,
  tokenizer,
} from '../dialect.js';
import { findTable, listUniqueKeys, type CatalogTable } from './catalog.js';
import { getSqlType } from './columns.js';
import type { MysqlLoadSpec } from './target.js';

const TRIAL_TABLE_NAME = 'datax_pipes_trial';
const CREATE_TABLE = new RegExp(
  `^create\\s+(?:or\\s+replace\\s+)?table\\s+(?<ifNotExists>if\\s+not\\s+exists\\s+)?(?<name>${TABLE_NAME_PATTERN})\\s*(?<definition>.*)$`,
  'is',
);
const DROP_TABLE = /^drop\s+table\s+(?:if\s+exists\s+)?(?<names>.*)$/is;
/** A temporary table cannot have some of these, and the others reject no row. */
const OMITTED_DEFINITION = /^(?:(?:constraint (?:.+ )?)?foreign key|fulltext|spatial|key|index)\b/;
const KEPT_OPTION = /\b(?:auto_increment|charset|character\s+set|collate)\s*=?\s*\w+/gi;

export function buildCreateStatement(
  table: CatalogTable,
  streamColumns: readonly Column[],
  spec: MysqlLoadSpec,
): string {
  const listed = splitColumnLists(DIALECT, spec.columns).map(parseIdentifier);
  const names = streamColumns.map((column, index) => listed[index] ?? column.name);
  const keys = splitColumnLists(DIALECT, spec.keys).map((key) => requireColumn(DIALECT, key, names, 'the stream'));
  const definitions = streamColumns.map(
    (column, index) => `${quoteIdentifier(names[index])} ${getSqlType(column, keys.includes(names[index]))}`,
  );
  if (keys.length > 0) definitions.push(`primary key (${keys.map(quoteIdentifier).join(', ')})`);
  const options = 'engine=InnoDB charset=utf8mb4 collate=utf8mb4_bin';
  return `create table if not exists ${table.sql} (${definitions.join(', ')}) ${options}`;
}

/** The text after the name in the CREATE TABLE that will define `table` once `statements` have run, if any will. */
export function findNewDefinition(table: CatalogTable, statements: readonly string[]): string | undefined {
  const isTarget = (text: string): boolean => {
    const { database = table.database, name } = parseTableName(text) ?? {};
    return database === table.database && name === table.name;
  };
  let { exists } = table;
  let definition: string | undefined;
  for (const statement of statements) {
    if (tokenizer.splitSql(DROP_TABLE.exec(statement)?.groups!.names ?? '', ',').some(isTarget)) exists = false;
    const created = CREATE_TABLE.exec(statement)?.groups;
    if (!created || !isTarget(created.name) || (exists && created.ifNotExists)) continue;
    ({ definition } = created);
    exists = true;
  }
  return definition;
}

/** Creates an empty InnoDB table with the columns, unique keys and checks of `table`, and returns its name as SQL. */
export async function createTrialTable(session: Session, table: CatalogTable, newDefinition?: string): Promise<string> {
  const model = /^\(?\s*like\s+([^)]+)\)?$/i.exec(newDefinition ?? '')?.[1];
  let definition = newDefinition;
  if (definition === undefined || model) {
    const { sql } = model ? await findTable(session, model) : table;
    [[, definition]] = (await session.query(`show create table ${sql}`)) as string[][];
  } else if (!definition.startsWith('(')) {
    throw new CommandError(
      `the columns of ${table.name} are unknown until --pre-sql has run; list them in its CREATE TABLE`,
    );
  }
  const [body, tableOptions] = splitDefinition(definition);
  const entries = tokenizer
    .splitSql(body, ',')
    .filter((entry) => !OMITTED_DEFINITION.test(normalizeStatement(DIALECT, entry)));
  const options = tableOptions.replaceAll(/'(?:[^'\\]|\\.)*'/gs, '').match(KEPT_OPTION) ?? [];
  const name = quoteTableName({ database: table.database, name: TRIAL_TABLE_NAME });
  await session
    .execute(`create temporary table ${name} (${entries.join(', ')}) engine=InnoDB ${options.join(' ')}`)
    .catch((error: unknown) => {
      throw withLocation(error, `cannot create a temporary table in which to check the rows for ${table.name}`);
    });
  return name;
}

/** The text inside the first pair of parentheses, and the text after it. */
function splitDefinition(definition: string): [string, string] {
  let [depth, bodyStart] = [0, 0];
  for (const { text, start, end } of tokenizer.scanTokens(definition)) {
    if (text === '(' && depth++ === 0) bodyStart = end;
    if (text === ')' && --depth === 0) return [definition.slice(bodyStart, start), definition.slice(end)];
  }
  return [definition.slice(bodyStart), ''];
}

/** Returns an error message if a checked row has the unique key of a row in `table`. */
export async function findDuplicate(
  session: Session,
  table: CatalogTable,
  trialTable: string,
): Promise<string | undefined> {
  for (const key of (await listUniqueKeys(session, trialTable)).filter((names) => !names.includes(''))) {
    const list = key.map(quoteIdentifier).join(', ');
    const [duplicate] = await session.query(
      `select ${list} from ${trialTable} join ${table.sql} using (${list}) limit 1`,
    );
    if (!duplicate) continue;
    return `${table.name} already has a row with (${key.join(', ')}) = (${duplicate.join(', ')}); use --mode ignore, replace or upsert`;
  }
  return undefined;
}
