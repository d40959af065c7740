// Servers that crash and restart in the middle of a run.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { createWarehouse, formatIdStream, SQL_ROUTE_CONFIGS } from '../ae/warehouses.js';
import { getService, skipUnlessRunning, startPrivateMinio, startTrinoCluster } from '../services/index.js';
import { formatStream } from '../support/records.js';
import { createBucket } from '../support/s3.js';
import { createTempDirectory, getStdout, spawnShell, waitUntil } from '../support/shell.js';

const repeatRecord = (count, record) => `${JSON.stringify(record)}\n`.repeat(count);

t.test('an upload and a download continue through a restart of the store', skipUnlessRunning('minio'), async (t) => {
  const minio = await startPrivateMinio();
  const bucket = await createBucket({ teardown: () => {} }, { big: 'old\n' }, 'own', minio);
  t.teardown(() => minio.stop());
  const half = repeatRecord(30_000, { s: 'y'.repeat(999) });
  const writer = spawnShell(['s3-write', `${bucket.url}/big`], { env: bucket.env });
  writer.stdin.write(formatStream('s', [], { end: null }) + half);
  await waitUntil(() => bucket.countUploads('big'));
  await minio.restart();
  writer.stdin.end(`${half}["end",{"records":60000}]\n`);
  t.match(await writer.done, { status: 0 });

  const cwd = createTempDirectory();
  const pause = 'head -c 1 > /dev/null; touch began; until [ -e go ]; do sleep 0.1; done';
  const reader = spawnShell(`s3-read ${bucket.url}/big | { ${pause}; tail -n 1; }`, {
    env: bucket.env,
    cwd,
    input: '',
  });
  await waitUntil(() => existsSync(join(cwd, 'began')));
  await minio.restart();
  await getStdout('touch go', { cwd });
  t.has(await reader.done, { stdout: '["end",{"records":60000}]\n', stderr: '' });
});

t.test(
  'a coordinator restart fails a running query, and a load commits all of its rows or none',
  skipUnlessRunning('trino', 'postgres'),
  async (t) => {
    const cluster = await startTrinoCluster({ postgres: getService('postgres') });
    t.teardown(cluster.stop);
    const warehouse = await createWarehouse(SQL_ROUTE_CONFIGS.directory, cluster.server);
    const overwrite = '--table t --partition d --mode overwrite';
    await warehouse.load(overwrite, formatIdStream(1));

    const reader = spawnShell(
      "ae-read --sql 'SELECT orderkey FROM tpch.sf1000.lineitem' --records-per-second 200000 | stream-write -o out",
      warehouse.getShellOptions({ input: '', timeout: 400_000 }),
    );
    const writer = warehouse.startWriter(overwrite, { timeout: 400_000 });
    writer.stdin.write(formatStream('id:long', [], { end: null }) + repeatRecord(200_000, { id: 22222 }));
    const staged = await waitUntil(async () =>
      (await warehouse.listTempTables()).find((name) => name.endsWith('_lines')),
    );
    await waitUntil(async () => (await warehouse.runSql(`SELECT count(*) FROM %.${staged}`))[0][0] > 0, 90_000);
    await cluster.restart();
    writer.stdin.end('["end",{"records":200000}]\n');

    t.match(await reader.done, { status: 3, stderr: /whether the coordinator was restarted/ });
    t.notOk(existsSync(join(warehouse.cwd, 'out')));
    const { status, stderr } = await writer.done;
    t.strictSame(
      await warehouse.runSql('SELECT count(*), max(id) FROM %.t'),
      [status === 0 ? [200_000, 22222] : [1, 1]],
      stderr,
    );
  },
);
