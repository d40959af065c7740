/** A DuckDB query as batches, under the types that Trino would give it. */
import type { DuckDbEngine } from '../../../duckdb/engine.js';
import {
  buildDateTimeText,
  buildEraSuffix,
  buildEscapedColumn,
  buildEscapedText,
  decodeRows,
  RowPipe,
  withSequentialOutput,
} from '../../../duckdb/row-stream.js';
import { Batch } from '../../../records/batch.js';
import { withUniqueNames } from '../../../records/unique-names.js';
import { UsageError } from '../../../util/errors.js';
import { logStatement } from '../../../util/log.js';
import { withNumberedColumns } from '../sql.js';
import { isNested, type SqlColumn, toStreamColumn } from '../types.js';
import type { QueryResult } from '../warehouse.js';
import { readWideRows } from './wide-result.js';

/** Escaping a column for the pipe reserves about 600 KiB of DuckDB's memory limit, so wider results would exceed it. */
const MAX_PIPE_COLUMNS = 64;

const isDateTime = (type: string): boolean => /^(?:date|timestamp)/.test(type);

const TRINO_TYPES: Record<string, string> = {
  utinyint: 'smallint',
  usmallint: 'integer',
  uinteger: 'bigint',
  ubigint: 'decimal(20,0)',
  // The type of DuckDB's sum of integers. Trino's sum is a bigint, and fails on overflow.
  hugeint: 'bigint',
  float: 'real',
  blob: 'varbinary',
  time: 'time(6)',
  timestamp: 'timestamp(6)',
  timestamp_s: 'timestamp(0)',
  timestamp_ms: 'timestamp(3)',
  timestamp_ns: 'timestamp(9)',
  'timestamp with time zone': 'timestamp(6) with time zone',
  '"null"': 'unknown',
};

function toTrinoType(duckType: string): string {
  const type = duckType.toLowerCase();
  if (type.endsWith(']')) return 'array';
  return /^(?:struct|union)\(/.test(type) ? 'row' : (TRINO_TYPES[type] ?? type);
}

function buildTextExpression(value: string, { type }: SqlColumn): string {
  if (type === 'varbinary') return `to_base64(${value})`;
  if (isNested(type)) return `CAST(to_json(${value}) AS varchar)`;
  const text = `CAST(${value} AS varchar)`;
  return isDateTime(type) ? buildEraSuffix(text) : text;
}

/** `buildTextExpression` as a field of a `RowPipe`. */
function buildPipeField(value: string, column: SqlColumn): string {
  const { type } = column;
  if (type === 'varchar') return buildEscapedColumn(value);
  if (isDateTime(type)) return buildDateTimeText(value);
  const text = buildTextExpression(value, column);
  return /^(?:\w+int|integer|real|double|decimal\(.*|boolean|varbinary)$/.test(type) ? text : buildEscapedText(text);
}

async function* readPipedRows(
  engine: DuckDbEngine,
  columns: readonly SqlColumn[],
  from: string,
): AsyncGenerator<Batch> {
  const values = columns.map((column, index) => buildPipeField(`c${index}`, column));
  const select = withSequentialOutput(`SELECT ${values.join(', ')} FROM ${from}`, values.length);
  using pipe = RowPipe.open(engine);
  yield* decodeRows(pipe.streamRows(select), new Batch(values.length));
}

export async function readQuery(engine: DuckDbEngine, sql: string): Promise<QueryResult> {
  logStatement('DuckDB', sql);
  const sqlColumns = await engine.withConnection(async (connection) => {
    // DuckDB has more kinds of quotes and comments than `extractSingleStatement` recognizes, so its parser
    // decides. A single statement cannot write once it is in a FROM clause.
    if ((await connection.extractStatements(sql)).count !== 1) {
      throw new UsageError('the query contains several statements; give one');
    }
    const rows = (await connection.runAndReadAll(`DESCRIBE FROM (${sql})`)).getRows() as string[][];
    return rows.map(([name, type]) => ({ name, type: toTrinoType(type) }));
  });
  const from = withNumberedColumns(sql, sqlColumns.length);
  const batches =
    sqlColumns.length <= MAX_PIPE_COLUMNS
      ? readPipedRows(engine, sqlColumns, from)
      : readWideRows(
          engine,
          sqlColumns.map((column, index) => buildTextExpression(`c${index}`, column)),
          from,
        );
  return { columns: withUniqueNames(sqlColumns.map(toStreamColumn)), sqlColumns, batches };
}
