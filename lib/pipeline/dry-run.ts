/** The sink of `--dry-run`. */
import type { Sink } from './sink.js';

type DryRunSinkOptions = Omit<Sink, 'stage' | 'commit'> & Required<Pick<Sink, 'planCommit'>>;

/** A sink that discards the batches, which the gate has converted to `targets` and passed to `validate`. */
export function createDryRunSink(options: DryRunSinkOptions): Sink {
  return {
    ...options,
    async stage(batches) {
      for await (const batch of batches) batch.reset();
    },
    commit: () => Promise.reject(new Error('a dry run cannot commit')),
  };
}

/** Formats a statement as an entry of `planCommit`. A final `--` comment would hide a semicolon on its line. */
export function formatPlannedStatement(sql: string): string {
  return /(?:--|#).*$/.test(sql) ? `${sql}\n;` : `${sql};`;
}

/** Formats a remark as an entry of `planCommit`. It is an SQL comment, even if a name in it contains a line break. */
export function formatPlannedRemark(text: string): string {
  return text.replace(/^/gm, '-- ');
}
