/** Stores encoded files in the background, while the next row groups are encoded. */
import { markPromiseAsHandled } from 'node:util';
import { ByteBuffer } from '../../../bytes/byte-buffer.js';
import type { PendingFile } from '../../../storage/storage.js';
import { BATCH_BYTES } from '../../../util/limits.js';
import { type BlockSpool, SpooledQueue } from './block-spool.js';
import { drainParts } from './drain-parts.js';

const MAX_COMMIT_COUNT = 4;

/**
 * An open file costs a connection and its buffers, so only the first key that has data is streamed to its file. The
 * bytes of the others wait in the spool until their file is complete.
 */
export class FileUploader implements AsyncDisposable {
  private stream: { key: number; file: Promise<PendingFile>; lastWrite: Promise<unknown> } | undefined;
  private readonly streamBuffer = new ByteBuffer(0);
  private readonly queueBuffer = new ByteBuffer(0);
  private readonly queues = new Map<number, SpooledQueue>();
  private readonly activeCommits: Promise<void>[] = [];

  constructor(
    private readonly createFile: (key: number) => Promise<PendingFile>,
    private readonly spool: BlockSpool,
  ) {}

  /** Frees `parts` as they are stored. */
  async append(key: number, parts: readonly Buffer[]): Promise<void> {
    if (!this.stream) {
      const file = this.createFile(key);
      markPromiseAsHandled(file);
      this.stream = { key, file, lastWrite: Promise.resolve() };
    }
    const { stream } = this;
    if (key !== stream.key) {
      const queue = this.queues.getOrInsertComputed(key, () => new SpooledQueue(this.spool));
      for (const chunk of drainParts(parts, this.queueBuffer)) queue.append(chunk);
      return;
    }
    await stream.lastWrite;
    stream.lastWrite = stream.file.then(async (file) => {
      for (const chunk of drainParts(parts, this.streamBuffer)) await file.write(chunk);
    });
    markPromiseAsHandled(stream.lastWrite);
  }

  /** Starts to commit the file of `key`, once fewer than the maximum are in progress. */
  async startCommit(key: number): Promise<void> {
    if (this.activeCommits.length === MAX_COMMIT_COUNT) await this.activeCommits.shift();
    const { stream } = this;
    const commit =
      key === stream?.key ? stream.lastWrite.then(async () => (await stream.file).commit()) : this.storeQueue(key);
    markPromiseAsHandled(commit);
    this.activeCommits.push(commit);
  }

  async waitForCommits(): Promise<void> {
    await Promise.all(this.activeCommits);
  }

  /** Waits for the operations in progress, and discards what is not committed. */
  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.allSettled([...this.activeCommits, this.stream?.lastWrite]);
    // An error from here would hide the one that ended the run.
    await this.stream?.file.then((file) => file.discard()).catch(() => undefined);
  }

  private async storeQueue(key: number): Promise<void> {
    const queue = this.queues.get(key)!;
    const file = await this.createFile(key);
    try {
      for (const buffer = new ByteBuffer(0); queue.sizeBytes > 0; buffer.length = 0) {
        queue.moveTo(buffer, BATCH_BYTES);
        await file.write(buffer.getContents());
      }
      await file.commit();
    } finally {
      await file.discard();
    }
  }
}
