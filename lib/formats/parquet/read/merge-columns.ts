/** The columns of several files, matched by name. */
import { describeType, formatColumnEntries } from '../../../records/column-list.js';
import { type Column, isTemporal, isTextual } from '../../../records/columns.js';
import { CommandError, quoteValue } from '../../../util/errors.js';
import type { Field } from '../schema.js';

const LONG_AS_DECIMAL = { type: 'decimal', precision: 19, scale: 0 } as const;

/** The type that represents every value of both columns exactly, if there is one. */
function findCommonType(first: Column, second: Column): Column | undefined {
  const { name } = first;
  if (first.type === second.type && isTemporal(first.type) && first.type !== 'date') {
    return { ...first, precision: Math.max(first.precision!, second.precision!) };
  }
  if (first.type === second.type && first.type !== 'decimal') return first;
  if (isTextual(first.type) && isTextual(second.type)) return { name, type: 'string' };
  const decimals = [first, second].map((column) => (column.type === 'long' ? LONG_AS_DECIMAL : column));
  if (decimals.some(({ type }) => type !== 'decimal')) return undefined;
  const scale = Math.max(...decimals.map((column) => column.scale!));
  const integerDigits = Math.max(...decimals.map((column) => column.precision! - column.scale!));
  return { name, type: 'decimal', precision: integerDigits + scale, scale };
}

export class ColumnMerger {
  private readonly entries = new Map<string, { column: Column; fileName: string; isAlwaysNull: boolean }>();

  addField({ name, type, precision, scale, sourceType, isAlwaysNull }: Field, fileName: string): void {
    const column = { name, type, precision, scale, sourceType };
    const entry = this.entries.get(name);
    if (!entry || entry.isAlwaysNull) return void this.entries.set(name, { column, fileName, isAlwaysNull });
    if (isAlwaysNull) return;
    const common = findCommonType(entry.column, column);
    if (!common) {
      throw new CommandError(
        `column ${quoteValue(name)} is ${describeType(entry.column)} in ${entry.fileName}, but ${describeType(column)} ` +
          `in ${fileName}; list the columns with --columns, and give this one a type, as in '${formatColumnEntries([{ name, type: 'string' }])}'`,
      );
    }
    entry.column = { ...common, sourceType: entry.column.sourceType === sourceType ? sourceType : undefined };
  }

  /** In the order of their first occurrence. */
  getColumns(): Column[] {
    return [...this.entries.values()].map(({ column }) => column);
  }
}
