/** Commits a load, and determines the outcome if the connection is lost meanwhile. */
import { ConnectionLostError, throwAfterCommit } from '../../../sql/errors.js';
import { runStatements } from '../../../sql/scripts.js';
import { CommandError, PostCommitError } from '../../../util/errors.js';
import { retry } from '../../../util/retry.js';
import type { Session } from '../connection/session.js';

const MAX_STATUS_ATTEMPTS = 10;
const STATUS_DELAY_STEP_MS = 200;

/** Commits the transaction, and then runs the statements that cannot run inside one. */
export async function commitLoad(session: Session, afterCommit: readonly string[]): Promise<void> {
  if (afterCommit.length > 0) await session.settings.persist();
  await commitTransaction(session);
  await runStatements(session, afterCommit).catch(throwAfterCommit);
}

async function commitTransaction(session: Session): Promise<void> {
  const transactionId = (await session.queryValue('select txid_current()'))!;
  try {
    await session.query('commit');
  } catch (error) {
    if (!(error instanceof ConnectionLostError)) throw error;
    const status = await retry(() => queryFinalStatus(session, transactionId), {
      getDelayMs(cause, attemptCount) {
        if (cause instanceof CommandError && attemptCount < MAX_STATUS_ATTEMPTS) {
          return STATUS_DELAY_STEP_MS * attemptCount;
        }
        throw new PostCommitError(
          `${error.message}; the load may or may not be committed; check with "select txid_status(${transactionId})", or after a restart or failover, check the table`,
          { cause },
        );
      },
    });
    if (status === 'aborted') throw new CommandError(`${error.message}; nothing was written`, { cause: error });
  }
}

/** Throws if the same server cannot be reached or the transaction has not ended. */
async function queryFinalStatus(lostSession: Session, transactionId: string): Promise<'committed' | 'aborted'> {
  await using session = await lostSession.openSibling('begin');
  // Another server, or this one after a crash, may have given the same id to another transaction.
  if (session.backend.serverId !== lostSession.backend.serverId) {
    throw new CommandError('the connection reached another server, or the server has restarted');
  }
  // A backend that never received the COMMIT would keep the transaction open.
  await session.query(
    `select pg_terminate_backend(pid) from pg_stat_activity where pid = ${lostSession.backend.pid}
       and state = 'idle in transaction' and backend_xid::text = (${transactionId} % 4294967296)::text`,
  );
  const status = await session.queryValue(`select txid_status(${transactionId})`);
  if (status === 'committed' || status === 'aborted') return status;
  throw new CommandError(`transaction ${transactionId} has the status ${status}; expected committed or aborted`);
}
