/** The server settings of a session. They are local to its transaction, so that none leaks through a pooler. */
import type { PendingWaits } from '../../../sql/pending-waits.js';
import { CommandError, quoteValue, UsageError } from '../../../util/errors.js';
import { quoteLiteral } from '../dialect.js';
import type { ConnectionConfig } from './config.js';
import type { Connection } from './connect.js';

type Settings = Record<string, string>;

const MAX_LOCK_WAIT = '1h';

/**
 * These determine the text of values, so the converters depend on them. `lc_monetary` is absent: it defines the scale
 * of stored `money` values, which another locale would multiply or divide.
 */
const FORMAT_SETTINGS: Settings = {
  // This preserves the order of day and month, for date literals in the user's SQL.
  DateStyle: 'ISO',
  // The one style whose text means the same under every other.
  IntervalStyle: 'postgres',
  extra_float_digits: '3',
  bytea_output: 'hex',
  array_nulls: 'on',
  xmloption: 'content',
};

const DEFAULT_SETTINGS: Settings = {
  // The other end of a pipe may block indefinitely.
  idle_in_transaction_session_timeout: '0',
  transaction_timeout: '0',
  // Any other value makes a GIN index return a random subset of the matching rows.
  gin_fuzzy_search_limit: '0',
};

/** The current values of the settings that determine the text of values. */
const SELECT_FORMATS = `select concat_ws(', ', ${[...Object.keys(FORMAT_SETTINGS), 'client_encoding', 'lc_monetary']
  .map((name) => `'${name}=' || current_setting('${name}')`)
  .join(', ')})`;

/** Makes the settings of the transaction persist after it. `role` is not listed in `pg_settings`. */
const PERSIST_SETTINGS = `
  select set_config(name, current_setting(name), false) from pg_settings
  where source = 'session' and name not in ('transaction_isolation', 'transaction_read_only', 'transaction_deferrable');
  select set_config('role', current_setting('role'), false)`;

export interface SettingsOptions {
  /** The value of `--time-zone`. Without it the session keeps the zone that psql would have. */
  timeZone: string | undefined;
  env: NodeJS.ProcessEnv;
}

/** The part of a session that its settings use. */
interface SettingsSession {
  readonly connection: Connection;
  readonly waits: PendingWaits;
  queryValue(sql: string): Promise<string | null>;
}

export class SessionSettings {
  serverEncoding = '';
  private readonly session: SettingsSession;
  private readonly options: SettingsOptions;
  private clientEncoding = 'UTF8';
  /** The result of `SELECT_FORMATS` when the settings were last applied. */
  private appliedFormats = '';
  private isPersistent = false;

  constructor(session: SettingsSession, options: SettingsOptions) {
    this.session = session;
    this.options = options;
  }

  async initialize(serverEncoding: string): Promise<void> {
    this.serverEncoding = serverEncoding;
    // Any other database converts its text to UTF-8 itself, so `client_encoding` changes no value.
    if (serverEncoding === 'SQL_ASCII') await this.selectClientEncoding();
    await this.apply();
  }

  /** Call this again after the user's statements, which may have changed or reset the settings. */
  async apply(): Promise<void> {
    const sql = buildSettingsSql(this.session.connection.config, this.options, this.clientEncoding);
    this.appliedFormats = (await this.session.queryValue(`${sql}; ${SELECT_FORMATS}`))!;
  }

  /** Fails if a setting that determines the text of values has changed since `apply`. */
  async verifyFormats(source: string): Promise<void> {
    const formats = await this.session.queryValue(SELECT_FORMATS);
    if (formats === this.appliedFormats) return;
    throw new CommandError(`${source} changed the output settings to ${formats}; expected ${this.appliedFormats}`);
  }

  /** Keeps the transaction's settings, including the user's, for statements after its commit. */
  async persist(): Promise<void> {
    await this.session.queryValue(PERSIST_SETTINGS);
    this.isPersistent = true;
  }

