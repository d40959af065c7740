/** Connects a writer's `--state` to the local file system. */
import { type LockedFile, StateUpdate, type StateUpdateOptions } from '../pipeline/incremental/state-update.js';
import type { Frame } from '../records/wire/frame.js';
import { AtomicFile } from '../storage/local/atomic-file.js';
import { tryLockFile } from '../storage/local/file-lock.js';
import { CommandError } from '../util/errors.js';

/** Waiting for the lock would not help, since its holder is about to make this run's input stale. */
async function lockStateFile(path: string): Promise<LockedFile> {
  await using cleanup = new AsyncDisposableStack();
  const file = cleanup.use(await AtomicFile.create(path));
  if (!cleanup.use(tryLockFile(file.path))) {
    throw new CommandError(`--state ${path} is locked by another run, so nothing was loaded`);
  }
  const resources = cleanup.move();
  return {
    write: (text) => file.write(text),
    commit: () => file.commit(),
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}

export function openStateUpdate(frame: Frame, options: StateUpdateOptions, isDryRun: boolean): Promise<StateUpdate> {
  return StateUpdate.open(frame, { ...options, lockFile: isDryRun ? undefined : lockStateFile });
}
