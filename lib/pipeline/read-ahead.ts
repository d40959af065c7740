/** Lets a sink decode and encode its next batch while the server stores the current one. */
import { markPromiseAsHandled } from 'node:util';
import { ByteBuffer } from '../bytes/byte-buffer.js';
import { Batch } from '../records/batch.js';
import { BATCH_BYTES } from '../util/limits.js';

/** A larger batch is not copied, so that one large record does not multiply the memory in use. */
const MAX_COPY_BYTES = 16 * BATCH_BYTES;

export interface EncodedBatch<Encoded> {
  batch: Batch;
  encoded: Encoded;
  /** Starts reading the next batch. That blocks the event loop, so call it once the server has its request. */
  requestNext: () => void;
}

/**
 * Yields each batch of a record stream with the result of `encode`. Both are valid until the consumer's next iteration,
 * as is the empty buffer that `encode` receives. An error in the next batch is thrown when that batch is due.
 */
export async function* readAhead<Encoded>(
  batches: AsyncIterable<Batch>,
  encode: (batch: Batch, output: ByteBuffer) => Encoded,
): AsyncGenerator<EncodedBatch<Encoded>> {
  const iterator = batches[Symbol.asyncIterator]();
  const slots = [0, 1].map(() => ({ copy: new Batch(0), rawRows: new ByteBuffer(), output: new ByteBuffer() }));
  let next: Promise<EncodedBatch<Encoded> | undefined> | undefined;

  async function readBatch(): Promise<EncodedBatch<Encoded> | undefined> {
    const result = await iterator.next();
    if (result.done) return undefined;
    const [{ copy, rawRows, output }] = slots.reverse();
    const isCopied = result.value.length <= MAX_COPY_BYTES;
    const batch = isCopied ? result.value.copyTo(copy, rawRows) : result.value;
    output.length = 0;
    const requestNext = (): void => {
      if (isCopied) markPromiseAsHandled((next ??= readBatch()));
    };
    return { batch, encoded: encode(batch, output), requestNext };
  }

  try {
    for (let current; (current = await (next ?? readBatch()));) {
      next = undefined;
      yield current;
    }
  } finally {
    // This is queued behind any pending read, which a stalled producer may never complete.
    markPromiseAsHandled(Promise.resolve(iterator.return?.()));
  }
}
