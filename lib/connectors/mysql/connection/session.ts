/** One connection with its settings, on which every wait has a deadline. */
import type { Socket } from 'node:net';
import type { FieldPacket, ResultSetHeader } from 'mysql2';
import { ConnectionLostError } from '../../../sql/errors.js';
import { PendingWaits } from '../../../sql/pending-waits.js';
import { runStatements } from '../../../sql/scripts.js';
import { type ProbeResult, runWatchdog } from '../../../sql/watchdog.js';
import { CommandError, getErrorMessage } from '../../../util/errors.js';
import { logStatement, logVerbose } from '../../../util/log.js';
import { type ConnectionConfig, formatLabel } from './config.js';
import { connect, type Connection, disconnect, type Row, sendQuery } from './connect.js';
import { toServerError } from './errors.js';
import { killThread, probeThread, SERVER_ID_SQL, type ServerThread } from './server-thread.js';

export const LOCK_TIMEOUT_SECONDS = 3600;
/** The largest timeout that the server accepts on every platform. */
const MAX_TIMEOUT_SECONDS = 2_147_483;

/** The other end of a pipe may pause for any time. The user's session statements may override these. */
const DEFAULT_SETTINGS = [
  `net_write_timeout = ${MAX_TIMEOUT_SECONDS}`,
  `wait_timeout = ${MAX_TIMEOUT_SECONDS}`,
  `lock_wait_timeout = ${LOCK_TIMEOUT_SECONDS}`,
  'sql_select_limit = 18446744073709551615',
];

export interface SessionOptions {
  /** SET and USE statements. */
  sessionStatements: string[];
  timeoutSeconds: number;
  signal: AbortSignal;
}

export interface PreparedStatement {
  id: number;
  columns: FieldPacket[];
  parameters: unknown[];
}

export interface ServerWarning {
  code: number;
  message: string;
}

export class Session implements AsyncDisposable {
  readonly label: string;
  readonly socket: Socket;
  /** Called when the server is found to be waiting for a lock. */
  onLockWait: (() => Promise<void>) | undefined;
  /** Responses are being read from `socket`, bypassing the driver. */
  isStreaming = false;
  private readonly connection: Connection;
  private readonly options: SessionOptions;
  private readonly waits: PendingWaits;
  private thread: ServerThread | undefined;
  private isExecuting = false;
  private closed: Promise<void> | undefined;

  private constructor(connection: Connection, options: SessionOptions) {
    this.connection = connection;
    this.options = options;
    this.socket = connection.socket;
    this.label = formatLabel(connection.config);
    this.waits = new PendingWaits(this.socket, this.label);
    connection.client.on('error', (error) => this.waits.rejectAll(this.classifyError(error)));
    this.socket.on('close', () => this.waits.rejectAll(this.classifyError(new Error('the server closed it'))));
    options.signal.addEventListener('abort', () => this.waits.rejectAll(options.signal.reason as Error));
    void runWatchdog(this.waits, {
      timeoutSeconds: options.timeoutSeconds,
      probeServer: () => this.probeServer(),
      describeBackend: () => 'its server thread',
    });
  }

  /** Uses the first of `configs` that accepts a connection. `setupSql` runs before and after each user statement. */
  static async open(
    configs: readonly ConnectionConfig[],
    options: SessionOptions,
    setupSql?: string,
  ): Promise<Session> {
    const errors: unknown[] = [];
    for (const config of configs) {
      const connection = await connect(config, options.timeoutSeconds, options.signal).catch((error: unknown) => {
        if (!(error instanceof ConnectionLostError)) throw error;
        errors.push(error);
      });
      if (!connection) continue;
      await using cleanup = new AsyncDisposableStack();
      const session = cleanup.use(new Session(connection, options));
      logVerbose(`connected to ${session.label} as ${config.user}`);
      await session.configure(setupSql);
      cleanup.move();
      return session;
    }
    throw new CommandError(errors.map(getErrorMessage).join('; '), { cause: errors[0] });
  }

  /** The alternative that accepted the connection. */
  get config(): ConnectionConfig {
    return this.connection.config;
  }

  query(sql: string): Promise<Row[]> {
    return this.runCommand(sendQuery(this.connection, sql));
  }

  execute(sql: string): Promise<ResultSetHeader> {
    return this.runCommand(sendQuery<ResultSetHeader>(this.connection, sql));
  }

