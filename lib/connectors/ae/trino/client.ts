/** A session with Trino or Presto, in the dialect of the server's version. */
import { randomBytes } from 'node:crypto';
import { ByteBuffer } from '../../../bytes/byte-buffer.js';
import type { RequestBody } from '../../../util/http-client.js';
import { isQuery } from '../sql.js';
import type { SqlColumn } from '../types.js';
import type { QueryReader, QueryResult, WarehouseSettings } from '../warehouse.js';
import type { SessionSettings } from './adapter.js';
import { fetchDialect, PRESTO, type ServerDialect, TRINO } from './dialect.js';
import { hasErrorName, HttpError } from './errors.js';
import { createQueryResult, type StartedStatement } from './result.js';
import { Statement, type Submission } from './statement.js';
import { type Endpoint, Transport } from './transport.js';
import { buildQueryWithOffsets } from './zoned-timestamps.js';

export interface ClusterSettings extends WarehouseSettings, Endpoint {
  user: string;
  /** Session properties. */
  properties: Record<string, string>;
}

export interface RunOptions extends Omit<Submission, 'sql' | 'session' | 'signal'> {
  transaction?: string;
  /** A suffix for the statement's source, by which it can be found in `system.runtime.queries`. */
  tag?: string;
}

export interface StatementResult {
  columnNames: string[];
  rows: (string | null)[][];
  updateCount: number;
  transaction?: string;
}

/** The statuses that Presto and PrestoSQL return for a request without their user header. */
const NO_USER_STATUSES = [400, 401];
/** The errors for a session property that the catalog lacks, or that the user may not set. */
const PROPERTY_ERRORS = ['INVALID_SESSION_PROPERTY', 'CATALOG_NOT_FOUND', 'NOT_FOUND', 'PERMISSION_DENIED'];

const isPropertyError = (error: unknown): boolean => hasErrorName(error, ...PROPERTY_ERRORS);

/** The `source` of a process's statements in `system.runtime.queries`. */
export function buildQuerySource(owner: string, tag?: string): string {
  return `datax-pipes ${owner}${tag ? ` ${tag}` : ''}`;
}

export class ClusterClient implements QueryReader {
  readonly owner = randomBytes(6).toString('hex');
  readonly settings: ClusterSettings;
  signal: AbortSignal;
  private readonly transport: Transport;
  private dialect = TRINO;
  private reportedDialect: Promise<ServerDialect | undefined> | undefined;
  /** Resolved once it is known whether the server accepts `timestamp_precision`. */
  private precisionProbe: Promise<void> | undefined;

  constructor(settings: ClusterSettings) {
    this.settings = settings;
    this.transport = new Transport(settings);
    this.signal = settings.signal;
  }

  /** Known once a statement has run. */
  get isPresto(): boolean {
    return this.dialect.headerFamily === 'Presto';
  }

  get timeDigits(): number {
    const precision = this.getProperties()[this.precisionProperty]?.toUpperCase();
    return precision === 'NANOSECONDS' ? 9 : precision === 'MICROSECONDS' ? 6 : 3;
  }

  async read(sql: string): Promise<QueryResult> {
    const isRepeatable = isQuery(sql);
    let rewrittenSql: string | undefined;
    // The columns arrive before the server has done any work, so submitting a rewritten query costs little.
    const started = await this.startStatement(sql, {
      isRepeatable,
      shouldStop: (columns) => {
        rewrittenSql = buildQueryWithOffsets(sql, columns, this.dialect.supportsOffset);
        return rewrittenSql !== undefined;
      },
    });
    if (rewrittenSql === undefined) return createQueryResult(started, this.isPresto);
    await started.statement.close();
    const restarted = await this.startStatement(rewrittenSql, { isRepeatable });
    return createQueryResult(restarted, this.isPresto, started.statement.columns);
  }

  /** Returns the columns of a statement's result. The statement is canceled as soon as they are known. */
  async describeResult(sql: string): Promise<SqlColumn[]> {
    const started = await this.startStatement(sql, { isRepeatable: isQuery(sql), shouldStop: () => true });
    await using statement = started.statement;
    return statement.columns ?? [];
  }

