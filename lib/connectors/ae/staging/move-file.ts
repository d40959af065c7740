/** Publishes a staged file by one move, on any storage. */
import type { FileStatus, Storage } from '../../../storage/storage.js';
import { getErrorMessage } from '../../../util/errors.js';
import { type Fence, WriteRejectedError } from '../warehouse.js';

function createRejectedError(cause: unknown): WriteRejectedError {
  return new WriteRejectedError(getErrorMessage(cause), { cause });
}

/**
 * Creates or replaces `targetPath`. After a `WriteRejectedError` the file is not moved and never will be; after any
 * other error the outcome is unknown.
 */
export async function moveStagedFile(
  storage: Storage,
  sourcePath: string,
  targetPath: string,
  fence: Fence,
): Promise<void> {
  let source: FileStatus | undefined;
  let oldTarget: FileStatus | undefined;
  try {
    [source, oldTarget] = await Promise.all([storage.getStatus(sourcePath), storage.getStatus(targetPath)]);
  } catch (cause) {
    throw createRejectedError(cause);
  }
  fence();
  if (!source) throw new WriteRejectedError(`the staged file ${sourcePath} was removed before it was published`);
  try {
    await storage.move(sourcePath, targetPath);
  } catch (cause) {
    // Without its source, a delayed request can no longer change the target.
    const target = await storage
      .remove([sourcePath])
      .then(() => storage.getStatus(targetPath))
      .catch(() => {
        throw cause;
      });
    if (target?.sizeBytes !== source.sizeBytes || target.version === oldTarget?.version) {
      throw createRejectedError(cause);
    }
    try {
      fence();
    } catch {
      // Without the claim, the new file may be another load's.
      throw cause;
    }
  }
}
