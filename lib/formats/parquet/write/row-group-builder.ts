/** Encodes batches as row groups, one at a time, in bounded memory. */
import type { Batch } from '../../../records/batch.js';
import { ChunkWriter, type EncodedChunk } from './chunk-writer.js';
import { PageStore, type ParquetCodec } from './page-store.js';
import type { StoredType } from './stored-columns.js';
import { createValueType } from './value-type.js';

const MAX_COMPRESSED_BYTES = 12 * 1024 * 1024;
const MAX_UNCOMPRESSED_BYTES = 64 * 1024 * 1024;
const MAX_ROW_COUNT = 1_000_000;
/** The unfinished pages of all columns share this much memory, within the limits of a page's size. */
const TOTAL_PAGE_BYTES = 6 * 1024 * 1024;
const MIN_PAGE_BYTES = 1024;
const MAX_PAGE_BYTES = 256 * 1024;

export interface RowGroup {
  rowCount: number;
  chunks: EncodedChunk[];
  /** Its pages. Each has its own memory, which the receiver may transfer or free. */
  parts: Buffer[];
}

export class RowGroupBuilder {
  rowCount = 0;
  private readonly store: PageStore;
  private readonly writers: ChunkWriter[];

  constructor(
    columns: readonly StoredType[],
    codec: ParquetCodec,
    pageBytes = Math.max(MIN_PAGE_BYTES, Math.min(MAX_PAGE_BYTES, TOTAL_PAGE_BYTES / columns.length)),
  ) {
    this.store = new PageStore(codec);
    this.writers = columns.map((column) => new ChunkWriter(createValueType(column), this.store, pageBytes));
  }

  /** Ignores the columns of `batch` beyond those of the file. */
  addBatch(batch: Batch): void {
    this.writers.forEach((writer, column) => writer.addValues(batch, column));
    this.rowCount += batch.rowCount;
  }

  isFull(): boolean {
    return (
      this.store.compressedBytes >= MAX_COMPRESSED_BYTES ||
      this.store.uncompressedBytes >= MAX_UNCOMPRESSED_BYTES ||
      this.rowCount >= MAX_ROW_COUNT
    );
  }

  /** Ends the row group, which must have rows, and starts the next. */
  finish(): RowGroup {
    const { rowCount } = this;
    const results = this.writers.map((writer) => writer.finish(rowCount));
    const parts = results.flatMap(({ pages }) => pages.map(({ bytes }) => bytes));
    this.rowCount = this.store.compressedBytes = this.store.uncompressedBytes = 0;
    return { rowCount, chunks: results.map(({ chunk }) => chunk), parts };
  }
}
