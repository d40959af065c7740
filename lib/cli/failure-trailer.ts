import { formatAbortLine } from '../records/wire/control.js';
import { getErrorMessage, getExitStatus, IncompleteInputError } from '../util/errors.js';
import type { Command } from './command.js';
import type { ParsedArgs } from './parse.js';
import { redact } from './stdio.js';

/** The last line of a failed command's standard output, which tells its consumer that the output is incomplete. */
export function formatFailureTrailer(command: Command, { given, operands }: ParsedArgs, error: unknown): string {
  const status = getExitStatus(error);
  if (command.emitsScript && given.check === undefined) return `exit ${status} # the job did not compile\n`;
  if (!command.emitsRecords || command.omitsRecords?.(operands) || given.plain !== undefined) return '';
  const upstream = error instanceof IncompleteInputError ? error.upstream : undefined;
  return formatAbortLine(upstream ?? { message: redact(getErrorMessage(error)), stage: command.name, status });
}
