/**
 * Queues batches for a `RowGroupBuilder`. The builder runs in a worker thread once the queue has overflowed, so a small
 * file never starts one. The output is the same in either thread.
 */
import { on } from 'node:events';
import type { Worker } from 'node:worker_threads';
import type { Batch } from '../../../records/batch.js';
import { startWorker } from '../../../util/worker.js';
import type { ParquetCodec } from './page-store.js';
import { type RowGroup, RowGroupBuilder } from './row-group-builder.js';
import {
  createRequestHandler,
  deserializeRowGroup,
  type EncoderRequest,
  type EncoderResponse,
  POOLED_BUFFER_BYTES,
  serializeBatch,
} from './row-group-messages.js';
import type { StoredType } from './stored-columns.js';

const MAX_QUEUED_BYTES = 8 * POOLED_BUFFER_BYTES;
/** Frequent minor collections free the temporary buffers of each page early. */
const WORKER_LIMITS = { maxYoungGenerationSizeMb: 3 };

export interface WorkerData {
  types: StoredType[];
  codec: ParquetCodec;
}

/** Each generator must be exhausted before the next call. */
export class RowGroupEncoder implements AsyncDisposable {
  private readonly workerData: WorkerData;
  private readonly unsentRequests: EncoderRequest[] = [];
  private readonly bufferPool: ArrayBuffer[] = [];
  /** The size of the batches that are unsent or have no response yet. */
  private queuedBytes = 0;
  private handleRequest: ReturnType<typeof createRequestHandler> | undefined;
  private worker: EncoderWorker | undefined;

  constructor(columns: readonly StoredType[], codec: ParquetCodec) {
    // The other properties of a column cannot be cloned.
    const types = columns.map(({ type, bits, precision, scale, isUtc }) => ({ type, bits, precision, scale, isUtc }));
    this.workerData = { types, codec };
  }

  /** Copies `batch`, and yields any row groups that have become full. */
  async *addBatch(batch: Batch): AsyncGenerator<RowGroup> {
    const request = serializeBatch(batch, this.bufferPool);
    this.unsentRequests.push(request);
    this.queuedBytes += request.buffer.byteLength;
    if (this.queuedBytes > MAX_QUEUED_BYTES) this.worker ??= new EncoderWorker(this.workerData);
    this.worker?.sendRequests(this.unsentRequests.splice(0));
    while (this.queuedBytes > MAX_QUEUED_BYTES) yield* this.takeResponse();
  }

  /** Ends the current row group, and yields all that remain. */
  async *flush(): AsyncGenerator<RowGroup> {
    this.unsentRequests.push(null);
    this.worker?.sendRequests(this.unsentRequests.splice(0));
    while (this.queuedBytes > 0) yield* this.takeResponse();
    yield* this.takeResponse();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.worker?.terminate();
  }

  private async *takeResponse(): AsyncGenerator<RowGroup> {
    const { buffer, rowGroup } = (await this.worker?.receiveResponse()) ?? this.runNextRequest();
    this.queuedBytes -= buffer?.byteLength ?? 0;
    if (buffer?.byteLength === POOLED_BUFFER_BYTES) this.bufferPool.push(buffer);
    else buffer?.transfer(0);
    if (rowGroup) yield rowGroup;
  }

  private runNextRequest(): EncoderResponse<RowGroup> {
    const { types, codec } = this.workerData;
    this.handleRequest ??= createRequestHandler(new RowGroupBuilder(types, codec));
    const request = this.unsentRequests.shift()!;
    return { buffer: request?.buffer, rowGroup: this.handleRequest(request) };
  }
}

/** It keeps the process alive only while a response is awaited, so an abandoned encoder cannot prevent an exit. */
class EncoderWorker {
  private readonly thread: Worker;
  private readonly messages: AsyncIterator<unknown[]>;

  constructor(workerData: WorkerData) {
    this.thread = startWorker(new URL('row-group-worker.js', import.meta.url), workerData, WORKER_LIMITS);
    this.messages = on(this.thread, 'message', { close: ['exit'] });
    this.thread.unref();
  }

  sendRequests(requests: readonly EncoderRequest[]): void {
    for (const request of requests) this.thread.postMessage(request, request ? [request.buffer] : []);
  }

  /** Rejects if the thread has failed or exited. */
  async receiveResponse(): Promise<EncoderResponse<RowGroup>> {
    this.thread.ref();
    const result = await this.messages.next();
    this.thread.unref();
    if (result.done) throw new Error('the Parquet encoder thread exited before its response');
    const { buffer, rowGroup } = result.value[0] as EncoderResponse;
    return { buffer, rowGroup: rowGroup && deserializeRowGroup(rowGroup) };
  }

  async terminate(): Promise<void> {
    await this.thread.terminate();
  }
}
