/** What a load stages and how its table changes, derived from the stream, the options and the table. It changes nothing. */
import type { Sink } from '../../../pipeline/sink.js';
import type { Batch } from '../../../records/batch.js';
import type { Column } from '../../../records/columns.js';
import { type BatchTransform, composeTransforms, type TargetColumn } from '../../../records/convert/transforms.js';
import type { SchemaDrift } from '../../../records/counters.js';
import { CommandError, quoteValue } from '../../../util/errors.js';
import { formatSuggestion } from '../../../util/suggest.js';
import { rejectUnstorable } from '../staged-text.js';
import { createStorageCheck, type StorageFormat } from '../storage-format.js';
import { indexByName, PARTITION_COLUMN, type TableDefinition } from '../table.js';
import { type SqlColumn, toTargetColumn } from '../types.js';
import type { RowCounts, Warehouse } from '../warehouse.js';
import { type LoadColumn, resolveLoadColumns } from './columns.js';
import type { LoadOptions } from './options.js';
import { describePartitions } from './outcome.js';
import { hasOverflow } from './overflow.js';
import { checkPartitionSource, Partitioner } from './partition-by.js';
import type { TableChanges } from './table-changes.js';
import { checkUpsertColumns, createKeyCheck, createRowNumberer, ROW_NUMBER_FIELD } from './upsert.js';

export const PARTITION_FIELD: LoadColumn = {
  column: { name: PARTITION_COLUMN, type: 'varchar' },
  sourceIndex: -1,
  target: { name: PARTITION_COLUMN, type: 'string' },
};

export class LoadPlan implements Pick<
  Sink,
  'replaces' | 'emptyInputRemedy' | 'targets' | 'sourceIndexes' | 'validate'
