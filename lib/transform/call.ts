import { splitTokens, unquoteToken } from '../records/column-tokens.js';
import { quoteValue, UsageError } from '../util/errors.js';
import { formatSuggestion } from '../util/suggest.js';
import { TRANSFORMS } from './steps.js';
import type { Transform } from './types.js';

/** One step as typed: `pad(zip,l,5,0)`. Its column is a name, or a zero-based index. */
export interface Call {
  text: string;
  column: string | number;
  transform: Transform;
}

export function formatCall(name: string, column: number, args: readonly string[]): string {
  return `${name}(${[column, ...args.map((arg) => (/^[^\s,"]+$/.test(arg) ? arg : JSON.stringify(arg)))].join(',')})`;
}

export function parseCall(text: string): Call {
  const [, name = text, list = ''] = /^\s*(?:dx_)?(\w+)\((.*)\)\s*$/s.exec(text) ?? [];
  const definition = TRANSFORMS.get(name);
  if (!definition) {
    const names = [...TRANSFORMS.keys()];
    throw new UsageError(
      `${quoteValue(name)} is not a step${formatSuggestion(name, names) || `; expected one of ${names.join(', ')}`}`,
    );
  }
  try {
    const tokens = splitTokens(list);
    if (!tokens) throw new UsageError('write an argument that contains a quote or a comma as a JSON string');
    const [column, ...args] = tokens.map(unquoteToken);
    const { signatures } = definition;
    const isAccepted = (names: string[]): boolean =>
      names.at(-1)?.endsWith('…') ? args.length >= names.length : args.length === names.length;
    if (column === undefined || !signatures.some(isAccepted)) {
      const forms = signatures.map((names) => `${name}(${['COLUMN', ...names].join(',')})`);
      throw new UsageError(`expected ${forms.join(' or ')}`);
    }
    if (tokens.includes('')) throw new UsageError('an argument is blank; write it as a JSON string, such as "" or " "');
    return { text, column: /^\d+$/.test(tokens[0]) ? Number(column) : column, transform: definition.create(args) };
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    throw new UsageError(`${text}: ${error.message}`, { cause: error });
  }
}
