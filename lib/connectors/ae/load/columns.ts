/** Resolves a load's columns from the stream, `--columns` and the existing table. */
import { describeColumns, describeType, formatColumnEntries } from '../../../records/column-list.js';
import type { Column } from '../../../records/columns.js';
import type { TargetColumn } from '../../../records/convert/transforms.js';
import { matchColumns } from '../../../records/match-columns.js';
import { findZone, type Zone } from '../../../time/zone.js';
import { CommandError, quoteValue } from '../../../util/errors.js';
import type { DeclaredColumn } from '../declared-columns.js';
import { indexByName, normalizeColumnName, type TableDefinition } from '../table.js';
import { getStoredType, splitType, type SqlColumn, toStreamColumn, toTargetColumn } from '../types.js';
import { isWidening, selectWiderType } from '../widening.js';
import { findTableChanges, type TableChangeOptions } from './table-changes.js';

export interface ColumnOptions extends TableChangeOptions {
  declaredColumns: readonly DeclaredColumn[] | undefined;
  byPosition: boolean;
  /** The time zone of a new column that is filled from a `timestamptz`. */
  zone: Zone;
  warn: (message: string) => void;
}

/** One column of the table that this load fills. */
export interface LoadColumn {
  column: SqlColumn;
  /** The index of its stream column, or -1. */
  sourceIndex: number;
  target: TargetColumn;
  /** The column's current type, if `column` has a wider one, which the table gets only if a value needs it. */
  narrowType?: string;
}

interface RequestedColumn extends DeclaredColumn {
  sourceIndex: number;
  isDeclared: boolean;
}

const formatEntry = (name: string, type: string): string => `'${formatColumnEntries([{ name, type }])}'`;

export function resolveLoadColumns(
  streamColumns: Column[],
  table: TableDefinition | undefined,
  timeDigits: number,
  options: ColumnOptions & { canWiden: boolean },
): LoadColumn[] {
  const { widenColumns, canWiden } = options;
  const existingColumns = indexByName(table?.columns);
  const columns = listRequestedColumns(streamColumns, table, options).map((column) => {
    const name = normalizeColumnName(column.name);
    const existing = existingColumns.get(name);
    const keepsType = existing && (!column.isDeclared || (widenColumns && isWidenedFrom(existing.type, column.type)));
    const type = keepsType ? existing.type : column.type;
    const isZoned = type === 'timestamp' && streamColumns[column.sourceIndex]?.type === 'timestamptz';
    const newTimeZone = isZoned ? options.zone.name : undefined;
    return { ...column, name, type, timeZone: existing ? existing.timeZone : newTimeZone, isNew: !existing };
  });
  if (columns.length === 0) throw new CommandError('the stream has no columns; specify them with --columns');
  const lastByName = indexByName(columns);
  const duplicate = columns.find((column) => lastByName.get(column.name) !== column);
  if (duplicate) throw new CommandError(`duplicate column name ${duplicate.name}: Hive ignores case; rename one`);
  const [widened] = table ? findTableChanges(table, columns, options).widened : [];
  if (widened && !canWiden) {
    throw new CommandError(
      `--columns widens column ${widened.name}, but ${describeManualWidening(table!.name, widened)}`,
    );
  }
  return columns.map((column) => {
    const { name, type, timeZone, sourceIndex, isNew, isDeclared } = column;
    const source = streamColumns[sourceIndex];
    if (isNew && !isDeclared && source?.type === 'decimal' && type === 'varchar') {
      options.warn(
        `column ${name} is ${describeType(source)}, over Hive's limit of 38 digits, so it is stored as text, which ` +
          `does not sort as numbers; choose a type with --columns ${formatEntry(name, 'decimal(38,10)')}`,
      );
    }
    const widerType = source && selectWiderType(type, source, isDeclared);
    const isWidenable = widerType !== undefined && !isNew;
    const staged = { name, type: isWidenable && canWiden ? widerType : type, timeZone };
    const target = { ...createTargetColumn({ ...column, ...staged }, source, timeDigits), zone: getColumnZone(column) };
    if (!isWidenable) return { column: staged, sourceIndex, target };
    if (canWiden) return { column: staged, sourceIndex, target, narrowType: type };
    const advice = widenColumns
      ? describeManualWidening(table!.name, { name, type: widerType })
      : `--widen-columns widens the column to ${widerType}, or prints the statement for Hive`;
    const hasLargerScale = target.remedy && splitType(widerType).sizes[1] > target.scale!;
    const remedy = hasLargerScale ? `${advice}, or ${target.remedy}` : target.remedy;
    return { column: staged, sourceIndex, target: { ...target, remedy, rangeRemedy: advice } };
  });
}

