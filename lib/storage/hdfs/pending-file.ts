import { CommandError, getErrorMessage, PostCommitError } from '../../util/errors.js';
import type { HttpUpload } from '../../util/http-client.js';
import { InvalidResponseError } from '../../util/network-errors.js';
import { MIN_STALE_AGE_MS } from '../retry-policy.js';
import { type CreateOptions, getDirectory, type PendingFile, StorageError } from '../storage.js';
import { createTemporaryName, isOrphanedName, TEMPORARY_PREFIX } from '../temporary-names.js';
import type { NameNode, WebHdfsClient } from './client.js';
import { HdfsError } from './errors.js';
import { deletePath, getEntry, getVersion, type HdfsEntry, listPage, requestRename } from './namespace.js';

/** A file up to this size is sent from memory, so its upload can be retried. A larger one is streamed. */
const BUFFER_BYTES = 8 * 1024 * 1024;

/**
 * A file that is uploaded under a hidden name, and renamed on commit. It is one request rather than a series of appends,
 * which erasure-coded directories reject and which leave a lease behind when they fail.
 */
export class PendingHdfsFile implements PendingFile {
  /** Each failed attempt abandons its path, because its request may still reach the data node. */
  private readonly temporaryPaths = new Set<string>();
  private temporaryPath = '';
  private isPathReusable = false;
  private bufferedChunks: Uint8Array[] = [];
  private sizeBytes = 0;
  private upload: HttpUpload | undefined;

  private constructor(
    private readonly client: WebHdfsClient,
    readonly realPath: string,
    private readonly options: CreateOptions,
    /** The file whose permissions this one gets. */
    private readonly templateEntry: HdfsEntry | undefined,
  ) {}

  static async create(client: WebHdfsClient, path: string, options: CreateOptions): Promise<PendingHdfsFile> {
    const { permissionsPath, isInOwnDirectory } = options;
    const templateEntry = permissionsPath ? await getEntry(client, permissionsPath) : undefined;
    if (isInOwnDirectory) return new PendingHdfsFile(client, path, options, templateEntry);
    const oldEntry = await getEntry(client, path);
    if (oldEntry?.type === 'DIRECTORY') {
      throw new CommandError(`cannot write ${path}: it is a directory; add a file name, such as /part-*`);
    }
    // A stale file that cannot be removed does not affect this run.
    await removeStaleFiles(client.withCleanupDeadline(), getDirectory(path)).catch(() => undefined);
    const file = new PendingHdfsFile(client, path, options, permissionsPath ? templateEntry : oldEntry);
    try {
      // An empty file reveals a missing permission or an unreachable data node before any input is read.
      await file.uploadBuffer();
      return file;
    } catch (error) {
      await file.discard();
      throw error;
    }
  }

  async write(chunk: Uint8Array): Promise<void> {
    this.sizeBytes += chunk.length;
    if (!this.upload && this.sizeBytes <= BUFFER_BYTES) {
      this.bufferedChunks.push(this.options.hasStableChunks ? chunk : Buffer.from(chunk));
      return;
    }
    this.upload ??= await this.client.execute(`write ${this.realPath}`, (node) => this.startUpload(node));
    this.bufferedChunks = [];
    await this.withWriteError(writeChunk(this.upload, chunk));
  }

  async commit(): Promise<void> {
    const { client, realPath, upload } = this;
    await (upload ? this.withWriteError(upload.finish()) : this.uploadBuffer());
    const entry = await getEntry(client, this.temporaryPath);
    if (entry?.length !== this.sizeBytes) {
      const actual = entry ? `has ${entry.length} of ${this.sizeBytes} bytes` : 'was deleted';
      throw new CommandError(`cannot write ${realPath}: its temporary file ${actual}; repeat the run`);
    }
    await this.copyGroup(entry);
    await this.renameToTarget(entry);
    this.temporaryPaths.delete(this.temporaryPath);
  }

  /** A file that cannot be deleted now is deleted by a later run. */
  async discard(): Promise<void> {
    this.upload?.abort();
    const client = this.client.withCleanupDeadline();
    await Promise.allSettled(this.temporaryPaths.values().map((path) => deletePath(client, path)));
    this.temporaryPaths.clear();
  }

