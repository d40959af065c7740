import type { Sink } from '../../../pipeline/sink.js';
import type { Column } from '../../../records/columns.js';
import { composeTransforms, createColumnTransform } from '../../../records/convert/transforms.js';
import { parseScripts } from '../../../sql/scripts.js';
import type { ConnectionConfig } from '../connection/config.js';
import { Session, type SessionOptions } from '../connection/session.js';
import { DIALECT } from '../dialect.js';
import { createCheckedSteps } from './checked-load.js';
import { createDryRunSteps } from './dry-run.js';
import { Loader } from './loader.js';
import { type LoadPlan, planLoad } from './plan.js';
import { RowSpool } from './row-spool.js';
import type { MysqlLoadSpec } from './target.js';
import { commitLoad } from './transaction.js';

export interface WriteOptions extends SessionOptions, MysqlLoadSpec {
  configs: ConnectionConfig[];
  /** Lets the upstream stages finish, and so release their locks. */
  drainInput: () => Promise<void>;
}

export async function openMysqlSink(streamColumns: readonly Column[], options: WriteOptions): Promise<Sink> {
  const [preSql, postSql] = [options.preSql, options.postSql].map((scripts) => parseScripts(DIALECT, scripts));
  await using cleanup = new AsyncDisposableStack();
  const session = cleanup.use(await Session.open(options.configs, options));
  session.onLockWait = options.drainInput;
  const plan = await planLoad(session, streamColumns, { ...options, preSql, postSql });
  const { target, newColumns } = plan;
  const loader = await Loader.create(session, target);
  await session.execute('set autocommit = 0');

  const steps = options.isDryRun
    ? await createDryRunSteps(plan, loader)
    : plan.isReversible
      ? createDirectSteps(plan, loader)
      : createCheckedSteps(plan, loader, cleanup.use(new RowSpool()));
  const resources = cleanup.move();
  return {
    ...steps,
    description: `${session.label} table ${options.table}`,
    replaces: plan.replaces,
    createsTable: plan.createSql !== undefined,
    lacksUniqueKey: target.lacksUniqueKey,
    targets: target.columns,
    sourceIndexes: target.sourceIndexes,
    validate: composeTransforms(
      target.columns.map(({ name, toServer }, index) => toServer && createColumnTransform(index, name, toServer)),
    ),
    getDroppedCount: () => loader.skippedCount,
    getSchemaDrift: () => ({ addedColumns: newColumns.map(({ name }) => name), absentColumns: target.absentNames }),
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}

/** Everything from the first `--pre-sql` to the last row is one transaction, which runs while the input arrives. */
function createDirectSteps({ session, modes, table, scripts, clearSql }: LoadPlan, loader: Loader): Sink {
  return {
    async stage(batches, reporter) {
      await modes.runUserStatements([...scripts.beforeRows, ...(clearSql ? [clearSql] : [])]);
      await loader.load(table, batches, reporter);
    },
    commit: () => commitLoad(session, modes, scripts),
  };
}
