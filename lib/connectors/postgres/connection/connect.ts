/** Opens a connection with libpq's rules for host lists, TLS and server types. */
import { lookup } from 'node:dns/promises';
import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import type { ConnectionOptions } from 'node:tls';
import pg from 'pg';
import { CommandError, getErrorCode, getErrorMessage, UsageError } from '../../../util/errors.js';
import { AuthenticationError, Authenticator } from './authentication.js';
import type { ConnectionConfig } from './config.js';
import { createTlsOptions } from './tls-options.js';

const DEFAULT_PORT = 5432;
const DEFAULT_CONNECT_SECONDS = 15;
const SOCKET_DIRECTORIES = ['/var/run/postgresql', '/tmp'];
const KEEPALIVE_MS = 5000;
/** `pg_hba.conf` rejects the connection, which may depend on whether it uses TLS. */
const NOT_AUTHORIZED = '28000';
/** The server is starting up or shutting down. */
const CANNOT_CONNECT_NOW = '57P03';

/** The values of `target_session_attrs` that take two passes over the hosts, with the server type of each pass. */
const SERVER_TYPE_PASSES: Partial<Record<string, string[]>> = {
  'prefer-standby': ['standby', 'any'],
  'prefer-primary': ['read-write', 'any'],
};

/** Disables the driver's type parsers, so that values remain the server's text. */
const RAW_TYPES = { getTypeParser: () => (text: string) => text } as pg.CustomTypesConfig;

export interface Connection {
  client: pg.Client;
  /** Selects the one endpoint that accepted this connection. */
  config: ConnectionConfig;
  /** The host, port and database, for messages. */
  label: string;
}

export class ConnectError extends CommandError {
  /** The last attempt ended with an error response, so the server is running. */
  get hasServerResponse(): boolean {
    return this.cause instanceof pg.DatabaseError;
  }
}

/** Connects to the first host of `configs` that accepts the connection and has the requested server type. */
export async function connect(configs: readonly ConnectionConfig[], signal?: AbortSignal): Promise<Connection> {
  const reasons = new Set<string>();
  let cause: unknown;
  const recordError = (config: ConnectionConfig, error: unknown): void => {
    signal?.throwIfAborted();
    if (error instanceof UsageError) throw error;
    cause = error;
    const hint = /CERT|SIGNATURE/.test(getErrorCode(error) ?? '') ? '; check sslrootcert and sslmode' : '';
    reasons.add(`${formatLabel(config)} as ${config.user}: ${getErrorMessage(error)}${hint}`);
  };
  for (const alternative of configs) {
    for await (const config of listEndpoints(alternative, recordError)) {
      try {
        return { client: await connectEndpoint(config, signal), config, label: formatLabel(config) };
      } catch (error) {
        recordError(config, error);
        // As in libpq, a rejected login ends the list of hosts: a wrong password must not select another server.
        if (error instanceof AuthenticationError) break;
        if (error instanceof pg.DatabaseError && error.code !== CANNOT_CONNECT_NOW) break;
      }
    }
  }
  throw new ConnectError(`cannot connect to ${[...reasons].join('; nor to ')}`, { cause });
}

const formatLabel = ({ host, port, dbname }: ConnectionConfig): string => `${host}:${port}/${dbname}`;

/** Yields each socket or IP address in the order of the attempts, with the server type that it must have. */
async function* listEndpoints(
  config: ConnectionConfig,
  onLookupError: (host: ConnectionConfig, error: unknown) => void,
): AsyncGenerator<ConnectionConfig> {
  const orderItems = <T>(items: T[]): T[] => (config.load_balance_hosts === 'random' ? shuffleItems(items) : items);
  const hosts = orderItems(listHosts(config));
  const { target_session_attrs: attribute = 'any' } = config;
  for (const serverType of SERVER_TYPE_PASSES[attribute] ?? [attribute]) {
    for (const host of hosts) {
      const ipAddresses = await lookUpHost(host).catch((error: unknown) => onLookupError(host, error));
      for (const hostaddr of orderItems(ipAddresses ?? [])) {
        yield { ...host, hostaddr, target_session_attrs: serverType };
      }
    }
  }
}

