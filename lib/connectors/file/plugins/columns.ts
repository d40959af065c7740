/** The `column` list of a file reader. */
import type { ConfigNode } from '../../../job/config-node.js';
import { formatColumnEntries } from '../../../records/column-list.js';
import { withUniqueNames } from '../../../records/unique-names.js';

const TYPES = ['string', 'long', 'double', 'boolean', 'bool', 'date', 'timestamp'] as const;
/** Addax's hdfsreader takes Hive's types too. Their lengths and precisions limit no value. */
const TYPES_BY_HIVE_NAME: [RegExp, string][] = [
  [/^(?:(?:tiny|small|big)?int|integer)$/i, 'long'],
  [/^float$/i, 'double'],
  [/^decimal(?:\([\d, ]+\))?$/i, 'decimal'],
  [/^(?:(?:var)?char(?:\(\d+\))?|(?:array|map)(?:<.+>)?)$/i, 'string'],
  [/^binary$/i, 'bytes'],
];

function getType(node: ConfigNode): string | undefined {
  const text = node.requireValue().getText()?.trim() ?? '';
  const type = TYPES_BY_HIVE_NAME.find(([pattern]) => pattern.test(text))?.[1] ?? node.getChoice(TYPES);
  return type === 'date' ? 'timestamp' : type;
}

/** Whether `list` selects all the columns. */
export function isWildcard(list: ConfigNode): boolean {
  const [first, ...others] = list.getItems();
  return !first || (others.length === 0 && first.kind !== 'map' && first.getText()?.trim() === '*');
}

/** `NAME:TYPE` for each entry, followed by what `getSource` returns for it. */
export function buildSelectors(list: ConfigNode, getSource: (column: ConfigNode) => string): string[] {
  if (isWildcard(list)) return [];
  const entries = list.getItems().map((column) => {
    const type = getType(column.get('type'));
    const format = column.get('format').getNonBlankText();
    const name = column.get('name').getNonBlankText() ?? '';
    return { name, type, argument: type === 'timestamp' ? format : undefined, source: getSource(column) };
  });
  // Quotes keep a name's own = or @ from starting the part after it.
  const quoteName = (name: string): string => (/^\w+$/.test(name) ? name : JSON.stringify(name));
  return withUniqueNames(entries).map(
    (entry) => quoteName(entry.name) + formatColumnEntries([{ ...entry, name: 'c' }]).slice(1) + entry.source,
  );
}
