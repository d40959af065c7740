import { CommandError, getErrorMessage, PostCommitError } from '../util/errors.js';

/** The server rejected a statement. The connection remains usable. */
export class StatementError extends CommandError {
  readonly sqlState: string;

  constructor(message: string, sqlState: string, options: ErrorOptions) {
    super(message, options);
    this.sqlState = sqlState;
  }
}

/** A connection failed, closed or timed out, so the outcome of its last statement is unknown. */
export class ConnectionLostError extends CommandError {}

export function hasSqlState(error: unknown, sqlState: string): error is StatementError {
  return error instanceof StatementError && error.sqlState === sqlState;
}

/** Prefixes the message of a `StatementError` with `location`. Returns any other error unchanged. */
export function withLocation(error: unknown, location: string): unknown {
  if (!(error instanceof StatementError)) return error;
  return new StatementError(`${location}: ${error.message}`, error.sqlState, { cause: error });
}

/** The rejection handler of the statements that follow a load's commit. */
export function throwAfterCommit(cause: unknown): never {
  const message = `the rows are committed, so do not load them again; a later statement failed: ${getErrorMessage(cause)}`;
  throw new PostCommitError(message, { cause });
}
