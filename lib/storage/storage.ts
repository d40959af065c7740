/**
 * What every file system and object store provides. A path is complete, as the user writes it: `out/a.csv` or
 * `s3://bucket/out/a.csv`. The path of a directory ends in a slash.
 */
import { CommandError, getErrorCode } from '../util/errors.js';

export interface Storage {
  /** False for an object store, where a directory is only a common prefix and `getStatus` never finds one. */
  readonly hasDirectories: boolean;
  /** Undefined if nothing exists at `path`. */
  getStatus(path: string): Promise<FileStatus | undefined>;
  /** The regular files whose paths start with `prefix`, sorted by name. A missing directory has none. */
  list(prefix: string, options?: ListOptions): Promise<FileStatus[]>;
  /** Nothing is read before the first chunk is requested. Reading fails if the file is no longer `file.version`. */
  open(file: FileStatus): InputFile;
  /** Up to `byteCount` bytes from `offset`: fewer only at the end of the file. Checks the version, as `open` does. */
  readRange(file: FileStatus, offset: number, byteCount: number): Promise<Buffer>;
  /** Starts a file that appears at `path`, complete, on commit. Missing parent directories are created. */
  create(path: string, options?: CreateOptions): Promise<PendingFile>;
  /** Replaces `targetPath` atomically. On an object store the source is deleted afterwards. */
  move(sourcePath: string, targetPath: string): Promise<void>;
  /** Ignores files that do not exist. */
  remove(paths: readonly string[]): Promise<void>;
  /** Fails unless files can be created in `directory`, which must exist where there are directories. */
  checkWritable(directory: string): Promise<void>;
  /** Creates `directory` and its parents. On an object store this is a marker object, which Hive ignores. */
  createDirectory(directory: string): Promise<void>;
  /** Removes `directory`, if it exists, with its contents. It also works after the run was aborted. */
  removeDirectory(directory: string): Promise<void>;
}

export interface FileStatus {
  path: string;
  /** A stream is a pipe or a device: it has no size or version, and its end does not prove that it is complete. */
  type: 'file' | 'directory' | 'stream';
  sizeBytes: number;
  /** Changes whenever the content does. */
  version: string;
  /** Equal for all paths that lead to one file. */
  realPath: string;
  isSymbolicLink?: boolean;
}

export interface ListOptions {
  /** Whether to include subdirectories. Default: true. */
  isRecursive?: boolean;
  /** The listing may end once it has this many files. */
  maxCount?: number;
  /** Called with the path of each file, before its status is read. False omits the file. */
  filter?: (path: string) => boolean;
  /** Called for a file or directory that cannot be examined. It is omitted unless this throws, as the default does. */
  onError?: (path: string, error: StorageError) => void;
}

export interface CreateOptions {
  /** The commit fails atomically if the path exists; `isAlreadyExistsError` recognizes the error. */
  noClobber?: boolean;
  /** The file is not synced to disk, and the outcome of a failed commit is not checked: the caller removes it. */
  isTemporary?: boolean;
  /** No other run uses the directory, this one has written to it, and the path is new. Preliminary checks may be skipped. */
  isInOwnDirectory?: boolean;
  /** The file whose permissions the new one gets, where files have any. Default: the file that it replaces. */
  permissionsPath?: string;
  /** The caller does not modify a chunk before `commit` or `discard` has ended, so it need not be copied. */
  hasStableChunks?: boolean;
  /** The paths whose uncommitted data from killed runs may be removed, where only its age shows that it is stale. */
  cleanupScope?: CleanupScope;
}

export interface CleanupScope {
  /** What every included path starts with. */
  prefix: string;
  includes: (path: string) => boolean;
}

export interface PendingFile {
  /** The `realPath` that the file has after the commit. */
  readonly realPath: string;
  /** Calls must not overlap. The chunk may be reused once this resolves. */
  write(chunk: Uint8Array): Promise<void>;
  /** Any error but a `PostCommitError` leaves the path unchanged. */
  commit(): Promise<void>;
  /** Removes the uncommitted data. Does nothing after a commit. */
  discard(): Promise<void>;
}

/** The bytes of a file, an object or a stream. Each chunk is valid only until the next is requested. */
export interface InputFile {
  name: string;
  chunks: AsyncIterable<Buffer>;
  /** Set for a regular file on this machine. Code that opens `path` itself must call `assertUnchanged` after reading. */
  local?: { path: string; assertUnchanged: (fd: number) => void };
}

/** A failed operation. `reason` is set if it concerns one file, rather than the credentials or the entire storage. */
export class StorageError extends CommandError {
  readonly reason: 'missing' | 'forbidden' | 'changed' | undefined;

  constructor(message: string, { reason, ...options }: ErrorOptions & { reason?: StorageError['reason'] } = {}) {
    super(message, options);
    this.reason = reason;
  }
}

/** Whether `error` is from the commit of a `noClobber` file whose path exists. */
export function isAlreadyExistsError(error: unknown): boolean {
  return error instanceof Error && getErrorCode(error.cause) === 'EEXIST';
}

/** Creates the file `path` atomically, with `content`. */
export async function writeFile(
  storage: Storage,
  path: string,
  content: Uint8Array,
  options?: CreateOptions,
): Promise<void> {
  const file = await storage.create(path, { ...options, hasStableChunks: true });
  try {
    await file.write(content);
    await file.commit();
  } finally {
    await file.discard();
  }
}

/** The part of `path` up to and including its last slash, which is empty if it has none. */
export function getDirectory(path: string): string {
  return path.slice(0, path.lastIndexOf('/') + 1);
}
