import { StatementError } from '../../../sql/errors.js';

/** An error packet from the server. */
export class ServerError extends StatementError {
  readonly errorNumber: number;

  constructor(message: string, sqlState: string, errorNumber: number, options: ErrorOptions = {}) {
    super(`${message.replaceAll(/\s*\n\s*/g, ' ')} (error ${errorNumber})`, sqlState, options);
    this.errorNumber = errorNumber;
  }
}

/** Returns undefined for a driver error that the server did not send. */
export function toServerError(cause: unknown): ServerError | undefined {
  const { sqlMessage, sqlState = '', errno } = cause as { sqlMessage?: string; sqlState?: string; errno: number };
  return sqlMessage === undefined ? undefined : new ServerError(sqlMessage, sqlState, errno, { cause });
}
