/** Command lines that have an evident purpose but the wrong form. Each error shows the form that works. */
import { existsSync } from 'node:fs';
import { quoteValue, UsageError } from '../util/errors.js';
import { quoteShellWord } from '../util/shell-quote.js';
import { type Command, takesLocations } from './command.js';

/** A command line whose values are still text. `given` is keyed by long option name. */
interface CommandLine {
  given: Partial<Record<string, unknown>>;
  operands: string[];
}

/** The URL schemes of each family of commands. */
const SCHEME_PATTERNS = {
  s3: /^s3[an]?:\/\//i,
  hdfs: /^(?:hdfs|s?webhdfs):\/\//i,
  pg: /^(?:jdbc:)?postgres(?:ql)?:\/\//i,
  mysql: /^(?:jdbc:)?(?:mysql|mariadb):\/\//i,
};
const S3_COMPATIBLE_SCHEME = /^(?:oss|cosn?|obs|gs|r2):\/\//i;
const SERVER_ADDRESS = /^(?:https?:\/\/|local:|[\w.-]+:\d+$)/;
const QUERY = /^\s*(?:select|with)\s/i;
const SQL_FILE = /^\S+\.sql$/i;
const DATA_FILE = /^[./]|\.(?:csv|tsv|txt|jsonl?|ndjson|parquet|gz|bz2|zst|zip)$/i;
const TABLE_NAME = /^[\p{L}_][\p{L}\p{N}_$.]*$/u;

const findFamily = (url: string): string | undefined =>
  Object.entries(SCHEME_PATTERNS).find(([, pattern]) => pattern.test(url))?.[0];
const getRole = ({ emitsRecords }: Command): string => (emitsRecords ? 'read' : 'write');

/** Throws a `UsageError` if an operand or a value belongs to another option or command. */
export function rejectNearMisses(command: Command, { given, operands }: CommandLine): void {
  const listValues = (name: string): string[] => [given[name] ?? []].flat() as string[];
  const locations = [...(takesLocations(command) ? operands : []), ...listValues('output'), ...listValues('url')];
  const [message] = [
    ...locations.map((location) => describeForeignLocation(command, location)),
    // With operands, the value may be the first word of an unquoted query.
    ...(operands.length > 0 ? [] : listValues('sql')).map((text) => describeNonQuery(command, text)),
    ...listValues('table').map(
      (text) =>
        'sql' in command.options &&
        QUERY.test(text) &&
        /\bfrom\b/i.test(text) &&
        '--table takes a name; give a query with --sql',
    ),
  ].filter(Boolean);
  if (message) throw new UsageError(message);
}

/** A database URL is never quoted, because it may contain a password. */
function describeForeignLocation(command: Command, location: string): string | undefined {
  const [ownFamily] = command.name.split('-');
  const role = getRole(command);
  const family = findFamily(location);
  if (family === ownFamily || ownFamily === 'datax') return undefined;
  if (family === 'pg' || family === 'mysql') {
    return `the URL is of a ${family === 'pg' ? 'PostgreSQL' : 'MySQL'} database; use: ${family}-${role} --url URL --table NAME`;
  }
  if ('url' in command.options) return undefined;
  const formatRemedy = (otherFamily: string, operand: string, options = ''): string =>
    `${command.name} cannot ${role} ${location}; use: ${otherFamily}-${role} ${quoteShellWord(operand)}${options}`;
  if (family) return formatRemedy(family, location);
  if (S3_COMPATIBLE_SCHEME.test(location)) {
    return formatRemedy('s3', location.replace(S3_COMPATIBLE_SCHEME, 's3://'), ' --endpoint URL');
  }
  if (/^file:\/\/\//i.test(location)) return formatRemedy('file', location.slice('file://'.length));
  if (/^(?:https?|s?ftp):\/\//i.test(location) && ownFamily === 'file') {
    return `expected a local path, got a URL${command.emitsRecords ? "; use: file-read --exec 'curl -fsSL URL'" : ''}`;
  }
  return ownFamily in SCHEME_PATTERNS && existsSync(location) ? formatRemedy('file', location) : undefined;
}

function describeNonQuery(command: Command, text: string): string | undefined {
  const form = SQL_FILE.test(text) || TABLE_NAME.test(text) ? formatSelection(command, text) : undefined;
  return form && `--sql: expected a query, got ${quoteValue(text)}; use: ${command.name} ${form}`;
}

/** The option that selects the table or the file of SQL that `text` names. */
function formatSelection({ options }: Command, text: string): string | undefined {
  if (SQL_FILE.test(text)) return 'sqlFile' in options ? `--sql-file ${quoteShellWord(text)}` : undefined;
  if ('table' in options) return `--table ${quoteShellWord(text)}`;
  return 'sql' in options ? `--sql ${quoteShellWord(`select * from ${text}`)}` : undefined;
}

/** The command line that `operand` was probably meant for, given to a command that takes no operand. */
export function findOperandForm(command: Command, { given }: CommandLine, operand: string): string | undefined {
  const { name, options, emitsRecords } = command;
  const family = findFamily(operand);
  const word = quoteShellWord(operand);
  if (family === 'pg' || family === 'mysql') return `${family}-${getRole(command)} --url URL`;
  if (family || DATA_FILE.test(operand)) {
    if (!family && 'output' in options) return `${name} --output ${word}`;
    if (!family && SQL_FILE.test(operand) && 'sqlFile' in options) return `${name} --sql-file ${word}`;
    const fileCommand = `${family ?? 'file'}-${emitsRecords || 'output' in options ? 'write' : 'read'} ${word}`;
    return emitsRecords
      ? `${name} … | ${fileCommand}`
      : 'output' in options
        ? fileCommand
        : `${fileCommand} | ${name} …`;
  }
  if (SERVER_ADDRESS.test(operand)) return 'server' in options ? `${name} --server ADDRESS` : undefined;
  // The operand may then be the rest of an unquoted value.
  if (['table', 'sql', 'sql-file'].some((option) => option in given)) return undefined;
  if (QUERY.test(operand)) return 'sql' in options ? `${name} --sql QUERY` : undefined;
  const selection = SQL_FILE.test(operand) || TABLE_NAME.test(operand) ? formatSelection(command, operand) : undefined;
  return selection && `${name} ${selection}`;
}
