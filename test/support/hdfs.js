import { randomBytes } from 'node:crypto';
import { sendWebHdfsRequest } from '../services/hdfs.js';
import { getService } from '../services/index.js';
import { startHttpProxy } from './proxy.js';

const USER = 'etl';

/**
 * A directory for one test, owned by an unprivileged user, with `files`, a map from relative path to content. It has a
 * `path`, a `url`, `env`, `settings` for `WebHdfsClient.create`, and `put(files)`, `get(name)`, `getStatus(name)` and
 * `listNames(name)`. `send(method, name, query)` makes any other request, as the superuser by default.
 */
export async function createHdfsDirectory(t, files = {}, path = `/test-${randomBytes(6).toString('hex')}`) {
  const { webhdfsUrl, defaultFs, superuser } = getService('hdfs');
  function send(method, name, query, body) {
    const encodedName = name.split('/').map(encodeURIComponent).join('/');
    const search = new URLSearchParams({ 'user.name': superuser, ...query });
    return sendWebHdfsRequest(method, `${webhdfsUrl}/webhdfs/v1${path}/${encodedName}?${search}`, body);
  }
  const directory = {
    path,
    url: defaultFs + path,
    env: { WEBHDFS_URL: webhdfsUrl, HADOOP_USER_NAME: USER },
    settings: { baseUrls: [webhdfsUrl], user: USER, timeoutSeconds: 30 },
    send,
    async put(newFiles) {
      for (const [name, content] of Object.entries(newFiles)) {
        await send('PUT', name, { op: 'CREATE', overwrite: true, 'user.name': USER }, content);
      }
    },
    get: (name) => send('GET', name, { op: 'OPEN' }),
    getStatus: async (name) => JSON.parse(await send('GET', name, { op: 'GETFILESTATUS' })).FileStatus,
    async listNames(name = '') {
      const { FileStatuses } = JSON.parse(await send('GET', name, { op: 'LISTSTATUS' }));
      return FileStatuses.FileStatus.map(({ pathSuffix }) => pathSuffix);
    },
  };
  await send('PUT', '', { op: 'MKDIRS' });
  await send('PUT', '', { op: 'SETOWNER', owner: USER });
  t.teardown(() => send('DELETE', '', { op: 'DELETE', recursive: true }));
  await directory.put(files);
  return directory;
}

/**
 * One address for both the name node and the data node, as a gateway provides, so that a proxy in front of it sees the
 * requests to both. Redirects lead to the address in the request's Host header.
 */
export async function startHdfsGateway(t) {
  const nameNode = getService('hdfs');
  const target = { host: nameNode.host, port: nameNode.port };
  let dataNodePort;
  return startHttpProxy(t, target, async ({ url, headers }, forward) => {
    // `forward` reads `target` before it first waits.
    target.port = isDataNodeRequest(url) ? dataNodePort : nameNode.port;
    const response = await forward();
    if (response.status !== 307) return response;
    const location = new URL(response.headers.location);
    dataNodePort = location.port;
    location.host = headers.host;
    return { ...response, headers: { ...response.headers, location: location.href } };
  });
}

export function isDataNodeRequest(url) {
  return url.includes('namenoderpcaddress=');
}

/** The `env` of `directory`, with an address whose requests to either node go to `decide`, as in `startHttpProxy`. */
export async function createProxyEnv(t, directory, decide) {
  const { host, port } = await startHttpProxy(t, await startHdfsGateway(t), decide);
  return { ...directory.env, WEBHDFS_URL: `http://${host}:${port}` };
}
