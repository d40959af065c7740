/** The output of a file writer under `--dry-run`. */
import { type FileStatus, type Storage, StorageError } from '../../storage/storage.js';
import { CommandError } from '../../util/errors.js';
import { formatBytes } from '../../util/units.js';

/** Counts the bytes that it is given, and stores none. */
export class DryRunFile {
  readonly replaces: boolean;
  private sizeBytes = 0;

  /** `oldFiles` are those that a real run would replace or delete. */
  constructor(
    readonly path: string,
    private readonly oldFiles: readonly Pick<FileStatus, 'path' | 'sizeBytes'>[],
  ) {
    this.replaces = oldFiles.some(({ sizeBytes }) => sizeBytes > 0);
  }

  write(chunk: Uint8Array): Promise<void> {
    this.sizeBytes += chunk.length;
    return Promise.resolve();
  }

  readonly planCommit = (): string[] => [
    `would write ${this.path} (${formatBytes(this.sizeBytes)})`,
    ...this.oldFiles.map(
      ({ path, sizeBytes }) =>
        `would ${path === this.path ? 'replace' : 'delete'} the existing ${path} (${formatBytes(sizeBytes)})`,
    ),
  ];

  commit(): Promise<void> {
    return Promise.reject(new Error('a dry run cannot commit'));
  }

  discard(): Promise<void> {
    return Promise.resolve();
  }
}

/** Throws if the storage is unreachable, or `path` cannot be a file. Returns the file that is there. */
export async function checkOutputPath(storage: Storage, path: string): Promise<FileStatus | undefined> {
  const status = await storage.getStatus(path).catch((error: unknown) => {
    // Credentials that may only write cannot examine an object.
    if (storage.hasDirectories || !(error instanceof StorageError) || error.reason !== 'forbidden') throw error;
    return undefined;
  });
  if (status && status.type !== 'file') throw new CommandError(`cannot write ${path}: it is not a regular file`);
  return status;
}
