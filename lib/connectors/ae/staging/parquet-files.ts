/** Staged rows as Parquet, with one file for each partition. */
import { ParquetFileSet, type WrittenFile } from '../../../formats/parquet/file-set.js';
import type { Batch } from '../../../records/batch.js';
import type { TargetColumn } from '../../../records/convert/transforms.js';
import type { PendingFile } from '../../../storage/storage.js';
import { CommandError, PostCommitError } from '../../../util/errors.js';
import { PartitionIndex } from '../partition-index.js';

export interface PartitionFileOptions {
  signal: AbortSignal;
  /** Each batch has one more field than the files: the row's partition. */
  hasPartitionField: boolean;
  /** Without a partition field there is exactly one file, and `partition` is undefined. */
  createFile(partition: string | undefined): Promise<PendingFile>;
  getPaddingBytes?(partition: string | undefined, sizeBytes: number): Promise<number>;
}

export async function writePartitionFiles(
  columns: readonly TargetColumn[],
  batches: AsyncIterable<Batch>,
  options: PartitionFileOptions,
): Promise<WrittenFile[]> {
  const partitions = new PartitionIndex();
  function getKeys(batch: Batch): Int32Array {
    const keys = new Int32Array(batch.rowCount);
    for (let row = 0; row < keys.length; row++) {
      const slot = batch.getSlot(row, columns.length);
      const index = partitions.findIndex(batch, slot);
      keys[row] = index >= 0 ? index : partitions.add(batch.get(slot)!);
    }
    return keys;
  }
  try {
    return await new ParquetFileSet(columns, options).writeFiles(batches, {
      createFile: (key) => options.createFile(partitions.values[key]),
      getPaddingBytes: (key, sizeBytes) => options.getPaddingBytes?.(partitions.values[key], sizeBytes),
      getKeys: options.hasPartitionField ? getKeys : undefined,
    });
  } catch (cause) {
    // Whether or not a staged file was committed, nothing is published.
    throw cause instanceof PostCommitError ? new CommandError(cause.message, { cause }) : cause;
  }
}
