// The real servers that the tests share. What is running is recorded in .services/state.json.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isRunning, stopDaemon } from './daemon.js';
import { startHdfs } from './hdfs.js';
import { SERVICES_DIRECTORY } from './install.js';
import { startMinio } from './minio.js';
import { startMysql, startMysql57 } from './mysql.js';
import { CRASH_SIGNAL, startPostgres } from './postgres.js';
import { startPresto } from './presto.js';
import { startTrino } from './trino.js';

export { canInstall, installTools } from './install.js';
export { startPrivateMinio } from './minio.js';
export { startPrivatePostgres } from './postgres.js';
export { runSql } from './query-engine.js';
export { startTrinoCluster } from './trino.js';

const STATE_FILE = join(SERVICES_DIRECTORY, 'state.json');

const SERVERS = {
  postgres: { start: startPostgres, stopSignal: CRASH_SIGNAL },
  mysql: { start: startMysql },
  mysql57: { start: startMysql57 },
  minio: { start: startMinio },
  hdfs: { start: startHdfs },
  trino: { start: startTrino, requires: ['minio', 'hdfs'] },
  presto: { start: startPresto },
};

export const SERVICE_NAMES = Object.keys(SERVERS);

function readState() {
  return existsSync(STATE_FILE) ? JSON.parse(readFileSync(STATE_FILE, 'utf8')) : {};
}

function saveServerState(name, server) {
  mkdirSync(SERVICES_DIRECTORY, { recursive: true });
  writeFileSync(`${STATE_FILE}.new`, JSON.stringify({ ...readState(), [name]: server }, null, 2));
  renameSync(`${STATE_FILE}.new`, STATE_FILE);
}

/**
 * A running server, or undefined. Each has `host` and `port`, and besides:
 * - postgres: `user`, `database`, `url`, `caFile`, and `bin`, the directory of psql;
 * - mysql and mysql57: `user`, `password`, `socket`, `caFile`, and `client`, the path of the mysql client;
 * - minio: `endpoint`, `region`, `accessKeyId`, `secretAccessKey`;
 * - hdfs: `defaultFs`, `webhdfsUrl`, `configDirectory` and `superuser`;
 * - trino: `server` (host:port), and `httpsUrl`, `caFile`, `user` and `password` for its secure port;
 * - presto: `server`.
 */
export function getService(name) {
  const server = readState()[name];
  return server && isRunning(server) ? server : undefined;
}

/** Options for a tap test that skip it unless all these servers run. */
export function skipUnlessRunning(...names) {
  const missing = names.filter((name) => !getService(name));
  if (missing.length === 0) return {};
  return { skip: `needs ${missing.join(' and ')}: install micromamba, then run: node test/services/cli.js start` };
}

/**
 * Starts those of the servers that are not running, and returns their names. `fullSpeed` gives the JVMs their
 * optimizing compiler, for benchmarks.
 */
export async function startServices(names = SERVICE_NAMES, { fullSpeed = false } = {}) {
  const started = [];
  for (const name of names) {
    if (!SERVERS[name]) throw new Error(`no server is called ${name}; choose from ${SERVICE_NAMES.join(', ')}`);
    if (getService(name)) continue;
    const { start, requires = [] } = SERVERS[name];
    started.push(...(await startServices(requires, { fullSpeed })));
    await stopServices([name]);
    saveServerState(name, await start({ minio: getService('minio'), hdfs: getService('hdfs'), fullSpeed }));
    started.push(name);
  }
  return started;
}

/** Stops the servers and removes their data. */
export async function stopServices(names = SERVICE_NAMES) {
  for (const name of names.toReversed()) {
    const server = readState()[name];
    if (!server) continue;
    await stopDaemon(server, SERVERS[name].stopSignal ?? 'SIGKILL');
    rmSync(server.directory, { recursive: true, force: true });
    saveServerState(name, undefined);
  }
}
