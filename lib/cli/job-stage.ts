/** A writer behaves as in DataX if it has `--as-datax`. Scripts from datax-compile 0.1.0 lack that option. */
import type { ParsedArgs } from './parse.js';

const TEXT_FILE_FLAGS = /--mode --format --delimiter .*--compress .*--local-times/;

/** The flags that datax-compile 0.1.0 gave to each writer before `--time-zone`, in its order. */
const COMPILED_FLAGS: Record<string, RegExp> = {
  'ae-table-write': /^(--server )?--appid --table (--comment )?--partition --mode (--columns )?--by-position/,
  'pg-write': /^(--url )+--table (--mode --key )?--(column|by-position)\b/,
  'file-write': TEXT_FILE_FLAGS,
  's3-write': TEXT_FILE_FLAGS,
};

/** Whether a command line has the form that 0.1.0 compiled. */
export function isLegacyJobStage(commandName: string, { given, givenFlags }: ParsedArgs): boolean {
  const zoneIndex = givenFlags.indexOf('--time-zone');
  if (zoneIndex < 0 || given['as-datax']) return false;
  const flags = givenFlags.slice(0, zoneIndex);
  if (commandName === 'stream-write') {
    const { format, columns, output } = given;
    return format === undefined && columns === undefined && (output === undefined || flags.includes('--output'));
  }
  return COMPILED_FLAGS[commandName]?.test(flags.join(' ')) ?? false;
}

/** Whether a user is also likely to type such a command line. A job for PostgreSQL nearly always has `--secrets`. */
export function isAmbiguousJobStage(commandName: string, { given }: ParsedArgs): boolean {
  return commandName === 'pg-write' ? given.secrets === undefined : given.output !== undefined;
}
