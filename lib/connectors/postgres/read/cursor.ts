/** Reads a statement through a cursor. */
import { markPromiseAsHandled } from 'node:util';
import { releaseChunk } from '../../../bytes/read-chunks.js';
import { type Batch, createRowLocator } from '../../../records/batch.js';
import { MessageAssembler } from '../connection/messages.js';
import type { Session } from '../connection/session.js';
import { DataRows } from './data-rows.js';
import type { ReadTask } from './tasks.js';

const TARGET_FETCH_BYTES = 1024 * 1024;
const FETCH_GROWTH_FACTOR = 4;

/** The type of `QueryStream.cursor`. */
interface DriverCursor {
  /** Resolves once `rowCount` rows have arrived, or fewer at the end of the result. */
  read(rowCount: number): Promise<unknown>;
}

/**
 * Diverts the rows to `rows` until disposal, and passes only the other messages to the driver. The driver would create
 * objects for each row, and buffer a row of any length.
 */
function interceptRows(session: Session, rows: DataRows): Disposable {
  const socket = session.connection.client.connection.stream;
  const [driverListener] = socket.listeners('data') as ((chunk: Buffer) => void)[];
  const assembler = new MessageAssembler();
  const onData = (chunk: Buffer): void => {
    try {
      assembler.addChunk(chunk, (messages) => rows.addMessages(messages, driverListener));
      releaseChunk(chunk);
    } catch (error) {
      socket.pause();
      session.waits.rejectAll(error as Error);
    }
  };
  socket.off('data', driverListener).on('data', onData);
  return {
    [Symbol.dispose]() {
      socket.off('data', onData).on('data', driverListener);
      driverListener(assembler.getRemainder());
    },
  };
}

/**
 * Each fetch is sized from the width of the previous rows, since 1,000 wide rows can be a gigabyte. The stream's own
 * fetch size is fixed, so its cursor is read directly. The cursor is never closed: that can hang after a connection
 * error, and closing the session releases it.
 */
export async function* readWithCursor(
  session: Session,
  { sql, source, columns }: ReadTask,
  maxFetchRowCount: number,
): AsyncGenerator<Batch> {
  const { default: QueryStream } = await import('pg-query-stream');
  const rows = new DataRows(columns.length);
  using cleanup = new DisposableStack();
  cleanup.use(interceptRows(session, rows));
  const cursor = session.submit(new QueryStream(sql), sql).cursor as DriverCursor;
  let rowCount = 0;
  let fetchRowCount = 1;
  let pendingFetch: Promise<unknown> | undefined = cursor.read(fetchRowCount);
  while (pendingFetch) {
    await session.waitFor(pendingFetch);
    const batch = rows.takeBatch();
    batch.locator = createRowLocator(rowCount, source);
    rowCount += batch.rowCount;
    pendingFetch = undefined;
    if (batch.rowCount === fetchRowCount) {
      const targetRowCount = (TARGET_FETCH_BYTES * batch.rowCount) / batch.length;
      fetchRowCount = Math.ceil(Math.min(maxFetchRowCount, FETCH_GROWTH_FACTOR * rowCount, targetRowCount));
      // The server runs the next fetch while this batch is consumed.
      pendingFetch = cursor.read(fetchRowCount);
      markPromiseAsHandled(pendingFetch);
    }
    if (batch.rowCount > 0) yield batch;
  }
}
