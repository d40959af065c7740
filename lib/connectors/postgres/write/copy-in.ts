import { from as copyFrom } from 'pg-copy-streams';
import type { Session } from '../connection/session.js';

/**
 * Runs a `COPY … FROM STDIN`, and returns the server's row count. This does not use `stream.pipeline`, because every
 * write must be a separate wait of the session: time spent waiting for `chunks` is not a stalled connection.
 */
export async function copyChunks(
  session: Session,
  sql: string,
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
): Promise<number> {
  const stream = session.submit(copyFrom(sql), sql);
  // The driver reports an error response only as an event, and never calls the callback of a pending write.
  let failure: Error | undefined;
  let rejectWrite: ((error: Error) => void) | undefined;
  stream.on('error', (error) => {
    failure = error;
    rejectWrite?.(error);
  });
  const waitForWrite = (startWrite: (callback: () => void) => void): Promise<void> => {
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    rejectWrite = reject;
    if (failure) reject(failure);
    else startWrite(() => resolve());
    return session.waitFor(promise);
  };
  for await (const chunk of chunks) {
    // The socket may retain a chunk after the callback, by when its producer has overwritten it.
    await waitForWrite((callback) => stream.write(Buffer.from(chunk), callback));
  }
  await waitForWrite((callback) => stream.end(callback));
  return stream.rowCount;
}
