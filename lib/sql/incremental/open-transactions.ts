import { pollUntil } from '../../util/poll.js';
import type { CursorServer, OpenTransaction } from './server.js';

const WAIT_MS = 1000;
/** MySQL refreshes its list of transactions only if it has not been read for 100 ms. */
const POLL_INTERVAL_MS = 150;

const UNKNOWN_WRITER: OpenTransaction = { id: '', ageSeconds: undefined, isWriting: true };

/**
 * Returns the transactions that are open now, and still are after a short wait for those that write. Any other
 * transaction is either visible to a read that starts afterwards, or began after the cursors were measured.
 */
export async function findLongTransactions(server: CursorServer, signal: AbortSignal): Promise<OpenTransaction[]> {
  if (!server.listOpenTransactions) return [];
  let remaining: OpenTransaction[] | undefined;
  await pollUntil(
    async () => {
      const open = await server.listOpenTransactions!();
      if (!open) return undefined;
      const openIds = new Set(open.map(({ id }) => id));
      remaining = (remaining ?? open).filter(({ id }) => openIds.has(id));
      return remaining.some(({ isWriting }) => isWriting) ? undefined : true;
    },
    { timeoutMs: WAIT_MS, intervalMs: POLL_INTERVAL_MS, signal },
  );
  return remaining ?? [UNKNOWN_WRITER];
}
