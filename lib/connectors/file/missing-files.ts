/** What `--allow-missing` and `--failed-list` do with a file that cannot be fetched. */
import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Values } from '../../options/table.js';
import type { StorageError } from '../../storage/storage.js';
import { CommandError, describeSystemError } from '../../util/errors.js';
import type { fetchOptions } from './options.js';

export class MissingFilePolicy {
  /** A format may read the files twice, but each failure is reported once. */
  private readonly recordedUrls = new Set<string>();
  private readonly warnings = new Set<string>();

  constructor(
    private readonly options: Partial<Values<typeof fetchOptions>>,
    private readonly warn: (message: string) => void,
  ) {}

  /** Appends to `--failed-list` the part of each URL after its bucket or host. */
  recordFailures(failedUrls: readonly string[]): void {
    const { failedList } = this.options;
    const urls = failedUrls.filter((url) => !this.recordedUrls.has(url));
    for (const url of urls) this.recordedUrls.add(url);
    if (failedList === undefined || urls.length === 0) return;
    try {
      mkdirSync(dirname(failedList), { recursive: true });
      const lines = urls.map((url) => `${url.replace(/^\w+:\/\/[^/]*\//, '')}\n`);
      appendFileSync(failedList, lines.join(''), { mode: 0o600 });
    } catch (error) {
      this.warn(`cannot write ${failedList}: ${describeSystemError(error)}`);
    }
  }

  hasFailed(url: string): boolean {
    return this.recordedUrls.has(url);
  }

  /** Warns about the file that failed with `error`, or throws if it may not be skipped. */
  skipOrThrow(error: StorageError): void {
    const { allowMissing } = this.options;
    // A command without the option must not suggest it.
    if (allowMissing === undefined || (error.reason !== 'missing' && error.reason !== 'forbidden')) throw error;
    if (!allowMissing) throw new CommandError(`${error.message} (--allow-missing skips it)`, { cause: error });
    if (!this.warnings.has(error.message)) this.warn(`${error.message}; skipping it`);
    this.warnings.add(error.message);
  }
}
