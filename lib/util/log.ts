/** The log of `--verbose`. It is process-wide, so that a driver needs no reference to its command. */

/** Rows reach a server as SQL only in a VALUES list. */
const VALUES_LIST = /(?<=\bvalues\b)\s*[('].*/is;
const MENTIONS_SECRET = /passw|pwd|secret|identified|credential|token|crypt|key_id|dblink/i;
/** From the first string on, since the dialect is not known here. MySQL also accepts a password in double quotes. */
const FIRST_STRING = /(?:['$]|(?<=(?:\bby|password|=)\s*)").*/is;

let printMessage: ((message: string) => void) | undefined;
const hiddenLiterals = new Set<string>();

export function enableVerboseLog(print: (message: string) => void): void {
  printMessage = print;
}

/** `message` must contain no row data or secret. */
export function logVerbose(message: string): void {
  printMessage?.(message);
}

/** Declares SQL literals to be row data, so that no later statement is logged with them. */
export function hideLiterals(literals: readonly string[]): void {
  for (const literal of printMessage ? literals : []) hiddenLiterals.add(literal);
}

/** Truncates a statement before its strings if one of them may be a secret. */
export function redactStatement(sql: string): string {
  return MENTIONS_SECRET.test(sql) ? sql.replace(FIRST_STRING, '…') : sql;
}

/** Logs a statement that is sent to `engine`, without its row data and secrets. */
export function logStatement(engine: string, sql: string): void {
  if (!printMessage) return;
  let text = sql.replace(VALUES_LIST, ' …');
  for (const literal of hiddenLiterals) text = text.replaceAll(literal, '…');
  printMessage(`${engine}: ${redactStatement(text).trim()}`);
}
