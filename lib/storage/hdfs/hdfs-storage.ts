import { mapConcurrently } from '../../util/concurrency.js';
import {
  type CreateOptions,
  type FileStatus,
  getDirectory,
  type InputFile,
  type ListOptions,
  type PendingFile,
  type Storage,
  StorageError,
} from '../storage.js';
import { createProtocolError, type WebHdfsClient } from './client.js';
import { downloadFile } from './download.js';
import { deletePath, getEntry, getVersion, type HdfsEntry, listPage, requestRename } from './namespace.js';
import { PendingHdfsFile } from './pending-file.js';

const DELETE_CONCURRENCY = 8;

function createFileStatus(path: string, entry: HdfsEntry): FileStatus {
  const type = entry.type === 'DIRECTORY' ? 'directory' : 'file';
  return { path, type, sizeBytes: entry.length, version: getVersion(entry), realPath: path };
}

function hasReason(error: unknown, reason: StorageError['reason']): error is StorageError {
  return error instanceof StorageError && error.reason === reason;
}

/** One HDFS cluster. Paths are hdfs:// URLs, whose authority is kept but does not select the cluster. */
export class HdfsStorage implements Storage {
  readonly hasDirectories = true;

  constructor(private readonly client: WebHdfsClient) {}

  async getStatus(path: string): Promise<FileStatus | undefined> {
    const entry = await getEntry(this.client, path);
    return entry && createFileStatus(path, entry);
  }

  async list(prefix: string, { isRecursive = true, filter, onError }: ListOptions = {}): Promise<FileStatus[]> {
    const { client } = this;
    const files: FileStatus[] = [];

    async function visitDirectory(directory: string, isRoot = false): Promise<void> {
      const entries: HdfsEntry[] = [];
      try {
        for (let hasMore = true; hasMore;) {
          const page = await listPage(client, directory, entries.at(-1)?.pathSuffix);
          for (const entry of page.entries) entries.push(entry);
          ({ hasMore } = page);
        }
      } catch (error) {
        if (isRoot && hasReason(error, 'missing')) return;
        if (!onError || !(hasReason(error, 'missing') || hasReason(error, 'forbidden'))) throw error;
        return onError(directory.slice(0, -1), error);
      }
      for (const entry of entries) {
        const path = directory + entry.pathSuffix;
        if (!path.startsWith(prefix)) continue;
        if (entry.type !== 'DIRECTORY') {
          if (filter?.(path) !== false) files.push(createFileStatus(path, entry));
        } else if (isRecursive) {
          await visitDirectory(`${path}/`);
        }
      }
    }

    await visitDirectory(getDirectory(prefix), true);
    return files;
  }

  open(file: FileStatus): InputFile {
    return { name: file.path, chunks: downloadFile(this.client, file) };
  }

  async readRange(file: FileStatus, offset: number, byteCount: number): Promise<Buffer> {
    const chunks = downloadFile(this.client, file, offset, Math.min(offset + byteCount, file.sizeBytes));
    return Buffer.concat(await Array.fromAsync(chunks, (chunk) => Buffer.from(chunk)));
  }

  create(path: string, options: CreateOptions = {}): Promise<PendingFile> {
    return PendingHdfsFile.create(this.client, path, options);
  }

  async move(sourcePath: string, targetPath: string): Promise<void> {
    const { client } = this;
    const source = await this.getStatus(sourcePath);
    let mayHaveRun = false;
    try {
      await client.execute(`move ${sourcePath} to ${targetPath}`, (node) =>
        requestRename(node, sourcePath, targetPath, true, () => (mayHaveRun = true)),
      );
    } catch (error) {
      // The retry of a rename whose response was lost finds no source.
      if (!mayHaveRun || !source || (await this.getStatus(targetPath))?.version !== source.version) throw error;
    }
  }

  async remove(paths: readonly string[]): Promise<void> {
    await Array.fromAsync(mapConcurrently(paths, DELETE_CONCURRENCY, (path) => deletePath(this.client, path)));
  }

  async checkWritable(directory: string): Promise<void> {
    await this.client.execute(`write to ${directory}`, (node) =>
      node.call({ method: 'GET', op: 'CHECKACCESS', path: directory, parameters: { fsaction: '-wx' } }),
    );
  }

  createDirectory(directory: string): Promise<void> {
    return this.client.execute(`create ${directory}`, async (node) => {
      const body = await node.call<{ boolean: boolean }>({ method: 'PUT', op: 'MKDIRS', path: directory });
      if (!body.boolean) throw createProtocolError();
    });
  }

  removeDirectory(directory: string): Promise<void> {
    const { client } = this;
    return deletePath(client.signal.aborted ? client.withCleanupDeadline() : client, directory, true);
  }
}
