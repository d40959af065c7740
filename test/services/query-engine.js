// What Trino and Presto have in common: their configuration files, their JVM and their statement protocol.
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { LOOPBACK, startDaemon } from './daemon.js';
import { installProgram } from './install.js';

/** The tests' statements are tiny, so the optimizing compiler would cost more CPU than it saves. */
const LOW_CPU_JVM_FLAGS = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];

/** The JVM zone of the shared servers, as on most AE clusters. Private servers run in UTC. */
export const SHARED_TIME_ZONE = 'Asia/Shanghai';

/** The servers' HDFS user. It is neither the superuser nor the tests' user, so file permissions apply. */
export const SERVER_HDFS_USER = 'ta';

/** Runs one statement and returns its rows. Numbers pass through a double: cast to varchar where that matters. */
export async function runSql(server, sql) {
  const headers = { 'X-Trino-User': 'ta', 'X-Presto-User': 'ta', 'X-Trino-Client-Capabilities': 'PARAMETRIC_DATETIME' };
  const rows = [];
  let response = await fetch(`http://${server}/v1/statement`, { method: 'POST', headers, body: sql });
  for (;;) {
    if (!response.ok) throw new Error(`HTTP ${response.status}: ${await response.text()}`);
    const page = await response.json();
    if (page.error) throw new Error(`${page.error.message} in: ${sql}`);
    for (const row of page.data ?? []) rows.push(row);
    if (!page.nextUri) return rows;
    response = await fetch(page.nextUri, { headers });
  }
}

export function buildHiveCatalog(location, more) {
  return { 'hive.metastore': 'file', 'hive.metastore.catalog.dir': location, ...more };
}

/** Makes AE's two schemas, and proves that the catalog can write and read a table. */
export async function prepareCatalog(server, catalog) {
  for (const schema of ['ta', 'temp']) await runSql(server, `CREATE SCHEMA IF NOT EXISTS ${catalog}.${schema}`);
  await runSql(server, `CREATE TABLE IF NOT EXISTS ${catalog}.ta.ready AS SELECT 1 AS one`);
  // A scan needs the node to have announced the catalog, which a write does not.
  await runSql(server, `SELECT one FROM ${catalog}.ta.ready`);
  await runSql(server, `DROP TABLE ${catalog}.ta.ready`);
  return true;
}

export function installEngine(engine) {
  const prefix = installProgram(engine);
  const home = join(prefix, 'opt', `${engine}-server`);
  return { prefix, home, jars: join(home, 'lib/*') };
}

function writeProperties(path, properties) {
  mkdirSync(dirname(path), { recursive: true });
  const lines = Object.entries(properties).map(([name, value]) => `${name}=${value}\n`);
  writeFileSync(path, lines.join(''));
}

/** Starts one node, or starts it again. `files` contains further property files by their path under etc/. */
export function startNode(settings) {
  const { engine, mainClass, directory, port, plugins, config, files, fullSpeed, timeZone = 'UTC', isReady } = settings;
  const { prefix, home, jars } = installEngine(engine);
  if (!existsSync(join(directory, 'plugin'))) {
    for (const name of ['plugin', 'tmp']) mkdirSync(join(directory, name));
    for (const plugin of plugins) symlinkSync(join(home, 'plugin', plugin), join(directory, 'plugin', plugin));
  }

  const configFile = join(directory, 'etc/config.properties');
  writeProperties(configFile, {
    'node.environment': 'test',
    'node.id': `node-${port}`,
    'node.internal-address': LOOPBACK,
    'node.bind-ip': LOOPBACK,
    'http-server.http.port': port,
    'http-server.log.enabled': false,
    'discovery.uri': `http://${LOOPBACK}:${port}`,
    'plugin.dir': join(directory, 'plugin'),
    'query.max-history': 20,
    'query.min-expire-age': '20s',
    'task.info.max-age': '1m',
    ...config,
  });
  for (const [path, properties] of Object.entries(files)) writeProperties(join(directory, 'etc', path), properties);

  // A benchmark sends hundreds of large statements, and with less room the writer would pause between them.
  const jvm = [
    fullSpeed ? '-Xmx12G' : '-Xmx3G',
    '-XX:ReservedCodeCacheSize=256M',
    ...(fullSpeed ? [] : LOW_CPU_JVM_FLAGS),
  ];
  const properties = [
    `-Dconfig=${configFile}`,
    `-Djava.io.tmpdir=${join(directory, 'tmp')}`,
    `-Duser.timezone=${timeZone}`,
  ];
  return startDaemon({
    program: join(prefix, 'bin/java'),
    args: [...jvm, ...properties, '-cp', `${jars}:${join(directory, 'classes')}`, mainClass],
    directory,
    env: { HADOOP_USER_NAME: SERVER_HDFS_USER },
    isReady: async () => {
      const { starting } = await (await fetch(`http://${LOOPBACK}:${port}/v1/info`)).json();
      return !starting && (await isReady());
    },
  });
}
