/**
 * Reads files, pipes and streams into reused buffers: each chunk is valid until the next is requested. V8 lets about
 * 64 MiB of unreachable buffers accumulate before it collects them, so a new buffer per read costs that much memory.
 */
import { read } from 'node:fs';
import { finished, type Readable } from 'node:stream';
import { markPromiseAsHandled, promisify } from 'node:util';
import { Notifier } from '../util/concurrency.js';
import { BATCH_BYTES, COALESCE_MS } from '../util/limits.js';
import { ByteBuffer } from './byte-buffer.js';

/** The default capacity of a Linux pipe, and so the maximum that one read returns. */
const PIPE_BYTES = 64 * 1024;

/** Reads one chunk ahead, from `start` or else from the descriptor's own position. Leaves `fd` open. */
export async function* readFileChunks(
  fd: number,
  signal: AbortSignal,
  start?: number,
  chunkBytes = BATCH_BYTES,
): AsyncGenerator<Buffer> {
  const buffers = [Buffer.allocUnsafeSlow(chunkBytes), Buffer.allocUnsafeSlow(chunkBytes)];
  const readAt = promisify(read);
  let position = start ?? null;
  let pending = readAt(fd, buffers[0], 0, chunkBytes, position);
  for (let index = 1; ; index ^= 1) {
    const { buffer, bytesRead } = await pending;
    signal.throwIfAborted();
    if (bytesRead === 0) return;
    if (position !== null) position += bytesRead;
    pending = readAt(fd, buffers[index], 0, chunkBytes, position);
    markPromiseAsHandled(pending);
    yield buffer.subarray(0, bytesRead);
  }
}

/** Reads the descriptor of a pipe or a socket. */
export async function* readPipeChunks(
  fd: number,
  signal: AbortSignal,
  chunkBytes = BATCH_BYTES,
): AsyncGenerator<Buffer> {
  const { Socket } = process.getBuiltinModule('node:net');
  const buffer = Buffer.allocUnsafeSlow(PIPE_BYTES);
  const callback = (byteCount: number): boolean => coalescer.add(buffer.subarray(0, byteCount));
  const socket = new Socket({ fd, readable: true, writable: false, onread: { buffer, callback } });
  const coalescer = new ChunkCoalescer(socket, signal, chunkBytes);
  yield* coalescer.readChunks();
}

/** Reads a stream that allocates its own chunks, starting at once. Nothing else may use those chunks. */
export function readStreamChunks(stream: Readable, signal: AbortSignal): AsyncGenerator<Buffer> {
  const coalescer = new ChunkCoalescer(stream, signal, BATCH_BYTES);
  stream.on('data', (chunk: Buffer) => {
    if (!coalescer.add(chunk)) stream.pause();
    releaseChunk(chunk);
  });
  return coalescer.readChunks();
}

/** Frees a chunk's memory without waiting for the garbage collector, unless the chunk is a slice of a larger buffer. */
export function releaseChunk({ buffer, byteLength }: ArrayBufferView): void {
  if (byteLength === buffer.byteLength) (buffer as ArrayBuffer).transfer(0);
}

/** Concatenates a stream's chunks up to `chunkBytes`. One read may return only 4 KiB, too little for a batch. */
class ChunkCoalescer {
  private pending: ByteBuffer;
  private readonly notifier = new Notifier();
  private readonly timer = setTimeout(() => this.notifier.notify(), COALESCE_MS);
  private outcome: { error?: Error | null } | undefined;

  constructor(
    private readonly stream: Readable,
    private readonly signal: AbortSignal,
    private readonly chunkBytes: number,
  ) {
    this.pending = new ByteBuffer(chunkBytes + PIPE_BYTES);
    const destroyStream = (): void => void stream.destroy();
    signal.addEventListener('abort', destroyStream);
    finished(stream, { writable: false }, (error) => {
      signal.removeEventListener('abort', destroyStream);
      this.outcome = { error };
      this.notifier.notify();
    });
  }

  /** Copies `chunk`. Returns false if the stream must pause. */
  add(chunk: Uint8Array): boolean {
    if (this.pending.length === 0) this.timer.refresh();
    this.pending.append(chunk);
    if (this.pending.length < this.chunkBytes) return true;
    this.notifier.notify();
    return false;
  }

  async *readChunks(): AsyncGenerator<Buffer> {
    let ready = new ByteBuffer(this.chunkBytes + PIPE_BYTES);
    try {
      do {
        if (this.pending.length > 0) this.timer.refresh();
        if (!this.outcome && this.pending.length < this.chunkBytes) await this.notifier.wait();
        this.throwIfFailed();
        ready.length = 0;
        [ready, this.pending] = [this.pending, ready];
        this.stream.resume();
        if (ready.length > 0) yield ready.getContents();
      } while (this.pending.length > 0 || !this.outcome);
      this.throwIfFailed();
    } finally {
      this.stream.destroy();
    }
  }

  private throwIfFailed(): void {
    this.signal.throwIfAborted();
    if (this.outcome?.error) throw this.outcome.error;
  }
}
