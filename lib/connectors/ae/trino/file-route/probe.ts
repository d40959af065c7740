/** Finds the directory of a staging table, and proves that the server reads what this process writes there. */
import { Readable } from 'node:stream';
import { Batch } from '../../../../records/batch.js';
import { getDirectory, type Storage } from '../../../../storage/storage.js';
import { CommandError, getErrorMessage, quoteValue } from '../../../../util/errors.js';
import { quoteIdentifier } from '../../sql.js';
import { toStoragePath } from '../../staging/open-storage.js';
import { writePartitionFiles } from '../../staging/parquet-files.js';
import { formatDdlType } from '../../types.js';
import { QueryError } from '../errors.js';
import type { Schema } from '../schema.js';
import { removeChecksumFile } from './hive-files.js';
import { isTimestamp, type StagedColumn, type StagingLayout } from './layout.js';
import type { StorageAccess } from './storage-access.js';
import { normalizeTimeText, selectFileColumns } from './timestamp-units.js';

/** Every zone but UTC shifts one of these. The first and last are the ends of the range, in ascending order. */
const SAMPLE_TIMESTAMPS = [
  '0001-01-01T00:00:00.001',
  '1890-01-01T00:00:00.001',
  '1969-12-31T23:59:58.999',
  '2027-01-15T12:00:00.001',
  '2027-07-15T12:00:00.001',
  '9999-12-31T23:59:59.999',
];

export interface ProbeResult {
  /** A file in the staging table's directory that has the server's own permissions. Its rows must not be published. */
  probePath: string;
  /** False if the server shifts the timestamps of a Parquet file, as Presto does outside UTC. */
  readsTimestamps: boolean;
}

/** The file route is not available. Other errors of a probe, such as a lost connection to the cluster, end the load. */
export class ProbeError extends CommandError {}

/** Creates the table `staging`, which the caller drops. No row of the input is sent anywhere. */
export async function probeStorage(
  schema: Schema,
  access: StorageAccess,
  staging: string,
  { columns }: StagingLayout,
): Promise<ProbeResult> {
  const table = schema.qualifyName(staging);
  const { timeDigits } = schema.client;
  async function queryRows(failure: string, sql: string): Promise<(string | null)[][]> {
    return schema.queryRows(sql).catch((cause: unknown) => {
      throw cause instanceof QueryError ? new ProbeError(`${failure}: ${cause.message}`, { cause }) : cause;
    });
  }

  const nulls = columns.text.map(
    ({ name, type }) => `CAST(NULL AS ${formatDdlType(type, timeDigits)}) AS ${quoteIdentifier(name)}`,
  );
  await queryRows(
    'the server cannot create a Parquet table',
    `CREATE TABLE IF NOT EXISTS ${table} WITH (format = 'PARQUET') AS SELECT ${nulls.join(', ')}`,
  );
  const [[url, oldSize] = []] = await queryRows(
    'the server does not name its files',
    `SELECT "$path", "$file_size" FROM ${table}`,
  );
  const probePath = toStoragePath(url ?? '');
  // The run's name is unique, so no other file can be replaced.
  if (!getDirectory(probePath).endsWith(`/${staging}/`)) {
    throw new ProbeError(`the server's file ${quoteValue(probePath, 300)} is not in a directory named after its table`);
  }

  const newSize = await replaceProbeFile(access, probePath, Number(oldSize), columns.typed, timeDigits).catch(
    (cause: unknown) => {
      access.context.signal.throwIfAborted();
      throw new ProbeError(getErrorMessage(cause), { cause });
    },
  );
  const failure = `the server does not read the file that replaced ${probePath}; it may cache listings, or lack permission`;
  const timeColumn = columns.typed.find(isTimestamp);
  const value = timeColumn
    ? `CAST(${quoteIdentifier(timeColumn.name)} AS varchar)`
    : quoteIdentifier(columns.typed[0].name);
  const rows = await queryRows(failure, `SELECT "$file_size", ${value} FROM ${table}`);
  if (rows.length !== SAMPLE_TIMESTAMPS.length || Number(rows[0][0]) !== newSize) throw new ProbeError(failure);
  const timestamps = rows.map(([, text]) => normalizeTimeText(text)).sort();
  const readsTimestamps = !timeColumn || String(timestamps) === String(SAMPLE_TIMESTAMPS.map(normalizeTimeText));
  return { probePath, readsTimestamps };
}

/** Replacing the server's file tests everything that an overwrite needs. Returns the size of the new file. */
async function replaceProbeFile(
  access: StorageAccess,
  path: string,
  oldSizeBytes: number,
  columns: readonly StagedColumn[],
  timeDigits: number,
): Promise<number> {
  const storage: Storage = await access.openForProbe(path);
  if ((await storage.getStatus(path))?.sizeBytes !== oldSizeBytes) {
    throw new CommandError(`the server's file ${path} is not visible from this machine`);
  }
  const batch = new Batch(columns.length);
  for (const text of SAMPLE_TIMESTAMPS) batch.addValues(columns.map((column) => (isTimestamp(column) ? text : null)));
  await removeChecksumFile(storage, path);
  const [file] = await writePartitionFiles(selectFileColumns(columns, timeDigits), Readable.from([batch]), {
    signal: access.context.signal,
    hasPartitionField: false,
    createFile: () => storage.create(path, { isTemporary: true }),
  });
  return file.sizeBytes;
}
