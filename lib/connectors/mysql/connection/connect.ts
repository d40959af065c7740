/** Opens and authenticates one connection. */
import { connect as connectSocket, type Socket } from 'node:net';
import mysql, { type Connection as Client, type SslOptions } from 'mysql2';
import { ConnectionLostError } from '../../../sql/errors.js';
import { getErrorCode, getErrorMessage } from '../../../util/errors.js';
import { logStatement } from '../../../util/log.js';
import { readTextFile } from '../../../util/text-file.js';
import { type ConnectionConfig, formatLabel } from './config.js';
import { toServerError } from './errors.js';

export type Row = (string | null)[];

export interface Connection {
  client: Client;
  /** The TLS socket, if there is one. */
  socket: Socket;
  config: ConnectionConfig;
}

const PUBLIC_KEY_REASON =
  "without TLS, this account needs the server's public key; use TLS, or add allowPublicKeyRetrieval=true to the URL";
const KEEP_ALIVE_DELAY_MS = 30_000;

/** Rejects with a `ServerError` as the cause if the server denied the connection. */
export async function connect(
  config: ConnectionConfig,
  timeoutSeconds: number,
  signal?: AbortSignal,
): Promise<Connection> {
  const isTlsOptional = config['ssl-mode'] === 'preferred';
  const usesTls = config['ssl-mode'] !== 'disabled' && !(isTlsOptional && config.socket);
  const ssl = usesTls ? getTlsOptions(config) : undefined;
  try {
    return await authenticate(config, ssl, timeoutSeconds, signal).catch((error: unknown) => {
      if (!isTlsOptional || !/^HANDSHAKE_(?:NO_SSL_SUPPORT|SSL_ERROR)$/.test(getErrorCode(error) ?? '')) throw error;
      return authenticate(config, undefined, timeoutSeconds, signal);
    });
  } catch (error) {
    signal?.throwIfAborted();
    const cause = toServerError(error) ?? error;
    const reason = getErrorMessage(cause).replace(/^Server requested .* RSA public key\..*/s, PUBLIC_KEY_REASON);
    throw new ConnectionLostError(`cannot connect to ${formatLabel(config)}: ${reason}`, { cause });
  }
}

function getTlsOptions(config: ConnectionConfig): SslOptions {
  const [ca, cert, key] = [config['ssl-ca'], config['ssl-cert'], config['ssl-key']].map(
    (path) => path && readTextFile(path),
  );
  const mode = config['ssl-mode']!;
  return { ca, cert, key, rejectUnauthorized: mode.startsWith('verify'), verifyIdentity: mode === 'verify_identity' };
}

async function authenticate(
  config: ConnectionConfig,
  ssl: SslOptions | undefined,
  timeoutSeconds: number,
  signal?: AbortSignal,
): Promise<Connection> {
  signal?.throwIfAborted();
  const { host, port, user, password, database } = config;
  const stream = config.socket
    ? connectSocket(config.socket)
    : connectSocket({
        host,
        port: Number(port),
        noDelay: true,
        keepAlive: true,
        keepAliveInitialDelay: KEEP_ALIVE_DELAY_MS,
      });
  // The driver gives node:tls no name for an IP address, so the certificate would be checked against "localhost".
  Object.assign(stream, { _host: host });
  const client = mysql.createConnection({
    stream,
    host,
    user,
    password,
    database,
    ssl,
    socketPath: config.socket,
    allowPublicKeyRetrieval: config['get-server-public-key'] === 'true',
    charset: 'UTF8MB4_GENERAL_CI',
    // IGNORE_SPACE would make function names reserved words. Query attributes would change the layout of our packets.
    flags: ['-IGNORE_SPACE', '-CLIENT_QUERY_ATTRIBUTES'],
    connectTimeout: 0,
    disableEval: true,
    rowsAsArray: true,
    typeCast: (field) => field.string('utf8'),
  });
  const { promise, resolve, reject } = Promise.withResolvers<unknown>();
  const timer = setTimeout(
    () => reject(new Error(`no response within ${timeoutSeconds} s (--timeout)`)),
    1000 * timeoutSeconds,
  );
  signal?.addEventListener('abort', reject);
  client.on('error', reject).once('connect', resolve);
  try {
    await promise;
    return { client, socket: (client as unknown as { stream: Socket }).stream, config };
  } catch (error) {
    stream.destroy();
    throw error;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', reject);
  }
}

/** Resolves to the rows, or to the driver's result header. The driver fails a statement that requests a local file. */
export function sendQuery<Result = Row[]>({ client }: Connection, sql: string): Promise<Result> {
  logStatement('MySQL', sql);
  return new Promise((resolve, reject) => {
    client.query(sql, (error, result) => (error ? reject(error) : resolve(result as Result)));
  });
}

/** Sends COM_QUIT, so that the server logs no aborted connection, and does not wait for a response. */
export function disconnect({ client, socket }: Connection): void {
  if (!socket.destroyed) client.end(() => undefined);
  socket.destroy();
}
