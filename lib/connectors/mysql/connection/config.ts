/** Connection URLs, in MySQL's form and in JDBC's. */
import type { ValueType } from '../../../options/value-types.js';
import { quoteValue, UsageError } from '../../../util/errors.js';
import { translateJdbcParameters } from './jdbc.js';

export const DEFAULT_PORT = '3306';
const SSL_MODES = ['disabled', 'preferred', 'required', 'verify_ca', 'verify_identity'];

/** The settings that a URL's query may contain besides its other parts. Their names are those of the mysql client. */
const QUERY_SETTINGS = [
  'socket',
  'ssl-mode',
  'ssl-ca',
  'ssl-cert',
  'ssl-key',
  'get-server-public-key',
  'session-variables',
] as const;
const SETTINGS = ['host', 'port', 'user', 'password', 'database', ...QUERY_SETTINGS] as const;

export type SettingName = (typeof SETTINGS)[number];
export type ConnectionConfig = Partial<Record<SettingName, string>>;

const URL_PATTERN =
  /^(?<jdbc>jdbc:)?(?:mysql|mariadb):\/\/(?:(?<user>[^:/?]*)(?::(?<password>[^/?]*))?@)?(?<host>\[[\da-f:.]+\]|[^:/?,@()]*)(?::(?<port>\d+))?(?:\/(?<database>[^?@]*))?(?:\?(?<query>.*))?$/is;

export function isSettingName(name: string): name is SettingName {
  return (SETTINGS as readonly string[]).includes(name);
}

/** Validates a value, and returns it in its canonical form. `origin` names the setting in errors. */
export function parseSetting(name: SettingName, value: string, origin: string): string {
  if (name === 'port' && !(/^\d+$/.test(value) && Number(value) >= 1 && Number(value) <= 65_535)) {
    throw new UsageError(`${origin}: expected a port from 1 to 65535`);
  }
  if (name === 'get-server-public-key') return String(/^(?:true|yes|on|1)$/i.test(value));
  if (name !== 'ssl-mode') return value;
  const mode = value.toLowerCase().replace('-', '_');
  if (SSL_MODES.includes(mode)) return mode;
  throw new UsageError(`${origin}: expected one of ${SSL_MODES.join(', ')}, got ${quoteValue(value)}`);
}

/** No error quotes the URL, which may contain a password. */
export function parseConnectionUrl(text: string): ConnectionConfig {
  const parts = URL_PATTERN.exec(text.trim())?.groups;
  if (!parts) throw createInvalidUrlError();
  const { jdbc, query = '', ...components } = parts;
  const parameters = query
    .split('&')
    .filter(Boolean)
    .map((pair): [string, string] => {
      const [name, ...valueParts] = pair.split('=');
      // This @ ends a password that contains an unescaped question mark.
      if (name.includes('@')) throw createInvalidUrlError();
      return [decodeComponent(name).trim(), decodeComponent(valueParts.join('='))];
    });
  // A JDBC URL never takes its server from the environment.
  const config: ConnectionConfig = jdbc ? { host: 'localhost', port: DEFAULT_PORT } : {};
  const pairs = Object.entries(components).map(([name, value = '']) => [name, decodeComponent(value)]);
  for (const [name, value] of [...pairs, ...translateJdbcParameters(parameters)]) {
    if (value && isSettingName(name)) config[name] = parseSetting(name, value, `the URL's ${name}`);
  }
  if (config.host?.startsWith('[')) config.host = config.host.slice(1, -1);
  return config;
}

function decodeComponent(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw createInvalidUrlError();
  }
}

function createInvalidUrlError(): UsageError {
  return new UsageError(
    'invalid connection URL (not shown: it may contain a password); expected mysql://user@host:3306/database with one host, and with @ / ? % percent-encoded',
  );
}

/** Omits the password. */
function formatConnectionUrl(config: ConnectionConfig): string {
  const { user, host = '', port, database = '' } = config;
  const query = QUERY_SETTINGS.flatMap((name) => (config[name] ? `${name}=${encodeURIComponent(config[name])}` : []));
  return [
    'mysql://',
    user && `${encodeURIComponent(user)}@`,
    host.includes(':') ? `[${host}]` : encodeURIComponent(host),
    port && `:${port}`,
    `/${encodeURIComponent(database)}`,
    query.length > 0 ? `?${query.join('&')}` : '',
  ].join('');
}

export const urlType: ValueType<ConnectionConfig> = { parse: parseConnectionUrl, format: formatConnectionUrl };

/** The server and database, for messages. */
export function formatLabel({ socket, host, port, database }: ConnectionConfig): string {
  return `${socket ?? `${host}:${port}`}${database ? `/${database}` : ''}`;
}