function listHosts(config: ConnectionConfig): ConnectionConfig[] {
  const user = config.user ?? userInfo().username;
  const [names, ipAddresses, ports] = [config.host, config.hostaddr, config.port].map((list = '') => list.split(','));
  return Array.from({ length: Math.max(names.length, ipAddresses.length) }, (_, index) => {
    const port = (ports[index] ?? ports[0]) || String(DEFAULT_PORT);
    const hostaddr = ipAddresses[index] || undefined;
    const hasSocket = (directory: string): boolean => existsSync(`${directory}/.s.PGSQL.${port}`);
    const host = names[index] || (hostaddr ?? SOCKET_DIRECTORIES.find(hasSocket) ?? 'localhost');
    return { ...config, host, hostaddr, port, user, dbname: config.dbname ?? user };
  });
}

/** The IP addresses of one host. A Unix socket has the single entry undefined. */
async function lookUpHost({ host, hostaddr }: ConnectionConfig): Promise<(string | undefined)[]> {
  if (hostaddr !== undefined || host!.startsWith('/')) return [hostaddr];
  return (await lookup(host!, { all: true })).map(({ address }) => address);
}

function shuffleItems<T>(items: readonly T[]): T[] {
  const keyed = items.map((item) => ({ item, key: Math.random() }));
  return keyed.sort((first, second) => first.key - second.key).map(({ item }) => item);
}

async function connectEndpoint(config: ConnectionConfig, signal?: AbortSignal): Promise<pg.Client> {
  const { sslmode = 'prefer', hostaddr, requirepeer } = config;
  if (hostaddr === undefined && requirepeer) {
    throw new UsageError('requirepeer is not supported; connect by TCP with sslmode=verify-full instead');
  }
  if (sslmode === 'disable' || hostaddr === undefined) return openClient(config, false, signal);
  const tls = createTlsOptions(config);
  try {
    return await openClient(config, sslmode === 'allow' ? false : tls, signal);
  } catch (error) {
    // The driver's error for a server without TLS has no code, so it is identified by its text.
    const isTlsError =
      getErrorCode(error) === NOT_AUTHORIZED || /SSL|TLS/.test(`${getErrorCode(error)} ${getErrorMessage(error)}`);
    const hasFallback = (sslmode === 'allow' || sslmode === 'prefer') && !(error instanceof AuthenticationError);
    if (!isTlsError || !hasFallback) throw error;
    return openClient(config, sslmode === 'allow' ? tls : false, signal);
  }
}

async function openClient(
  config: ConnectionConfig,
  ssl: ConnectionOptions | false,
  signal?: AbortSignal,
): Promise<pg.Client> {
  signal?.throwIfAborted();
  const timeoutMs = 1000 * (Number(config.connect_timeout) || DEFAULT_CONNECT_SECONDS);
  const authenticator = new Authenticator(config, ssl !== false);
  const client = new pg.Client({
    host: config.hostaddr ?? config.host,
    port: Number(config.port),
    database: config.dbname,
    user: config.user,
    password: () => authenticator.getPassword(),
    ssl,
    sslnegotiation: ssl && config.sslnegotiation === 'direct' ? 'direct' : 'postgres',
    enableChannelBinding: ssl !== false && config.channel_binding !== 'disable',
    // Zero removes the driver's limit, which libpq does not have.
    scramMaxIterations: Number(config.scramMaxIterations ?? 0),
    options: config.options,
    application_name: config.application_name ?? config.fallback_application_name ?? 'datax-pipes',
    connectionTimeoutMillis: timeoutMs,
    keepAlive: true,
    keepAliveInitialDelayMillis: KEEPALIVE_MS,
    types: RAW_TYPES,
  } as pg.ClientConfig);
  // Until a session adds its listener, every error also rejects the pending call.
  client.on('error', () => undefined);
  authenticator.observe(client.connection);
  const destroySocket = (): void => void client.connection.stream.destroy();
  signal?.addEventListener('abort', destroySocket);
  const timer = setTimeout(destroySocket, 2 * timeoutMs);
  try {
    await client.connect();
    authenticator.verifyCompletion();
    await verifyServerType(client, config.target_session_attrs);
    return client;
  } catch (error) {
    destroySocket();
    throw error;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', destroySocket);
  }
}

async function verifyServerType(client: pg.Client, type = 'any'): Promise<void> {
  if (type === 'any') return;
  const condition = type.startsWith('read-') ? "current_setting('transaction_read_only')::bool" : 'pg_is_in_recovery()';
  const { rows } = await client.query<{ value: string }>(`select ${condition} as value`);
  if ((rows[0].value === 't') !== (type === 'standby' || type === 'read-only')) {
    throw new CommandError(`the server is not ${type}, which target_session_attrs requires`);
  }
}
