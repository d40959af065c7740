/** The status of local files, and the check that one has not changed since its status was read. */
import { fstatSync, lstatSync, realpathSync, type Stats, statSync } from 'node:fs';
import { type FileStatus, StorageError } from '../storage.js';

/** Includes ctime because a writer such as `rsync --inplace` restores mtime. */
function formatVersion({ ino, size, mtimeMs, ctimeMs }: Stats): string {
  // A template literal would retain a tree of its parts for each listed file.
  return [ino, size, mtimeMs, ctimeMs].join(' ');
}

export function createFileStatus(path: string, realPath: string, stats: Stats, isSymbolicLink = false): FileStatus {
  const type = stats.isFile() ? 'file' : stats.isDirectory() ? 'directory' : 'stream';
  return { path, type, sizeBytes: stats.size, version: formatVersion(stats), realPath, isSymbolicLink };
}

export function readFileStatus(path: string): FileStatus | undefined {
  const linkStats = lstatSync(path, { throwIfNoEntry: false });
  const isSymbolicLink = linkStats?.isSymbolicLink();
  const stats = isSymbolicLink ? statSync(path, { throwIfNoEntry: false }) : linkStats;
  // The link to an anonymous pipe, such as /dev/fd/63, has no real path.
  return stats && createFileStatus(path, stats.isFile() ? realpathSync.native(path) : path, stats, isSymbolicLink);
}

export function assertUnchanged({ path, sizeBytes, version }: FileStatus, fd: number): void {
  const stats = fstatSync(fd);
  if (formatVersion(stats) === version) return;
  const detail = stats.size === sizeBytes ? '' : ` (from ${sizeBytes} to ${stats.size} bytes)`;
  throw new StorageError(`${path} changed while it was being read${detail}; run again when its writer has finished`, {
    reason: 'changed',
  });
}
