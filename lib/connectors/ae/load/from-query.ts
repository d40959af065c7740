/** A load from a query on the same warehouse. It stores the same rows as `ae-read | ae-table-write`. */
import type { SourceLoad } from '../../../pipeline/commit-gate.js';
import { UsageError } from '../../../util/errors.js';
import { MAX_PARTITION_COUNT } from '../partition-index.js';
import { queryRows } from '../query-rows.js';
import { isQuery, withNumberedColumns } from '../sql.js';
import { restrictsColumn } from '../storage-format.js';
import { QUOTED_PARTITION_COLUMN } from '../table.js';
import type { SqlColumn } from '../types.js';
import type { QueryReader, QueryResult, RowCounts, Warehouse } from '../warehouse.js';
import { openDryRun } from './dry-run.js';
import type { LoadOptions } from './options.js';
import { buildPartitionExpression, createPartitionLimitError, findValueProblem } from './partition-by.js';
import type { LoadPlan } from './plan.js';
import { buildServerConversion } from './server-conversion.js';
import { TableLoad } from './table-load.js';
import { buildKeyProblemQuery, ROW_NUMBER_FIELD } from './upsert.js';

export async function openQueryDryRun(warehouse: Warehouse, sql: string, options: LoadOptions): Promise<SourceLoad> {
  const { columns } = await describeQuery(warehouse, sql);
  return { sink: await openDryRun(warehouse, columns, options, true), openSource: () => warehouse.read(sql) };
}

export async function openQueryLoad(warehouse: Warehouse, sql: string, options: LoadOptions): Promise<SourceLoad> {
  const { columns, sqlColumns } = await describeQuery(warehouse, sql);
  const sink = await TableLoad.open(warehouse, columns, options);
  const { partitionBy, keys } = options;
  const passThrough = (reason: string): undefined =>
    void options.warn(`the rows pass through this machine, because ${reason}`);

  async function stageOnServer(): Promise<number | undefined> {
    // The embedded warehouse runs in this process, so it gains nothing from checking these values afterwards.
    const hasCheckedValues =
      partitionBy !== undefined || keys.length > 0 || sink.plan.loadColumns.some(({ narrowType }) => narrowType);
    if (hasCheckedValues && !warehouse.sqlPublisher) return undefined;
    const selectList = buildSelectList(sink.plan, sqlColumns, warehouse, options);
    if ('obstacle' in selectList) return passThrough(selectList.obstacle);
    const { load, rowCount } = await sink.stageQuery(
      `SELECT ${selectList.sql} FROM ${withNumberedColumns(sql, columns.length)}`,
    );

    const stagedQuery = await warehouse.buildStagedQuery(load);
    const rowCounts = partitionBy ? await countPartitions(warehouse, stagedQuery) : load.rowCounts;
    if (!rowCounts) return passThrough('some of them have no valid partition value');
    if (keys.length > 0 && (await queryRows(warehouse, buildKeyProblemQuery(stagedQuery, keys))).length > 0) {
      return passThrough("a key is null or repeated, and only the query's row order decides which row is the last");
    }
    await sink.prepareCommit({ ...load, rowCounts });
    return rowCount;
  }

  return { sink, stageOnServer, openSource: () => warehouse.read(sql) };
}

/** The SQL for the plan's fields, or the reason that their values must be validated in this process. */
function buildSelectList(
  { fields, loadColumns, partitionSource, storageFormat }: LoadPlan,
  sqlColumns: readonly SqlColumn[],
  warehouse: Warehouse,
  { conversionOptions, partitionBy }: LoadOptions,
): { sql: string } | { obstacle: string } {
  const values: string[] = [];
  for (const field of fields) {
    const { column, sourceIndex, narrowType } = field;
    if (narrowType) return { obstacle: `the values of column ${column.name} decide whether it is widened` };
    // The keys turn out to be distinct, or else these rows are not used.
    const value =
      field === ROW_NUMBER_FIELD
        ? 'CAST(0 AS bigint)'
        : buildServerConversion(field, sqlColumns[sourceIndex], warehouse, conversionOptions);
    if (value === undefined) {
      return {
        obstacle:
          `column ${column.name} must be checked in its conversion from ${sqlColumns[sourceIndex].type} to ${column.type}; ` +
          'CAST it in the query to run the load on the server',
      };
    }
    values.push(value);
  }
  if (storageFormat && loadColumns.some(({ column }) => restrictsColumn(storageFormat, column))) {
    return { obstacle: `each value must be checked against the table's ${storageFormat.name} format` };
  }
  if (partitionBy && partitionSource) {
    const partition = buildPartitionExpression(partitionBy, partitionSource, values[fields.indexOf(partitionSource)]);
    if (!partition) return { obstacle: `the server cannot derive the partition from column ${partitionBy.columnName}` };
    values[values.length - 1] = partition;
  }
  return { sql: values.map((value, index) => `${value} AS c${index}`).join(', ') };
}

/** Returns `undefined` if a value cannot be a partition. */
async function countPartitions(reader: QueryReader, stagedQuery: string): Promise<RowCounts | undefined> {
  const rows = await queryRows(
    reader,
    `SELECT ${QUOTED_PARTITION_COLUMN}, count(*) FROM (${stagedQuery}) GROUP BY 1 LIMIT ${MAX_PARTITION_COUNT + 1}`,
  );
  if (rows.some(([partition]) => findValueProblem(partition))) return undefined;
  if (rows.length > MAX_PARTITION_COUNT) throw createPartitionLimitError();
  return new Map(rows.map(([partition, rowCount]) => [partition!, Number(rowCount)]));
}

async function describeQuery(warehouse: Warehouse, sql: string): Promise<Pick<QueryResult, 'columns' | 'sqlColumns'>> {
  if (!isQuery(sql)) throw new UsageError('--from-sql: expected a query, such as SELECT or WITH');
  const result = await warehouse.read(`SELECT * FROM (${sql}) LIMIT 0`);
  await result[Symbol.asyncDispose]?.();
  return result;
}
