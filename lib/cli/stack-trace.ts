/** The stack trace that `--verbose` prints. */
import { redact } from './stdio.js';

const SECRET_VARIABLE = /PASSWORD|_PWD|SECRET|TOKEN|ACCESS_KEY/;
const SECRET_ASSIGNMENT = /((?:password|secret|token|accessKey)\w*\\?["']?\s*[:=]\s*).+/gi;
const STACK_FRAME = /^ {4}at /;

/**
 * The frames of `error` and of its causes. Unlike `util.inspect`, it omits an error's properties and all but the first
 * line of its message: those of a library's error may contain request headers or lines of a job file.
 */
export function formatStackTrace(error: unknown, env: NodeJS.ProcessEnv): string {
  const secrets = Object.entries(env).flatMap(([name, value]) => (value && SECRET_VARIABLE.test(name) ? [value] : []));
  const redactMessage = (message: string): string =>
    redact(secrets.reduce((text, secret) => text.replaceAll(secret, '***'), message))
      .split(/[\r\n]/)[0]
      .replace(SECRET_ASSIGNMENT, '$1***');

  // A Set visits the entries that are added during iteration, each once, so a cycle of causes terminates.
  const chain = new Set([error]);
  const sections: string[] = [];
  for (const entry of chain) {
    if (!(entry instanceof Error)) {
      sections.push(redactMessage(String(entry)));
      continue;
    }
    const frames = (entry.stack ?? '').split('\n').filter((line) => STACK_FRAME.test(line));
    sections.push([redactMessage(`${entry.name}: ${entry.message}`), ...frames].join('\n'));
    for (const cause of listCauses(entry)) chain.add(cause);
  }
  return `${sections.join('\nCaused by: ')}\n`;
}

function listCauses(error: Error): unknown[] {
  if (error instanceof SuppressedError) return [error.error, error.suppressed];
  if (error instanceof AggregateError) return error.errors;
  return error.cause === undefined ? [] : [error.cause];
}
