// Storage that the file route cannot use, and faults of the storage during a move.
import { existsSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import t from 'tap';
import { findFreePort } from '../services/daemon.js';
import { sendWebHdfsRequest } from '../services/hdfs.js';
import { getService } from '../services/index.js';
import { createHdfsDirectory, createProxyEnv } from '../support/hdfs.js';
import { startHttpProxy } from '../support/proxy.js';
import { formatStream } from '../support/records.js';
import { waitUntil } from '../support/shell.js';
import { APPEND, createTestFunction, listFileUrls, OVERWRITE, traceLoad } from './file-route.js';
import { formatIdStream, WAREHOUSE_CONFIGS } from './warehouses.js';

const INPUT = formatStream('id:long,text:string', [{ id: 1, text: 'a' }]);
const PUBLISHING_RENAME = /op=RENAME.*destination=[^&]*%2Ft%2F/;

const testOnHdfs = createTestFunction(t, 'hdfs', WAREHOUSE_CONFIGS);
const testOnS3 = createTestFunction(t, 'minio', WAREHOUSE_CONFIGS);

const createRemoteError = (status, exception) => ({
  status,
  body: JSON.stringify({ RemoteException: { exception, message: 'no' } }),
});

function setHdfsPermission(url, permission) {
  const { webhdfsUrl, superuser } = getService('hdfs');
  const path = url.replace(/^hdfs:\/\/[^/]+/, '');
  return sendWebHdfsRequest(
    'PUT',
    `${webhdfsUrl}/webhdfs/v1${path}?op=SETPERMISSION&permission=${permission}&user.name=${superuser}`,
  );
}

async function assertFallback(t, warehouse, env, reason) {
  t.match(await warehouse.write(`${APPEND} --route files --timeout 9`, INPUT, { env }), { status: 1, stderr: reason });
  t.strictSame(await warehouse.listTables(), []);
  t.equal(await traceLoad(warehouse, APPEND, INPUT, { env }), 'literals, insert');
  t.strictSame([await warehouse.getIdsByPartition('t'), await warehouse.listTempTables()], [{ d: [1] }, []]);
}

for (const [title, respond, reason] of [
  ['does not respond', () => 'stall', /--route files: cannot access hdfs:.*no (data|response)/],
  ['is another cluster', () => createRemoteError(404, 'FileNotFoundException'), /is not visible from this machine/],
  [
    'is read-only',
    ({ method }, forward) => (method === 'GET' ? forward() : createRemoteError(403, 'AccessControlException')),
    /cannot write hdfs:.*AccessControlException/,
  ],
]) {
  testOnHdfs(`HDFS that ${title} is sent no data, and the load takes the SQL route`, async (t, warehouse) => {
    let sentBytes = 0;
    const env = await createProxyEnv(t, {}, (request, forward) => {
      sentBytes += request.body.length;
      return respond(request, forward);
    });
    await assertFallback(t, warehouse, env, reason);
    t.equal(sentBytes, 0);
  });
}

testOnHdfs('a large load says once why it takes the SQL route', async (t, warehouse) => {
  const env = { WEBHDFS_URL: `http://127.0.0.1:${await findFreePort()}` };
  const source = `stream-read -q --count 9000 --column id:long+1 --column text:string=${'x'.repeat(1000)}`;
  const { status, stderr } = await warehouse.runShell(`${source} | ae-table-write ${APPEND}`, { env });
  t.equal(status, 0, stderr);
  t.equal(stderr.match(/sending the rows as SQL.*WEBHDFS_URL/g).length, 1);
  t.strictSame(await warehouse.runSql('SELECT count(DISTINCT id), count(*) FROM %.t'), [[9000, 9000]]);
});

testOnS3("no request is signed for Amazon's S3 unless the file route is required", async (t, warehouse) => {
  // The hook fails a connection to any other host before its name is resolved.
  await warehouse.runShell('cat > offline.cjs', {
    input: "require('node:dns').lookup = (host) => { console.error('lookup of ' + host); process.exit(99); };",
  });
  const env = { AWS_ENDPOINT_URL: '', NODE_OPTIONS: '--require ./offline.cjs' };
  t.equal(await traceLoad(warehouse, APPEND, INPUT, { env }), 'literals, insert');
});

testOnS3('a load without keys does not ask the metadata service', async (t, warehouse) => {
  let requestCount = 0;
  const { port } = await startHttpProxy(t, {}, () => (requestCount++, { status: 404 }));
  const env = {
    AWS_ACCESS_KEY_ID: '',
    AWS_SECRET_ACCESS_KEY: '',
    AWS_EC2_METADATA_DISABLED: '',
    AWS_EC2_METADATA_SERVICE_ENDPOINT: `http://127.0.0.1:${port}`,
  };
  t.equal(await traceLoad(warehouse, APPEND, INPUT, { env }), 'literals, insert');
  t.equal(requestCount, 0);
});

testOnHdfs('a partition that only the server may write to is filled by SQL', async (t, warehouse) => {
  await warehouse.load(APPEND, formatIdStream(1));
  await setHdfsPermission((await listFileUrls(warehouse))[0].replace(/\/[^/]+$/, ''), 755);
  t.equal(await traceLoad(warehouse, OVERWRITE, formatIdStream(2)), 'files, insert');
  t.strictSame(await warehouse.getIdsByPartition('t'), { d: [2] });
});

createTestFunction(t, 'directory')("a file gets the server's permissions, whatever the umask", async (t, warehouse) => {
  await warehouse.runShell(`umask 077; ae-table-write ${APPEND}`, { input: INPUT });
  await warehouse.runSql("INSERT INTO %.t VALUES (2, '', 'e')");
  const [ours, theirs] = (await listFileUrls(warehouse)).map((url) => statSync(url.replace('file://', '')).mode);
  t.equal(ours, theirs);
});

createTestFunction(t, 'directory')(
  'a load whose staging table was dropped leaves no directory',
  async (t, warehouse) => {
    const writer = warehouse.startWriter(`${APPEND} --verbose`);
    let log = '';
    writer.stderr.on('data', (chunk) => (log += chunk));
    writer.stdin.write(formatStream('id:long', [{ id: 1 }], { end: null }));
    const [, directory] = await waitUntil(() => /taking the file route, through (.*)\n/.exec(log), 90_000);
    await warehouse.runSql(`DROP TABLE %.${basename(directory)}`);
    writer.stdin.end('["end",{"records":1}]\n');
    t.equal((await writer.done).status, 1);
    t.strictSame([existsSync(directory), await warehouse.listTables()], [false, []]);
  },
);

testOnHdfs('--stage takes an HDFS URL', async (t, warehouse) => {
  const { url, env, listNames } = await createHdfsDirectory(t);
  await warehouse.load(`${APPEND} --stage ${url}`, INPUT, { env });
  t.strictSame([await warehouse.getIdsByPartition('t'), await listNames()], [{ d: [1] }, []]);
});

testOnHdfs('an append whose rename loses its response is published once', async (t, warehouse) => {
  let lostCount = 0;
  const env = await createProxyEnv(t, {}, async ({ url }, forward) => {
    const response = await forward();
    return PUBLISHING_RENAME.test(url) && ++lostCount ? 'reset' : response;
  });
  await warehouse.load(APPEND, formatIdStream(1), { env });
  t.not(lostCount, 0);
  t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1] });
});

