/** The sources of `ae-read --list` and `ae-read --describe`. */
import type { StageContext } from '../../pipeline/context.js';
import { createRowSource } from '../../pipeline/row-source.js';
import type { Source } from '../../pipeline/source.js';
import type { Column } from '../../records/columns.js';
import { withUniqueNames } from '../../records/unique-names.js';
import type { ServerAddress } from './address.js';
import { connectToCluster, openQueryReader } from './connect.js';
import type { ServerValues } from './options.js';
import { quoteIdentifier } from './sql.js';
import { TEMP_TABLE_PREFIX } from './table.js';
import { type SqlColumn, toStreamColumn } from './types.js';

interface ListedTable {
  schema: string;
  name: string;
  isView?: boolean;
}

const LIST_COLUMNS = ['name', 'kind'].map((name): Column => ({ name, type: 'string' }));

/** Trino and Presto reject these as unquoted names. DuckDB accepts any keyword after a period. */
const RESERVED_WORDS = new RegExp(
  '^(?:alter|and|as|between|by|case|cast|constraint|create|cross|cube|current_\\w+|deallocate|delete|describe|distinct|' +
    'drop|else|end|escape|except|execute|exists|extract|false|for|from|full|group|grouping|having|in|inner|insert|' +
    'intersect|into|is|join|json_\\w+|left|like|listagg|localtime|localtimestamp|natural|normalize|not|null|on|or|order|' +
    'outer|prepare|recursive|right|rollup|select|skip|table|then|trim|true|uescape|union|unnest|using|values|when|where|with)$',
);

function quoteIfNeeded(name: string): string {
  return /^[a-z_]\w*$/.test(name) && !RESERVED_WORDS.test(name) ? name : quoteIdentifier(name);
}

async function listCatalogTables(
  address: ServerAddress,
  options: ServerValues,
  context: StageContext,
): Promise<ListedTable[]> {
  if ('directory' in address) return (await import('./local/file-layout.js')).listWarehouseTables(address.directory);
  const client = await connectToCluster(address, options, context);
  const { rows } = await client.run(
    `SELECT table_schema, table_name, table_type FROM ${quoteIdentifier(options.catalog, 'information_schema', 'tables')} ` +
      "WHERE table_schema <> 'information_schema' ORDER BY 1, 2",
    { isRepeatable: true },
  );
  return rows.map(([schema, name, type]) => ({ schema: schema!, name: name!, isView: type === 'VIEW' }));
}

/** The tables and views of the catalog, except the temporary tables of loads. */
export async function openTableList(
  address: ServerAddress,
  options: ServerValues,
  context: StageContext,
): Promise<Source> {
  const rows = (await listCatalogTables(address, options, context))
    .filter(({ name }) => !name.startsWith(TEMP_TABLE_PREFIX))
    .map(({ schema, name, isView }) => [[schema, name].map(quoteIfNeeded).join('.'), isView ? 'view' : 'table']);
  return createRowSource(LIST_COLUMNS, rows);
}

/** The columns that a stream of `sqlColumns` has, each with its SQL type. */
export function toDescribedColumns(sqlColumns: readonly SqlColumn[]): Column[] {
  // Only Trino puts a space before a decimal's scale.
  const formatType = (type: string): string => type.replace(/(?<=\(\d+,) /g, '');
  return withUniqueNames(
    sqlColumns.map((column) => ({ ...toStreamColumn(column), sourceType: formatType(column.type) })),
  );
}

/** The columns of the result of `sql`, and no rows. */
export async function openEmptyResult(
  sql: string,
  address: ServerAddress,
  options: ServerValues,
  context: StageContext,
): Promise<Source> {
  // The embedded warehouse runs a query only when its batches are read.
  const sqlColumns =
    'url' in address
      ? await (await connectToCluster(address, options, context)).describeResult(sql)
      : (await (await openQueryReader(address, options, context)).read(sql)).sqlColumns;
  return { columns: toDescribedColumns(sqlColumns), batches: [] };
}
