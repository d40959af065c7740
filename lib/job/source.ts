/** Reads the job that an operand names: a file, standard input or a URL. */
import { readdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { getErrorMessage, UsageError } from '../util/errors.js';
import { redactUrl } from '../util/redact-url.js';
import type { JobFile } from './document.js';

const DOWNLOAD_TIMEOUT_MS = 30_000;
/** Paths that denote a different file in each process. */
const PER_PROCESS_PATH = /^-$|^\/(?:dev|proc)\/(?:stdin|fd|self)\b/;

export interface JobSource extends JobFile {
  /** The path at which stages can read the job again for their secrets, if it is a regular file. */
  absolutePath: string | undefined;
}

const isUrl = (operand: string): boolean => /^https?:\/\//i.test(operand);

async function downloadJob(operand: string): Promise<string> {
  try {
    // fetch would quote the URL in its own errors for these two cases.
    const url = URL.parse(operand);
    if (!url) throw new Error('the URL is invalid');
    if (url.username || url.password) throw new Error('a user or password in the URL is not supported');
    const response = await fetch(url, { signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return new TextDecoder('utf-8', { fatal: true }).decode(await response.arrayBuffer());
  } catch (error) {
    const reason = getErrorMessage((error as Error).cause ?? error);
    throw new UsageError(`cannot fetch ${redactUrl(operand)}: ${reason}`, { cause: error });
  }
}

/** `readFile` is called for any operand that is not a URL, including `-`. */
export async function loadJobSource(operand: string, readFile: (path: string) => Promise<string>): Promise<JobSource> {
  if (isUrl(operand)) return { path: redactUrl(operand), text: await downloadJob(operand), absolutePath: undefined };
  const text = await readFile(operand);
  const isRereadable = !PER_PROCESS_PATH.test(operand) && statSync(operand).isFile();
  return { path: operand, text, absolutePath: isRereadable ? resolve(operand) : undefined };
}

/** The job files under a directory, or else the operand itself. */
export function listJobFiles(operand: string): string[] {
  if (isUrl(operand) || !statSync(operand, { throwIfNoEntry: false })?.isDirectory()) return [operand];
  const names = readdirSync(operand, { recursive: true, encoding: 'utf8' }).filter((name) =>
    /\.(json|ya?ml)$/i.test(name),
  );
  if (names.length === 0) throw new UsageError(`the directory ${operand} contains no .json or .yaml file`);
  return names.sort().map((name) => join(operand, name));
}