  /** Runs a statement whose result is small enough to return as strings. */
  async run(sql: RequestBody, options: RunOptions): Promise<StatementResult> {
    const started = await this.startStatement(sql, options);
    await using statement = started.statement;
    const rows: StatementResult['rows'] = [];
    for await (const batch of started.rows ? createQueryResult(started, false).batches : []) {
      for (let row = 0; row < batch.rowCount; row++) rows.push(batch.getValues(row));
    }
    const columnNames = statement.columns?.map(({ name }) => name) ?? [];
    return { columnNames, rows, updateCount: statement.updateCount ?? 0, transaction: statement.transaction };
  }

  /** The size of the coordinator's heap, if it reports one. */
  async fetchHeapBytes(): Promise<number | undefined> {
    const { transport, signal } = this;
    const headers = { [`X-${this.dialect.headerFamily}-User`]: this.settings.user };
    const responseBody = new ByteBuffer();
    try {
      await transport.send({ method: 'GET', url: transport.resolveUrl('/v1/status'), headers, responseBody, signal });
      const { heapAvailable } = JSON.parse(responseBody.getContents().toString()) as { heapAvailable?: number };
      return Number(heapAvailable) || undefined;
    } catch {
      // A proxy or access control may block the endpoint, and the caller has a default.
      return undefined;
    }
  }

  /** Submits a statement in the server's dialect, and waits for its first rows or its end. */
  private async startStatement(sql: RequestBody, options: RunOptions): Promise<StartedStatement> {
    // PrestoSQL rejects Trino's headers only for lack of a user. With credentials it accepts them, and ignores them.
    if (this.settings.authorization) await this.detectDialect(TRINO);
    for (;;) {
      const { dialect } = this;
      try {
        const started = await this.submitStatement({ ...options, sql, session: this.getSession(options) });
        if (dialect.setsPrecision) this.precisionProbe ??= Promise.resolve();
        return started;
      } catch (error) {
        await this.adjustDialect(error, dialect);
        if (this.dialect === dialect) throw error;
      }
    }
  }

  private async submitStatement(submission: Omit<Submission, 'signal'>): Promise<StartedStatement> {
    await using cleanup = new AsyncDisposableStack();
    const statement = cleanup.use(new Statement(this.transport, { ...submission, signal: this.signal }));
    const rows = await statement.fetchRows();
    cleanup.move();
    return { statement, rows };
  }

  /** Requests the server's version, once. `fallback` is the dialect of a server that reports none. */
  private async detectDialect(fallback: ServerDialect): Promise<void> {
    const reported = await (this.reportedDialect ??= fetchDialect(this.transport, this.signal));
    if (this.dialect === TRINO) this.dialect = reported ?? fallback;
  }

  /** Changes the dialect if `error` shows that the server rejected the session, and so never ran the statement. */
  private async adjustDialect(error: unknown, usedDialect: ServerDialect): Promise<void> {
    if (error instanceof HttpError && NO_USER_STATUSES.includes(error.httpStatus)) {
      // Sending both families of headers at once would break a Trino that is configured to accept either.
      await this.detectDialect(PRESTO);
    } else if (usedDialect.setsPrecision && isPropertyError(error)) {
      await (this.precisionProbe ??= this.probePrecision());
    }
  }

  /** A statement can fail under the same error names for its own reasons, so a trivial one tests the property alone. */
  private async probePrecision(): Promise<void> {
    const session = { ...this.getSession({}), properties: { [this.precisionProperty]: 'NANOSECONDS' } };
    try {
      await using statement = (await this.submitStatement({ sql: 'SELECT 1', session, isRepeatable: true })).statement;
      while (await statement.fetchRows());
    } catch (error) {
      if (!isPropertyError(error)) throw error;
      this.dialect = { ...this.dialect, setsPrecision: false };
    }
  }

  private get precisionProperty(): string {
    return `${this.settings.catalog}.timestamp_precision`;
  }

  private getProperties(): Record<string, string> {
    // By default, Trino rounds Hive's timestamps to milliseconds.
    return {
      ...(this.dialect.setsPrecision && { [this.precisionProperty]: 'NANOSECONDS' }),
      ...this.settings.properties,
    };
  }

  private getSession({ transaction, tag }: Pick<RunOptions, 'transaction' | 'tag'>): SessionSettings {
    const { user, catalog, schema, zone } = this.settings;
    const { headerFamily, setsTimeZone } = this.dialect;
    return {
      headerFamily,
      user,
      source: buildQuerySource(this.owner, tag),
      catalog,
      schema,
      properties: this.getProperties(),
      timeZone: setsTimeZone ? zone.name : undefined,
      transaction,
    };
  }
}
