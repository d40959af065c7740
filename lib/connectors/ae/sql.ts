/** SQL that is common to Trino, Presto and DuckDB. */
import type { SqlDialect } from '../../sql/dialect.js';
import { quoteIdentifier, unquoteIdentifier } from '../../sql/quote.js';
import { SqlTokenizer } from '../../sql/tokenizer.js';
import { UsageError } from '../../util/errors.js';

export { quoteIdentifier, quoteLiteral } from '../../sql/quote.js';

const tokenizer = new SqlTokenizer();

export const DIALECT: SqlDialect = {
  tokenizer,
  quoteIdentifier,
  parseIdentifier: unquoteIdentifier,
  ignoresColumnCase: true,
};

const QUERY_KEYWORDS = ['select', 'with', 'values', 'table', 'from'];
/** The tokens that can precede the statement in `EXPLAIN ANALYZE VERBOSE (TYPE DISTRIBUTED, FORMAT JSON) …`. */
const EXPLAIN_WORDS =
  'explain analyze verbose ( ) , type logical distributed validate io format text graphviz json'.split(' ');

/** Removes trailing semicolons and comments. Leading ones stay, so that the server's line numbers match the input. */
export function extractSingleStatement(text: string): string {
  // SQL copied from a web page, such as the vendor's own example, has no-break spaces between its words.
  const sql = tokenizer.normalizeSpaces(text);
  const tokens = [...tokenizer.scanTokens(sql)];
  while (tokens.at(-1)?.text === ';') tokens.pop();
  const lastToken = tokens.at(-1);
  if (!lastToken) throw new UsageError('the query is empty');
  if (tokens.some((token) => token.text === ';')) {
    throw new UsageError('the query contains several statements; give one');
  }
  return sql.slice(0, lastToken.end);
}

/** Whether a statement only reads, and is valid as a subquery. */
export function isQuery(sql: string): boolean {
  return ['(', ...QUERY_KEYWORDS].includes(tokenizer.listWords(sql, 1)[0]);
}

/** Whether a statement returns rows and changes nothing. `EXPLAIN ANALYZE` runs its statement. */
export function isReadOnly(sql: string): boolean {
  const words = tokenizer.listWords(sql);
  if (words[0] !== 'explain') return isQuery(sql) || ['show', 'describe', 'desc'].includes(words[0]);
  const start = words.findIndex((word) => !EXPLAIN_WORDS.includes(word));
  return !words.slice(0, start).includes('analyze') || QUERY_KEYWORDS.includes(words[start]);
}

/**
 * A query in a form that keeps its row order as a subquery, or `undefined` if there is none. Servers drop the
 * `ORDER BY` of a subquery unless it limits the rows; `OFFSET 0` counts as such a limit where it is supported.
 */
export function toOrderedSubquery(sql: string, supportsOffset: boolean): string | undefined {
  const words = tokenizer.listWords(sql);
  let depth = 0;
  const outerWords = words.filter((word) => (depth += word === '(' ? 1 : word === ')' ? -1 : 0) === 0);
  // WITH FUNCTION and WITH SESSION cannot be nested.
  if (!isQuery(sql) || (outerWords[0] === 'with' && ['function', 'session'].includes(outerWords[1]))) return undefined;
  const orderIndex = outerWords.indexOf('order');
  if (orderIndex < 0) return outerWords.includes('select') || !words.includes('order') ? sql : undefined;
  if (/ (?:limit \d|offset \d|fetch (?:first|next) )/.test(outerWords.slice(orderIndex).join(' '))) return sql;
  return supportsOffset && outerWords.at(-1) !== 'all' ? `${sql} OFFSET 0` : undefined;
}

/** A subquery that renames the columns of `sql` to c0, c1, …. */
export function withNumberedColumns(sql: string, columnCount: number): string {
  return `(${sql}) AS given (${buildColumnAliases(columnCount).join(', ')})`;
}

export function buildColumnAliases(columnCount: number): string[] {
  return Array.from({ length: columnCount }, (_, index) => `c${index}`);
}
