import type { Socket } from 'node:net';
import { CommandError } from '../util/errors.js';

/** The waits on one connection. The driver's streams may never settle when it closes, so these fail independently. */
export class PendingWaits {
  /** The first error of the connection, with which every later wait fails. */
  failure: Error | undefined;
  /** The server and database, for messages. */
  readonly label: string;
  /** If positive, a wait fails after this long without progress. */
  timeoutMs = 0;
  private readonly socket: Socket;
  private readonly rejecters = new Set<(error: unknown) => void>();
  private settledCount = 0;

  constructor(socket: Socket, label: string) {
    this.socket = socket;
    this.label = label;
  }

  get isWaiting(): boolean {
    return this.rejecters.size > 0;
  }

  /** Settles as `operation` does, unless `rejectAll` is called first. */
  waitFor<T>(operation: Promise<T>): Promise<T> {
    const timer = this.timeoutMs > 0 ? this.startTimer(this.timeoutMs) : undefined;
    return new Promise<T>((resolve, reject) => {
      this.rejecters.add(reject);
      if (this.failure) reject(this.failure);
      void operation.then(resolve, reject).finally(() => {
        clearInterval(timer);
        this.rejecters.delete(reject);
        this.settledCount++;
      });
    });
  }

  /** Fails every pending and future wait. */
  rejectAll(error: Error): void {
    this.failure ??= error;
    for (const reject of this.rejecters) reject(this.failure);
  }

  /** A number that increases whenever the connection makes progress. */
  measureProgress(): number {
    return this.settledCount + this.socket.bytesRead;
  }

  private startTimer(timeoutMs: number): NodeJS.Timeout {
    let previousProgress = this.measureProgress();
    const verifyProgress = (): void => {
      if (this.measureProgress() === previousProgress) {
        this.rejectAll(new CommandError(`${this.label} made no progress for ${timeoutMs} ms, the statement timeout`));
      }
      previousProgress = this.measureProgress();
    };
    // If this process was blocked, the response is already in the socket, and is read before the immediate runs.
    return setInterval(() => setImmediate(verifyProgress), timeoutMs).unref();
  }
}
