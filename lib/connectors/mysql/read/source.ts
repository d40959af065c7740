import type { Source } from '../../../pipeline/source.js';
import type { Batch } from '../../../records/batch.js';
import type { Column } from '../../../records/columns.js';
import { withUniqueNames } from '../../../records/unique-names.js';
import type { ResultColumns } from '../../../sql/common-columns.js';
import { withLocation } from '../../../sql/errors.js';
import {
  type FromItem,
  type ReadStatement,
  resolveSelect,
  type Selection,
  type TableCatalog,
} from '../../../sql/select.js';
import type { Shard } from '../../../sql/shards.js';
import { openSqlSource, type ShardReader, type SqlSourceOptions } from '../../../sql/source.js';
import { CommandError, quoteValue, UsageError } from '../../../util/errors.js';
import { logStatement } from '../../../util/log.js';
import type { ConnectionConfig } from '../connection/config.js';
import { Session, type SessionOptions } from '../connection/session.js';
import { DIALECT, toFromItem, tokenizer } from '../dialect.js';
import { listSourceTypes } from './catalog.js';
import { type FieldDefinition, isBitString, toColumn } from './fields.js';
import { readResult } from './result.js';

/** Unlike a read-only transaction, a read-only session also rejects DDL. */
export const READ_ONLY_SQL = 'set session transaction read only, isolation level repeatable read';
const QUERY_KEYWORDS = new Set(['select', 'with', '(', 'table', 'values', 'show', 'describe', 'desc', 'explain']);

/** The warnings by which the server reports an incomplete result, with the variable that sets each limit. */
const TRUNCATION_LIMITS = new Map([
  [1260, 'group_concat_max_len'],
  [1301, 'max_allowed_packet'],
  [1931, 'LIMIT ROWS EXAMINED'],
]);

export interface ReadOptions extends SessionOptions, SqlSourceOptions, Selection {
  /** Sets the `sourceType` of each column, which takes a query. */
  describesTypes: boolean;
}

type ReadTask = ReadStatement & ResultColumns;

/** Connections cannot share a snapshot in MySQL, so a table is never split. */
export async function openMysqlSource(
  shards: readonly Shard<ConnectionConfig>[],
  options: ReadOptions,
): Promise<Source> {
  const counters = { changed: 0 };
  const openReader = async (configs: readonly ConnectionConfig[]): Promise<MysqlReader> =>
    new MysqlReader(await Session.open(configs, options, READ_ONLY_SQL), options, counters);
  const parsedShards = shards.map((shard) => ({ ...shard, queries: shard.queries.map(parseQuery) }));
  return { ...(await openSqlSource(parsedShards, openReader, options)), getCounters: () => counters };
}

function parseQuery(text: string): string {
  const statements = tokenizer.splitSql(tokenizer.normalizeSpaces(text), ';');
  if (statements.length === 1 && QUERY_KEYWORDS.has(tokenizer.listWords(statements[0], 1)[0])) return statements[0];
  throw new UsageError(`expected one query that only reads, got ${quoteValue(text)}; put SET statements in --session`);
}

class MysqlReader implements ShardReader<ReadTask>, TableCatalog {
  readonly dialect = DIALECT;
  private readonly session: Session;
  private readonly options: ReadOptions;
  private readonly counters: { changed: number };
  private snapshotStart: Promise<unknown> | undefined;

  constructor(session: Session, options: ReadOptions, counters: { changed: number }) {
    this.session = session;
    this.options = options;
    this.counters = counters;
  }

  resolveFromItem(text: string): Promise<FromItem> {
    return Promise.resolve(toFromItem(text));
  }

  async listColumnNames(sql: string): Promise<string[]> {
    return (await this.describeColumns(sql)).map(({ name }) => name);
  }

  async planTasks(
    tables: readonly string[],
    queries: readonly string[],
    where = this.options.where,
  ): Promise<ReadTask[]> {
    await (this.snapshotStart ??= this.session.execute('start transaction read only, with consistent snapshot'));
    const statements = queries.map((sql) => ({ sql, source: quoteValue(sql) }));
    for (const table of tables) {
      const { buildSelect } = await resolveSelect(this, table, { ...this.options, where });
      statements.push({ sql: buildSelect(), source: table });
    }
    const tasks: ReadTask[] = [];
    for (const statement of statements) {
      const columns = await this.describeColumns(statement.sql).catch((error: unknown) => {
        throw withLocation(error, statement.source);
      });
      tasks.push({ ...statement, columns });
    }
    return tasks;
  }

  /** MySQL's estimates are per table and often wrong by half, which would make a progress bar misleading. */
  estimateRowCount(): Promise<number> {
    return Promise.resolve(0);
  }

  async *readTasks(tasks: Iterable<ReadTask>): AsyncGenerator<Batch> {
    const { session } = this;
    for (const task of tasks) {
      try {
        const { id } = await session.prepare(task.sql);
        logStatement('MySQL', task.sql);
        const { warningCount, zeroDateCount } = yield* readResult(session, id, task);
        this.counters.changed += zeroDateCount;
        if (warningCount > 0) await this.reportWarnings(task.source);
        session.unprepare(task.sql);
      } catch (error) {
        throw withLocation(error, task.source);
      }
    }
  }

  close(): Promise<void> {
    return this.session.close();
  }

  private async describeColumns(sql: string): Promise<Column[]> {
    const { columns, parameters } = await this.session.prepare(sql);
    this.session.unprepare(sql);
    // SELECT … INTO has no columns, and could write a file on the server.
    if (columns.length === 0) throw new UsageError(`expected a query that returns rows, got ${quoteValue(sql)}`);
    if (parameters.length > 0) throw new UsageError(`${quoteValue(sql)} has a ? placeholder; replace it with a value`);
    // The server sends such a value as bytes or as decimal digits, and its metadata does not say which.
    const computed = columns.find((field) => field.orgName === '' && isBitString(field as FieldDefinition));
    if (computed) {
      throw new UsageError(`the expression ${quoteValue(computed.name)} has the type BIT; add + 0 to read a number`);
    }
    const sourceTypes = this.options.describesTypes ? await listSourceTypes(this.session, columns) : [];
    return withUniqueNames(
      columns.map((field, index) => ({
        ...toColumn(field.name, field as FieldDefinition, field.orgTable !== ''),
        sourceType: sourceTypes[index],
      })),
    );
  }

  private async reportWarnings(source: string): Promise<void> {
    const warnings = await this.session.listWarnings();
    const truncation = warnings.find(({ code }) => TRUNCATION_LIMITS.has(code));
    if (truncation) {
      throw new CommandError(`${source}: ${truncation.message}; raise ${TRUNCATION_LIMITS.get(truncation.code)}`);
    }
    if (warnings.length > 0) this.options.warn(`${source}: the server warns: ${warnings[0].message}`);
  }
}
