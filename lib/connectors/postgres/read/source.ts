import type { Source } from '../../../pipeline/source.js';
import type { Batch } from '../../../records/batch.js';
import type { ChannelOpener } from '../../../sql/channels.js';
import { withLocation } from '../../../sql/errors.js';
import type { Shard } from '../../../sql/shards.js';
import { openSqlSource, type ShardReader, type SqlSourceOptions } from '../../../sql/source.js';
import { CommandError } from '../../../util/errors.js';
import type { ConnectionConfig } from '../connection/config.js';
import { Session, type SessionOptions } from '../connection/session.js';
import { quoteLiteral } from '../dialect.js';
import { canCopy, readWithCopy } from './copy-out.js';
import { readWithCursor } from './cursor.js';
import { runReadOnly } from './read-only.js';
import { findRowSecurityWarnings } from './row-security.js';
import { estimateQuery } from './table-planner.js';
import { planTasks, type ReadTask, type TaskOptions } from './tasks.js';

const BEGIN_SQL = 'begin isolation level repeatable read';

export interface ReadOptions extends SessionOptions, SqlSourceOptions, TaskOptions {
  usesCursor: boolean;
  maxFetchRowCount: number;
}

export function openPostgresSource(shards: readonly Shard<ConnectionConfig>[], options: ReadOptions): Promise<Source> {
  const openReader = async (configs: readonly ConnectionConfig[]): Promise<PostgresReader> =>
    new PostgresReader(await Session.open(configs, BEGIN_SQL, options), options);
  return openSqlSource(shards, openReader, options);
}

class PostgresReader implements ShardReader<ReadTask> {
  private readonly session: Session;
  private readonly options: ReadOptions;

  constructor(session: Session, options: ReadOptions) {
    this.session = session;
    this.options = options;
  }

  async planTasks(
    tables: readonly string[],
    queries: readonly string[],
    where = this.options.where,
  ): Promise<ReadTask[]> {
    const tasks = await planTasks(this.session, tables, queries, { ...this.options, where });
    const statements = tasks.map(({ sql }) => sql);
    for (const warning of await findRowSecurityWarnings(this.session, statements)) this.options.warn(warning);
    return tasks;
  }

  async estimateRowCount({ sql }: ReadTask): Promise<number> {
    return canCopy(sql) ? (await estimateQuery(this.session, sql)).rowCount : 0;
  }

  async shareSnapshot(): Promise<ChannelOpener<PostgresReader>> {
    const snapshotId = await this.session.queryValue('select pg_export_snapshot()');
    const beginSql = `${BEGIN_SQL}; set transaction snapshot ${quoteLiteral(snapshotId!)}`;
    return async (signal) => {
      const sibling = await this.session.openSibling(beginSql, signal);
      // Snapshot ids are unique only within one server.
      if (sibling.backend.serverId === this.session.backend.serverId) return new PostgresReader(sibling, this.options);
      await sibling.close();
      throw new CommandError('the connection reached another server');
    };
  }

  async *readTasks(tasks: Iterable<ReadTask>): AsyncGenerator<Batch> {
    const { session } = this;
    await session.settings.suspendStatementTimeout();
    for (const task of tasks) {
      try {
        for await (const batch of runReadOnly(session, () => this.readRows(task))) {
          task.castFromServer(batch);
          yield batch;
        }
        await session.settings.verifyFormats(task.source);
      } catch (error) {
        throw withLocation(error, task.source);
      }
    }
  }

  close(): Promise<void> {
    return this.session.close();
  }

  private readRows(task: ReadTask): AsyncGenerator<Batch> {
    const { usesCursor, maxFetchRowCount } = this.options;
    return usesCursor || !canCopy(task.sql)
      ? readWithCursor(this.session, task, maxFetchRowCount)
      : readWithCopy(this.session, task);
  }
}
