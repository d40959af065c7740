import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { createCertificate, createServiceDirectory, findFreePort, LOOPBACK, startDaemon } from './daemon.js';
import { installProgram } from './install.js';

/** MySQL has no anonymous TCP account, and `root` matches only the socket when names are not resolved. */
const CREATE_ACCOUNT_SQL =
  "create user if not exists admin identified by 'admin-secret'; grant all on *.* to admin with grant option";

async function startServer(program, versionArgs) {
  const directory = createServiceDirectory(program);
  const prefix = installProgram(program);
  const clientPrefix = installProgram('mysqlClient');
  const client = join(clientPrefix, 'bin/mysql');
  const { certificate, key } = createCertificate(clientPrefix, directory);
  const socket = join(directory, 'socket');
  const commonArgs = [
    '--no-defaults',
    ...(process.getuid() === 0 ? ['--user=root'] : []),
    `--basedir=${prefix}`,
    `--datadir=${join(directory, 'data')}`,
    '--innodb-buffer-pool-size=64M',
    '--innodb-flush-log-at-trx-commit=0',
    '--innodb-doublewrite=0',
    '--innodb-use-native-aio=0',
    '--performance-schema=OFF',
    ...(program === 'mysql57' ? [`--lc-messages-dir=${join(prefix, 'share/mysql')}`] : []),
  ];
  execFileSync(join(prefix, 'bin/mysqld'), [...commonArgs, '--initialize-insecure'], { stdio: 'pipe' });

  const port = await findFreePort();
  const networkArgs = [`--bind-address=${LOOPBACK}`, `--port=${port}`, `--socket=${socket}`, '--skip-name-resolve'];
  const probeArgs = ['--no-defaults', `--socket=${socket}`, '--user=root', '--ssl-mode=DISABLED'];
  const pid = await startDaemon({
    program: join(prefix, 'bin/mysqld'),
    args: [...commonArgs, ...networkArgs, '--secure-file-priv=', ...versionArgs(certificate, key)],
    directory,
    env: { TZ: 'UTC' },
    isReady: async () => spawnSync(client, [...probeArgs, '--execute', CREATE_ACCOUNT_SQL]).status === 0,
  });
  const account = { user: 'admin', password: 'admin-secret' };
  return { pid, directory, host: LOOPBACK, port, socket, ...account, caFile: certificate, client };
}

export function startMysql() {
  return startServer('mysql', (certificate, key) => [
    '--mysqlx=OFF',
    '--skip-log-bin',
    `--ssl-cert=${certificate}`,
    `--ssl-key=${key}`,
  ]);
}

/** It has no TLS, and keeps that version's defaults: latin1, `local_infile` on, and 4 MiB packets. */
export function startMysql57() {
  return startServer('mysql57', () => ['--skip-ssl']);
}
