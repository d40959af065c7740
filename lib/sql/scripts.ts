/** The user's SQL before and after a load: `--pre-sql` and `--post-sql`. */
import { quoteValue, UsageError } from '../util/errors.js';
import { redactStatement } from '../util/log.js';
import type { SqlDialect } from './dialect.js';
import { withLocation } from './errors.js';

// These patterns match the result of `normalizeStatement`.
const TRANSACTION_CONTROL =
  /^(?:begin|start transaction|commit|end|rollback|abort|prepare transaction)\b|^set\b.*\bautocommit\b/;
/** The load is already one transaction. Any other word belongs to a statement that must not be omitted with it. */
const REDUNDANT =
  /^(?:begin|start|commit|end)(?: (?:work|transaction|isolation|level|serializable|repeatable|read|committed|uncommitted|write|only|not|deferrable|with|consistent|snapshot|and|no|chain|release|,))*$/;

export interface StatementExecutor {
  /** Runs exactly one statement. */
  execute(sql: string): Promise<unknown>;
}

/** The lowercase tokens of `statement`, separated by single spaces. */
export function normalizeStatement({ tokenizer }: SqlDialect, statement: string): string {
  return tokenizer.listWords(statement).join(' ');
}

/** Splits `scripts` into statements, and omits BEGIN and COMMIT. */
export function parseScripts(dialect: SqlDialect, scripts: readonly string[]): string[] {
  return scripts
    .flatMap((script) => dialect.tokenizer.splitSql(script, ';'))
    .filter((statement) => {
      const words = normalizeStatement(dialect, statement);
      if (!TRANSACTION_CONTROL.test(words)) return true;
      if (REDUNDANT.test(words)) return false;
      const remedy = words.startsWith('begin ') ? 'remove BEGIN, or end it with a semicolon' : 'remove it';
      throw new UsageError(
        `${quoteValue(redactStatement(statement))} is not allowed, since a load is one transaction; ${remedy}`,
      );
    });
}

/** Replaces `@table` everywhere, as DataX does, including inside literals. */
export function substituteTable(statements: readonly string[], table: string): string[] {
  return statements.map((statement) => statement.replaceAll('@table', () => table));
}

export async function runStatements(executor: StatementExecutor, statements: readonly string[]): Promise<void> {
  for (const statement of statements) {
    await executor.execute(statement).catch((error: unknown) => {
      throw withLocation(error, quoteValue(redactStatement(statement)));
    });
  }
}
