/** The SQL that reads each kind of staging table on a cluster. */
import { LF } from '../../../bytes/ascii.js';
import { buildColumnAliases, quoteIdentifier, quoteLiteral } from '../sql.js';
import { getOnlyPartition, hasPartitionField } from '../staged-load.js';
import { buildFieldExpression, NULL_FIELD, SEPARATOR } from '../staged-text.js';
import { QUOTED_PARTITION_COLUMN } from '../table.js';
import type { RowCounts, StagedLoad } from '../warehouse.js';
import { buildStagedValue } from './file-route/layout.js';
import type { Schema } from './schema.js';

/** The staged rows as typed expressions, and the FROM clause that they refer to. */
export function buildStagedSelect(
  schema: Schema,
  { staging, kind, columns }: StagedLoad,
): { values: string[]; from: string } {
  const table = schema.qualifyName(staging);
  const fields = buildColumnAliases(columns.length);
  if (kind === 'query') return { values: fields, from: table };
  if (kind === 'parquet') {
    return { values: columns.map((column) => buildStagedValue(column, schema.client)), from: table };
  }
  const values = columns.map((column, index) => buildFieldExpression(fields[index], column, schema.client.timeDigits));
  return { values, from: kind === 'lines' ? buildSplitLinesQuery(table, fields) : table };
}

/** A query for all staged rows, with each field under its column's name, and the partition column last. */
export function buildStagedQuery(schema: Schema, load: StagedLoad): string {
  const { values, from } = buildStagedSelect(schema, load);
  const items = load.columns.map(({ name }, index) => `${values[index]} AS ${quoteIdentifier(name)}`);
  if (!hasPartitionField(load)) items.push(`${quoteLiteral(getOnlyPartition(load))} AS ${QUOTED_PARTITION_COLUMN}`);
  return `SELECT ${items.join(', ')} FROM ${from}`;
}

export async function countStaged(schema: Schema, load: StagedLoad): Promise<RowCounts> {
  if (hasPartitionField(load)) return queryRowCounts(schema, `(${buildStagedQuery(schema, load)})`);
  const aggregate = load.kind === 'lines' ? 'coalesce(sum(line_count), 0)' : 'count(*)';
  const rowCount = await schema.queryNumber(`SELECT ${aggregate} FROM ${schema.qualifyName(load.staging)}`);
  return new Map([[getOnlyPartition(load), rowCount]]);
}

/** The number of rows in each partition that occurs in `from`, which follows the keyword FROM. */
export async function queryRowCounts(schema: Schema, from: string): Promise<RowCounts> {
  const rows = await schema.queryRows(`SELECT count(*), ${QUOTED_PARTITION_COLUMN} FROM ${from} GROUP BY 2`);
  return new Map(rows.map(([rowCount, partition]) => [partition!, Number(rowCount)]));
}

function buildSplitLinesQuery(table: string, fields: readonly string[]): string {
  const lines = `${table} CROSS JOIN UNNEST(split(lines, chr(${LF}))) AS one (line)`;
  const values = fields.map((field, index) => `nullif(fields[${index + 2}], ${quoteLiteral(NULL_FIELD)}) AS ${field}`);
  return `(SELECT ${values.join(', ')} FROM (SELECT split(line, chr(${SEPARATOR})) AS fields FROM ${lines}))`;
}
