/** An increment without rows does not open its destination: it creates no empty file, and runs no SQL. */
import type { Batch } from '../../records/batch.js';
import type { Sink } from '../sink.js';

export const UNOPENED_SINK: Sink = {
  stage: async (batches) => void (await Array.fromAsync(batches)),
  commit: () => Promise.resolve(),
  planCommit: () => [],
};

/** Reads `batches` up to the first row. The result yields all of the rows. */
export async function peekRows(
  batches: AsyncGenerator<Batch>,
): Promise<{ isEmpty: boolean; batches: AsyncGenerator<Batch> }> {
  let next = await batches.next();
  while (!next.done && next.value.rowCount === 0) next = await batches.next();
  async function* resume(): AsyncGenerator<Batch> {
    if (!next.done) yield next.value;
    yield* batches;
  }
  return { isEmpty: Boolean(next.done), batches: resume() };
}
