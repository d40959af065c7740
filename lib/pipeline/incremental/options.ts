import { defineOptions } from '../../options/table.js';
import { UsageError } from '../../util/errors.js';

export const readStateOptions = defineOptions({
  state: { value: 'FILE', help: 'The state of --incremental. The reader only reads it; give it to the writer too.' },
});

export const writeStateOptions = defineOptions({
  state: { value: 'FILE', help: 'Save the state of an incremental reader in this file, after the commit.' },
});

/** Returns the path of `--state`, which is defined exactly if `--incremental` is given. */
export function resolveStatePath(isIncremental: boolean, path: string | undefined): string | undefined {
  if (isIncremental && !path) throw new UsageError('--incremental requires --state FILE, here and on the writer');
  if (!isIncremental && path !== undefined) throw new UsageError('--state requires --incremental');
  return path;
}