> {
  /** The staged fields: `loadColumns`, then an upsert's row number, then the partition under `--partition-by`. */
  readonly fields: LoadColumn[];
  /** The field from which `--partition-by` derives the partition. */
  readonly partitionSource: LoadColumn | undefined;
  readonly partitioner: Partitioner | undefined;
  readonly replaces: boolean;
  readonly emptyInputRemedy: string | undefined;
  readonly targets: TargetColumn[];
  readonly sourceIndexes: number[];
  readonly validate: BatchTransform;
  /** The fields that are staged in a wider type than the table's, and whose values so far all fit the table's. */
  private readonly fittingIndexes: Set<number>;

  private constructor(
    private readonly options: LoadOptions,
    /** The columns of the table that the load fills. */
    readonly loadColumns: LoadColumn[],
    /** The index of the stream's own partition column, or -1. */
    partitionIndex: number,
    readonly existingTable: TableDefinition | undefined,
    readonly storageFormat: StorageFormat | undefined,
  ) {
    const { mode, keys, partitionBy, conversionOptions } = options;
    const fields = [...loadColumns];
    if (mode === 'upsert') {
      checkUpsertColumns(this.getWidestTable().columns);
      fields.push(ROW_NUMBER_FIELD);
    }
    if (partitionBy) fields.push({ ...PARTITION_FIELD, sourceIndex: partitionIndex });
    this.fields = fields;
    this.replaces = mode === 'overwrite';
    this.emptyInputRemedy = partitionBy && '--allow-empty accepts that, and replaces no partition';
    this.targets = fields.map(({ target }) => target);
    this.sourceIndexes = fields.map(({ sourceIndex }) => sourceIndex);
    this.fittingIndexes = new Set(fields.keys().filter((index) => fields[index].narrowType));
    if (partitionBy) {
      const sourceIndex = findSuppliedField(fields, partitionBy.columnName, '--partition-by');
      const source = (this.partitionSource = fields[sourceIndex]);
      checkPartitionSource(partitionBy, source);
      this.partitioner = new Partitioner(partitionBy, source, sourceIndex, fields.length, conversionOptions);
    }
    const keyIndexes = keys.map((name) => findSuppliedField(loadColumns, name, '--key'));
    const columns = loadColumns.map(({ column }) => column);
    this.validate = composeTransforms([
      (batch) => rejectUnstorable(batch, this.targets),
      createStorageCheck(storageFormat, columns),
      ...keyIndexes.map((index) => createKeyCheck(index, fields[index])),
      mode === 'upsert' ? createRowNumberer(loadColumns.length) : undefined,
      (batch) => this.partitioner?.assignPartitions(batch),
      (batch) => this.findOverflows(batch),
    ]);
  }

  /** Fails if `streamColumns` do not match the table or the options. */
  static async create(warehouse: Warehouse, streamColumns: Column[], options: LoadOptions): Promise<LoadPlan> {
    const table = await warehouse.describeTable(options.table);
    const storageFormat = table && (await warehouse.getStorageFormat(options.table));
    const canWiden =
      options.widenColumns && table !== undefined && (await warehouse.canWidenColumns?.(table)) !== false;
    // The partition column of another custom table is not stored as an ordinary column.
    const isPartitionInStream = options.partitionBy?.columnName === PARTITION_COLUMN;
    const partitionIndex = streamColumns.findIndex(({ name }) => isPartitionInStream && name === PARTITION_COLUMN);
    const storedColumns = streamColumns.filter((_, index) => index !== partitionIndex);
    const loadColumns = resolveLoadColumns(storedColumns, table, warehouse.timeDigits, { ...options, canWiden });
    for (const column of loadColumns) {
      if (partitionIndex >= 0 && column.sourceIndex >= partitionIndex) column.sourceIndex++;
    }
    return new LoadPlan(options, loadColumns, partitionIndex, table, storageFormat);
  }

  /** After staging, the definition that a new table gets and an existing one must include. */
  getRequiredTable(): TableDefinition {
    const { table: name, comment, appid } = this.options;
    const columns = this.loadColumns.map(({ column, narrowType }, index) =>
      this.fittingIndexes.has(index) ? { ...column, type: narrowType! } : column,
    );
    return { name, columns, comment, appid };
  }

  /** The table after the load, if every staged type is needed. */
  getWidestTable(): TableDefinition {
    const columns = [...(this.existingTable?.columns ?? []), ...this.loadColumns.map(({ column }) => column)];
    return { name: this.options.table, columns: [...indexByName(columns).values()] };
  }

  /** After `rowCount` rows have passed `validate`. */
  getRowCounts(rowCount: number): RowCounts {
    return this.partitioner?.getRowCounts() ?? new Map([[this.options.partition!, rowCount]]);
  }

  /** The destination, for the summary. */
  describeDestination(rowCounts: RowCounts = this.getRowCounts(0)): string {
    const { table, warehouseLabel } = this.options;
    const partitions = [...rowCounts.keys()];
    return `${partitions.length > 0 ? describePartitions({ table, partitions }) : table} in ${warehouseLabel}`;
  }

  getSchemaDrift({ added, widened }: TableChanges): SchemaDrift {
    const listNames = (columns: readonly SqlColumn[]): string[] => columns.map(({ name }) => name);
    return {
      addedColumns: listNames(added),
      widenedColumns: listNames(widened),
      absentColumns: this.listAbsentNames(this.existingTable?.columns ?? []),
    };
  }

  /** The names of those of `columns` that the stream lacks. */
  listAbsentNames(columns: readonly SqlColumn[]): string[] {
    const suppliedNames = new Set(listSuppliedNames(this.loadColumns));
    return columns.map(({ name }) => name).filter((name) => !suppliedNames.has(name));
  }

  private findOverflows(batch: Batch): void {
    for (const index of this.fittingIndexes) {
      const { column, narrowType } = this.fields[index];
      if (hasOverflow(batch, index, toTargetColumn({ ...column, type: narrowType! }, 0)!)) {
        this.fittingIndexes.delete(index);
      }
    }
  }
}

function listSuppliedNames(fields: readonly LoadColumn[]): string[] {
  return fields.filter(({ sourceIndex }) => sourceIndex >= 0).map(({ column }) => column.name);
}

/** The index of the field `name`, which `option` names. The stream must supply it, unless it supplies no columns at all. */
function findSuppliedField(fields: readonly LoadColumn[], name: string, option: string): number {
  const suppliedNames = listSuppliedNames(fields);
  const index = fields.findIndex(({ column }) => column.name === name);
  if (suppliedNames.includes(name) || (index >= 0 && suppliedNames.length === 0)) return index;
  const hint = formatSuggestion(name, suppliedNames) || `; expected one of ${suppliedNames.join(', ')}`;
  throw new CommandError(`${option}: the input has no column ${quoteValue(name)}${hint}`);
}
