import { openSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { CommandError, describeSystemError, getErrorCode } from '../util/errors.js';
import { createTempPath } from '../util/temp-path.js';
import type { Chunks } from './lines.js';

/** Copies a stream to a private file, and returns its descriptor. The file is unlinked, so no crash can leak it. */
export async function spoolToTempFile(name: string, input: Chunks): Promise<number> {
  const path = createTempPath();
  try {
    const fd = openSync(path, 'wx+', 0o600);
    rmSync(path);
    for await (const chunk of input) writeFileSync(fd, chunk);
    return fd;
  } catch (error) {
    if (!getErrorCode(error)?.startsWith('E')) throw error;
    throw new CommandError(
      `cannot spool ${name} to ${tmpdir()}: ${describeSystemError(error)}; set TMPDIR to another directory`,
      { cause: error },
    );
  }
}
