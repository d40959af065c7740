import type { Stats } from 'node:fs';
import { type FileHandle, link, mkdir, open, readdir, readlink, realpath, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { umask } from 'node:process';
import { CommandError, describeSystemError, getErrorCode, PostCommitError } from '../../util/errors.js';
import type { PendingFile } from '../storage.js';
import { createTemporaryName, isOrphanedName } from '../temporary-names.js';

const PRIVATE_MODE = 0o600;
const DEFAULT_MODE = 0o666;
/** The error codes of an operation that this user, or this file system, cannot perform at all. */
const UNSUPPORTED_ERROR_CODES = ['EPERM', 'EACCES', 'EINVAL', 'ENOTSUP', 'ENOSYS'];

export interface AtomicFileOptions {
  /** The commit fails, with a cause of EEXIST, if the path exists by then. */
  noClobber?: boolean;
  /** Only the owner may read the file, whatever the mode of the file that it replaces. */
  isPrivate?: boolean;
  /** The file need not survive a power loss, so it is not synced to disk. */
  isTemporary?: boolean;
  /** The file whose mode and owner the new one gets. Default: the file that it replaces. */
  permissionsPath?: string;
}

/** A file that is written under a hidden name and appears at its path, complete and durable, on commit. */
export class AtomicFile implements PendingFile {
  private constructor(
    /** The path as the user wrote it, for messages. */
    private readonly givenPath: string,
    /** The destination, with symbolic links resolved. */
    readonly path: string,
    readonly temporaryPath: string,
    private readonly handle: FileHandle,
    private readonly options: AtomicFileOptions,
    /** A non-empty file existed at `path` when this one was created. */
    readonly replaces: boolean,
  ) {}

  static create(givenPath: string, options: AtomicFileOptions = {}): Promise<AtomicFile> {
    return withWriteError(givenPath, async () => {
      // This also fails on a cycle of links, which `resolveDestination` would follow forever.
      const oldStats = await stat(givenPath).catch(ignoreCodes('ENOENT'));
      if (givenPath.endsWith('/') || (oldStats && !oldStats.isFile())) {
        throw new Error('it is not a regular file; for a device or a pipe, redirect with >');
      }
      const path = await resolveDestination(givenPath);
      await removeStaleTemporaryFiles(dirname(path));
      const temporaryPath = join(dirname(path), createTemporaryName());
      const handle = await open(temporaryPath, 'wx', PRIVATE_MODE);
      return new AtomicFile(givenPath, path, temporaryPath, handle, options, Boolean(oldStats?.size));
    });
  }

  get realPath(): string {
    return this.path;
  }

  write(chunk: Uint8Array | string): Promise<void> {
    return withWriteError(this.givenPath, () => this.handle.writeFile(chunk));
  }

  /** Any error but a `PostCommitError` leaves `path` unchanged. */
  async commit(): Promise<void> {
    const { path, temporaryPath, handle } = this;
    await withWriteError(this.givenPath, async () => {
      await this.setPermissions(await stat(this.options.permissionsPath ?? path).catch(ignoreCodes('ENOENT')));
      if (!this.options.isTemporary) await handle.sync();
      await handle.close();
      await (this.options.noClobber ? linkOrRename(temporaryPath, path) : rename(temporaryPath, path));
    });
    try {
      await rm(temporaryPath, { force: true });
      if (!this.options.isTemporary) await syncDirectory(dirname(path));
    } catch (cause) {
      throw new PostCommitError(`${path} is written, but may not survive a power loss: ${describeSystemError(cause)}`, {
        cause,
      });
    }
  }

  /** Does nothing after a commit. */
  async discard(): Promise<void> {
    await rm(this.temporaryPath, { force: true });
    await this.handle.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.discard();
  }

  private async setPermissions(old: Stats | undefined): Promise<void> {
    const { handle } = this;
    let mode = old?.mode ?? DEFAULT_MODE & ~umask();
    if (old) {
      // Any member may set the group, but only root may set the owner.
      await handle.chown(-1, old.gid).catch(ignoreCodes(...UNSUPPORTED_ERROR_CODES));
      await handle.chown(old.uid, -1).catch(ignoreCodes(...UNSUPPORTED_ERROR_CODES));
      // A different group gets the access of other users, not that of the old group.
      if ((await handle.stat()).gid !== old.gid) mode = (mode & 0o707) | ((mode & 0o7) << 3);
    }
    await handle.chmod(this.options.isPrivate ? PRIVATE_MODE : mode);
  }
}

/** Makes the creation, renaming and removal of the directory's entries durable, unless it no longer exists. */
export async function syncDirectory(path: string): Promise<void> {
  await using directory = await open(path, 'r').catch(ignoreCodes('ENOENT', ...UNSUPPORTED_ERROR_CODES));
  await directory?.sync().catch(ignoreCodes(...UNSUPPORTED_ERROR_CODES));
}

function ignoreCodes(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!codes.includes(getErrorCode(error) ?? '')) throw error;
  };
}

async function withWriteError<T>(path: string, operation: () => Promise<T>): Promise<T> {
  try {
    return await operation();
  } catch (cause) {
    throw new CommandError(`cannot write ${path}: ${describeSystemError(cause)}`, { cause });
  }
}

/** Creates the parent directories of `path` and follows its symbolic links, including dangling ones. */
async function resolveDestination(path: string): Promise<string> {
  const firstCreated = await mkdir(dirname(path), { recursive: true });
  const directory = await realpath(dirname(path));
  if (firstCreated !== undefined) {
    const existing = dirname(await realpath(firstCreated));
    for (let created = directory; created.length > existing.length; created = dirname(created)) {
      await syncDirectory(dirname(created));
    }
  }
  const target = await readlink(path).catch(ignoreCodes('ENOENT', 'EINVAL'));
  if (target === undefined) return join(directory, basename(path));
  // `join` would cancel a `..` against the previous component, which may itself be a link.
  return resolveDestination(isAbsolute(target) ? target : `${directory}/${target}`);
}

/** `link` fails atomically if `path` exists. FAT and object-store mounts have no links, so the check is separate. */
async function linkOrRename(temporaryPath: string, path: string): Promise<void> {
  try {
    await link(temporaryPath, path);
  } catch (error) {
    if (
      !UNSUPPORTED_ERROR_CODES.includes(getErrorCode(error) ?? '') ||
      (await stat(path).catch(ignoreCodes('ENOENT')))
    ) {
      throw error;
    }
    await rename(temporaryPath, path);
  }
}

/** Removes the temporary files of killed runs on this host. One that cannot be removed does not affect this run. */
async function removeStaleTemporaryFiles(directory: string): Promise<void> {
  for (const name of await readdir(directory).catch(() => [])) {
    if (isOrphanedName(name)) await rm(join(directory, name)).catch(() => undefined);
  }
}
