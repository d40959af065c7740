// A name node and a data node. Trino's Phoenix plugin contains all of Hadoop 3.1, which runs on Presto's Java 8.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { createServiceDirectory, findFreePort, LOOPBACK, startDaemon } from './daemon.js';
import { installEngine, SERVER_HDFS_USER } from './query-engine.js';

const SERVER_PACKAGE = 'org.apache.hadoop.hdfs.server';
const SUPERUSER = 'hdfs';
/** Small, so that a few files need several pages. */
const LISTING_PAGE_SIZE = 20;

/** One JVM runs both nodes, so that the service is one process. */
const LAUNCHER_SOURCE = `public class SingleNodeHdfs {
  public static void main(String[] args) throws Exception {
    Thread.currentThread().setUncaughtExceptionHandler((thread, error) -> { error.printStackTrace(); System.exit(1); });
    org.apache.hadoop.metrics2.lib.DefaultMetricsSystem.setMiniClusterMode(true);
    ${SERVER_PACKAGE}.namenode.NameNode.format(new org.apache.hadoop.hdfs.HdfsConfiguration());
    ${SERVER_PACKAGE}.namenode.NameNode.createNameNode(args, null);
    ${SERVER_PACKAGE}.datanode.DataNode.main(args);
  }
}`;

/** Follows redirects. `fetch` would fail on the unsolicited 100 Continue that a data node sends. */
export async function sendWebHdfsRequest(method, url, body) {
  const request = http.request(url, { method, agent: false });
  const [response] = await once(request.end(url.includes('namenoderpcaddress=') ? body : undefined), 'response');
  const content = await buffer(response);
  if (response.statusCode === 307) return sendWebHdfsRequest(method, response.headers.location, body);
  if (response.statusCode >= 300) throw new Error(`${method} ${url}: ${response.statusCode} ${content}`);
  return content;
}

export function formatHadoopXml(properties) {
  const elements = Object.entries(properties).map(
    ([name, value]) => `  <property>\n    <name>${name}</name>\n    <value>${value}</value>\n  </property>\n`,
  );
  return `<configuration>\n${elements.join('')}</configuration>\n`;
}

function listJars() {
  const plugin = join(installEngine('trino').home, 'plugin/phoenix5');
  const names = readdirSync(plugin);
  const prefixes = ['slf4j-api', 'slf4j-jdk14', 'reload4j', 'trino-phoenix5-patched'];
  return prefixes.map((prefix) =>
    join(
      plugin,
      names.find((name) => name.startsWith(prefix)),
    ),
  );
}

function writeConfiguration(directory, configDirectory, { defaultFs, port }) {
  for (const name of ['hdfs', 'datanode', 'static']) {
    mkdirSync(join(configDirectory, 'webapps', name), { recursive: true });
  }
  const core = { 'fs.defaultFS': defaultFs, 'hadoop.tmp.dir': join(directory, 'data') };
  const hdfs = {
    'dfs.replication': 1,
    'dfs.ls.limit': LISTING_PAGE_SIZE,
    // A client that closes a file before its last block is reported waits this long.
    'dfs.client.block.write.locateFollowingBlock.initial.delay.ms': 20,
    'dfs.client.block.write.locateFollowingBlock.retries': 10,
    'dfs.blocksize': '4m',
    'dfs.namenode.http-address': `${LOOPBACK}:${port}`,
    'dfs.datanode.address': `${LOOPBACK}:0`,
    'dfs.datanode.http.address': `${LOOPBACK}:0`,
    'dfs.datanode.ipc.address': `${LOOPBACK}:0`,
    'dfs.datanode.hostname': LOOPBACK,
    'dfs.namenode.datanode.registration.ip-hostname-check': false,
    'dfs.namenode.redundancy.considerLoad': false,
    'dfs.namenode.safemode.extension': 0,
  };
  writeFileSync(join(configDirectory, 'core-site.xml'), formatHadoopXml(core));
  writeFileSync(join(configDirectory, 'hdfs-site.xml'), formatHadoopXml(hdfs));
}

/** Creates a directory that belongs to the servers' user, and returns its URL. */
export async function createWarehouseDirectory({ webhdfsUrl, defaultFs }, name) {
  const url = `${webhdfsUrl}/webhdfs/v1/${name}?user.name=${SUPERUSER}`;
  await sendWebHdfsRequest('PUT', `${url}&op=MKDIRS`);
  await sendWebHdfsRequest('PUT', `${url}&op=SETOWNER&owner=${SERVER_HDFS_USER}`);
  return `${defaultFs}/${name}`;
}

export async function startHdfs({ fullSpeed }) {
  const directory = createServiceDirectory('hdfs');
  const configDirectory = join(directory, 'etc');
  const port = await findFreePort();
  const defaultFs = `hdfs://${LOOPBACK}:${await findFreePort()}`;
  const webhdfsUrl = `http://${LOOPBACK}:${port}`;
  writeConfiguration(directory, configDirectory, { defaultFs, port });

  const bin = join(installEngine('presto').prefix, 'bin');
  const classPath = [configDirectory, ...listJars()].join(':');
  const source = join(configDirectory, 'SingleNodeHdfs.java');
  writeFileSync(source, LAUNCHER_SOURCE);
  execFileSync(join(bin, 'javac'), ['-proc:none', '-nowarn', '-cp', classPath, source]);

  const jvmOptions = ['-Xmx384m', '-XX:+UseSerialGC', ...(fullSpeed ? [] : ['-XX:TieredStopAtLevel=1'])];
  const probeUrl = `${webhdfsUrl}/webhdfs/v1/ready?op=CREATE&overwrite=true&user.name=${SUPERUSER}`;
  const pid = await startDaemon({
    program: join(bin, 'java'),
    args: [...jvmOptions, `-Djava.io.tmpdir=${directory}`, '-cp', classPath, 'SingleNodeHdfs'],
    directory,
    env: { HADOOP_USER_NAME: SUPERUSER },
    isReady: () => sendWebHdfsRequest('PUT', probeUrl, 'x'),
  });
  return { pid, directory, host: LOOPBACK, port, defaultFs, webhdfsUrl, configDirectory, superuser: SUPERUSER };
}
