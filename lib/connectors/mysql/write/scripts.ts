/** Decides when each statement of `--pre-sql` and `--post-sql` can run. Many commit implicitly in MySQL. */
import { normalizeStatement, substituteTable } from '../../../sql/scripts.js';
import type { Session } from '../connection/session.js';
import { DIALECT, tokenizer } from '../dialect.js';
import { checkNoCascade, checkNoDeleteTrigger, findTable, type CatalogTable } from './catalog.js';

// These patterns match the result of `normalizeStatement`.
const TRANSACTIONAL =
  /^(?:insert|update|delete|replace|select|with|do|use|set(?! (?:password|statement)\b)|(?:create|drop) temporary)\b/;
const KEEPS_ROWS =
  /^(?:insert|update|select|do|use|set|analyze|optimize|flush|grant|create(?! or replace)|drop index|alter(?!.*\b(?:drop|rename|truncate|exchange|discard|ignore|engine)\b))\b/;

export interface ScriptPlan {
  beforeRows: string[];
  afterRows: string[];
  afterCommit: string[];
  /** A rollback undoes all of `beforeRows`. */
  isReversible: boolean;
  mayRemoveRowsBefore: boolean;
  mayRemoveRowsAfter: boolean;
}

const isMatch = (pattern: RegExp, statement: string): boolean => pattern.test(normalizeStatement(DIALECT, statement));
const mayRemoveRows = (statements: string[]): boolean =>
  !statements.every((statement) => isMatch(KEEPS_ROWS, statement));

/** `tableSql` replaces `@table`. */
export async function planScripts(
  session: Session,
  preSql: readonly string[],
  postSql: readonly string[],
  tableSql: string,
): Promise<ScriptPlan> {
  const beforeRows: string[] = [];
  for (const statement of substituteTable(preSql, tableSql)) {
    // After a USE, an unqualified name is no longer the table that the catalog describes now.
    const isResolvable = !beforeRows.some((previous) => isMatch(/^use\b/, previous));
    beforeRows.push(isResolvable ? await replaceTruncate(session, statement) : statement);
  }
  const afterRows = substituteTable(postSql, tableSql);
  const commitIndex = afterRows.findIndex((statement) => !isMatch(TRANSACTIONAL, statement));
  const afterCommit = commitIndex < 0 ? [] : afterRows.splice(commitIndex);
  return {
    beforeRows,
    afterRows,
    afterCommit,
    isReversible: beforeRows.every((statement) => isMatch(TRANSACTIONAL, statement)),
    mayRemoveRowsBefore: mayRemoveRows(beforeRows),
    mayRemoveRowsAfter: mayRemoveRows([...afterRows, ...afterCommit]),
  };
}

/** The statements up to the last one that commits implicitly, and those after it. */
export function splitAfterLastCommit(statements: readonly string[]): [string[], string[]] {
  const endIndex = statements.findLastIndex((statement) => !isMatch(TRANSACTIONAL, statement)) + 1;
  return [statements.slice(0, endIndex), statements.slice(endIndex)];
}

/** Returns the statement that empties an existing table. */
export async function buildClearStatement(session: Session, table: CatalogTable): Promise<string> {
  await checkNoCascade(session, table);
  return `delete from ${table.sql}`;
}

/** TRUNCATE cannot be rolled back, so it becomes DELETE where that can. */
async function replaceTruncate(session: Session, statement: string): Promise<string> {
  const [first, second, third] = tokenizer.scanTokens(statement).take(3);
  if (first.text !== 'truncate' || !second) return statement;
  const table = await findTable(session, statement.slice((second.text === 'table' && third ? third : second).start));
  if (!table.isTransactional) return statement;
  await checkNoDeleteTrigger(session, table);
  return buildClearStatement(session, table);
}
