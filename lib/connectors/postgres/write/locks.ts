/** How a load excludes other loads, and avoids a deadlock with its own reader. */
import { hasSqlState } from '../../../sql/errors.js';
import type { Session } from '../connection/session.js';
import { quoteLiteral } from '../dialect.js';
import { selectBaseTables, selectWithAncestors } from './hierarchy.js';
import type { TableName } from './identifiers.js';

/** After this long, a lock wait is assumed to depend on the pipeline's own reader. */
const LOCK_WAIT_MS = 2500;
const MAX_PROBE_INTERVAL_MS = 20_000;
const LOCK_NOT_AVAILABLE = '55P03';

/**
 * Serializes the loads that replace rows of a table; otherwise each would keep the other's uncommitted rows. The locks
 * are advisory, so they need no privilege and block no application. They are keyed by name, so they also cover a table
 * that is missing or recreated. Parents are locked in shared mode, so loads of different partitions run concurrently.
 */
export async function excludeOtherLoads(session: Session, table: TableName): Promise<void> {
  const locks = table.exists
    ? await session.query(
        `select format('%I.%I', nspname, relname), pg_class.oid in (${selectBaseTables(table.sql)})
         from pg_class join pg_namespace on pg_namespace.oid = relnamespace
         where pg_class.oid in (${selectWithAncestors(table.sql)}) order by 1`,
      )
    : [[table.qualified, 't']];
  for (const [name, isExclusive] of locks) {
    await session.query(
      `select pg_advisory_xact_lock${isExclusive === 't' ? '' : '_shared'}(hashtext(${quoteLiteral(name!)}))`,
    );
  }
}

/**
 * Runs statements that may need an exclusive lock on a table that the reader is reading. If the lock is not granted
 * within `LOCK_WAIT_MS`, they are rolled back, because the reader's further channels would queue behind the request,
 * and run again after `drainInput` has let the reader finish.
 */
export async function runWithLockRetry(
  session: Session,
  runScript: () => Promise<void>,
  drainInput: () => Promise<void>,
): Promise<void> {
  const originalTimeout = quoteLiteral((await session.queryValue('show lock_timeout'))!);
  await session.query(`savepoint first_attempt; set local lock_timeout = ${LOCK_WAIT_MS}`);
  try {
    await runScript();
  } catch (error) {
    if (!hasSqlState(error, LOCK_NOT_AVAILABLE)) throw error;
    await session.query('rollback to first_attempt');
    await drainInput();
    await runScript();
  }
  // A lock_timeout that the statements themselves have set is preserved.
  await session.query(
    `select set_config('lock_timeout', ${originalTimeout}, true) where current_setting('lock_timeout') = '${LOCK_WAIT_MS}ms';
     release first_attempt`,
  );
}

/**
 * Drains the input when the session waits for a lock. The reader holds its locks until its rows are consumed, so a wait
 * for it, or for a session queued behind it, is a deadlock through the pipe that the server cannot detect.
 */
export class LockWaitMonitor {
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly session: Session,
    private readonly drainInput: () => Promise<void>,
  ) {}

  /** Call when the load stops consuming input. */
  start(delayMs = LOCK_WAIT_MS): void {
    const checkLockWait = async (): Promise<void> => {
      const isBlocked = await this.isBlocked();
      if (this.timer !== timer) return;
      // A failure to spool is thrown by the next read of the input.
      if (isBlocked) await this.drainInput().catch(() => undefined);
      else this.start(Math.min(2 * delayMs, MAX_PROBE_INTERVAL_MS));
    };
    const timer = (this.timer = setTimeout(() => void checkLockWait(), delayMs).unref());
  }

  stop(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  /** True also if a second connection cannot determine it, since spooling only costs disk space. */
  private async isBlocked(): Promise<boolean> {
    const { session } = this;
    const signal = AbortSignal.any([session.options.signal, AbortSignal.timeout(LOCK_WAIT_MS)]);
    try {
      await using probe = await session.openSibling('begin', signal);
      return (await probe.queryValue(`select cardinality(pg_blocking_pids(${session.backend.pid}))`)) !== '0';
    } catch {
      return true;
    }
  }
}
