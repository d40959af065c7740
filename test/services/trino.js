import { pbkdf2Sync, randomBytes } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createCertificate, createServiceDirectory, findFreePort, LOOPBACK, stopDaemon } from './daemon.js';
import { createWarehouseDirectory } from './hdfs.js';
import { installProgram } from './install.js';
import { buildHiveCatalog, prepareCatalog, runSql, SHARED_TIME_ZONE, startNode } from './query-engine.js';

const TRINO = { engine: 'trino', mainClass: 'io.trino.server.TrinoServer' };
const LOGIN = { user: 'ta', password: 'test-trino-pässword' };
const HIVE = { 'connector.name': 'hive', 'hive.security': 'allow-all' };

function buildDirectoryCatalog(directory) {
  const staging = { 'hive.temporary-staging-directory-path': join(directory, 'tmp') };
  return buildHiveCatalog(`file://${join(directory, 'warehouse')}`, { ...HIVE, ...staging });
}

function buildMinioCatalog(minio, port) {
  return buildHiveCatalog(`s3://${minio.warehouseBucket}/trino-${port}`, {
    ...HIVE,
    'hive.s3.endpoint': minio.endpoint,
    'hive.s3.region': minio.region,
    'hive.s3.path-style-access': true,
    'hive.s3.ssl.enabled': false,
    'hive.s3.aws-access-key': minio.accessKeyId,
    'hive.s3.aws-secret-key': minio.secretAccessKey,
  });
}

async function createHdfsCatalog(hdfs, port) {
  const location = await createWarehouseDirectory(hdfs, `trino-${port}`);
  return buildHiveCatalog(`${location}/warehouse`, {
    ...HIVE,
    'hive.temporary-staging-directory-path': `/trino-${port}/tmp`,
    // With Hadoop's default client settings, each file that the metastore writes can take 400 ms to close.
    'hive.config.resources': join(hdfs.configDirectory, 'hdfs-site.xml'),
  });
}

/** A second port, with TLS and a password. The plain port stays open to any user. */
function configureSecurePort(directory, httpsPort) {
  const { certificate, key } = createCertificate(installProgram('trino'), directory);
  const [keystore, passwords] = [join(directory, 'server.pem'), join(directory, 'passwords')];
  writeFileSync(keystore, readFileSync(key, 'utf8') + readFileSync(certificate, 'utf8'));
  const salt = randomBytes(16);
  const hash = pbkdf2Sync(LOGIN.password, salt, 1000, 64, 'sha1');
  writeFileSync(passwords, `${LOGIN.user}:1000:${salt.toString('hex')}:${hash.toString('hex')}\n`);
  return {
    caFile: certificate,
    authenticator: { 'password-authenticator.name': 'file', 'file.password-file': passwords },
    config: {
      'http-server.https.enabled': true,
      'http-server.https.port': httpsPort,
      'http-server.https.keystore.path': keystore,
      'http-server.authentication.type': 'PASSWORD',
      'http-server.authentication.allow-insecure-over-http': true,
      'internal-communication.shared-secret': randomBytes(32).toString('hex'),
    },
  };
}

/** One node with the catalogs `hive` (on a directory), `lake` (on MinIO), `hdfs` and `tpch`. */
export async function startTrino({ minio, hdfs, fullSpeed }) {
  const directory = createServiceDirectory('trino');
  const [port, httpsPort] = await Promise.all([findFreePort(), findFreePort()]);
  const server = `${LOOPBACK}:${port}`;
  const { caFile, authenticator, config } = configureSecurePort(directory, httpsPort);
  const pid = await startNode({
    ...TRINO,
    directory,
    port,
    fullSpeed,
    timeZone: SHARED_TIME_ZONE,
    plugins: ['hive', 'tpch', 'password-authenticators'],
    config: { coordinator: true, 'node-scheduler.include-coordinator': true, ...config },
    files: {
      'password-authenticator.properties': authenticator,
      'catalog/tpch.properties': { 'connector.name': 'tpch' },
      'catalog/hive.properties': buildDirectoryCatalog(directory),
      'catalog/lake.properties': buildMinioCatalog(minio, port),
      'catalog/hdfs.properties': await createHdfsCatalog(hdfs, port),
    },
    isReady: () => Promise.all(['hive', 'lake', 'hdfs'].map((catalog) => prepareCatalog(server, catalog))),
  });
  return { pid, directory, host: LOOPBACK, port, server, httpsUrl: `https://localhost:${httpsPort}`, caFile, ...LOGIN };
}

