export const EXIT_STATUS = { failed: 1, usage: 2, incomplete: 3, postCommit: 4, closedOutput: 141 } as const;

/** An expected failure. Its message is one line: the object, the value received, the value expected, and the fix. */
export class CommandError extends Error {
  readonly status: number = EXIT_STATUS.failed;
  /** The failure of another stage that caused this one. */
  declare readonly upstream?: AbortInfo;
}

/** The command line or the job file is invalid, and no data was read or written. */
export class UsageError extends CommandError {
  override readonly status = EXIT_STATUS.usage;
}

/** Data was committed and a later step failed, so a blind retry could load it twice. */
export class PostCommitError extends CommandError {
  override readonly status = EXIT_STATUS.postCommit;
}

/** What an `abort` line says about the stage that failed first. */
export interface AbortInfo {
  message: string;
  stage?: string;
  status?: number;
}

/** The record stream is truncated, aborted or otherwise not known to be complete. */
export class IncompleteInputError extends CommandError {
  override readonly status = EXIT_STATUS.incomplete;

  constructor(
    message: string,
    override readonly upstream?: AbortInfo,
  ) {
    super(message);
  }
}

/** One value does not fit its column. The code that catches it adds the row and the column. */
export class InvalidValueError extends CommandError {
  constructor(value: string, reason: string) {
    // A file can contain millions of bad values, and a stack trace costs more than the rest of the row.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(`${quoteValue(value)} ${reason}`);
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** A user's text, quoted and shortened for a message. */
export function quoteValue(value: string, maxLength = 60): string {
  if (value.length <= maxLength) return JSON.stringify(value);
  const head = value.slice(0, maxLength);
  // A URL's password is recognized, and hidden, by the @ after it.
  return `${JSON.stringify(value.includes('@', maxLength) ? head.replace(/(\/\/[^\s:/@]*):\S*$/, '$1') : head)}…`;
}

export function joinLines(text: string): string {
  return text.replace(/[\r\n]\s*/g, ' ');
}

export function getExitStatus(error: unknown): number {
  return error instanceof CommandError ? error.status : EXIT_STATUS.failed;
}

export function getErrorMessage(error: unknown): string {
  // Node reports a refused connection to a host with several addresses this way, with no message of its own.
  if (error instanceof AggregateError && error.message === '') return error.errors.map(getErrorMessage).join('; ');
  return error instanceof Error ? error.message : String(error);
}

export function getErrorCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error ? String(error.code) : undefined;
}

/** The description in a system error's message, without the code, system call and path. */
export function describeSystemError(error: unknown): string {
  return getErrorMessage(error).replace(/^E[A-Z]+: ([^,]+),.*$/s, '$1');
}

/** `Intl.NumberFormat` gives the same digits, but initializing it would slow every run that prints a summary. */
export function formatCount(count: number, noun: string): string {
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ',')} ${noun}${count === 1 ? '' : 's'}`;
}
