/** `--partition-by`: derives each row's partition from the value that one of its columns stores. */
import { type Batch, formatLocation, NULL } from '../../../records/batch.js';
import { splitAtOperator, unquoteToken } from '../../../records/column-tokens.js';
import type { Column } from '../../../records/columns.js';
import {
  type BatchTransform,
  composeTransforms,
  type ConversionOptions,
  createConverter,
} from '../../../records/convert/transforms.js';
import { DatePattern } from '../../../time/pattern.js';
import { CommandError, formatCount, quoteValue, UsageError } from '../../../util/errors.js';
import { MAX_PARTITION_COUNT, PartitionIndex } from '../partition-index.js';
import { quoteLiteral } from '../sql.js';
import { findPartitionProblem } from '../table.js';
import type { RowCounts } from '../warehouse.js';
import type { LoadColumn } from './columns.js';

export interface PartitionRule {
  /** In lowercase, as a table stores it. */
  columnName: string;
  pattern?: DatePattern;
}

/** The position, from 1, of each pattern field in the text that SQL casts a date or timestamp to. */
const SQL_POSITIONS: Partial<Record<string, number>> = { yyyy: 1, MM: 6, dd: 9, HH: 12, mm: 15, ss: 18 };
const SQL_DATE_LENGTH = 10;
/** A file system limits a name to 255 bytes, of which `$pt=` takes 4. */
const MAX_ESCAPED_LENGTH = 251;

export function parsePartitionRule(text: string): PartitionRule {
  const { head, operator, tail } = splitAtOperator(text, ':') ?? {};
  if (!head || (operator && !tail)) {
    throw new UsageError(`expected COLUMN or COLUMN:PATTERN, such as created_at:yyyyMMdd, got ${quoteValue(text)}`);
  }
  const pattern = tail ? new DatePattern(tail) : undefined;
  pattern?.rejectAmbiguousHour();
  return { columnName: unquoteToken(head.trim()).toLowerCase(), pattern };
}

/** Fails unless the values of `source` give a few exact partition values under `rule`. */
export function checkPartitionSource({ pattern }: PartitionRule, { column, target }: LoadColumn): void {
  const subject = `--partition-by: column ${column.name} is ${column.type}`;
  const isTime = target.type === 'timestamp' || target.type === 'timestamptz';
  if (pattern) {
    if (isTime || target.type === 'date' || target.type === 'string') return;
    throw new CommandError(`${subject}, and a pattern needs a date, a timestamp or text; omit the pattern`);
  }
  if (isTime) throw new CommandError(`${subject}, which needs a pattern, as in '${column.name}:yyyyMMdd'`);
  if (['double', 'bytes', 'time'].includes(target.type) || target.scale) {
    throw new CommandError(`${subject}; expected text, an integer, a boolean, a date or a timestamp`);
  }
}

/** The reason, if any, that `value` cannot be a partition. */
export function findValueProblem(value: string | null): string | undefined {
  if (value === null) return 'null cannot be a partition value';
  const escapedLength = value.replace(/[^\w.-]/g, '%XX').length;
  const isTooLong = escapedLength > MAX_ESCAPED_LENGTH;
  return (
    findPartitionProblem(value) ?? (isTooLong ? `${quoteValue(value)} is too long for a partition value` : undefined)
  );
}

/** `location` precedes the message. */
export function createPartitionLimitError(location = ''): CommandError {
  return new CommandError(
    `${location}--partition-by gives more than ${formatCount(MAX_PARTITION_COUNT, 'partition')}, the limit for one load; ` +
      'no data was changed; use a coarser column or pattern, or split the input',
  );
}

/** Fills the partition field, which is the last of a batch, and counts the rows of each partition. */
export class Partitioner {
  private readonly index = new PartitionIndex();
  private readonly rowCounts = new Float64Array(MAX_PARTITION_COUNT);
  private readonly formatValues: BatchTransform;

  /** `source` is the field `sourceIndex` of `fieldCount`. */
  constructor(
    { pattern }: PartitionRule,
    private readonly source: LoadColumn,
    private readonly sourceIndex: number,
    fieldCount: number,
    conversionOptions: ConversionOptions,
  ) {
    const buildColumns = (type: Column['type']): Column[] =>
      Array.from({ length: fieldCount }, (_, index) => ({
        name: source.column.name,
        type: index === fieldCount - 1 ? type : 'string',
      }));
    const timeColumns = buildColumns(source.target.type === 'date' ? 'date' : 'timestamp');
    const zone = source.target.zone ?? conversionOptions.zone;
    this.formatValues = composeTransforms([
      pattern && createConverter(buildColumns(source.target.type), timeColumns, conversionOptions),
      pattern &&
        createConverter(timeColumns, buildColumns('string'), { zone, dateFormat: pattern, datetimeFormat: pattern }),
    ]);
  }

  get partitionCount(): number {
    return this.index.values.length;
  }

  getRowCounts(): RowCounts {
    return new Map(this.index.values.map((partition, index) => [partition, this.rowCounts[index]]));
  }

  /** Call it after every other check of the batch, because it counts the rows that are not rejected. */
  assignPartitions(batch: Batch): void {
    const { fieldOffsets, rowCount, rowErrors } = batch;
    const fieldIndex = batch.columnCount - 1;
    for (let row = 0; row < rowCount; row++) {
      const sourceSlot = batch.getSlot(row, this.sourceIndex);
      const start = fieldOffsets[sourceSlot];
      if (start !== NULL) batch.copy(batch.getSlot(row, fieldIndex), batch, start, fieldOffsets[sourceSlot + 1]);
    }
    this.formatValues(batch);
    for (let row = 0; row < rowCount; row++) {
      if (rowErrors.size > 0 && rowErrors.has(row)) continue;
      const slot = batch.getSlot(row, fieldIndex);
      let index = fieldOffsets[slot] === NULL ? -1 : this.index.findIndex(batch, slot);
      if (index < 0) index = this.addPartition(batch, row, batch.get(slot));
      if (index >= 0) this.rowCounts[index]++;
    }
  }

  /** Returns -1 if it rejects the row. */
  private addPartition(batch: Batch, row: number, value: string | null): number {
    const column = this.source.column.name;
    const reason = findValueProblem(value);
    if (reason) {
      batch.reject(row, { column, reason });
      return -1;
    }
    if (this.partitionCount < MAX_PARTITION_COUNT) return this.index.add(value!);
    throw createPartitionLimitError(`${formatLocation(batch.locateRow(row), column)}: `);
  }
}

/** The SQL for the partition of `value`, the stored value of `source`, or `undefined` if only `Partitioner` can derive it. */
export function buildPartitionExpression(
  { pattern }: PartitionRule,
  { column, target }: LoadColumn,
  value: string,
): string | undefined {
  const text = `CAST(${value} AS varchar)`;
  if (!pattern) return column.type.startsWith('char') ? undefined : text;
  if (target.type !== 'date' && target.type !== 'timestamp') return undefined;
  const parts = pattern.runs.map((run) => {
    if (typeof run === 'string') return quoteLiteral(run);
    const position = SQL_POSITIONS[run.letter.repeat(run.width)];
    if (!position || (target.type === 'date' && position > SQL_DATE_LENGTH)) return undefined;
    return `substr(${text}, ${position}, ${run.width})`;
  });
  // A pattern of literals alone would give a partition to a null.
  const isTranslated = !parts.includes(undefined) && pattern.runs.some((run) => typeof run !== 'string');
  return isTranslated ? `CAST(${parts.join(' || ')} AS varchar)` : undefined;
}
