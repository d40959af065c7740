import type { Socket } from 'node:net';
import pg from 'pg';
import { ConnectionLostError } from '../../../sql/errors.js';
import { PendingWaits } from '../../../sql/pending-waits.js';
import { runWatchdog } from '../../../sql/watchdog.js';
import { Notifier } from '../../../util/concurrency.js';
import { CommandError, getErrorMessage } from '../../../util/errors.js';
import { logStatement, logVerbose } from '../../../util/log.js';
import { cancelStatement } from './cancel.js';
import type { ConnectionConfig } from './config.js';
import { connect, type Connection } from './connect.js';
import { DescribeRequest } from './describe.js';
import { ServerError } from './errors.js';
import { type Backend, probeConnection, SERVER_ID } from './probe-backend.js';
import { SessionSettings, type SettingsOptions } from './settings.js';

const ENGINE = 'PostgreSQL';
const INVALID_BYTE_SEQUENCE = '22021';
/** Connection exceptions and operator intervention, of this connection or of a foreign server's. */
const CONNECTION_SQL_STATE = /^(?:08|57P)/;

export interface SessionOptions extends SettingsOptions {
  /** How long the connection may have no traffic before the watchdog probes its backend. */
  timeoutSeconds: number;
  signal: AbortSignal;
}

export type Row = (string | null)[];

/** One connection, inside one transaction. Every wait fails if the connection is lost. */
export class Session implements AsyncDisposable {
  readonly connection: Connection;
  readonly options: SessionOptions;
  readonly settings: SessionSettings;
  readonly waits: PendingWaits;
  /** Undefined until the first statement has completed. */
  private knownBackend: Backend | undefined;
  private readonly idleNotifier = new Notifier();
  private isBusy = false;
  /** An error response that may be the server's reason for closing the connection. */
  private suspectedCloseReason: Error | undefined;

  private constructor(connection: Connection, options: SessionOptions) {
    const { client, label } = connection;
    this.connection = connection;
    this.options = options;
    this.settings = new SessionSettings(this, options);
    this.waits = new PendingWaits(client.connection.stream as Socket, label);
    client.on('error', (error) => {
      const reason = this.suspectedCloseReason ?? error;
      this.waits.rejectAll(error instanceof CommandError ? error : this.createLostError(reason));
    });
    client.on('drain', () => {
      this.isBusy = false;
      this.idleNotifier.notify();
    });
    options.signal.addEventListener('abort', () => this.waits.rejectAll(options.signal.reason as Error));
    void runWatchdog(this.waits, {
      timeoutSeconds: options.timeoutSeconds,
      probeServer: () => probeConnection(connection, this.knownBackend, options.timeoutSeconds),
      describeBackend: () => (this.knownBackend ? `backend ${this.knownBackend.pid}` : 'its backend'),
    });
  }

  /** Connects, starts a transaction with `beginSql`, and applies the settings that the converters depend on. */
  static async open(configs: readonly ConnectionConfig[], beginSql: string, options: SessionOptions): Promise<Session> {
    await using cleanup = new AsyncDisposableStack();
    const session = cleanup.use(new Session(await connect(configs, options.signal), options));
    logVerbose(`connected to ${session.label} as ${session.connection.config.user}`);
    const [row] = await session.query(
      `${beginSql}; select pg_backend_pid(), ${SERVER_ID}, current_setting('server_encoding')`,
    );
    const [pid, serverId, serverEncoding] = row as string[];
    session.knownBackend = { pid, serverId };
    await session.settings.initialize(serverEncoding);
    cleanup.move();
    return session;
  }

  /** Opens another session on the same address. `signal` applies to it for its lifetime. */
  openSibling(beginSql: string, signal = this.options.signal): Promise<Session> {
    return Session.open([this.connection.config], beginSql, { ...this.options, signal });
  }

  get label(): string {
    return this.connection.label;
  }

  get backend(): Backend {
    return this.knownBackend!;
  }

  /** Returns the rows of the last statement in `sql`. */
  async query(sql: string): Promise<Row[]> {
    return (await this.runQuery({ text: sql, rowMode: 'array' })).rows;
  }

  /** Like `query`, but the server rejects an `sql` of more than one statement. */
  async execute(sql: string): Promise<Row[]> {
    const config = { text: sql, rowMode: 'array', queryMode: 'extended' } as const;
    return (await this.runQuery(config)).rows;
  }

  async queryValue(sql: string): Promise<string | null> {
    return (await this.query(sql))[0]?.[0] ?? null;
  }

  /** Returns the number of rows that the statement inserted, updated or deleted. */
  async modifyRows(sql: string, values?: Row): Promise<number> {
    return (await this.runQuery({ text: sql, values, rowMode: 'array' })).rowCount ?? 0;
  }

  /** Returns the result columns of `sql` without running it. */
  describe(sql: string): Promise<pg.FieldDef[]> {
    return this.waitFor(this.submit(new DescribeRequest(sql), `/* describe */ ${sql}`).result);
  }

  /** Queues a streaming request for `sql`. Wrap each wait for it in `waitFor`. */
  submit<Request extends pg.Submittable>(request: Request, sql: string): Request {
    logStatement(ENGINE, sql);
    this.isBusy = true;
    return this.connection.client.query(request);
  }

  /** Waits for an operation of the driver, and fails instead if the connection is lost, stalls or is aborted. */
  waitFor<T>(operation: Promise<T>): Promise<T> {
    return this.waits.waitFor(
      operation.catch(async (error: unknown) => {
        throw await this.classifyError(error);
      }),
    );
  }

  /** Disconnects, which rolls back an open transaction. It may be called repeatedly. */
  async close(): Promise<void> {
    const { client } = this.connection;
    if (!this.isBusy && !this.waits.failure) await this.settings.reset();
    this.waits.failure ??= new ConnectionLostError(`the connection to ${this.label} is closed`);
    const wasBusy = this.isBusy;
    this.isBusy = false;
    if (!wasBusy) client.connection.end();
    client.connection.stream.destroy();
    // A backend does not notice a closed connection while it runs a statement. If the request fails, the statement runs
    // to its end and is then rolled back.
    if (wasBusy) await cancelStatement(client).catch(() => undefined);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  private async runQuery(config: pg.QueryArrayConfig<Row>): Promise<pg.QueryArrayResult<Row>> {
    logStatement(ENGINE, config.text);
    this.isBusy = true;
    const results = await this.waitFor(this.connection.client.query<Row, Row>(config));
    return [results].flat().at(-1)!;
  }

  private async classifyError(error: unknown): Promise<Error> {
    if (error instanceof CommandError) return error;
    if (!(error instanceof pg.DatabaseError)) return this.waits.failure ?? this.createLostError(error);
    if (CONNECTION_SQL_STATE.test(error.code ?? '') && this.isBusy) {
      // The severity is localized, so only what follows identifies a fatal error: the server closes the connection,
      // which rejects the wait, instead of sending ReadyForQuery.
      this.suspectedCloseReason = error;
      await this.idleNotifier.wait();
      this.suspectedCloseReason = undefined;
    }
    if (error.code === INVALID_BYTE_SEQUENCE && this.settings.serverEncoding === 'SQL_ASCII') {
      error.hint ??= 'the database is SQL_ASCII, so set PGCLIENTENCODING to the encoding of its text, such as LATIN1';
    }
    return new ServerError(error);
  }

  private createLostError(cause: unknown): ConnectionLostError {
    return new ConnectionLostError(`lost the connection to ${this.label}: ${getErrorMessage(cause)}`, { cause });
  }
}
