import type { Sink } from '../../../pipeline/sink.js';
import type { Batch } from '../../../records/batch.js';
import type { Column } from '../../../records/columns.js';
import { parseScripts, runStatements } from '../../../sql/scripts.js';
import { CommandError, formatCount } from '../../../util/errors.js';
import type { ConnectionConfig } from '../connection/config.js';
import { Session, type SessionOptions } from '../connection/session.js';
import { DIALECT } from '../dialect.js';
import { commitLoad } from './commit.js';
import { resolveTableName } from './identifiers.js';
import { Loader } from './loader.js';
import { excludeOtherLoads, LockWaitMonitor, runWithLockRetry } from './locks.js';
import { deleteAllRows, hasRows, runDeferredDeleteTriggers } from './overwrite.js';
import { planScripts } from './scripts.js';
import { advanceSequences } from './sequences.js';
import { getSinkConversion, resolveTarget, type TargetOptions, type TargetTable } from './target.js';
import { Upsert } from './upsert.js';

/** Under a stricter default, a DELETE would miss the rows of a load that committed while this one waited for it. */
const BEGIN_SQL = 'begin isolation level read committed';

export interface WriteOptions extends SessionOptions, TargetOptions {
  configs: ConnectionConfig[];
}

/** Everything from the first `--pre-sql` to the last `--post-sql` is one transaction. */
export async function openPostgresSink(streamColumns: readonly Column[], options: WriteOptions): Promise<Sink> {
  const { mode, drainInput } = options;
  const preSql = parseScripts(DIALECT, options.preSql);
  const postSql = parseScripts(DIALECT, options.postSql);
  await using cleanup = new AsyncDisposableStack();
  const session = cleanup.use(await Session.open(options.configs, BEGIN_SQL, options));
  const monitor = new LockWaitMonitor(session, drainInput);
  cleanup.defer(() => monitor.stop());
  monitor.start();

  const tableName = await resolveTableName(session, options.table);
  const scripts = await planScripts(session, preSql, postSql, options.table, tableName);
  const replaces = mode === 'overwrite' || scripts.mayRemoveRows;
  if (replaces || scripts.updatesRows) await excludeOtherLoads(session, tableName);
  if (scripts.beforeRows.length > 0) {
    await runWithLockRetry(session, () => runStatements(session, scripts.beforeRows), drainInput);
    await session.settings.apply();
  }
  const table = await resolveTarget(session, streamColumns, options);
  const upsert = mode === 'upsert' ? await Upsert.prepare(session, table, options) : undefined;
  const loader = new Loader(session, table, upsert);

  const resources = cleanup.move();
  return {
    description: `${session.label} table ${table.name}`,
    replaces,
    createsTable: options.create && !tableName.exists,
    ...getSinkConversion(table),
    async stage(batches, reporter) {
      if (mode === 'overwrite') await deleteAllRows(session, table.name);
      await loader.load(monitorConsumer(batches, monitor), reporter);
      if (!upsert?.skipsExistingRows) await checkStoredCount(session, table, loader, options);
    },
    getDroppedCount: () => Math.max(0, loader.sentCount - loader.storedCount),
    async commit() {
      if (loader.sentCount > 0) await advanceSequences(session, table, options.warn);
      await runStatements(session, scripts.afterRows);
      if (mode === 'overwrite') await runDeferredDeleteTriggers(session, table.name);
      await commitLoad(session, scripts.afterCommit);
    },
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}

/** Runs `monitor` while a batch is being consumed, and not while the next one is awaited. */
async function* monitorConsumer(batches: AsyncIterable<Batch>, monitor: LockWaitMonitor): AsyncGenerator<Batch> {
  monitor.stop();
  for await (const batch of batches) {
    monitor.start();
    yield batch;
    monitor.stop();
  }
}

async function checkStoredCount(
  session: Session,
  { name }: TargetTable,
  { sentCount, storedCount }: Loader,
  { mode, allowEmpty, warn }: WriteOptions,
): Promise<void> {
  if (storedCount >= sentCount) return;
  const report = `${name} stored ${storedCount} of ${formatCount(sentCount, 'row')}: a trigger or rule dropped or redirected the others`;
  if (mode === 'overwrite' && storedCount === 0 && !allowEmpty && !(await hasRows(session, name))) {
    throw new CommandError(`${report}; the table was not changed; give --allow-empty to empty it`);
  }
  warn(report);
}