  /** Describes the statement without running it. */
  prepare(sql: string): Promise<PreparedStatement> {
    logStatement('MySQL', `/* prepare */ ${sql}`);
    return this.runCommand(
      new Promise((resolve, reject) => {
        this.connection.client.prepare(sql, (error, statement) =>
          error ? reject(error) : resolve(statement as unknown as PreparedStatement),
        );
      }),
    );
  }

  /** The server limits the prepared statements of all connections together. */
  unprepare(sql: string): void {
    this.connection.client.unprepare(sql);
  }

  /** The warnings and notes of the last statement, up to the server's `max_error_count`. */
  async listWarnings(): Promise<ServerWarning[]> {
    return (await this.query('show warnings')).map(([, code, message]) => ({ code: Number(code), message: message! }));
  }

  /**
   * Whether a command may be sent before the previous one has its response. Proxies that parse the protocol may drop
   * it. They announce a thread id of their own, except for Aurora's.
   */
  async supportsPipelining(): Promise<boolean> {
    if (String(this.connection.client.threadId) !== this.thread!.id) return false;
    return (await this.query("show variables like 'aurora_version'")).length === 0;
  }

  /** Undoes any change of the character sets by the user's SQL. A collation of utf8mb4 stays. */
  async restoreCharacterSets(): Promise<void> {
    await this.execute(
      "set character_set_client = utf8mb4, character_set_results = utf8mb4, collation_connection = if(@@character_set_connection = 'utf8mb4', @@collation_connection, 'utf8mb4_general_ci')",
    );
  }

  /** Settles as `operation` does, unless the connection fails or the run is aborted first. */
  waitFor<T>(operation: Promise<T>): Promise<T> {
    return this.waits.waitFor(operation);
  }

  /** Cancels any running statement. The server rolls back an open transaction. */
  close(): Promise<void> {
    if (this.closed) return this.closed;
    this.waits.rejectAll(new ConnectionLostError(`the connection to ${this.label} is closed`));
    const isBusy = this.isExecuting || this.isStreaming;
    if (isBusy) this.socket.destroy();
    disconnect(this.connection);
    return (this.closed = isBusy && this.thread ? killThread(this.connection.config, this.thread) : Promise.resolve());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  private async configure(setupSql: string | undefined): Promise<void> {
    const [[id, serverId, version]] = await this.query(`select connection_id(), ${SERVER_ID_SQL}, version() limit 1`);
    this.thread = { id: id!, serverId: serverId! };
    // A statement's time limit would include the time for which its consumer is paused.
    const timeLimit = version!.includes('MariaDB')
      ? 'max_statement_time = 0'
      : '/*!50708 max_execution_time = 0, */ autocommit = 1';
    await this.execute(`set names utf8mb4, ${[...DEFAULT_SETTINGS, timeLimit].join(', ')}`);
    if (setupSql) await this.execute(setupSql);
    const variables = this.connection.config['session-variables'];
    const statements = [...(variables ? [`set session ${variables}`] : []), ...this.options.sessionStatements];
    for (const statement of statements) {
      await runStatements(this, [statement]);
      if (setupSql) await this.execute(setupSql);
    }
    if (statements.length > 0) await this.restoreCharacterSets();
  }

  private async runCommand<T>(command: Promise<T>): Promise<T> {
    this.isExecuting = true;
    const classified = command.catch((error: unknown) => {
      throw this.classifyError(error);
    });
    try {
      return await this.waitFor(classified);
    } finally {
      // After an abort or a timeout, the server may still be running the statement.
      this.isExecuting = this.waits.failure !== undefined;
    }
  }

  private classifyError(cause: unknown): CommandError {
    if (getErrorMessage(cause).includes('LOCAL INFILE command')) {
      return new CommandError('the server requested a local file, which is never sent; load it with file-read', {
        cause,
      });
    }
    const serverError = toServerError(cause);
    // Class 08 is a connection error, and 70100 follows a KILL.
    if (serverError && !/^(?:08|70100)/.test(serverError.sqlState)) return serverError;
    return new ConnectionLostError(`lost the connection to ${this.label}: ${getErrorMessage(cause)}`, { cause });
  }

  private async probeServer(): Promise<ProbeResult> {
    const state = this.thread ? await probeThread(this.config, this.thread, this.options.timeoutSeconds) : 'inactive';
    if (state !== 'locked') return state;
    this.onLockWait?.().catch((error: Error) => this.waits.rejectAll(error));
    return 'active';
  }
}
