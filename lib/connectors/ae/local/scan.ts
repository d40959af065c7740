/** The SQL that reads data files as the rows of a table. */
import { formatReadPath } from '../../../duckdb/engine.js';
import { quoteIdentifier, quoteLiteral } from '../sql.js';
import { PARTITION_COLUMN } from '../table.js';
import type { SqlColumn } from '../types.js';
import type { DataFile } from './file-layout.js';

/** DuckDB copies a scan's map of partitions once for each of its files, so one scan of all files takes quadratic time. */
const MAX_SCAN_FILE_COUNT = 64;
/** No column of a table has a comma in its name. */
const PATH_COLUMN = 'file,path';

/**
 * The rows of `files`, with `columns` and then "$pt". A column that a file lacks is null, and one that it stores in a
 * narrower type is converted. DuckDB opens no file that a filter on "$pt" excludes.
 */
export function buildFileSelect(columns: readonly SqlColumn[], files: readonly DataFile[]): string {
  if (files.length === 0) return buildEmptySelect(columns);
  const options = `schema = ${buildSchema(columns)}, filename = ${quoteLiteral(PATH_COLUMN)}, hive_partitioning = false`;
  const pathColumn = quoteIdentifier(PATH_COLUMN);
  const selects = [];
  for (let start = 0; start < files.length; start += MAX_SCAN_FILE_COUNT) {
    const scanFiles = files
      .slice(start, start + MAX_SCAN_FILE_COUNT)
      .map((file) => ({ ...file, path: file.descriptorPath ?? file.path }));
    const partitions = scanFiles.map(({ path, partition }) => `${quoteLiteral(path)}: ${quoteLiteral(partition)}`);
    selects.push(
      `SELECT * EXCLUDE (${pathColumn}), (MAP {${partitions.join(', ')}})[${pathColumn}] AS ${quoteIdentifier(PARTITION_COLUMN)} ` +
        `FROM read_parquet([${scanFiles.map(({ path }) => formatReadPath(path)).join(', ')}], ${options})`,
    );
  }
  return selects.join(' UNION ALL ');
}

/** As JSON, because DuckDB's parser needs 15 KiB for each struct literal. */
function buildSchema(columns: readonly SqlColumn[]): string {
  const entries = columns.map(({ name, type }) => ({ key: name, value: { name, type, default_value: null } }));
  const entryType = 'STRUCT(key varchar, value STRUCT(name varchar, type varchar, default_value varchar))';
  return `map_from_entries(${quoteLiteral(JSON.stringify(entries))}::json::${entryType}[])`;
}

export function buildEmptySelect(columns: readonly SqlColumn[], condition = 'false'): string {
  const values = [...columns, { name: PARTITION_COLUMN, type: 'varchar' }].map(
    ({ name, type }) => `CAST(NULL AS ${type}) AS ${quoteIdentifier(name)}`,
  );
  return `SELECT ${values.join(', ')} WHERE ${condition}`;
}
