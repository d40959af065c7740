/** The `--columns` grammar: `name[:type[(argument)]],…`. */
import { quoteValue, UsageError } from '../util/errors.js';
import { formatSuggestion } from '../util/suggest.js';
import { buildBareToken, QUOTED_TOKEN, unquoteToken } from './column-tokens.js';
import { BYTES_FORMATS, type Column, type ColumnType, isTemporal, TYPES } from './columns.js';

const ALIASES = new Map<string, ColumnType>([
  ['boolean', 'bool'],
  ['int', 'long'],
  ['integer', 'long'],
  ['bigint', 'long'],
  ['numeric', 'decimal'],
  ['float', 'double'],
  ['text', 'string'],
  ['varchar', 'string'],
  ['datetime', 'timestamp'],
]);

/** One item of a `--columns` list: `paid:decimal(12,2)` has the type `decimal` and the argument `12,2`. */
export interface ColumnEntry {
  name: string;
  type?: string;
  argument?: string;
}

const ENTRY_PATTERN = String.raw`\s*(${QUOTED_TOKEN}|${buildBareToken(':')})\s*(?::\s*(\w+(?: +\w+)*)\s*(?:\((${QUOTED_TOKEN}|[^()]*)\)\s*)?)?(?:,|$)`;

/** Splits `name[:type[(argument)]],…`. A name or an argument with punctuation is written as a JSON string. */
export function parseColumnEntries(list: string): ColumnEntry[] {
  const entries: ColumnEntry[] = [];
  const pattern = new RegExp(ENTRY_PATTERN, 'y');
  do {
    const rest = list.slice(pattern.lastIndex);
    const match = pattern.exec(list);
    if (!match) throw new UsageError(`expected name:type,name:type, got ${quoteValue(rest)}`);
    const name = unquoteToken(match[1]);
    if (entries.some((entry) => entry.name === name)) throw new UsageError(`${quoteValue(name)} is listed twice`);
    entries.push({ name, type: match[2]?.toLowerCase(), argument: match[3] && unquoteToken(match[3]) });
  } while (pattern.lastIndex < list.length);
  return entries;
}

/** The inverse of `parseColumnEntries`. */
export function formatColumnEntries(entries: readonly ColumnEntry[]): string {
  return entries
    .map(({ name, type, argument }) => {
      const label = /^[^\s,:"()]+$/.test(name) ? name : JSON.stringify(name);
      const argumentText = argument && (/["()]/.test(argument) ? JSON.stringify(argument) : argument);
      return label + (type ? `:${type}` : '') + (argumentText ? `(${argumentText})` : '');
    })
    .join(',');
}

export function toColumn({ name, type: typeName = 'string', argument }: ColumnEntry): Column {
  const type = ALIASES.get(typeName) ?? TYPES.find((known) => known === typeName);
  if (!type) {
    const remedy = formatSuggestion(typeName, TYPES) || `; use one of ${TYPES.join(', ')}`;
    throw new UsageError(`column ${name}: ${quoteValue(typeName)} is not a type${remedy}`);
  }
  if (!argument) return { name, type };
  if (isTemporal(type)) {
    return /^\d+$/.test(argument) ? { name, type, precision: Number(argument) } : { name, type, format: argument };
  }
  if (type === 'bytes') {
    if (BYTES_FORMATS.some((format) => format === argument)) return { name, type, format: argument };
    throw new UsageError(
      `column ${name}: expected an encoding (${BYTES_FORMATS.join(', ')}), got ${quoteValue(argument)}`,
    );
  }
  const digits = /^\s*([1-9]\d{0,3})\s*(?:,\s*(\d+)\s*)?$/.exec(argument);
  if (type === 'decimal' && digits && Number(digits[2] ?? 0) <= Number(digits[1])) {
    return { name, type, precision: Number(digits[1]), scale: Number(digits[2] ?? 0) };
  }
  throw new UsageError(`column ${name}: ${typeName}(${argument}) is not a type; write decimal(12,2) or date(d/M/yyyy)`);
}

export function parseColumns(list: string): Column[] {
  return parseColumnEntries(list).map(toColumn);
}

export function describeType({ type, precision, scale }: Column): string {
  if (precision === undefined) return type;
  return type === 'decimal' ? `decimal(${precision},${scale ?? 0})` : `${type}(${precision})`;
}

/** Formats columns as a `--columns` list. */
export function describeColumns(columns: readonly Column[]): string {
  return formatColumnEntries(columns.map((column) => ({ name: column.name, type: describeType(column) })));
}
