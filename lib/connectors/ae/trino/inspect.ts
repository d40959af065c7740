/** Queries for the state of a table or its partitions. */
import { quoteIdentifier } from '../sql.js';
import { getPartitionSet } from '../staged-load.js';
import { buildPartitionFilter, PARTITION_COLUMN, QUOTED_PARTITION_COLUMN } from '../table.js';
import type { PartitionSet, PartitionState, RowCounts, StagedLoad } from '../warehouse.js';
import { hasErrorName } from './errors.js';
import type { Schema } from './schema.js';
import { buildStagedQuery, queryRowCounts } from './staging.js';
import { readTableParameters } from './table-properties.js';

/** The FROM and WHERE clauses, without the keyword FROM, that select the partitions. */
export function buildPartitionRows(schema: Schema, { table, partitions }: PartitionSet): string {
  return `${schema.qualifyName(table)} WHERE ${buildPartitionFilter(partitions)}`;
}

export async function countRows(schema: Schema, set: PartitionSet): Promise<RowCounts> {
  const rowCounts = await queryRowCounts(schema, buildPartitionRows(schema, set));
  return new Map(set.partitions.map((partition) => [partition, rowCounts.get(partition) ?? 0]));
}

/** The row count and the checksums of `values`, for each partition that occurs in `from`. */
async function queryChecksums(schema: Schema, values: readonly string[], from: string): Promise<Map<string, string[]>> {
  const checksums = values.map((value) => `to_hex(checksum(${value}))`).join(', ');
  const rows = await schema.queryRows(
    `SELECT count(*), ${QUOTED_PARTITION_COLUMN}, ${checksums} FROM ${from} GROUP BY 2`,
  );
  return new Map((rows as string[][]).map(([rowCount, partition, ...digests]) => [partition, [rowCount, ...digests]]));
}

export async function getPartitionStates(schema: Schema, set: PartitionSet): Promise<Map<string, PartitionState>> {
  const file = 'ROW("$path", "$file_size", "$file_modified_time")';
  const checksums = await queryChecksums(schema, [file], buildPartitionRows(schema, set));
  return new Map(
    set.partitions.map((partition) => {
      const [rowCount, fileDigest] = checksums.get(partition) ?? ['0', ''];
      return [partition, { rowCount: Number(rowCount), fileDigest }];
    }),
  );
}

export async function findPublished(schema: Schema, load: StagedLoad): Promise<string[]> {
  const set = getPartitionSet(load);
  const names = load.columns.filter(({ name }) => name !== PARTITION_COLUMN).map(({ name }) => quoteIdentifier(name));
  const actual = await queryChecksums(schema, names, buildPartitionRows(schema, set));
  const expected = await queryChecksums(schema, names, `(${buildStagedQuery(schema, load)})`);
  return set.partitions.filter((partition) => String(actual.get(partition)) === String(expected.get(partition)));
}

/** Trino and Presto record the id of the creating query, which starts with its time. Hive records the last DDL's time. */
export async function getCreationId(schema: Schema, table: string): Promise<string> {
  try {
    const parameters = await readTableParameters(schema, table);
    return parameters.trino_query_id ?? parameters.presto_query_id ?? parameters.transient_lastddltime ?? '';
  } catch (error) {
    if (hasErrorName(error, 'PERMISSION_DENIED', 'TABLE_NOT_FOUND')) return '';
    throw error;
  }
}
