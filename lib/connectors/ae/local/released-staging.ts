/** Reads the staging directory of an overwrite that release 0.1.0 began and did not finish. */
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { formatReadPath } from '../../../duckdb/engine.js';
import { buildColumnAliases, quoteLiteral } from '../sql.js';
import { buildFieldExpression, NULL_FIELD, SEPARATOR } from '../staged-text.js';
import { TEXT_FILE_EXTENSION } from '../staging/files.js';
import type { StagedLoad } from '../warehouse.js';
import { listDirectory } from './file-layout.js';

const QUERY_RESULT_FILE = 'result.parquet';
const LINE_MARGIN_BYTES = 1024;

/** A query for the staged fields in `directory`, or `undefined` if it has the current layout. */
export function buildReleasedStagingSelect(
  directory: string,
  { kind, columns }: StagedLoad,
  timeDigits: number,
): string | undefined {
  const resultPath = join(directory, QUERY_RESULT_FILE);
  if (existsSync(resultPath)) return `FROM read_parquet(${formatReadPath(resultPath)}, hive_partitioning = false)`;
  if (kind !== 'text') return undefined;
  const fields = buildColumnAliases(columns.length);
  const values = columns.map((column, index) => buildFieldExpression(fields[index], column, timeDigits));
  return `SELECT ${values.join(', ')} FROM ${buildTextScan(directory, fields)}`;
}

function buildTextScan(directory: string, fields: readonly string[]): string {
  const paths = listDirectory(directory)
    .filter((name) => name.endsWith(TEXT_FILE_EXTENSION))
    .map((name) => join(directory, name));
  if (paths.length === 0) {
    return `(SELECT ${fields.map((field) => `CAST(NULL AS varchar) AS ${field}`).join(', ')} WHERE false)`;
  }
  // A file contains only complete lines, so no line is longer than the largest file.
  const maxLineBytes = paths.reduce((max, path) => Math.max(max, statSync(path).size), 0) + LINE_MARGIN_BYTES;
  const columns = ['lead', ...fields].map((field) => `'${field}': 'varchar'`).join(', ');
  return (
    `read_csv([${paths.map(formatReadPath).join(', ')}], columns = {${columns}}, delim = chr(${SEPARATOR}), new_line = '\\n', ` +
    `nullstr = ${quoteLiteral(NULL_FIELD)}, quote = '', escape = '', header = false, auto_detect = false, ` +
    `hive_partitioning = false, max_line_size = ${maxLineBytes}, buffer_size = ${maxLineBytes})`
  );
}
