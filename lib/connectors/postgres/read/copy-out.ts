/** Reads a statement through `COPY … TO STDOUT`. */
import type { Duplex } from 'node:stream';
import type { Connection, Submittable } from 'pg';
import { releaseChunk } from '../../../bytes/read-chunks.js';
import { type Batch, createRowLocator } from '../../../records/batch.js';
import { Notifier } from '../../../util/concurrency.js';
import { CommandError } from '../../../util/errors.js';
import { BATCH_BYTES, COALESCE_MS } from '../../../util/limits.js';
import type { Session } from '../connection/session.js';
import { CopyMessages } from './copy-messages.js';
import type { ReadTask } from './tasks.js';

export function canCopy(sql: string): boolean {
  return /^(?:\(|(?:select|with|values|table)\b)/i.test(sql);
}

export async function* readWithCopy(session: Session, { sql, source, columns }: ReadTask): AsyncGenerator<Batch> {
  const copySql = `copy (${sql}\n) to stdout`;
  const request = session.submit(new CopyOutRequest(copySql, columns.length), copySql);
  let rowCount = 0;
  for (let batch; (batch = await session.waitFor(request.readBatch()));) {
    batch.locator = createRowLocator(rowCount, source);
    rowCount += batch.rowCount;
    yield batch;
  }
  if (request.reportedRowCount !== rowCount) {
    throw new CommandError(`${source}: received ${rowCount} rows, but the server reported ${request.reportedRowCount}`);
  }
}

/**
 * Replaces the driver's socket listener while the rows arrive. The driver allocates objects for each row, and
 * pg-copy-streams copies every byte three times; datax-pipes-hacking(7) has the measurement.
 */
class CopyOutRequest implements Submittable {
  reportedRowCount: number | undefined;
  private readonly sql: string;
  private readonly messages: CopyMessages;
  private readonly notifier = new Notifier();
  private readonly coalesceTimer = setTimeout(() => this.notifier.notify(), COALESCE_MS);
  private socket: Duplex | undefined;
  private isComplete = false;
  private failure: Error | undefined;

  constructor(sql: string, columnCount: number) {
    this.sql = sql;
    this.messages = new CopyMessages(columnCount);
  }

  /** Returns the next rows, which are valid until the next call, or undefined once the statement has succeeded. */
  async readBatch(): Promise<Batch | undefined> {
    const { messages } = this;
    for (let hasWaited = false; ; hasWaited = true) {
      if (this.failure) throw this.failure;
      const minBytes = hasWaited || this.isComplete ? 1 : BATCH_BYTES;
      if (messages.rowsEnd >= minBytes) break;
      if (this.isComplete) return undefined;
      if (messages.rowsEnd > 0) this.coalesceTimer.refresh();
      await this.notifier.wait();
    }
    this.socket!.resume();
    return messages.takeBatch();
  }

  submit(connection: Connection): void {
    const { messages } = this;
    const socket = (this.socket = connection.stream);
    const [driverListener] = socket.listeners('data') as ((chunk: Buffer) => void)[];
    const onData = (chunk: Buffer): void => {
      try {
        if (messages.rowsEnd === 0) this.coalesceTimer.refresh();
        const remainder = messages.addChunk(chunk);
        releaseChunk(chunk);
        if (remainder) {
          socket.off('data', onData).on('data', driverListener);
          driverListener(remainder);
        } else if (messages.rowsEnd >= BATCH_BYTES) {
          socket.pause();
          this.notifier.notify();
        }
      } catch (error) {
        socket.pause();
        this.handleError(error as Error);
      }
    };
    socket.off('data', driverListener).on('data', onData);
    connection.query(this.sql);
  }

  handleCommandComplete({ text }: { text: string }): void {
    this.reportedRowCount = Number(text.slice('COPY '.length));
  }

  handleReadyForQuery(): void {
    this.isComplete = true;
    this.notifier.notify();
  }

  handleError(error: Error): void {
    this.failure ??= error;
    this.notifier.notify();
  }
}
