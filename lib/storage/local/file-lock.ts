import { basename, dirname, join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { CommandError, getErrorMessage } from '../../util/errors.js';

const SQLITE_BUSY = 5;

/**
 * Takes an exclusive lock for `path`, or returns undefined if another process has it. The kernel releases the lock when
 * the process ends, however it ends. SQLite is Node's only interface to such locks. Its database is an empty hidden
 * file beside `path`, which must stay: after a removal, two processes could lock different files.
 */
export function tryLockFile(path: string): Disposable | undefined {
  const lockPath = join(dirname(path), `.datax-pipes.${basename(path)}.lock`);
  try {
    using cleanup = new DisposableStack();
    cleanup.use(new DatabaseSync(lockPath)).exec('pragma journal_mode = memory; begin immediate');
    return cleanup.move();
  } catch (cause) {
    if ((cause as { errcode?: number }).errcode === SQLITE_BUSY) return undefined;
    throw new CommandError(`cannot lock ${lockPath}: ${getErrorMessage(cause)}`, { cause });
  }
}