  /** Undoes `persist`, since a pooler assigns the backend to another client. */
  async reset(): Promise<void> {
    // The outcome of the load is final by now, so an error must not change it.
    if (this.isPersistent) await this.session.queryValue('reset role; reset all').catch(() => undefined);
  }

  /**
   * The server counts the time for which a streaming statement waits for the rest of the pipeline. So until the
   * returned function is called, `statement_timeout` limits each wait for the server instead of the statement.
   */
  async suspendStatementTimeout(): Promise<() => Promise<void>> {
    const { session } = this;
    const selectTimeout = "select (1000 * extract(epoch from current_setting('statement_timeout')::interval))::int";
    const timeoutMs = Number(await session.queryValue(selectTimeout));
    const setServerTimeout = async (serverTimeoutMs: number): Promise<void> => {
      if (timeoutMs > 0) await session.queryValue(`set local statement_timeout = ${serverTimeoutMs}`);
      session.waits.timeoutMs = timeoutMs - serverTimeoutMs;
    };
    await setServerTimeout(0);
    return () => setServerTimeout(timeoutMs);
  }

  private async selectClientEncoding(): Promise<void> {
    const { client, config } = this.session.connection;
    const { client_encoding: name = 'auto' } = config;
    if (name === 'auto') return;
    const encoding = await this.session.queryValue(
      `select pg_encoding_to_char(pg_char_to_encoding(${quoteLiteral(name)}))`,
    );
    if (!encoding) {
      throw new UsageError(`client_encoding: expected a PostgreSQL encoding such as LATIN1, got ${quoteValue(name)}`);
    }
    if (encoding === 'UTF8' || encoding === 'SQL_ASCII') return;
    const { installTranscoder } = await import('./transcoder.js');
    installTranscoder(client.connection, encoding);
    this.clientEncoding = encoding;
  }
}

/** SQL that applies the settings. When it runs again, it keeps what the user has SET, except for the formats. */
function buildSettingsSql(config: ConnectionConfig, options: SettingsOptions, clientEncoding: string): string {
  const { PGTZ, PGDATESTYLE, PGGEQO } = options.env;
  const inherited = Object.entries({ TimeZone: PGTZ, DateStyle: PGDATESTYLE, geqo: PGGEQO });
  const defaults: Settings = {
    ...DEFAULT_SETTINGS,
    ...(Object.fromEntries(inherited.filter(([, value]) => value && value.toLowerCase() !== 'default')) as Settings),
    ...(options.timeZone && { TimeZone: formatTimeZone(options.timeZone) }),
    ...(config.currentSchema && { search_path: config.currentSchema }),
  };
  return [
    ...(config.readOnly === 'true' ? ['set transaction read only'] : []),
    buildAssignments(defaults, "source <> 'session'"),
    buildAssignments({ lock_timeout: MAX_LOCK_WAIT }, "source <> 'session' and setting = '0'"),
    // A stamp or an incremental state must not outlast a commit that a crash of the server undoes.
    buildAssignments({ synchronous_commit: 'local' }, "source <> 'session' and setting = 'off'"),
    buildAssignments({ ...FORMAT_SETTINGS, client_encoding: clientEncoding }, 'true'),
  ].join(';');
}

/** The join skips the settings that an older server lacks. */
function buildAssignments(settings: Settings, condition: string): string {
  const rows = Object.entries(settings).map(([name, value]) => `('${name}', ${quoteLiteral(value)})`);
  return `select set_config(name, value, true) from (values ${rows.join(', ')}) as assignments (name, value)
          join pg_settings using (name) where ${condition}`;
}

/** The server uses the POSIX sign convention, in which a positive offset is west of Greenwich. */
function formatTimeZone(name: string): string {
  if (!/^[+-]/.test(name)) return name;
  return `<${name}>${name.startsWith('+') ? '-' : '+'}${name.slice(1)}`;
}
