/** The working form of an option that another tool, or another of our commands, has. */
import { type Command, takesLocations } from './command.js';

type GetHint = (command: Command) => string | false | undefined;

const suggestOption =
  (key: string, hint: string): GetHint =>
  ({ options }) =>
    key in options && hint;
const suggestMode =
  (mode: string): GetHint =>
  ({ options }) =>
    Object.hasOwn(options, 'mode') && options.mode.choices?.includes(mode) && `give --mode ${mode}`;
const suggestOperand: GetHint = (command) =>
  takesLocations(command) && `give it as an operand: ${command.name} ${command.operands!.usage}`;
const suggestWriter =
  (writer: string): GetHint =>
  ({ emitsRecords }) =>
    emitsRecords && `pipe the records to ${writer}`;

/** The first hint that applies to both the flag and the command is used. */
const HINTS: [flags: RegExp, getHint: GetHint][] = [
  [/^(?:--query|--command|--execute|-[ce])$/, suggestOption('sql', 'give the query with --sql')],
  [/^(?:--file|-f)$/, suggestOption('sqlFile', 'give a file of SQL with --sql-file')],
  [/^(?:--tables|-t)$/, suggestOption('table', 'give --table')],
  [/^(?:--tables?|-t)$/, suggestOption('sql', "give --sql 'select * from TABLE', or --list for the tables")],
  [/^(?:--(?:host|port|user(?:name)?|db(?:name)?|database|dsn)|-[dpuPU])$/, suggestOption('url', 'put it in --url')],
  [/^--(?:url|host|port)$/, suggestOption('server', 'give --server')],
  [/^--(?:overwrite|truncate|replace)$/, suggestMode('overwrite')],
  [/^--append$/, suggestMode('append')],
  [/^--(?:upsert|merge)$/, suggestMode('upsert')],
  [/^(?:--output|-o)$/, suggestWriter('file-write PATH')],
  [
    /^--(?:format|csv|json)$/,
    ({ emitsRecords, options }) =>
      emitsRecords && !('format' in options) && 'give --plain, or pipe the records to stream-write --format',
  ],
  [/^(?:--(?:output|input|file|path|url|bucket|key|job)|-[ofi])$/, suggestOperand],
  [/^--dry-run$/, suggestOption('describe', 'give it to the writer, or preview with --describe or --limit')],
];

export function findOptionHint(command: Command, flag: string): string | undefined {
  return HINTS.map(([flags, getHint]) => flags.test(flag) && getHint(command)).find((hint) => typeof hint === 'string');
}
