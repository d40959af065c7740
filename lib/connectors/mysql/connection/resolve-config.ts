import { existsSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { type ConnectionConfig, DEFAULT_PORT, parseSetting } from './config.js';
import { readOptionFile } from './option-file.js';

const VARIABLES = { host: 'MYSQL_HOST', port: 'MYSQL_TCP_PORT', socket: 'MYSQL_UNIX_PORT', password: 'MYSQL_PWD' };
/** Where Debian, Red Hat and MySQL's own builds put the socket. */
const DEFAULT_SOCKETS = ['/var/run/mysqld/mysqld.sock', '/var/lib/mysql/mysql.sock', '/tmp/mysql.sock'];

/** Completes `config` from the environment, then the option file, then the defaults. */
export function resolveConfig(config: ConnectionConfig, env: NodeJS.ProcessEnv, optionFile?: string): ConnectionConfig {
  const path = optionFile ?? join(env.HOME ?? homedir(), '.my.cnf');
  const fromFile = optionFile !== undefined || existsSync(path) ? readOptionFile(path) : {};
  const fromEnv: ConnectionConfig = {};
  for (const [name, variable] of Object.entries(VARIABLES) as [keyof typeof VARIABLES, string][]) {
    if (env[variable]) fromEnv[name] = parseSetting(name, env[variable], variable);
  }
  const merged = { ...fromFile, ...fromEnv, ...config };
  const { host = 'localhost', port = DEFAULT_PORT } = merged;
  // For localhost, the source of highest precedence that has a socket or a port chooses between the two.
  const addressSource = [config, fromEnv, fromFile].find((source) => source.socket ?? source.port);
  const findLocalSocket = (): string | undefined =>
    addressSource ? addressSource.socket : DEFAULT_SOCKETS.find(existsSync);
  return {
    ...merged,
    host,
    port,
    socket: config.socket ?? (host === 'localhost' ? findLocalSocket() : undefined),
    user: merged.user ?? env.USER ?? userInfo().username,
    'ssl-mode': merged['ssl-mode'] ?? (merged['ssl-ca'] ? 'verify_ca' : 'preferred'),
  };
}