for (const [title, isFaulty, expected] of [
  ['a copy that is denied leaves the old rows', ({ headers }) => 'x-amz-copy-source' in headers, [1, 1]],
  [
    'a copy whose source cannot be deleted is complete',
    ({ method, url }, hasCopied) => hasCopied && method === 'DELETE' && url.includes('typed'),
    [0, 2],
  ],
]) {
  testOnS3(title, async (t, warehouse) => {
    await warehouse.load(OVERWRITE, formatIdStream(1));
    let [hasCopied, faultCount] = [false, 0];
    const { port } = await startHttpProxy(t, getService('minio'), (request, forward) => {
      hasCopied ||= 'x-amz-copy-source' in request.headers;
      return isFaulty(request, hasCopied) && faultCount++ === 0 ? { status: 403 } : forward();
    });
    const { status } = await warehouse.write(`${OVERWRITE} --endpoint http://127.0.0.1:${port}`, formatIdStream(2));
    t.strictSame([status, ...(await warehouse.getIdsByPartition('t')).d], expected);
    t.strictSame(await warehouse.listTempTables(), []);
  });
}

testOnHdfs("a killed run's delayed rename cannot undo a later overwrite", async (t, warehouse) => {
  await warehouse.load(OVERWRITE, formatIdStream(1));
  let sendDelayed;
  const env = await createProxyEnv(t, {}, ({ url }, forward) => {
    if (!PUBLISHING_RENAME.test(url)) return forward();
    sendDelayed = forward;
    return 'stall';
  });
  const writer = warehouse.startWriter(`${OVERWRITE} --lease 20`, { env, input: formatIdStream(2) });
  await waitUntil(() => sendDelayed, 90_000);
  writer.kill('SIGKILL');
  t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1] });
  await warehouse.load(OVERWRITE, formatIdStream(3));
  t.not((await sendDelayed()).status, 200);
  t.strictSame([await warehouse.getIdsByPartition('t'), await warehouse.listTempTables()], [{ d: [3] }, []]);
});
