/** `--mode upsert`: the warehouse merges the staged rows with the old ones, and the result overwrites their partitions. */
import { UPPER_N, ZERO } from '../../../bytes/ascii.js';
import { type Batch, NULL } from '../../../records/batch.js';
import type { BatchTransform } from '../../../records/convert/transforms.js';
import { CommandError } from '../../../util/errors.js';
import { quoteIdentifier } from '../sql.js';
import { getPartitionSet } from '../staged-load.js';
import { indexByName, PARTITION_COLUMN } from '../table.js';
import { formatDdlType, type SqlColumn } from '../types.js';
import type { StagedLoad, Warehouse } from '../warehouse.js';
import type { LoadColumn } from './columns.js';
import { buildTimestampGuard } from './server-conversion.js';

export interface MergeColumns {
  keyNames: readonly string[];
  /** The table's columns that the stream lacks. They may still be staged, as nulls, if `--columns` lists them. */
  keptNames: readonly string[];
}

/** A staged field that orders the rows of one key, since a table has no order. */
export const ROW_NUMBER_FIELD: LoadColumn = {
  column: { name: '$row_number', type: 'bigint' },
  sourceIndex: -1,
  target: { name: '$row_number', type: 'long' },
};

const MAX_ROW_NUMBER_DIGITS = 16;

/** The merge would fill a column that has the name of `ROW_NUMBER_FIELD` with the row numbers. */
export function checkUpsertColumns(columns: readonly SqlColumn[]): void {
  const { name } = ROW_NUMBER_FIELD.column;
  if (!indexByName(columns).has(name)) return;
  throw new CommandError(`--mode upsert reserves the column name ${name}; rename the column, or use another mode`);
}

/** Rejects the rows whose field `index` equals nothing in SQL, since each rerun would add them again. */
export function createKeyCheck(index: number, { column, target }: LoadColumn): BatchTransform {
  return (batch) => {
    for (let row = 0; row < batch.rowCount; row++) {
      const start = batch.fieldOffsets[batch.getSlot(row, index)];
      if (start !== NULL && !(target.type === 'double' && batch.bytes[start] === UPPER_N)) continue;
      const reason = `${start === NULL ? 'null' : 'NaN'} cannot be a --key value, because it matches no row`;
      batch.reject(row, { column: column.name, reason });
    }
  };
}

/** Fills the field `index` with increasing numbers. */
export function createRowNumberer(index: number): BatchTransform {
  let rowNumber = 0;
  return (batch: Batch) => {
    batch.reserve(MAX_ROW_NUMBER_DIGITS * batch.rowCount);
    const { bytes, fieldOffsets } = batch;
    for (let row = 0; row < batch.rowCount; row++) {
      const slot = batch.getSlot(row, index);
      let offset = (fieldOffsets[slot + 1] = batch.length += MAX_ROW_NUMBER_DIGITS);
      for (let rest = ++rowNumber; rest > 0; rest = Math.floor(rest / 10)) bytes[--offset] = ZERO + (rest % 10);
      fieldOffsets[slot] = offset;
    }
  };
}

/** A query that returns a row unless every staged key is usable and occurs once in its partition. */
export function buildKeyProblemQuery(stagedQuery: string, keyNames: readonly string[]): string {
  const keys = [PARTITION_COLUMN, ...keyNames].map((name) => quoteIdentifier(name));
  const problems = ['count(*) > 1', ...keys.map((key) => `${key} IS NULL OR ${key} <> ${key}`)];
  return `SELECT 1 FROM (${stagedQuery}) GROUP BY ${keys.join(', ')} HAVING ${problems.join(' OR ')} LIMIT 1`;
}

/**
 * A query for the new contents of the partitions of `load`, as `columns` under the names c0, c1, …. Each staged key
 * gets one row, in which `keptNames` keep their old values. The joins need memory only for those keys and values.
 */
export async function buildMergeQuery(
  warehouse: Warehouse,
  load: StagedLoad,
  { keyNames, keptNames }: MergeColumns,
  columns: readonly SqlColumn[],
): Promise<string> {
  const staged = `(${await warehouse.buildStagedQuery(load)}) AS staged`;
  const old = `(${await warehouse.buildPartitionQuery(getPartitionSet(load))}) AS old`;
  const keys = [PARTITION_COLUMN, ...keyNames];
  const rowNumber = quoteIdentifier(ROW_NUMBER_FIELD.column.name);
  const listKeys = (alias: string): string => keys.map((key) => quoteIdentifier(alias, key)).join(', ');
  const buildJoin = (left: string, right: string): string =>
    keys.map((key) => `${quoteIdentifier(left, key)} = ${quoteIdentifier(right, key)}`).join(' AND ');
  const latest = `(SELECT ${listKeys('staged')}, max(${rowNumber}) AS ${rowNumber} FROM ${staged} GROUP BY ${listKeys('staged')}) AS latest`;

  const keptValues = keptNames.map((name) => `arbitrary(${quoteIdentifier('old', name)}) AS ${quoteIdentifier(name)}`);
  const keptJoin =
    keptNames.length === 0
      ? ''
      : ` LEFT JOIN (SELECT ${listKeys('old')}, ${keptValues.join(', ')} FROM ${old} JOIN ${latest} ON ${buildJoin('old', 'latest')} ` +
        `GROUP BY ${listKeys('old')}) AS kept ON ${buildJoin('staged', 'kept')}`;

  const formatOldValue = (alias: string, column: SqlColumn): string => {
    const value = quoteIdentifier(alias, column.name);
    return column.type === 'timestamp' ? buildTimestampGuard(value, column) : value;
  };
  const oldValues = columns.map((column, index) => `${formatOldValue('old', column)} AS c${index}`);
  const newValues = columns.map((column) =>
    keptNames.includes(column.name)
      ? formatOldValue('kept', column)
      : `CAST(${quoteIdentifier('staged', column.name)} AS ${formatDdlType(column.type, warehouse.timeDigits)})`,
  );
  return (
    `SELECT ${oldValues.join(', ')} FROM ${old} LEFT JOIN ${latest} ON ${buildJoin('old', 'latest')} WHERE latest.${rowNumber} IS NULL ` +
    `UNION ALL SELECT ${newValues.join(', ')} FROM ${staged} JOIN ${latest} ON ${buildJoin('staged', 'latest')} ` +
    `AND staged.${rowNumber} = latest.${rowNumber}${keptJoin}`
  );
}
