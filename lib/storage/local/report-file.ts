/** The files in which a run reports on itself: the summary and the rejects. */
// Every command loads this module, and `promises` is lazy, whereas importing node:fs/promises costs 4 ms.
import {
  accessSync,
  closeSync,
  constants,
  openSync,
  promises as fsPromises,
  readSync,
  realpathSync,
  statSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { describeSystemError, UsageError } from '../../util/errors.js';
import type { AtomicFile, AtomicFileOptions } from './atomic-file.js';

export interface ReportKind {
  /** As an error message names it. */
  name: string;
  /** Matches the start of such a report. */
  signature: RegExp;
}

export type ReportFile = Pick<AtomicFile, 'write' | 'commit' | 'discard'> & { temporaryPath?: string };

const SAMPLE_BYTES = 256;
/** An empty file, or one short line without field delimiters, such as a scheduler's placeholder. */
const PLACEHOLDER = /^[^\p{Cc},;|]{0,200}\n?$/u;

/** Whether `path` is a device, a pipe or an inherited descriptor, which is written to and never replaced. */
export function isStreamPath(path: string): boolean {
  if (/^\/(?:dev\/std(?:out|err)$|dev\/fd\/|proc\/)/.test(path)) return true;
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats !== undefined && !stats.isFile() && !stats.isDirectory();
}

/**
 * Returns `path` if a report of this kind can be written there without destroying data. The content decides, because
 * a stage cannot know which files the other stages of its pipeline read and write.
 */
export function validateReportPath(path: string, kind: ReportKind): string {
  let sample = '';
  try {
    const exists = statSync(path, { throwIfNoEntry: false }) !== undefined;
    if (exists) accessSync(path, constants.W_OK);
    if (isStreamPath(path)) return path;
    accessSync(dirname(exists ? realpathSync.native(path) : path), constants.W_OK);
    if (exists) sample = readSample(path);
  } catch (cause) {
    throw new UsageError(`cannot write ${path}: ${describeSystemError(cause)}`, { cause });
  }
  if (kind.signature.test(sample) || PLACEHOLDER.test(sample)) return path;
  throw new UsageError(`${path} exists and is not a ${kind.name}; choose another path, or remove the file`);
}

/** Whether `path` is a regular file that contains a report of this kind. */
export function isReport(path: string, kind: ReportKind): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isFile() === true && kind.signature.test(readSample(path));
}

function readSample(path: string): string {
  const sample = Buffer.alloc(SAMPLE_BYTES);
  const fd = openSync(path, 'r');
  try {
    return sample.toString('latin1', 0, readSync(fd, sample));
  } finally {
    closeSync(fd);
  }
}

export async function createReportFile(path: string, options?: AtomicFileOptions): Promise<ReportFile> {
  if (!isStreamPath(path)) return (await import('./atomic-file.js')).AtomicFile.create(path, options);
  const handle = await fsPromises.open(path, 'a');
  const close = (): Promise<void> => handle.close();
  return { write: (chunk) => handle.writeFile(chunk), commit: close, discard: close };
}
