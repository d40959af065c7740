/** The files and directories of a Hive table. */
import { hash } from 'node:crypto';
import { type FileStatus, getDirectory, type Storage } from '../../../../storage/storage.js';
import { PARTITION_COLUMN, TEMP_TABLE_PREFIX } from '../../table.js';
import type { SqlColumn } from '../../types.js';

export const getFileName = (path: string): string => path.slice(getDirectory(path).length);

export function getHivePartitionDirectory(tableDirectory: string, partition: string): string {
  const escaped = partition.replace(
    /["#%'*/:=?\\{[\]^]/g,
    (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`,
  );
  return `${tableDirectory}${PARTITION_COLUMN}=${escaped}/`;
}

/** The files that a query reads, if the catalog includes subdirectories. */
export async function listHiveFiles(storage: Storage, directory: string): Promise<FileStatus[]> {
  return (await storage.list(directory)).filter(({ path }) => !/(?:^|\/)[._]/.test(path.slice(directory.length)));
}

/** On a local file system, Hadoop fails to read a file whose content differs from that in its checksum file. */
export async function removeChecksumFile(storage: Storage, path: string): Promise<void> {
  if (path.startsWith('/')) await storage.remove([`${getDirectory(path)}.${getFileName(path)}.crc`]);
}

/** Identifies the names, types and order of columns. */
export function getColumnSignature(columns: readonly SqlColumn[]): string {
  return hash('sha256', JSON.stringify(columns.map(({ name, type }) => [name, type]))).slice(0, 12);
}

/** How the name of a file that was moved from the table `staging` ends. */
export function getMovedFileSuffix(staging: string): string {
  return `_${hash('sha256', staging).slice(0, 24)}.parquet`;
}

/** The name records the columns that the partition had when the file was added, which no query reveals. */
export function getMovedFileName(signature: string, staging: string): string {
  return TEMP_TABLE_PREFIX + signature + getMovedFileSuffix(staging);
}

/** Undefined for a file that another writer added. */
export function parseColumnSignature(path: string): string | undefined {
  return new RegExp(`^${TEMP_TABLE_PREFIX}([\\da-f]{12})_`).exec(getFileName(path))?.[1];
}