/** Whether an earlier load with the same `--columns` may have widened `declaredType` to `type`. */
function isWidenedFrom(type: string, declaredType: string): boolean {
  return isWidening(declaredType, type) && splitType(type).sizes[1] === splitType(declaredType).sizes[1];
}

function describeManualWidening(table: string, { name, type }: SqlColumn): string {
  const column = `\`${name.replaceAll('`', '``')}\``;
  const statement = `ALTER TABLE ${table} CHANGE COLUMN ${column} ${column} ${type === 'varchar' ? 'string' : type}`;
  return `this server cannot change a column's type; widen it in Hive with ${statement}`;
}

function getColumnZone({ name, timeZone }: SqlColumn): Zone | undefined {
  if (timeZone === undefined) return undefined;
  const zone = findZone(timeZone);
  if (zone) return zone;
  throw new CommandError(
    `the comment of column ${name} names the unknown time zone ${quoteValue(timeZone)}; correct the comment`,
  );
}

function listRequestedColumns(
  streamColumns: Column[],
  table: TableDefinition | undefined,
  options: ColumnOptions,
): RequestedColumn[] {
  const { declaredColumns, byPosition, warn } = options;
  const inferredColumns = streamColumns.map((column, sourceIndex) => ({
    name: column.name,
    type: getStoredType(column),
    sourceIndex,
    isDeclared: false,
  }));
  const listedColumns = declaredColumns ?? (byPosition ? table?.columns : undefined);
  if (!listedColumns) return inferredColumns;

  // A list of some of the stream's columns changes their types. Any other list is all of the table's columns.
  const streamNames = new Set(streamColumns.map(({ name }) => name.toLowerCase()));
  const isSubsetOfStream = listedColumns.every(({ name }) => streamNames.has(name.toLowerCase()));
  if (!byPosition && isSubsetOfStream && listedColumns.length < streamColumns.length) {
    const entries = new Map(listedColumns.map((entry) => [entry.name.toLowerCase(), entry]));
    return inferredColumns.map((column) => {
      const entry = entries.get(column.name.toLowerCase());
      return entry ? { ...entry, sourceIndex: column.sourceIndex, isDeclared: true } : column;
    });
  }
  const remedy = 'add it to --columns, or match with --by-position';
  const sourceIndexes = matchColumns(streamColumns, listedColumns.map(toStreamColumn), { byPosition, warn, remedy });
  return listedColumns.map((column, index) => ({
    ...column,
    sourceIndex: sourceIndexes[index],
    isDeclared: declaredColumns !== undefined,
  }));
}

function createTargetColumn(
  column: RequestedColumn & { isNew: boolean },
  source: Column | undefined,
  timeDigits: number,
): TargetColumn {
  const { name, type, format, isDeclared, isNew } = column;
  const target = toTargetColumn(column, timeDigits);
  if (!target) {
    throw new CommandError(
      `column ${name} is ${type}, which cannot be loaded from ${describeColumns([source!])}; omit the column`,
    );
  }
  if (isDeclared) return { ...target, format, allowsPrecisionLoss: true, isDeclared: true };
  // DataX's text for these would lose the offset, so they keep the stream's own representation.
  const isKeptAsText = type === 'varchar' && (source?.type === 'timestamptz' || source?.type === 'time');
  if (isKeptAsText) return { name, type: source.type };
  const remedy = `accept that with --columns ${formatEntry(name, type)}`;
  if (!isNew || target.type !== 'decimal') return { ...target, remedy };
  const textRemedy = `store it as text with --columns ${formatEntry(name, 'string')}`;
  return {
    ...target,
    remedy: `${remedy}, give a larger scale there, or ${textRemedy}`,
    rangeRemedy: `${textRemedy}, or give a decimal with a smaller scale`,
  };
}
