/** Makes each error identify its load, since under `make -j` or cron many loads share one log. */
import { quoteValue } from '../util/errors.js';
import { redactStatement } from '../util/log.js';
import { redactUrl } from '../util/redact-url.js';
import { type Command, takesLocations } from './command.js';
import type { ResolvedArgs } from './parse.js';

/** Appends the table, file or query of the run to `message`, unless it names one already. */
export function addSubject(message: string, command: Command, { options, operands }: ResolvedArgs): string {
  const listValues = (...keys: string[]): string[] => keys.flatMap((key) => [options[key] ?? []].flat(2) as string[]);
  const tableOperand = operands[command.operands?.usage.match(/\w+/g)?.indexOf('TABLE') ?? -1] ?? [];
  // A table may be a subquery.
  const tables = listValues('table')
    .concat(tableOperand)
    .map((table) => (table.startsWith('(') ? abbreviateSql(table) : redactUrl(table)));
  const paths = [...(takesLocations(command) ? operands : []), ...listValues('output', 'sqlFile')]
    .filter((path) => path !== '-')
    .map(redactUrl);
  const queries = listValues('sql').map(abbreviateSql);
  const [label, names] = tables.length > 0 ? ['table ', tables] : paths.length > 0 ? ['', paths] : ['query ', queries];
  if (names.length === 0 || names.some((name) => mentionsName(message, name))) return message;
  return `${message} [${label}${names[0]}${names.length > 1 ? ` and ${names.length - 1} more` : ''}]`;
}

function abbreviateSql(sql: string): string {
  return quoteValue(redactStatement(redactUrl(sql.trim())).replace(/\s+/g, ' '));
}

/** Whether `name`, or a path that it matches as a pattern, is in `message` other than as part of a longer word. */
function mentionsName(message: string, name: string): boolean {
  const pattern = name
    .split(/[*?]+/)
    .map((part) => RegExp.escape(part))
    .join(String.raw`\S*`);
  return new RegExp(String.raw`(?<![\w-])${pattern}${name.endsWith('/') ? '' : String.raw`(?![\w-])`}`).test(message);
}
