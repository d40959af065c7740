import { fstatSync, statSync } from 'node:fs';
import { styleText } from 'node:util';
import { joinLines } from '../util/errors.js';
import { formatUnicodeEscape } from '../util/escapes.js';

export function isPipe(fd: number): boolean {
  const stats = fstatSync(fd);
  return stats.isFIFO() || stats.isSocket();
}

/** node:tty loads node:net, which takes a tenth of a short run, so a pipe, a file or /dev/null is ruled out first. */
export function isTerminal(fd: number): boolean {
  const stats = fstatSync(fd);
  if (!stats.isCharacterDevice() || stats.rdev === statSync('/dev/null', { throwIfNoEntry: false })?.rdev) return false;
  return process.getBuiltinModule('node:tty').isatty(fd);
}

/** Returns to the start of the line and clears it, in case it shows the progress line. */
export const CLEAR_LINE = '\r\x1b[K';

const SECRET_PARAMETER = /([?&;][\w-]*(?:password|pwd|secret|token|signature|sig|key)=)\S*?(?="?[:;,]?(?:\s|$))/gi;

/** No message is built from a secret, but one may quote a URL that a user typed with a password in it. */
export function redact(message: string): string {
  return (
    message
      .replace(/(\/\/[^\s:/@]*):\S*@/g, '$1:***@')
      // An unescaped & may be part of the secret, so the rest of the query is hidden too.
      .replace(SECRET_PARAMETER, '$1***')
  );
}

/** Prints a message as one line on standard error. */
export function printLine(name: string, message: string, isError = false): Promise<void> {
  const text = joinLines(redact(message)).replace(/[^\P{Cc}\t]|[\u00a0\u200b\ufeff]/gu, formatUnicodeEscape);
  if (!isTerminal(2)) return writeStderr(`${name}: ${text}\n`);
  const label = isError ? styleText(['bold', 'red'], `${name}:`, { stream: process.stderr }) : `${name}:`;
  return writeStderr(`${CLEAR_LINE}${label} ${text}\n`);
}

/** Never rejects: a write error on standard error cannot be reported, and must not change the exit status. */
export function writeStderr(text: string): Promise<void> {
  if (process.stderr.listenerCount('error') === 0) process.stderr.on('error', () => undefined);
  return new Promise((resolve) => process.stderr.write(text, () => resolve()));
}
