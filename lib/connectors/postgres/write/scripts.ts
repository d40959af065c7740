/** Assigns the statements of `--pre-sql` and `--post-sql` to the phases of a load. */
import { unquoteIdentifier } from '../../../sql/quote.js';
import { normalizeStatement, substituteTable } from '../../../sql/scripts.js';
import type { Session } from '../connection/session.js';
import { buildTextArray, DIALECT, quoteIdentifier, quoteLiteral, tokenizer } from '../dialect.js';
import { checkIdentifierLengths, type TableName } from './identifiers.js';

// These patterns match a statement's lowercase tokens, joined by spaces.
/** PostgreSQL runs these only outside a transaction. They change no row, so even in `preSql` they can be postponed. */
const MAINTENANCE =
  /^(?:vacuum\b|cluster(?: verbose)?$|(?:create (?:unique )?|drop )index concurrently\b|reindex\b.* (?:concurrently|schema|database|system)\b)/;
const DETACHES_CONCURRENTLY = /^alter table .* detach partition .* concurrently$/;
/** Any other kind of statement, such as CALL, DO or EXECUTE, may delete rows without a keyword that shows it. */
const ANALYZABLE =
  /^(?:alter|analy[sz]e|cluster|comment|create|grant|insert|lock|merge|notify|refresh|reindex|release|reset|revoke|savepoint|select|set|show|update|vacuum|with)\b/;
const REMOVES_ROWS = /\b(?:truncate|delete|drop)\b|^alter table .*\b(?:detach|rename|no inherit|set schema)\b/;
const DEFINES_OBJECT = /^(?:alter|create|drop) (?!(?:unique )?index )/;
const MAY_CHANGE_ANY_TABLE = /^(?:do|call|execute|drop schema)\b|^set .*\b(?:search_path|schema|role|authorization)\b/;
const IDENTIFIER_START = /^(?![eE]')["A-Za-z_\P{ASCII}]/u;

export interface ScriptPlan {
  beforeRows: string[];
  afterRows: string[];
  afterCommit: string[];
  mayRemoveRows: boolean;
  updatesRows: boolean;
}

const normalizeSql = (statement: string): string => normalizeStatement(DIALECT, statement);

/** Replaces `@table` with `table`. `givenName` is the value of `--table`. */
export async function planScripts(
  session: Session,
  preSql: readonly string[],
  postSql: readonly string[],
  givenName: string,
  table: TableName,
): Promise<ScriptPlan> {
  // A literal such as '@table' keeps the case in which the name was given.
  const tableSql = givenName.toLowerCase() === table.sql ? givenName : table.sql;
  const [before, after] = [preSql, postSql].map((script) => substituteTable(script, tableSql));
  const statements = [...before, ...after];
  await checkIdentifierLengths(
    session,
    'the identifier',
    statements.flatMap((statement) => listIdentifiers(statement)),
  );
  const scripts: ScriptPlan = {
    beforeRows: [],
    afterRows: [],
    afterCommit: [],
    mayRemoveRows: await mayRemoveRows(session, statements),
    updatesRows: statements.some((statement) => /\bupdate\b/.test(normalizeSql(statement))),
  };
  const inTransaction = statements.filter((statement) => !MAINTENANCE.test(normalizeSql(statement)));
  for (const statement of before) {
    if (inTransaction.includes(statement)) scripts.beforeRows.push(statement);
    else if (await mustDropIndexFirst(session, statement, inTransaction)) {
      scripts.beforeRows.push(statement.replace(/\bconcurrently\b/i, ''));
    } else scripts.afterCommit.push(statement);
  }
  for (const statement of after) {
    const isTransactional = inTransaction.includes(statement) && !DETACHES_CONCURRENTLY.test(normalizeSql(statement));
    (isTransactional ? scripts.afterRows : scripts.afterCommit).push(statement);
  }
  return scripts;
}

/** Whether `table` may have other columns, or resolve to another table, after `statements`. */
export function mayRedefineTable(statements: readonly string[], table: TableName): boolean {
  // The schema of a missing table may be created too.
  const names = table.exists ? [table.name] : listIdentifiers(table.qualified);
  return statements.some((statement) => {
    const sql = normalizeSql(statement);
    const namesTable = listIdentifiers(statement).some((name) => names.includes(name));
    return MAY_CHANGE_ANY_TABLE.test(sql) || (DEFINES_OBJECT.test(sql) && namesTable);
  });
}

/** The keywords and names of a statement, as the server reads them. `isFollowedBy` selects by the next token. */
function listIdentifiers(statement: string, isFollowedBy: (next?: string) => boolean = () => true): string[] {
  return Array.from(tokenizer.scanTokens(statement), ({ start, end }) => statement.slice(start, end))
    .filter((token, index, tokens) => IDENTIFIER_START.test(token) && isFollowedBy(tokens[index + 1]))
    .map((token) => (token.startsWith('"') ? unquoteIdentifier(token) : token.toLowerCase()));
}

/** False only for statements that are known to remove no rows. A volatile user-defined function may do anything. */
async function mayRemoveRows(session: Session, statements: readonly string[]): Promise<boolean> {
  const candidates = statements.filter((statement) => !normalizeSql(statement).startsWith('drop index '));
  if (candidates.map(normalizeSql).some((sql) => !ANALYZABLE.test(sql) || REMOVES_ROWS.test(sql))) return true;
  const names = candidates.flatMap((statement) => listIdentifiers(statement, (next) => next === '('));
  if (names.length === 0) return false;
  const callsFunction = await session.queryValue(
    `select exists (select from pg_proc where proname::text = any (${buildTextArray(names)}) and provolatile = 'v'
                      and prorettype <> 'trigger'::regtype and pronamespace <> 'pg_catalog'::regnamespace)`,
  );
  return callsFunction === 't';
}

/** Whether `statement` drops an index that would reject rows, or whose name a statement of the transaction reuses. */
async function mustDropIndexFirst(session: Session, statement: string, others: readonly string[]): Promise<boolean> {
  if (!normalizeSql(statement).startsWith('drop ')) return false;
  const path = listIdentifiers(statement).filter(
    (word) => !/^(?:drop|index|concurrently|if|exists|restrict)$/.test(word),
  );
  if (path.length === 0 || others.some((other) => listIdentifiers(other).includes(path.at(-1)!))) return true;
  const index = quoteLiteral(path.map(quoteIdentifier).join('.'));
  return (
    (await session.queryValue(`select indisunique from pg_index where indexrelid = to_regclass(${index})`)) === 't'
  );
}
