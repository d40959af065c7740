import { markPromiseAsHandled } from 'node:util';
import type { Batch } from '../../../records/batch.js';

/** Lets a staging writer inspect its next batch, and consume its input in several parts. */
export class BatchCursor implements Disposable {
  private readonly iterator: AsyncIterator<Batch>;
  private next: Promise<IteratorResult<Batch>> | undefined;

  /** Requests the first batch at once. */
  constructor(batches: AsyncIterable<Batch>) {
    this.iterator = batches[Symbol.asyncIterator]();
    markPromiseAsHandled(this.peek());
  }

  /** The next batch, which is not consumed, or `undefined` at the end. */
  async peek(): Promise<Batch | undefined> {
    const result = await (this.next ??= this.iterator.next());
    return result.done ? undefined : result.value;
  }

  /** Consumes the batch that `peek` returned. It stays valid until the next call of `peek`. */
  advance(): void {
    this.next = undefined;
  }

  /** Consumes the batches up to the first one that `isIncluded` rejects. */
  async *takeWhile(isIncluded: (batch: Batch) => boolean): AsyncGenerator<Batch> {
    for (let batch = await this.peek(); batch && isIncluded(batch); batch = await this.peek()) {
      this.advance();
      yield batch;
    }
  }

  /** Does not wait, because a pending read ends only with the input. */
  [Symbol.dispose](): void {
    markPromiseAsHandled(Promise.resolve(this.iterator.return?.()));
  }
}