  private uploadBuffer(): Promise<void> {
    return this.client.execute(`write ${this.realPath}`, async (node) => {
      await (await this.startUpload(node)).finish();
      this.isPathReusable = true;
    });
  }

  /** Starts the temporary file again, with the buffered chunks. */
  private async startUpload(node: NameNode): Promise<HttpUpload> {
    const path = this.isPathReusable ? this.temporaryPath : getDirectory(this.realPath) + createTemporaryName();
    this.isPathReusable = false;
    const parameters = { overwrite: true, permission: this.templateEntry?.permission };
    const upload = await node.startUpload({ method: 'PUT', op: 'CREATE', path, parameters });
    this.temporaryPaths.add((this.temporaryPath = path));
    for (const chunk of this.bufferedChunks) await writeChunk(upload, chunk);
    return upload;
  }

  private async withWriteError(operation: Promise<unknown>): Promise<void> {
    try {
      await operation;
    } catch (error) {
      this.client.signal.throwIfAborted();
      throw new HdfsError(`write ${this.realPath}`, error);
    }
  }

  /** Gives the file the group of its template. A different group gets only the access of other users. */
  private async copyGroup({ group }: HdfsEntry): Promise<void> {
    const { templateEntry, temporaryPath: path } = this;
    if (!templateEntry || templateEntry.group === group) return;
    const setAttribute = (op: string, parameters: Record<string, string>): Promise<unknown> =>
      this.client.execute(`write ${this.realPath}`, (node) => node.call({ method: 'PUT', op, path, parameters }));
    try {
      await setAttribute('SETOWNER', { group: templateEntry.group });
    } catch (error) {
      if (!(error instanceof StorageError) || error.reason !== 'forbidden') throw error;
      await setAttribute('SETPERMISSION', { permission: templateEntry.permission.replace(/.(.)$/, '$1$1') });
    }
  }

  private async renameToTarget(entry: HdfsEntry): Promise<void> {
    const { client, realPath, temporaryPath, options } = this;
    let mayHaveRun = false;
    try {
      await client.execute(`write ${realPath}`, (node) =>
        requestRename(node, temporaryPath, realPath, !options.noClobber, () => (mayHaveRun = true)),
      );
    } catch (error) {
      if (mayHaveRun && !options.isTemporary && (await this.isCommitted(entry, error))) return;
      if (!(error instanceof HdfsError) || error.exception !== 'FileAlreadyExistsException') throw error;
      throw new StorageError(error.message, { cause: Object.assign(error, { code: 'EEXIST' }) });
    }
  }

  /** Determines the outcome of a rename whose response was lost. */
  private async isCommitted(entry: HdfsEntry, renameError: unknown): Promise<boolean> {
    const { client, realPath } = this;
    try {
      // Without its source, a delayed request can no longer change the outcome.
      await deletePath(client, this.temporaryPath);
      const current = await getEntry(client, realPath);
      return current !== undefined && getVersion(current) === getVersion(entry);
    } catch (cause) {
      const problem = `${realPath} may or may not be written: ${getErrorMessage(renameError)}`;
      throw new PostCommitError(`${problem}; check it before you repeat an append`, { cause });
    }
  }
}

async function writeChunk(upload: HttpUpload, chunk: Uint8Array): Promise<void> {
  if (await upload.write(chunk)) return;
  try {
    await upload.finish();
  } finally {
    upload.abort();
  }
  throw new InvalidResponseError('the data node responded before the end of the file');
}

/** Removes the temporary files of killed runs: those of this host at once, and others by their age. */
async function removeStaleFiles(client: WebHdfsClient, directory: string): Promise<void> {
  const { entries } = await listPage(client, directory, TEMPORARY_PREFIX);
  for (const { pathSuffix: name, modificationTime } of entries) {
    const isOld = name.startsWith(TEMPORARY_PREFIX) && Date.now() - modificationTime > MIN_STALE_AGE_MS;
    if (isOld || isOrphanedName(name)) await deletePath(client, directory + name).catch(() => undefined);
  }
}
