/**
 * The files of the embedded warehouse:
 *
 *     SCHEMA/TABLE/_table.ndjson               the definition
 *     SCHEMA/TABLE/$pt=VALUE/data.parquet      the rows of the first load, or of the last overwrite
 *     SCHEMA/TABLE/$pt=VALUE/data_ID.parquet   the rows of one append
 *     SCHEMA/TABLE/$pt=VALUE/_replacement_ID   while it exists, the only data file of the partition
 *     SCHEMA/datax_pipes_…                     temporary tables: marker files and staging directories
 */
import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { toStorageError } from '../../../storage/local/errors.js';
import { CommandError, getErrorCode } from '../../../util/errors.js';
import { PARTITION_COLUMN, TEMP_TABLE_PREFIX } from '../table.js';

export const DEFINITION_FILE = '_table.ndjson';
export const BASE_FILE = 'data.parquet';

const PARTITION_PREFIX = `${PARTITION_COLUMN}=`;
const REPLACEMENT_PREFIX = '_replacement_';

export const getAppendedFileName = (loadId: string): string => `data_${loadId}.parquet`;
export const getReplacementFileName = (loadId: string): string => REPLACEMENT_PREFIX + loadId;
export const isAppendedFile = (name: string): boolean => /^data_\w+\.parquet$/.test(name);
export const isReplacementFile = (name: string): boolean => name.startsWith(REPLACEMENT_PREFIX);

export function isMissingFileError(error: unknown): boolean {
  return getErrorCode(error) === 'ENOENT' || getErrorCode(error) === 'ENOTDIR';
}

/** The sorted names in `directory`, which has none if it does not exist. */
export function listDirectory(directory: string): string[] {
  try {
    return readdirSync(directory).sort();
  } catch (error) {
    if (isMissingFileError(error)) return [];
    throw toStorageError(`list ${directory}`, error);
  }
}

export function listTables(schemaDirectory: string): string[] {
  return listDirectory(schemaDirectory).filter(
    (name) => !name.startsWith(TEMP_TABLE_PREFIX) && existsSync(join(schemaDirectory, name, DEFINITION_FILE)),
  );
}

export function checkWarehouseExists(root: string): void {
  if (!existsSync(root)) throw new CommandError(`there is no warehouse at ${resolve(root)}`);
}

export function listWarehouseTables(root: string): { schema: string; name: string }[] {
  checkWarehouseExists(root);
  return listDirectory(root).flatMap((schema) => listTables(join(root, schema)).map((name) => ({ schema, name })));
}

export function getPartitionDirectory(tableDirectory: string, partition: string): string {
  const escaped = partition.replace(/[^\w.-]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);
  return join(tableDirectory, PARTITION_PREFIX + escaped);
}

/** The values of the partition directories. A failed load may have left one without a data file. */
export function listPartitionValues(tableDirectory: string): string[] {
  return listDirectory(tableDirectory)
    .filter((name) => name.startsWith(PARTITION_PREFIX))
    .map((name) => decodeURIComponent(name.slice(PARTITION_PREFIX.length)));
}

export interface DataFile {
  partition: string;
  path: string;
  /** Reads this version of the file, even after a load has replaced it. */
  descriptorPath?: string;
}

/** The files that contain the rows of a partition, oldest first. */
export function listDataFiles(tableDirectory: string, partition: string): DataFile[] {
  const directory = getPartitionDirectory(tableDirectory, partition);
  const names = listDirectory(directory);
  const replacement = names.find(isReplacementFile);
  const dataNames = replacement ? [replacement] : names.filter((name) => name === BASE_FILE || isAppendedFile(name));
  return dataNames.map((name) => ({ partition, path: join(directory, name) }));
}