/**
 * One node for one test file alone. `catalogs` maps each name to `{ isOnS3, properties }`, where `properties` adds to
 * the Hive settings. All catalogs on one kind of storage share their tables. `config` adds to the node's settings.
 */
export async function startPrivateTrino({ minio, catalogs, config }) {
  const [directory, port] = [createServiceDirectory('trino'), await findFreePort()];
  const server = `${LOOPBACK}:${port}`;
  const files = Object.entries(catalogs).map(([name, { isOnS3, properties }]) => [
    `catalog/${name}.properties`,
    { ...(isOnS3 ? buildMinioCatalog(minio, port) : buildDirectoryCatalog(directory)), ...properties },
  ]);
  const pid = await startNode({
    ...TRINO,
    directory,
    port,
    plugins: ['hive'],
    config: { coordinator: true, 'node-scheduler.include-coordinator': true, ...config },
    files: Object.fromEntries(files),
    isReady: () => prepareCatalog(server, Object.keys(catalogs)[0]),
  });
  async function stop() {
    await stopDaemon({ pid, directory }, 'SIGKILL');
    rmSync(directory, { recursive: true, force: true });
  }
  return { server, directory, stop };
}

/**
 * A cluster for one test alone: a coordinator that does no work itself, and one worker. Its catalogs are `hive`,
 * `tpch` and `pg`, the given PostgreSQL server. `config` adds to the coordinator's settings, and `hive` to that catalog's.
 * `restart()` crashes the coordinator and brings it back.
 */
export async function startTrinoCluster({ postgres, config, hive }) {
  const ports = await Promise.all([findFreePort(), findFreePort()]);
  const nodes = ports.map((port) => ({ port, directory: createServiceDirectory('trino') }));
  const server = `${LOOPBACK}:${ports[0]}`;
  const common = {
    ...TRINO,
    plugins: ['hive', 'tpch', 'postgresql'],
    files: {
      'catalog/tpch.properties': { 'connector.name': 'tpch' },
      'catalog/hive.properties': { ...buildDirectoryCatalog(nodes[0].directory), ...hive },
      'catalog/pg.properties': {
        'connector.name': 'postgresql',
        'connection-url': `jdbc:postgresql://${postgres.host}:${postgres.port}/${postgres.database}`,
        'connection-user': postgres.user,
      },
    },
  };
  const roles = [
    {
      config: { coordinator: true, 'node-scheduler.include-coordinator': false, ...config },
      isReady: () => prepareCatalog(server, 'hive'),
    },
    {
      config: { coordinator: false, 'discovery.uri': `http://${server}` },
      isReady: () => runSql(server, 'SELECT count(*) FROM tpch.tiny.nation'),
    },
  ];
  async function stop() {
    await Promise.all(nodes.filter((node) => node.pid).map((node) => stopDaemon(node, 'SIGKILL')));
    for (const { directory } of nodes) rmSync(directory, { recursive: true, force: true });
  }
  const launch = async (index) => (nodes[index].pid = await startNode({ ...common, ...nodes[index], ...roles[index] }));
  async function restart() {
    await stopDaemon(nodes[0], 'SIGKILL');
    await launch(0);
  }
  const starts = await Promise.allSettled([0, 1].map(launch));
  const failed = starts.find(({ status }) => status === 'rejected');
  if (failed) {
    await stop();
    throw failed.reason;
  }
  return { server, workerId: `node-${ports[1]}`, restart, stop };
}
