/** Encodes the rows of a load as the files of a staging table of the kind `parquet`. */
import type { WrittenFile } from '../../../../formats/parquet/file-set.js';
import { Batch } from '../../../../records/batch.js';
import type { TargetColumn } from '../../../../records/convert/transforms.js';
import type { PendingFile } from '../../../../storage/storage.js';
import { BatchCursor } from '../../staging/batch-cursor.js';
import { writePartitionFiles } from '../../staging/parquet-files.js';
import type { ClusterClient } from '../client.js';
import type { FileKind, StagingLayout } from './layout.js';
import { fitsFileColumns, selectFileColumns } from './timestamp-units.js';

export type StagedFiles = Record<FileKind, WrittenFile[]>;

export interface EncodeOptions {
  /** False puts every row in a text file. */
  allowsTypedFiles: boolean;
  createFile(kind: FileKind, partition: string | undefined): Promise<PendingFile>;
  getPaddingBytes: (partition: string | undefined, sizeBytes: number) => Promise<number>;
}

/** Typed files take the rows until a timestamp does not fit, and text files take the rest. */
export async function encodeStagedFiles(
  batches: AsyncIterable<Batch>,
  { columns, partitionIndex }: StagingLayout,
  { timeDigits, settings }: ClusterClient,
  options: EncodeOptions,
): Promise<StagedFiles> {
  using cursor = new BatchCursor(batches);
  const hasPartitionField = partitionIndex >= 0;

  async function writeFiles(
    kind: FileKind,
    fileColumns: readonly TargetColumn[],
    isIncluded: (batch: Batch) => boolean,
  ): Promise<WrittenFile[]> {
    const firstBatch = await cursor.peek();
    if (!firstBatch || !isIncluded(firstBatch)) return [];
    const fieldIndexes = columns[kind]
      .map(({ fieldIndex }) => fieldIndex)
      .concat(hasPartitionField ? partitionIndex : []);
    return writePartitionFiles(fileColumns, projectBatches(cursor.takeWhile(isIncluded), fieldIndexes), {
      signal: settings.signal,
      hasPartitionField,
      createFile: (partition) => options.createFile(kind, partition),
      getPaddingBytes: options.getPaddingBytes,
    });
  }

  const typedColumns = selectFileColumns(columns.typed, timeDigits, await cursor.peek());
  const isTyped = (batch: Batch): boolean =>
    options.allowsTypedFiles && fitsFileColumns(batch, columns.typed, typedColumns);
  return {
    typed: await writeFiles('typed', typedColumns, isTyped),
    text: await writeFiles('text', selectFileColumns(columns.text, timeDigits), () => true),
  };
}

async function* projectBatches(batches: AsyncIterable<Batch>, fieldIndexes: readonly number[]): AsyncGenerator<Batch> {
  const projected = new Batch(fieldIndexes.length);
  const isInOrder = fieldIndexes.every((fieldIndex, index) => fieldIndex === index);
  for await (const batch of batches) yield isInOrder ? batch : batch.project(fieldIndexes, projected);
}
