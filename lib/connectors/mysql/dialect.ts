/** MySQL's lexical syntax and quoting. */
import type { SqlDialect } from '../../sql/dialect.js';
import type { FromItem } from '../../sql/select.js';
import { SqlTokenizer } from '../../sql/tokenizer.js';

export const tokenizer = new SqlTokenizer({
  hasBackslashEscapes: true,
  hasBackticks: true,
  hasExtendedIdentifiers: true,
  hasMysqlComments: true,
});

export const quoteIdentifier = (name: string): string => `\`${name.replaceAll('`', '``')}\``;

export function parseIdentifier(text: string): string {
  return /^`.*`$/s.test(text) ? text.slice(1, -1).replaceAll('``', '`') : text;
}

export const DIALECT: SqlDialect = { tokenizer, quoteIdentifier, parseIdentifier, ignoresColumnCase: true };

/** A hexadecimal literal has the same value under every `sql_mode`. */
export function quoteLiteral(text: string): string {
  return `_utf8mb4 x'${Buffer.from(text).toString('hex')}'`;
}

export interface TableName {
  database: string | undefined;
  name: string;
}

/** The source of a pattern for `name` or `database.name`, with or without backticks. It captures both parts. */
export const TABLE_NAME_PATTERN = '(?:((?:`[^`]+`)+|[^\\s`.(),]+)\\.)?((?:`[^`]+`)+|[^\\s`.(),]+)';

/** Returns undefined if `text` is not just a name. */
export function parseTableName(text: string): TableName | undefined {
  const [, database, name] = new RegExp(`^${TABLE_NAME_PATTERN}$`).exec(text.trim()) ?? [];
  return name ? { database: database && parseIdentifier(database), name: parseIdentifier(name) } : undefined;
}

export function quoteTableName({ database, name }: TableName): string {
  return database === undefined ? quoteIdentifier(name) : `${quoteIdentifier(database)}.${quoteIdentifier(name)}`;
}

export function toFromItem(text: string): FromItem {
  const name = parseTableName(text);
  return { sql: name ? quoteTableName(name) : text, isTable: name !== undefined };
}
