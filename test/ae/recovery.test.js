// Fencing of a load that has lost its lease, and recovery of one that was killed, on real clusters.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { formatStream } from '../support/records.js';
import { waitUntil } from '../support/shell.js';
import { CREATE_TABLE, matchAutocommit, OVERWRITE, PUBLISHING_INSERT, testOnCluster } from './fault-injection.js';
import { createWarehouse, formatIdStream, runToEnd, startClusterProxy, WAREHOUSE_CONFIGS } from './warehouses.js';

const LEASE_SECONDS = 10;
const FINAL_INSERT = matchAutocommit(PUBLISHING_INSERT);
const RELEASED_STAGING = readFileSync(new URL('fixtures/staging-0.1.0.sql', import.meta.url), 'utf8');

/** The claims are all that a successor waits for, and their names end in the time when they expire. */
function waitUntilClaimsExpire(warehouse) {
  const isLive = (name) => name.includes('_claim_') && parseInt(name.split('_').at(-1), 36) >= Date.now();
  return warehouse.listTempTables().then((names) => waitUntil(() => !names.some(isLive)));
}

async function restoreReleasedStaging(warehouse) {
  for (const statement of RELEASED_STAGING.split(';\n').slice(0, -1)) await warehouse.runSql(statement);
}

for (const [name, statement, pattern, expectedStatus] of [
  ['minio', 'DELETE', matchAutocommit(/^DELETE/), 1],
  ['directory', 'COMMIT', /^COMMIT/, 4],
  ['presto', 'COMMIT', /^COMMIT/, 4],
]) {
  testOnCluster(
    name,
    `a ${statement} that is delayed past the lease does not change a successor's rows`,
    async (t, warehouse, { interceptSubmissions }) => {
      let successor;
      const env = await interceptSubmissions(pattern, async (_, submissionCount) => {
        if (submissionCount > 1) return;
        writer.kill('SIGSTOP');
        successor = await warehouse.write(OVERWRITE, formatIdStream(7, 8));
        writer.kill('SIGCONT');
      });
      const writer = warehouse.startWriter(`${OVERWRITE} --lease ${LEASE_SECONDS} --timeout 600`, {
        env,
        input: formatIdStream(4),
      });
      const { status, stderr } = await writer.done;
      t.equal(successor.status, 0, successor.stderr);
      t.strictSame(await warehouse.getIdsByPartition('t'), { d: [7, 8] });
      t.equal(status, expectedStatus, stderr);
      t.notMatch(stderr, /are safe in/);
    },
  );
}

testOnCluster(
  'minio',
  'rows inserted by hand after a killed overwrite are kept until another overwrite',
  async (t, warehouse, { killOverwrite }) => {
    await killOverwrite(FINAL_INSERT, formatIdStream(4, 5), LEASE_SECONDS);
    await warehouse.runSql(`INSERT INTO %.t VALUES (99, 'd')`);
    await waitUntilClaimsExpire(warehouse);
    const conflictMessage =
      /partition "d" of t was interrupted and is not published, because the partition has been modified/;
    t.match(await warehouse.write('--table t --partition e', formatIdStream(6)), {
      status: 0,
      stderr: conflictMessage,
    });
    t.match(await warehouse.write('--table t --partition d', formatIdStream(7)), {
      status: 1,
      stderr: conflictMessage,
    });
    t.match(await warehouse.write('--table t --finish'), { status: 1, stderr: conflictMessage });
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [99], e: [6] });

    await warehouse.load(OVERWRITE, formatIdStream(8));
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [8], e: [6] });
    t.strictSame(await warehouse.listTempTables(), []);
  },
);

testOnCluster(
  'minio',
  "a killed overwrite's rows do not enter a table that was created again",
  async (t, warehouse, { killOverwrite }) => {
    await killOverwrite(FINAL_INSERT, formatIdStream(4, 5), LEASE_SECONDS);
    await warehouse.runSql('DROP TABLE %.t');
    await warehouse.runSql(`${CREATE_TABLE} WITH NO DATA`);
    await waitUntilClaimsExpire(warehouse);
    t.match(await warehouse.write('--table t --partition e', formatIdStream(6)), {
      status: 0,
      stderr: /table has been dropped since/,
    });
    t.strictSame(await warehouse.getIdsByPartition('t'), { e: [6] });
  },
);

testOnCluster(
  'minio',
  'a load warns of an unfinished partition whose lease has not expired',
  async (t, warehouse, { killOverwrite }) => {
    await killOverwrite(FINAL_INSERT, formatIdStream(4, 5), 600);
    t.match(await warehouse.write('--table t --partition e', formatIdStream(6)), {
      status: 0,
      stderr: /overwrite of partition "d" of t is unfinished/,
    });
  },
);

