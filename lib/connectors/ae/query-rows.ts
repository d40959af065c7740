/** Reads the result of a query on any warehouse, and disposes of it. */
import type { Batch } from '../../records/batch.js';
import { ignoreDisposalErrors } from '../../util/dispose.js';
import type { QueryReader, QueryResult } from './warehouse.js';

export async function* readAndDispose(result: QueryResult): AsyncGenerator<Batch> {
  await using cleanup = new AsyncDisposableStack();
  cleanup.use(ignoreDisposalErrors(result));
  yield* result.batches;
}

/** For a result that is small enough to return as strings. */
export async function queryRows(reader: QueryReader, sql: string): Promise<(string | null)[][]> {
  const rows = [];
  for await (const batch of readAndDispose(await reader.read(sql))) {
    for (let row = 0; row < batch.rowCount; row++) rows.push(batch.getValues(row));
  }
  return rows;
}
