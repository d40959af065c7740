import { once } from 'node:events';
// Every command loads this module, and `promises` is lazy, whereas importing node:fs/promises costs 4 ms.
import { createReadStream, promises as fsPromises, statSync } from 'node:fs';
import { type Transform, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { markPromiseAsHandled } from 'node:util';
import type { RejectLog } from '../../pipeline/rejects.js';
import { CommandError, describeSystemError } from '../../util/errors.js';
import { isSameFile } from './file-identity.js';
import { createReportFile, type ReportFile, type ReportKind, validateReportPath } from './report-file.js';

export const REJECT_REPORT: ReportKind = { name: 'reject file', signature: /^\{"(?:source|line|row|column|reason)":/ };

/** How many characters to collect for one write. */
const BUFFER_LENGTH = 64 * 1024;

interface Output {
  file: ReportFile;
  entries: Transform;
  /** Settles when `entries` has ended and all of it is in `file`. */
  written: Promise<void>;
}

function createBufferedWriter(file: ReportFile): Writable {
  let buffered = '';
  function flush(done: (error?: Error) => void): void {
    file.write(buffered).then(() => done(), done);
    buffered = '';
  }
  return new Writable({
    objectMode: true,
    write: (line: string, _encoding, done) => ((buffered += line).length < BUFFER_LENGTH ? done() : flush(done)),
    final: flush,
  });
}

/**
 * One stage's bad rows as NDJSON. They are published when the stage ends, so the previous run's file stays readable
 * until then. They replace that file, but are appended to one that another stage of this run has written.
 */
export class RejectFile implements RejectLog {
  private output: Promise<Output> | undefined;
  private published: Promise<void> | undefined;
  private isClosed = false;

  constructor(
    readonly path: string,
    /** The user chose `path` and may do so in every run, so a run without bad rows leaves an empty file there. */
    private readonly isPathChosen: boolean,
    /** Paths that this stage replaces later, which therefore must not contain an earlier stage's rejects. */
    private readonly otherOutputs: readonly string[],
  ) {}

  /** A sink that reads ahead may call this concurrently, and after its failure has closed the file. */
  async add(entry: object): Promise<void> {
    if (this.isClosed) return;
    try {
      const { entries, written } = await (this.output ??= this.open());
      if (!entries.write(entry)) await (entries.destroyed ? written : once(entries, 'drain').catch(() => written));
    } catch (error) {
      throw this.createWriteError(error);
    }
  }

  async finish(upstreamPaths: readonly string[]): Promise<void> {
    const isUpstream = (path: string): boolean => upstreamPaths.some((upstream) => isSameFile(upstream, path));
    const conflict = this.otherOutputs.find(isUpstream);
    if (conflict !== undefined) {
      throw new CommandError(
        `${conflict} is both an output and the --rejects of an earlier stage; use different paths`,
      );
    }
    // An earlier run's rejects, left in place, would be repaired and loaded a second time.
    if (this.output || this.isPathChosen) await (this.published ??= this.publish(isUpstream(this.path)));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    if (this.output) await (this.published ??= this.publish(false));
  }

  private async publish(isListedUpstream: boolean): Promise<void> {
    let output: Output | undefined;
    try {
      output = await (this.output ??= this.open());
      const { file, entries, written } = output;
      entries.end();
      await written;
      validateReportPath(this.path, REJECT_REPORT);
      const old = statSync(this.path, { throwIfNoEntry: false });
      // A stream that fails, or has no control lines, does not list its reject files.
      const isShared = old && (isListedUpstream || old.mtimeMs > performance.timeOrigin);
      if (isShared && file.temporaryPath) await fsPromises.appendFile(this.path, createReadStream(file.temporaryPath));
      else await file.commit();
    } catch (error) {
      throw this.createWriteError(error);
    } finally {
      await output?.file.discard();
    }
  }

  private async open(): Promise<Output> {
    const entries = (await import('ndjson')).default.stringify();
    const file = await createReportFile(this.path, { isPrivate: true });
    const written = pipeline(entries, createBufferedWriter(file));
    // The error is reported by whichever call next waits for the file.
    markPromiseAsHandled(written);
    return { file, entries, written };
  }

  private createWriteError(cause: unknown): CommandError {
    const reason = describeSystemError(cause instanceof CommandError ? (cause.cause ?? cause) : cause);
    return new CommandError(`cannot write the reject file ${this.path}: ${reason}; name another with --rejects`, {
      cause,
    });
  }
}
