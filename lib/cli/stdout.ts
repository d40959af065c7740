import { EventEmitter, once } from 'node:events';
import { write } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { ByteBuffer } from '../bytes/byte-buffer.js';
import { CommandError, describeSystemError, EXIT_STATUS, getErrorCode } from '../util/errors.js';
import { BATCH_BYTES, COALESCE_MS } from '../util/limits.js';
import { getUptimeMs } from './uptime.js';

/** Delay before retrying a write to a full pipe that another program has made non-blocking. */
const RETRY_MS = 1;
/** A thread pool request costs more than a small batch, so small writes within `COALESCE_MS` are combined. */
const MIN_WRITE_BYTES = 64 * 1024;

/** A deep queue keeps the next stage supplied while this one is busy or descheduled. */
const MAX_QUEUE_BYTES = 8 * BATCH_BYTES;

/** The consumer closed the pipe. If that was a failure, the consumer reports it. */
export class OutputClosedError extends CommandError {
  override readonly status = EXIT_STATUS.closedOutput;
  override readonly message = 'the output was closed';
}

/**
 * Standard output, written from the thread pool while the next batch is being built. `process.stdout` would wake this
 * thread for each 64 KiB of a pipe, and on a file it ignores a short write, so a full disk could go undetected.
 */
export class Stdout {
  private queued = new ByteBuffer();
  private spare = new ByteBuffer();
  private isSending = false;
  private readonly events = new EventEmitter();
  private failure: CommandError | undefined;
  private coalesceUntilMs = 0;
  private readonly timer = setTimeout(() => this.send(), COALESCE_MS);

  /** Copies the chunk, and waits only while the queue is full. Throws if an earlier write failed. */
  async write(chunk: Uint8Array | string, signal?: AbortSignal): Promise<void> {
    while (this.isSending && this.queued.length >= MAX_QUEUE_BYTES) await once(this.events, 'sent', { signal });
    if (this.failure) throw this.failure;
    this.queued.append(chunk);
    if (this.queued.length < MIN_WRITE_BYTES && getUptimeMs() < this.coalesceUntilMs) {
      return void this.timer.refresh();
    }
    this.coalesceUntilMs = getUptimeMs() + COALESCE_MS;
    this.send();
    // A source that is always ready would otherwise starve signal handlers and timers.
    await setImmediate();
  }

  async flush(signal?: AbortSignal): Promise<void> {
    this.send();
    while (this.isSending) await once(this.events, 'sent', { signal });
    if (this.failure) throw this.failure;
  }

  private send(): void {
    if (this.isSending || this.failure || this.queued.length === 0) return;
    const chunk = this.queued.getContents();
    [this.queued, this.spare] = [this.spare, this.queued];
    this.queued.length = 0;
    this.isSending = true;
    writeAll(chunk, (error) => {
      if (error) this.failure = toOutputError(error);
      this.isSending = false;
      this.send();
      this.events.emit('sent');
    });
  }
}

function writeAll(chunk: Buffer, callback: (error: Error | null) => void): void {
  write(1, chunk, (error, writtenBytes) => {
    if (getErrorCode(error) === 'EAGAIN') setTimeout(writeAll, RETRY_MS, chunk, callback);
    else if (!error && writtenBytes < chunk.length) writeAll(chunk.subarray(writtenBytes), callback);
    else callback(error);
  });
}

function toOutputError(error: Error): CommandError {
  if (getErrorCode(error) === 'EPIPE' || getErrorCode(error) === 'ECONNRESET') {
    return new OutputClosedError(undefined, { cause: error });
  }
  return new CommandError(`cannot write to standard output: ${describeSystemError(error)}`, { cause: error });
}
