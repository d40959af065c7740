/** Reads the shards of a relational database in sequence, each on one or more channels. */
import type { Source } from '../pipeline/source.js';
import type { Batch } from '../records/batch.js';
import { mergeIterators } from '../util/merge-iterators.js';
import { type ChannelOpener, type ChannelOptions, openChannels } from './channels.js';
import { findCommonColumns, type ResultColumns } from './common-columns.js';
import type { Shard, TableRange } from './shards.js';

/** One connection. A task is one statement, with whatever the connector needs to read it. */
export interface ReadChannel<Task> {
  /** The channels of a shard share `tasks`, so take the next one only when the previous one is complete. */
  readTasks(tasks: Iterable<Task>): AsyncIterable<Batch>;
  close(): Promise<void>;
}

/** The first channel of a shard, which also plans the read. */
export interface ShardReader<Task> extends ReadChannel<Task> {
  /** Returns one task for each query, and one or more for each table. `where` replaces `--where`. */
  planTasks(tables: readonly string[], queries: readonly string[], where?: string): Promise<Task[]>;
  /** Returns 0 if there is no estimate. */
  estimateRowCount(task: Task): Promise<number>;
  /** Returns the function that opens a further channel on this one's snapshot. Required to split a table. */
  shareSnapshot?(): Promise<ChannelOpener<ReadChannel<Task>>>;
}

export interface SqlSourceOptions extends ChannelOptions {
  channelCount: number;
  estimatesRowCount: boolean;
}

type FilteredTask<Task> = Task & Pick<TableRange, 'filter'>;

/** Reads tasks from `queue` on one channel, and passes each batch to the filter of its task. */
async function* readFilteredTasks<Task>(
  channel: ReadChannel<Task>,
  queue: IteratorObject<FilteredTask<Task>>,
): AsyncGenerator<Batch> {
  let currentTask: FilteredTask<Task> | undefined;
  for await (const batch of channel.readTasks(queue.map((task) => (currentTask = task)))) {
    currentTask?.filter?.(batch);
    yield batch;
  }
}

/** Plans every shard before it returns, so that an invalid statement fails before any row is read. */
export async function openSqlSource<Config, Task extends ResultColumns>(
  shards: readonly Shard<Config>[],
  openReader: (configs: readonly Config[]) => Promise<ShardReader<Task>>,
  options: SqlSourceOptions,
): Promise<Source> {
  const channels: ReadChannel<Task>[] = [];
  const close = async (): Promise<void> => void (await Promise.all(channels.map((channel) => channel.close())));
  await using cleanup = new AsyncDisposableStack();
  cleanup.defer(close);

  const plans: { reader: ShardReader<Task>; tasks: FilteredTask<Task>[]; isSplit: boolean }[] = [];
  let expectedRowCount = 0;
  for (const { configs, tables, queries, ranges = [] } of shards) {
    const reader = await openReader(configs);
    channels.push(reader);
    const tasks: FilteredTask<Task>[] = await reader.planTasks(tables, queries);
    for (const { table, label, where, filter } of ranges) {
      for (const task of await reader.planTasks([table], [], where)) tasks.push({ ...task, source: label, filter });
    }
    plans.push({ reader, tasks, isSplit: tasks.length > tables.length + queries.length + ranges.length });
    for (const task of options.estimatesRowCount ? tasks : []) expectedRowCount += await reader.estimateRowCount(task);
  }
  const columns = findCommonColumns(plans.flatMap(({ tasks }) => tasks));

  async function* readBatches(): AsyncGenerator<Batch> {
    for (const { reader, tasks, isSplit } of plans) {
      const additionalCount = Math.min(options.channelCount, tasks.length) - 1;
      const openChannel = isSplit && (await reader.shareSnapshot?.());
      const additional = openChannel ? await openChannels(openChannel, additionalCount, options) : [];
      channels.push(...additional);
      const queue = tasks.values();
      yield* mergeIterators([reader, ...additional].map((channel) => readFilteredTasks(channel, queue)));
    }
  }
  cleanup.move();
  return { columns, batches: readBatches(), expected: expectedRowCount || undefined, [Symbol.asyncDispose]: close };
}
