/** The local file system. Reads are synchronous, because the thread pool costs more than reading a small file. */
// `promises` is lazy, whereas importing node:fs/promises costs every read 4 ms.
import {
  closeSync,
  constants,
  createReadStream,
  fstatSync,
  openSync,
  promises as fsPromises,
  readSync,
  statSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { addAbortSignal, type Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import type { CreateOptions, FileStatus, InputFile, ListOptions, PendingFile, Storage } from '../storage.js';
import type * as AtomicFileModule from './atomic-file.js';
import { toStorageError, withStorageError } from './errors.js';
import { listFiles } from './list.js';
import { assertUnchanged, createFileStatus, readFileStatus } from './status.js';

const CHUNK_BYTES = 256 * 1024;

/** Readers never need this module, and it loads node:crypto and node:os. */
const loadAtomicFile = (): Promise<typeof AtomicFileModule> => import('./atomic-file.js');

/** A pipe is read without the thread pool, where a blocked read would keep the process from exiting. */
async function openStream(path: string): Promise<Readable> {
  if (!statSync(path).isFIFO()) return createReadStream(path);
  const { Socket } = await import('node:net');
  return new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
}

async function syncParentDirectories(paths: readonly string[]): Promise<void> {
  const { syncDirectory } = await loadAtomicFile();
  for (const directory of new Set(paths.map(dirname))) await syncDirectory(directory);
}

export class LocalStorage implements Storage {
  readonly hasDirectories = true;
  /** The buffer of the last finished read, which the next one reuses. */
  private spareBuffer: Buffer | undefined;

  constructor(private readonly signal: AbortSignal) {}

  getStatus(path: string): Promise<FileStatus | undefined> {
    return withStorageError(`read ${path}`, () => readFileStatus(path));
  }

  list(prefix: string, options: ListOptions = {}): Promise<FileStatus[]> {
    return Promise.try(listFiles, prefix, options);
  }

  open(file: FileStatus): InputFile {
    const { path } = file;
    if (file.type === 'stream') return { name: path, chunks: this.readStream(path) };
    const local = { path, assertUnchanged: (fd: number) => assertUnchanged(file, fd) };
    return { name: path, chunks: this.readFile(file), local };
  }

  /** The rest of the open descriptor `fd`, or undefined if it is not a regular file. */
  openDescriptor(name: string, fd: number): (InputFile & { sizeBytes: number }) | undefined {
    const file = createFileStatus(name, name, fstatSync(fd));
    return file.type === 'file' ? { name, chunks: this.readFile(file, fd), sizeBytes: file.sizeBytes } : undefined;
  }

  readRange(file: FileStatus, offset: number, byteCount: number): Promise<Buffer> {
    return withStorageError(`read ${file.path}`, async () => {
      await using handle = await fsPromises.open(file.path);
      const bytes = Buffer.allocUnsafe(Math.max(0, Math.min(byteCount, file.sizeBytes - offset)));
      const { bytesRead } = await handle.read(bytes, { position: offset });
      assertUnchanged(file, handle.fd);
      return bytes.subarray(0, bytesRead);
    });
  }

  async create(path: string, options?: CreateOptions): Promise<PendingFile> {
    return (await loadAtomicFile()).AtomicFile.create(path, options);
  }

  move(sourcePath: string, targetPath: string): Promise<void> {
    return withStorageError(`move ${sourcePath} to ${targetPath}`, async () => {
      await fsPromises.mkdir(dirname(targetPath), { recursive: true });
      await fsPromises.rename(sourcePath, targetPath);
      await syncParentDirectories([targetPath, sourcePath]);
    });
  }

  async remove(paths: readonly string[]): Promise<void> {
    for (const path of paths) await withStorageError(`delete ${path}`, () => fsPromises.rm(path, { force: true }));
    await syncParentDirectories(paths);
  }

  checkWritable(directory: string): Promise<void> {
    return withStorageError(`write to ${directory}`, () =>
      fsPromises.access(directory, constants.W_OK | constants.X_OK),
    );
  }

  async createDirectory(directory: string): Promise<void> {
    await withStorageError(`create ${directory}`, () => fsPromises.mkdir(directory, { recursive: true }));
  }

  removeDirectory(directory: string): Promise<void> {
    return withStorageError(`delete ${directory}`, () => fsPromises.rm(directory, { recursive: true, force: true }));
  }

  private async *readStream(path: string): AsyncGenerator<Buffer> {
    try {
      yield* addAbortSignal(this.signal, await openStream(path));
    } catch (error) {
      throw toStorageError(`read ${path}`, error);
    }
  }

  private async *readFile(file: FileStatus, inheritedFd?: number): AsyncGenerator<Buffer> {
    const buffer = this.spareBuffer ?? Buffer.allocUnsafeSlow(CHUNK_BYTES);
    this.spareBuffer = undefined;
    let fd = inheritedFd;
    try {
      fd ??= openSync(file.path, 'r');
      // The files in /proc have a size of 0, so that size does not end the loop before the first read.
      for (let totalBytes = 0; totalBytes === 0 || totalBytes !== file.sizeBytes;) {
        const byteCount = readSync(fd, buffer, 0, CHUNK_BYTES, null);
        // Checked after each read, so that no byte of another version is parsed, even under --limit.
        assertUnchanged(file, fd);
        if (byteCount === 0) return;
        totalBytes += byteCount;
        yield buffer.subarray(0, byteCount);
        if (byteCount === CHUNK_BYTES) await setImmediate(undefined, { signal: this.signal });
      }
    } catch (error) {
      throw toStorageError(`read ${file.path}`, error);
    } finally {
      this.spareBuffer = buffer;
      if (fd !== undefined && fd !== inheritedFd) closeSync(fd);
    }
  }
}
