import { closeSync, openSync, readSync, rmSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { CommandError, describeSystemError } from '../util/errors.js';
import { createTempPath } from '../util/temp-path.js';

export function createTempFileError(cause: unknown): CommandError {
  return new CommandError(
    `cannot write a temporary file in ${tmpdir()}: ${describeSystemError(cause)}; set TMPDIR to another directory`,
    { cause },
  );
}

/**
 * A private file, which DuckDB can open. It is unlinked, so no crash can leak it. All access here is positional,
 * because on BSD systems DuckDB's descriptor shares the file offset.
 */
export class TempFile implements Disposable {
  readonly fd: number;
  /** Opens the file within this process only. */
  readonly path: string;
  appendedBytes = 0;
  private isClosed = false;

  constructor() {
    const path = createTempPath();
    try {
      this.fd = openSync(path, 'wx+', 0o600);
      rmSync(path);
    } catch (cause) {
      throw createTempFileError(cause);
    }
    this.path = `/dev/fd/${this.fd}`;
  }

  append(bytes: Uint8Array): void {
    this.writeAt(bytes, this.appendedBytes);
    this.appendedBytes += bytes.length;
  }

  writeAt(bytes: Uint8Array, position: number): void {
    // The descriptor may belong to another file by now.
    if (this.isClosed) throw new Error('the temporary file is closed');
    try {
      for (let offset = 0; offset < bytes.length;) {
        offset += writeSync(this.fd, bytes, offset, bytes.length - offset, position + offset);
      }
    } catch (cause) {
      throw createTempFileError(cause);
    }
  }

  /** Fills `buffer` from `offset`, and returns the part of it that was filled. */
  readInto(buffer: Buffer, offset: number): Buffer {
    return buffer.subarray(0, readSync(this.fd, buffer, 0, buffer.length, offset));
  }

  [Symbol.dispose](): void {
    if (!this.isClosed) closeSync(this.fd);
    this.isClosed = true;
  }
}
