/** Encodes batches as staged text, and writes it in chunks, several at a time, while more rows stream in. */
import { LF } from '../../../bytes/ascii.js';
import { ByteBuffer } from '../../../bytes/byte-buffer.js';
import { type Batch, formatLocation } from '../../../records/batch.js';
import type { Column } from '../../../records/columns.js';
import { Notifier } from '../../../util/concurrency.js';
import { CommandError, formatCount } from '../../../util/errors.js';
import { countLines, StagedTextEncoder } from '../staged-text.js';
import type { StagingWriter } from '../warehouse.js';
import type { StagingTable } from './kind.js';

/** Takes staged text in chunks of complete lines. */
export interface ChunkSink {
  chunkBytes: number;
  /** The chunks become SQL literals, so `chunkBytes` also limits a single row. */
  isSql: boolean;
  /** The maximum number of concurrent `writeChunk` calls. */
  concurrency: number;
  /** Resolves when the warehouse can accept one more chunk. */
  waitForCapacity?(): Promise<void>;
  writeChunk(chunk: Buffer, chunkIndex: number, rowCount: number): Promise<void>;
}

export class TextStagingWriter implements StagingWriter {
  private readonly encoder: StagedTextEncoder;
  private readonly freeBuffers: ByteBuffer[] = [];
  private readonly writeEnded = new Notifier();
  private chunk: ByteBuffer;
  private chunkRowCount = 0;
  private chunkCount = 0;
  private rowCount = 0;
  private activeWriteCount = 0;
  /** The first write error. It is thrown at the next batch, without waiting for earlier writes. */
  private failure: { error: unknown } | undefined;

  constructor(
    readonly table: StagingTable,
    columns: readonly Column[],
    private readonly sink: ChunkSink,
  ) {
    this.encoder = new StagedTextEncoder(columns, sink.isSql);
    this.chunk = this.allocateChunk();
  }

  async writeBatches(batches: AsyncIterable<Batch>): Promise<number> {
    for await (const batch of batches) await this.addBatch(batch);
    if (this.chunkRowCount > 0) await this.flushChunk();
    await this.waitForWrites();
    this.throwIfFailed();
    return this.rowCount;
  }

  async waitForWrites(): Promise<void> {
    while (this.activeWriteCount > 0) await this.writeEnded.wait();
  }

  private async addBatch(batch: Batch): Promise<void> {
    const { chunkBytes, isSql } = this.sink;
    this.throwIfFailed();
    let text = this.encoder.encode(batch);
    let row = 0;
    while (this.chunk.length + text.length > chunkBytes) {
      let end = text.subarray(0, chunkBytes - this.chunk.length).lastIndexOf(LF) + 1;
      // A row that exceeds `chunkBytes` gets its own chunk.
      if (end === 0 && this.chunk.length === 0) end = text.indexOf(LF) + 1;
      if (isSql && end > chunkBytes) {
        throw new CommandError(
          `${formatLocation(batch.locateRow(row))}: a row of ${formatCount(end, 'byte')} exceeds ` +
            `the limit of ${formatCount(chunkBytes, 'byte')} for a SQL statement; load it with --route files or --stage`,
        );
      }
      const lines = text.subarray(0, end);
      const lineCount = countLines(lines);
      this.appendLines(lines, lineCount);
      await this.flushChunk();
      text = text.subarray(end);
      row += lineCount;
    }
    this.appendLines(text, batch.rowCount - row);
  }

  private appendLines(lines: Buffer, lineCount: number): void {
    this.chunk.append(lines);
    this.chunkRowCount += lineCount;
  }

  private async flushChunk(): Promise<void> {
    while (this.activeWriteCount >= this.sink.concurrency) await this.writeEnded.wait();
    this.throwIfFailed();
    await this.sink.waitForCapacity?.();
    void this.writeChunk(this.chunk, this.chunkRowCount);
    this.rowCount += this.chunkRowCount;
    this.chunk = this.allocateChunk();
    this.chunkRowCount = 0;
  }

  /** Never rejects. */
  private async writeChunk(chunk: ByteBuffer, rowCount: number): Promise<void> {
    this.activeWriteCount++;
    try {
      await this.sink.writeChunk(chunk.getContents(), this.chunkCount++, rowCount);
    } catch (error) {
      this.failure ??= { error };
    }
    this.activeWriteCount--;
    this.freeBuffers.push(chunk);
    this.writeEnded.notify();
  }

  private allocateChunk(): ByteBuffer {
    const chunk = this.freeBuffers.pop() ?? new ByteBuffer(this.sink.chunkBytes);
    chunk.length = 0;
    return chunk;
  }

  private throwIfFailed(): void {
    if (this.failure) throw this.failure.error;
  }
}
