import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { getService, skipUnlessRunning } from '../services/index.js';
import { createHdfsDirectory } from '../support/hdfs.js';
import { startHttpProxy } from '../support/proxy.js';
import { createBucket } from '../support/s3.js';
import { createTempDirectory } from '../support/shell.js';
import { createLoader } from './databases.js';

const ARGS = '--header --incremental';
const createLocalLoader = (files) => createLoader('file-read', { cwd: createTempDirectory(files) });

t.test('a local file is read again only if its content has changed', async (t) => {
  const loader = createLocalLoader({ 'in/a.csv': 'id\n1\n', 'in/b.csv': 'id\n2\n', 'in/c.csv': 'id\n3\n' });
  t.strictSame(await loader.loadIds(`in ${ARGS}`), [1, 2, 3]);
  await loader.run(`touch in/a.csv; chmod 600 in/a.csv; mv in/b.csv in/renamed.csv; printf 'id\\n5\\n' > in/d.csv
    cp -p in/c.csv original; printf 'id\\n4\\n' > in/c.csv; touch -r original in/c.csv`);
  t.match(await loader.read(`in ${ARGS} --list`), { stdout: /^in\/c.csv\nin\/d.csv\n$/ });
  t.strictSame(await loader.loadIds(`in ${ARGS}`), [4, 5]);
  t.strictSame(await loader.loadIds(`"$PWD/in/*.csv" ${ARGS}`), [], 'another form of the path names the same files');
  await loader.run('ln in/d.csv in/link.csv');
  t.strictSame(await loader.loadIds(`in ${ARGS}`), [5], 'a hard link is not a rename');
});

t.test('files may vanish and return, and an empty increment has the saved columns', async (t) => {
  const loader = createLocalLoader({ 'in/a.csv': 'id\n1\n' });
  t.match(
    await loader.read(`'in/*.tsv' ${ARGS}`),
    { status: 1, stderr: 'nothing matches' },
    'a first load needs files',
  );
  await loader.loadIds(`in ${ARGS}`);
  await loader.run('mv in/a.csv .');
  t.match(await loader.read(`in ${ARGS}`), { status: 0, stdout: '"columns":[{"name":"id","type":"string"}]' });
  await loader.loadIds(`in ${ARGS}`);
  await loader.run('cp a.csv in/');
  t.strictSame(await loader.loadIds(`in ${ARGS}`), []);
  t.equal((await loader.run('ls out | wc -l')).stdout.trim(), '1', 'an empty increment creates no file');
});

t.test('an increment of only empty files has no rows, and they are read once they are filled', async (t) => {
  const loader = createLocalLoader({ 'in/a.csv': '' });
  t.strictSame(await loader.loadIds(`in ${ARGS}`), [], 'in the first load');
  await loader.run(`printf 'id\\n1\\n' > in/a.csv`);
  t.strictSame(await loader.loadIds(`in ${ARGS}`), [1]);
  await loader.run(': > in/b.csv; gzip < /dev/null > in/c.csv.gz');
  t.match(await loader.read(`in ${ARGS}`), { status: 0, stdout: '"columns":[{"name":"id","type":"string"}]' });
  t.strictSame(await loader.loadIds(`in ${ARGS}`), []);
  await loader.run(`printf 'id\\n2\\n' > in/b.csv`);
  t.strictSame(await loader.loadIds(`in ${ARGS}`), [2]);
});

t.test('a file that has changed is appended only with --allow-repeats', async (t) => {
  const loader = createLocalLoader({ 'a.csv': 'id\n1\n' });
  await loader.loadIds(`a.csv ${ARGS}`);
  await loader.run('echo 2 >> a.csv');
  const load = (args) =>
    loader.run(
      `file-read a.csv ${ARGS} ${args} --state state.json | file-write 'out/*.csv' --mode append --state state.json`,
    );
  t.match(await load(''), { status: 2, stderr: '1 file changed after being loaded, such as a.csv' });
  t.match(await load('--allow-repeats'), { status: 0, stderr: 'wrote 2 rows' });
});

t.test('a file that is being written is left for a later run', async (t) => {
  const loader = createLocalLoader({ 'in/a.csv': 'id\n1\n', 'in/b.csv': 'id\n' });
  let rowCount = 0;
  const timer = setInterval(() => appendFileSync(join(loader.cwd, 'in/b.csv'), `${10 + rowCount++}\n`), 20);
  const firstIds = await loader.loadIds(`in ${ARGS}`).finally(() => clearInterval(timer));
  t.strictSame(firstIds, [1]);
  t.equal((await loader.loadIds(`in ${ARGS}`)).length, rowCount);
});

t.test('the state file may be among the input files', async (t) => {
  const loader = createLocalLoader({ 'in/a.csv': 'id\n1\n' });
  const script = `file-read in ${ARGS} --state in/state | file-write 'out/*.csv' --mode append --state in/state`;
  await loader.run(script);
  t.match(await loader.run(script), { status: 0, stderr: 'the increment has no rows' });
});

t.test('a pipe cannot be read incrementally', async (t) => {
  const loader = createLocalLoader();
  t.match(await loader.read(ARGS), { status: 2, stderr: '--incremental needs a PATH' });
  t.match(await loader.read(`/dev/null ${ARGS}`), { status: 2, stderr: '/dev/null is a pipe or a device' });
});

for (const [reader, service, createStore] of [
  ['s3-read', 'minio', createBucket],
  ['hdfs-read', 'hdfs', createHdfsDirectory],
]) {
  t.test(`${reader} reads new and replaced files`, skipUnlessRunning(service), async (t) => {
    const store = await createStore(t, { 'a.csv': 'id\n1\n', 'b.csv': 'id\n2\n' });
    const { loadIds } = createLoader(reader, { env: store.env });
    t.strictSame(await loadIds(`${store.url}/ ${ARGS}`), [1, 2]);
    await store.put({ 'b.csv': 'id\n3\n', '0.csv': 'id\n4\n' });
    t.strictSame(await loadIds(`${store.url}/ ${ARGS}`), [3, 4]);
    t.strictSame(await loadIds(`${store.url}/ ${ARGS}`), []);
  });
}

t.test('an object that --allow-missing skipped is not recorded as loaded', skipUnlessRunning('minio'), async (t) => {
  const bucket = await createBucket(t, { 'a.csv': 'id\n1\n', 'b.csv': 'id\n2\n' });
  let isForbidden = true;
  const { port } = await startHttpProxy(t, getService('minio'), (request, forward) =>
    isForbidden && request.url.includes('/b.csv')
      ? { status: 403, body: '<Error><Code>AccessDenied</Code></Error>' }
      : forward(),
  );
  const { loadIds } = createLoader('s3-read', { env: { ...bucket.env, AWS_ENDPOINT_URL: `http://127.0.0.1:${port}` } });
  t.strictSame(await loadIds(`${bucket.url}/ ${ARGS} --allow-missing`), [1]);
  isForbidden = false;
  t.strictSame(await loadIds(`${bucket.url}/ ${ARGS} --allow-missing`), [2]);
});
