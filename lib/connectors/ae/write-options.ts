/** The options of `ae-table-write`, other than those of every writer. */
import { defineOptions, type Values } from '../../options/table.js';
import { createIntegerType, secondsType } from '../../options/value-types.js';
import { splitTokens, unquoteToken } from '../../records/column-tokens.js';
import { hdfsOptions } from '../../storage/hdfs/options.js';
import { s3Options } from '../../storage/s3/options.js';
import { quoteValue, UsageError } from '../../util/errors.js';
import { parseDeclaredColumns } from './declared-columns.js';
import { parsePartitionRule } from './load/partition-by.js';
import { parseSchemaName, serverOption, type ServerValues } from './options.js';
import { isHdfsUrl, isS3Url } from './staging/open-storage.js';
import { parsePartition, parseTableName } from './table.js';

function parseStageLocation(text: string): string {
  const location = text.replace(/^file:\/\//, '');
  if (location !== '' && (isS3Url(location) || isHdfsUrl(location) || !location.includes('://'))) return location;
  throw new UsageError(`expected s3://bucket/prefix, hdfs://namenode/path or a directory, got ${quoteValue(text)}`);
}

/** In lowercase, as a table stores them. */
function parseKeyNames(list: string): string[] {
  const names = splitTokens(list)?.map((token) => unquoteToken(token).toLowerCase());
  if (names?.length && !names.includes('')) return names;
  throw new UsageError(`expected column names separated by commas, got ${quoteValue(list)}`);
}

/** How to reach the storage of a cluster's tables, or of `--stage`. */
export const storageOptions = defineOptions({
  webhdfsUrl: { ...hdfsOptions.webhdfsUrl, help: `For files on HDFS. ${hdfsOptions.webhdfsUrl.help}` },
  endpoint: { ...s3Options.endpoint, help: `For files on S3. ${s3Options.endpoint.help}` },
  region: { ...s3Options.region, help: `For files on S3. ${s3Options.region.help}` },
  addressing: { ...s3Options.addressing, help: `For files on S3. ${s3Options.addressing.help}` },
});

export const tableWriteOptions = defineOptions({
  ...serverOption,
  table: {
    value: 'NAME',
    parse: parseTableName,
    required: true,
    help: 'The custom table. It is created if it does not exist.',
  },
  partition: { value: 'VALUE', parse: parsePartition, help: 'The value of "$pt", such as @[{yyyyMMdd}-{1day}].' },
  partitionBy: {
    value: 'COLUMN[:PATTERN]',
    parse: parsePartitionRule,
    help: "Take each row's partition from this column, a time being formatted by a Java pattern such as yyyyMMdd.",
  },
  mode: {
    choices: ['append', 'overwrite', 'upsert'],
    default: 'append',
    help: "Add the rows to the partition, replace the partition's rows, or merge the rows into it by --key.",
  },
  key: { value: 'NAME,…', parse: parseKeyNames, repeat: true, help: 'The columns on which an upsert matches.' },
  appid: {
    value: 'ID',
    env: 'AE_APPID',
    help: "The table's project. A table created with an appid rejects any other.",
  },
  columns: {
    value: 'NAME:TYPE,…',
    parse: parseDeclaredColumns,
    help: "The table's columns, or the types of some of them. Default: those of the table, or else of the input.",
  },
  route: {
    choices: ['auto', 'files', 'sql'],
    env: 'AE_ROUTE',
    default: 'auto',
    help: "Send the rows as files to the cluster's storage, or as SQL. auto uses files if that storage is writable.",
  },
  stage: {
    value: 'LOCATION',
    parse: parseStageLocation,
    env: 'AE_STAGE',
    minor: true,
    help: 'Stage the files under this s3:// or hdfs:// URL or shared directory, instead of among the tables.',
  },
  ...storageOptions,
  fromSql: { value: 'SQL', help: 'Load the result of this query, on the server, instead of standard input.' },
  fromSqlFile: { value: 'FILE', minor: true, help: 'A file that contains the query of --from-sql.' },
  addColumns: { minor: true, help: 'Add the input columns that are missing from the table.' },
  widenColumns: { minor: true, help: 'Widen a column that is too small for a value, where the server can.' },
  comment: { value: 'TEXT', minor: true, help: 'The comment of a new table.' },
  tableSchema: {
    value: 'NAME',
    parse: parseSchemaName,
    env: 'AE_TABLE_SCHEMA',
    default: 'temp',
    minor: true,
    help: 'The schema of custom tables.',
  },
  finish: { minor: true, help: "Load no input, and recover the table's interrupted loads." },
  wait: {
    value: 'SECONDS',
    ...createIntegerType(0),
    default: '1800',
    minor: true,
    help: "The timeout for another load of the same partition to end, and for the coordinator's heap to have capacity.",
  },
  coordinatorHeap: {
    value: 'MIB',
    ...createIntegerType(16),
    env: 'AE_COORDINATOR_HEAP',
    minor: true,
    help: "The coordinator's heap size, which limits the rows sent as SQL. Default: the size that it reports.",
  },
  lease: {
    value: 'SECONDS',
    ...secondsType,
    default: '50',
    minor: true,
    help: 'The time after its last renewal at which other loads treat this run as dead.',
  },
});

export type TableWriteValues = Values<typeof tableWriteOptions> & ServerValues & { byPosition: boolean };

/** Validates the combination of options. `hasQuery` is whether `--from-sql` or its file is given. */
export function checkTableWriteOptions(values: TableWriteValues & { dryRun: boolean }, hasQuery: boolean): void {
  const { partition, partitionBy, mode, key, finish, dryRun } = values;
  const hasPartition = partition !== undefined || partitionBy !== undefined;
  if (finish) {
    if (!hasPartition && !hasQuery && !dryRun) return;
    throw new UsageError('--finish cannot be combined with --partition, --partition-by, --from-sql or --dry-run');
  }
  if (!hasPartition) throw new UsageError('give --partition VALUE or --partition-by COLUMN');
  if (partition !== undefined && partitionBy) {
    throw new UsageError('--partition cannot be combined with --partition-by');
  }
  if (mode === 'upsert' && key.length === 0) {
    throw new UsageError('--mode upsert requires --key, since a table has no primary key');
  }
  if (mode !== 'upsert' && key.length > 0) throw new UsageError(`--key requires --mode upsert, got --mode ${mode}`);
}