testOnCluster(
  'minio',
  'staging of version 0.1.0 is published into the partition that it emptied',
  async (t, warehouse) => {
    await restoreReleasedStaging(warehouse);
    await warehouse.runSql(`DELETE FROM %.t WHERE "$pt" = 'd'`);
    await warehouse.load('--table t --finish');
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [4, 5] });
    t.strictSame(await warehouse.listTempTables(), []);
  },
);

testOnCluster(
  'directory',
  'staging of version 0.1.0 is reported if the partition contains other rows',
  async (t, warehouse) => {
    await restoreReleasedStaging(warehouse);
    t.match(await warehouse.write('--table t --finish'), {
      status: 1,
      stderr: /is not published.*dropping datax_pipes_\w+_publishing/,
    });
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3] });
  },
);

testOnCluster('directory', 'staging of version 0.1.0 does not enter a newer table', async (t, warehouse) => {
  await restoreReleasedStaging(warehouse);
  await warehouse.runSql('DROP TABLE %.t');
  await warehouse.runSql(`${CREATE_TABLE} WITH NO DATA`);
  t.match(await warehouse.write('--table t --finish'), { status: 1, stderr: /table has been dropped since/ });
  t.strictSame(await warehouse.getIdsByPartition('t'), {});
});

testOnCluster(
  'directory',
  'an append that the coordinator does not list is not reported as unchanged',
  async (t, warehouse) => {
    let acceptedResponse;
    // The INSERT is accepted, and no later request about it arrives, as when a gateway loses its route.
    const env = await startClusterProxy(t, 'trino', async ({ method, sql }, forward) => {
      // It commits only after the load has counted the partition and begun to clean up.
      if (method === 'POST' && /^DROP .*_lines"/.test(sql)) await runToEnd('trino', acceptedResponse);
      if (!PUBLISHING_INSERT.test(sql)) return forward();
      if (method !== 'POST') return { status: 404 };
      acceptedResponse = await forward();
      return acceptedResponse;
    });
    const { status, stderr } = await warehouse.write('--table t --partition d --lease 120', formatIdStream(4), { env });
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3, 4] });
    t.equal(status, 4);
    t.match(stderr, /outcome is unknown/);
  },
);

// Stops the process once, just before it moves a file into a partition, which is after its last check of the lease.
const STOP_BEFORE_RENAME = `
const promises = require('node:fs/promises');
const { rename } = promises;
promises.rename = (from, to) => {
  if (to.includes('/t/$pt=')) {
    require('node:fs').writeFileSync('stopped', '');
    process.kill(process.pid, 'SIGSTOP');
  }
  return rename(from, to);
};`;

/** Starts a load of the embedded warehouse, and returns it once it is stopped. */
async function startStoppedLoad(warehouse, args, input) {
  await warehouse.runShell('cat > stop.cjs', { input: STOP_BEFORE_RENAME });
  const writer = warehouse.startWriter(args, { input, env: { NODE_OPTIONS: '--require ./stop.cjs' } });
  await waitUntil(() => existsSync(join(warehouse.cwd, 'stopped')), 60_000);
  return writer;
}

t.test("embedded: an append that is paused past its lease does not remove a successor's rows", async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  await warehouse.load('--table t --partition d', formatIdStream(1));
  // The successor stages first, so that it does not clean up after the paused load when it starts.
  const successor = warehouse.startWriter('--table t --partition d');
  successor.stdin.write(formatStream('id:long', [{ id: 3 }], { end: null }));
  await waitUntil(async () => (await warehouse.listTempTables()).length > 0);
  const paused = await startStoppedLoad(warehouse, '--table t --partition d --lease 4', formatIdStream(2));
  successor.stdin.end('["end",{"records":1}]\n');
  t.equal((await successor.done).status, 0);
  paused.kill('SIGCONT');
  t.not((await paused.done).status, 0);
  t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 3] });
});

t.test('embedded: an overwrite that was killed before its rename leaves the old rows', async (t) => {
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.embedded);
  await warehouse.load('--table t --partition d', formatIdStream(1));
  const killed = await startStoppedLoad(warehouse, `${OVERWRITE} --lease 4`, formatIdStream(2));
  killed.kill('SIGKILL');
  await killed.done;
  await warehouse.load('--table t --partition d', formatIdStream(3));
  t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 3] });
  t.strictSame(await warehouse.listTempTables(), []);
});
