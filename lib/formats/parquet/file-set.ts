/** The Parquet writer for one file per key. Rows may arrive in any order, and keep their order within a key. */
import { setImmediate } from 'node:timers/promises';
import { ByteBuffer } from '../../bytes/byte-buffer.js';
import { Batch } from '../../records/batch.js';
import type { TargetColumn } from '../../records/convert/transforms.js';
import type { PendingFile } from '../../storage/storage.js';
import { BlockSpool, SpooledQueue } from './write/block-spool.js';
import { FileLayout, type TimeRange } from './write/file-layout.js';
import { FileUploader } from './write/file-uploader.js';
import type { ParquetCodec } from './write/page-store.js';
import type { RowGroup } from './write/row-group-builder.js';
import { RowGroupEncoder } from './write/row-group-encoder.js';
import { deserializeRows, serializeRows } from './write/spooled-rows.js';
import { rejectUnstorable, type StoredColumn, toStoredColumns } from './write/stored-columns.js';

/** Each key needs about 10 KiB of memory. */
export const MAX_FILE_COUNT = 4096;

/** A key with this many bytes of spooled rows is encoded, which frees their disk space. */
const MAX_SPOOLED_BYTES = 24 * 1024 * 1024;
/** The same for a key that fills entire batches, as in sorted input. */
const MIN_SPOOLED_BYTES = 1024 * 1024;

export interface FileSetOptions {
  signal: AbortSignal;
  /** By default zstd, which costs less CPU than Snappy here and gives smaller files. */
  codec?: ParquetCodec;
}

export interface WriteOptions {
  /** Called once per file. The writer commits or discards the result. At most five files are open at once. */
  createFile(key: number): Promise<PendingFile>;
  /** The key of each row, below `MAX_FILE_COUNT`. Without this there is one file, with key 0, even for no rows. */
  getKeys?(batch: Batch): Int32Array;
  /** The number of unused bytes to put before the footer of a file that would have `sizeBytes`. */
  getPaddingBytes?(key: number, sizeBytes: number): Promise<number> | undefined;
}

export interface WrittenFile {
  key: number;
  rowCount: number;
  sizeBytes: number;
  /** By column index. Defined for each date or time column that has a value in this file. */
  timeRanges: (TimeRange | undefined)[];
}

interface Partition {
  key: number;
  layout: FileLayout;
  spooledRows: SpooledQueue;
  /** Its rows in the current batch. */
  rows: number[];
  hasBeenActive: boolean;
}

export class ParquetFileSet {
  readonly targets: readonly StoredColumn[];
  readonly validate = (batch: Batch): void => rejectUnstorable(batch, this.targets);

  constructor(
    columns: readonly TargetColumn[],
    private readonly options: FileSetOptions,
  ) {
    this.targets = toStoredColumns(columns);
  }

  /**
   * Resolves when every file is committed. A failure leaves the committed files to the caller. A batch may have
   * further columns after the targets, and may lose rows here.
   */
  async writeFiles(batches: AsyncIterable<Batch>, options: WriteOptions): Promise<WrittenFile[]> {
    using spool = new BlockSpool();
    await using uploader = new FileUploader((key) => options.createFile(key), spool);
    await using encoder = new RowGroupEncoder(this.targets, this.options.codec ?? 'zstd');
    const router = new RowRouter(this.targets, this.options.signal, encoder, spool, uploader);
    if (!options.getKeys) await router.activate(router.getPartition(0));
    for await (const batch of batches) {
      await (options.getKeys ? router.routeRows(batch, options.getKeys(batch)) : router.encodeRows(batch));
    }
    return await router.commitFiles(options);
  }
}

/**
 * Encodes the rows of one partition, the active one, and spools the others. A row group per partition in memory would
 * make row groups tiny when there are many.
 */
class RowRouter {
  private readonly partitions: (Partition | undefined)[] = [];
  private readonly serialized = new ByteBuffer(0);
  private readonly spooledBatch: Batch;
  private active: Partition | undefined;

  constructor(
    private readonly columns: readonly StoredColumn[],
    private readonly signal: AbortSignal,
    private readonly encoder: RowGroupEncoder,
    private readonly spool: BlockSpool,
    private readonly uploader: FileUploader,
  ) {
    this.spooledBatch = new Batch(columns.length);
  }

  getPartition(key: number): Partition {
    return (this.partitions[key] ??= {
      key,
      layout: new FileLayout(this.columns),
      spooledRows: new SpooledQueue(this.spool),
      rows: [],
      hasBeenActive: false,
    });
  }

  async routeRows(batch: Batch, keys: Int32Array): Promise<void> {
    const present: Partition[] = [];
    for (let row = 0; row < batch.rowCount; row++) {
      const partition = this.getPartition(keys[row]);
      if (partition.rows.push(row) === 1) present.push(partition);
    }
    const next = present.find((partition) => this.shouldActivate(partition, present.length === 1));
    if (next) await this.activate(next);
    const { active } = this;
    for (const partition of present) {
      const { spooledRows, rows } = partition;
      if (partition !== active) spooledRows.append(serializeRows(batch, rows, this.columns.length, this.serialized));
      partition.rows = [];
    }
    if (!active || !present.includes(active)) return;
    if (present.length > 1) batch.drop((row) => keys[row] !== active.key);
    await this.encodeRows(batch);
  }

  /** Adds rows of the active partition. */
  async encodeRows(batch: Batch): Promise<void> {
    await this.appendRowGroups(this.encoder.addBatch(batch));
  }

  /** Ends the current row group, and starts one with the spooled rows of `partition`. */
  async activate(partition: Partition): Promise<void> {
    if (partition === this.active) return;
    await this.appendRowGroups(this.encoder.flush());
    this.active = partition;
    partition.hasBeenActive = true;
    for (const batch of deserializeRows(partition.spooledRows, this.spooledBatch)) {
      await this.encodeRows(batch);
      // Uploads, timers and signals need the event loop.
      await setImmediate();
      this.signal.throwIfAborted();
    }
  }

  async commitFiles(options: WriteOptions): Promise<WrittenFile[]> {
    const partitions = this.partitions.filter((partition) => partition !== undefined);
    for (const partition of new Set(this.active ? [this.active, ...partitions] : partitions)) {
      await this.activate(partition);
      await this.appendRowGroups(this.encoder.flush());
      const { key, layout } = partition;
      const lastParts = layout.finish();
      const paddingBytes = (await options.getPaddingBytes?.(key, layout.sizeBytes)) ?? 0;
      await this.uploader.append(key, layout.insertPadding(lastParts, paddingBytes));
      await this.uploader.startCommit(key);
    }
    await this.uploader.waitForCommits();
    return partitions.map(({ key, layout: { rowCount, sizeBytes, timeRanges } }) => ({
      key,
      rowCount,
      sizeBytes,
      timeRanges,
    }));
  }

  private shouldActivate({ spooledRows, hasBeenActive }: Partition, isOnlyKey: boolean): boolean {
    if (spooledRows.sizeBytes >= MAX_SPOOLED_BYTES) return true;
    return isOnlyKey && !hasBeenActive && (!this.active || spooledRows.sizeBytes >= MIN_SPOOLED_BYTES);
  }

  private async appendRowGroups(rowGroups: AsyncIterable<RowGroup>): Promise<void> {
    for await (const rowGroup of rowGroups) {
      await this.uploader.append(this.active!.key, this.active!.layout.addRowGroup(rowGroup));
    }
  }
}
