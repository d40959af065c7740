/** AE's requirements for a custom table. */
import { CommandError, quoteValue, UsageError } from '../../util/errors.js';
import { quoteIdentifier, quoteLiteral } from './sql.js';
import type { SqlColumn } from './types.js';

export const PARTITION_COLUMN = '$pt';
export const QUOTED_PARTITION_COLUMN = quoteIdentifier(PARTITION_COLUMN);
/** The prefix of the staging and marker tables that loads create. */
export const TEMP_TABLE_PREFIX = 'datax_pipes_';

const MAX_NAME_LENGTH = 128;
/** Hive reads each of these back as a null partition value. */
const NULL_PARTITIONS = ['__HIVE_DEFAULT_PARTITION__', '\\N'];

export interface TableDefinition {
  name: string;
  /** Excludes the partition column. */
  columns: SqlColumn[];
  comment?: string;
  appid?: string;
}

export function indexByName(columns: readonly SqlColumn[] = []): Map<string, SqlColumn> {
  return new Map(columns.map((column) => [column.name, column]));
}

/** Hive folds names to lowercase. */
export function parseTableName(text: string): string {
  const name = text.toLowerCase();
  if (!/^\w+$/.test(text) || text.length > MAX_NAME_LENGTH) {
    const hint = /^\w+(?:\.\w+)+$/.test(text) ? '; omit the schema, or give it as --table-schema' : '';
    throw new UsageError(
      `${quoteValue(text)} is not a table name: use up to ${MAX_NAME_LENGTH} digits, letters and underscores${hint}`,
    );
  }
  if (name.startsWith(TEMP_TABLE_PREFIX)) {
    throw new UsageError(`${quoteValue(text)} has the prefix ${TEMP_TABLE_PREFIX}, which is reserved for staging`);
  }
  return name;
}

/** The reason, if any, that `text` cannot be a partition value. */
export function findPartitionProblem(text: string): string | undefined {
  if (text === '') return 'a partition value cannot be empty';
  if (NULL_PARTITIONS.includes(text)) return `Hive reads ${quoteValue(text)} as null; choose another value`;
  if (!/[^ -~]/.test(text)) return undefined;
  return `${quoteValue(text)} is not printable ASCII, which Trino and Presto require of a partition value`;
}

export function parsePartition(text: string): string {
  const problem = findPartitionProblem(text);
  if (problem) throw new UsageError(problem);
  return text;
}

/** The name under which a table stores a column. */
export function normalizeColumnName(inputName: string): string {
  const name = inputName.toLowerCase();
  if (name === PARTITION_COLUMN || /^\s|\s$|[,\p{Cc}]/u.test(name)) {
    const problem =
      name === PARTITION_COLUMN
        ? `it is reserved for the partition column, unless --partition-by '${PARTITION_COLUMN}' is given`
        : 'expected no comma, control character, or leading or trailing space';
    throw new CommandError(`invalid column name ${quoteValue(inputName)}: ${problem}; rename or omit the column`);
  }
  return name;
}

/** A condition that selects the rows of `partitions`. */
export function buildPartitionFilter(partitions: readonly string[]): string {
  return `${QUOTED_PARTITION_COLUMN} IN (${partitions.map((partition) => quoteLiteral(partition)).join(', ')})`;
}

/** Fails if `table` belongs to another project than `appid`. `remedy` ends the message. */
export function checkAppid(table: TableDefinition, appid: string | undefined, remedy: string): void {
  if (table.appid === undefined || table.appid === appid) return;
  const owner = appid === undefined ? 'a project and no --appid is given' : `another project than ${quoteValue(appid)}`;
  throw new CommandError(`${table.name} belongs to ${owner}${remedy}`);
}
