/**
 * A query reads a large file in several splits, each of which finds the footer at the size that was listed. If a move
 * replaced the file with one of about that size, later splits would read it too, and mix its rows with the old ones.
 */
import { CommandError } from '../../../../util/errors.js';
import { getHivePartitionDirectory, listHiveFiles } from './hive-files.js';
import type { ParquetStaging } from './parquet-staging.js';

/** An eighth of the server's default. */
const MIN_SPLIT_BYTES = 4 * 1024 * 1024;
/** The server reads the last 48 KiB before the listed size, and accepts a footer that ends anywhere in them. */
const MAX_ACCEPTED_SHORTFALL_BYTES = 64 * 1024;

/** Whether such a query would accept a file of `sizeBytes` for the one that it listed. */
export function needsPadding(sizeBytes: number, listedSizeBytes: number): boolean {
  const shortfallBytes = listedSizeBytes - sizeBytes;
  return sizeBytes >= MIN_SPLIT_BYTES && shortfallBytes >= 0 && shortfallBytes <= MAX_ACCEPTED_SHORTFALL_BYTES;
}

/** The padding that makes such a query fail, given the size of the new file for `partition`. */
export async function getPaddingBytes(
  staging: ParquetStaging,
  table: string,
  partition: string,
  sizeBytes: number,
): Promise<number> {
  if (sizeBytes < MIN_SPLIT_BYTES) return 0;
  const directory = getHivePartitionDirectory(staging.getTableDirectory(table), partition);
  const files = await listHiveFiles(staging.storage, directory).catch((error: unknown) => {
    // No file is moved to a directory that cannot be listed.
    if (error instanceof CommandError) return [];
    throw error;
  });
  return files.length === 1 && needsPadding(sizeBytes, files[0].sizeBytes) ? files[0].sizeBytes - sizeBytes + 1 : 0;
}
