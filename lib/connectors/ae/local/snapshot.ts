/** The data files that a query reads, as they were when it started. Loads replace and delete files at any time. */
import { closeSync, openSync, statSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { toStorageError } from '../../../storage/local/errors.js';
import { CommandError } from '../../../util/errors.js';
import { type DataFile, isMissingFileError, listDataFiles, listPartitionValues } from './file-layout.js';

/** The descriptors that are left for Node and DuckDB. */
const RESERVED_DESCRIPTOR_COUNT = 128;
/** A process has at least this many beyond the reserved ones, under any usual limit. */
const MIN_DESCRIPTOR_COUNT = 32;
const MAX_ATTEMPTS = 100;

/** `version` is undefined if the file no longer exists. */
type VersionedFile = DataFile & { version: string | undefined };

function getVersion(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.ino} ${stats.size} ${stats.mtimeNs}`;
}

function listVersionedFiles(tableDirectory: string, partition: string): VersionedFile[] {
  return listDataFiles(tableDirectory, partition).map((file) => ({ ...file, version: getVersion(file.path) }));
}

let descriptorLimit: number | undefined;

/** The report takes 5 ms, so it is requested only for many files. */
function getDescriptorLimit(): number {
  if (descriptorLimit) return descriptorLimit;
  // By default the report resolves the address of each socket. @types/node lacks this property.
  Object.assign(process.report, { excludeNetwork: true });
  const { userLimits } = process.report.getReport() as { userLimits: { open_files: { soft: number | 'unlimited' } } };
  return (descriptorLimit = Number(userLimits.open_files.soft) || Infinity);
}

/**
 * Keeps each file open, so that it can be read by the path of its descriptor. Files beyond the descriptor limit are read
 * by their own path, and `checkUnchanged` fails if one of those was replaced.
 */
export class Snapshot implements Disposable {
  private readonly pathsByDescriptor = new Map<number, string>();
  private readonly unopenedFiles: VersionedFile[] = [];

  /** The last partitions get descriptors first, because loads usually replace recent days. */
  addTable(tableDirectory: string): DataFile[] {
    return listPartitionValues(tableDirectory)
      .reverse()
      .map((partition) => this.addPartition(tableDirectory, partition))
      .reverse()
      .flat();
  }

  /** For files that no other process changes: those that a load has staged or claimed. */
  addFiles(files: readonly DataFile[]): DataFile[] {
    return files.map((file) =>
      this.addFile({ ...file, version: getVersion(file.path) }, this.canOpen(1) ? openIfExists(file.path) : undefined),
    );
  }

  checkUnchanged(): void {
    const file = this.unopenedFiles.find(({ path, version }) => getVersion(path) !== version);
    if (!file) return;
    throw new CommandError(
      `${file.path} was replaced or dropped during the query, which could not keep all its files open under the ` +
        `limit of ${getDescriptorLimit()} descriptors; run it again, or raise ulimit -n`,
    );
  }

  addPartition(tableDirectory: string, partition: string): DataFile[] {
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const files = listVersionedFiles(tableDirectory, partition);
      const descriptors = this.canOpen(files.length) ? files.map(({ path }) => openIfExists(path)) : [];
      // An overwrite of several files takes several steps, so only two equal listings show one state of the partition.
      const isComplete = files.every(({ version }) => version) && !descriptors.includes(undefined);
      if (isComplete && isDeepStrictEqual(files, listVersionedFiles(tableDirectory, partition))) {
        return files.map((file, index) => this.addFile(file, descriptors[index]));
      }
      for (const fd of descriptors) if (fd !== undefined) closeSync(fd);
    }
    throw new CommandError(
      `the files of partition ${partition} in ${tableDirectory} changed or were missing in each of ${MAX_ATTEMPTS} listings`,
    );
  }

  /** Replaces the descriptor paths in an error message by those of their files. */
  restorePaths(message: string): string {
    return message.replace(/\/dev\/fd\/(\d+)/g, (text, fd) => this.pathsByDescriptor.get(Number(fd)) ?? text);
  }

  [Symbol.dispose](): void {
    for (const fd of this.pathsByDescriptor.keys()) closeSync(fd);
  }

  private addFile(file: VersionedFile, fd: number | undefined): DataFile {
    if (fd === undefined) this.unopenedFiles.push(file);
    else this.pathsByDescriptor.set(fd, file.path);
    return fd === undefined ? file : { ...file, descriptorPath: `/dev/fd/${fd}` };
  }

  private canOpen(fileCount: number): boolean {
    const totalCount = this.pathsByDescriptor.size + fileCount;
    if (totalCount <= MIN_DESCRIPTOR_COUNT) return true;
    return totalCount + RESERVED_DESCRIPTOR_COUNT <= getDescriptorLimit();
  }
}

function openIfExists(path: string): number | undefined {
  try {
    return openSync(path, 'r');
  } catch (error) {
    if (isMissingFileError(error)) return undefined;
    throw toStorageError(`read ${path}`, error);
  }
}
