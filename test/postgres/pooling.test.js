// Valid reads and loads complete behind load balancers and pools, and under the server's timeouts.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import t from 'tap';
import { getService, startPrivatePostgres } from '../services/index.js';
import { createDatabase } from '../support/postgres.js';
import { startTcpProxy } from '../support/proxy.js';
import { formatStream } from '../support/records.js';
import { getStdout, runShell } from '../support/shell.js';
import { postgres, startLoad, waitForSessions } from './write-fixture.js';

const server = getService('postgres');

const SLOW_READ = "pg-read --timeout 0.3 --sql 'select 1 as n from pg_sleep(3)' --plain";
const SPLIT_READ = `pg-read --table '(select generate_series(1, 9) as n) as t' --split-pk n --channels 3 --always-split \
  --timeout 3 | stream-write | sort | tr -d '\\n'`;

/** Sends the first connection to `first`, and all others to `second`. */
async function startLoadBalancer(t, first, second) {
  const state = { connectionCount: 0 };
  const balancer = createServer((client) => {
    const { port, host } = state.connectionCount++ === 0 ? first : second;
    const backend = connect(port, host);
    client.on('error', () => backend.destroy());
    backend.on('error', () => client.destroy());
    client.pipe(backend).pipe(client);
  });
  await once(balancer.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void balancer.close());
  return Object.assign(state, { env: { PGHOST: '127.0.0.1', PGPORT: balancer.address().port, PGUSER: 'postgres' } });
}

/** Like a pool with one backend: other clients can log in, but their queries get no response. */
async function startFullPool(t) {
  const state = { queuedCount: 0 };
  const { port } = await startTcpProxy(t, server, ({ from, offset, connection }) => {
    if (connection === 0 || from === 'server' || offset === 0) return undefined;
    state.queuedCount++;
    return 'stall';
  });
  return Object.assign(state, { env: { PGHOST: '127.0.0.1', PGPORT: port, PGUSER: 'postgres', PGSSLMODE: 'disable' } });
}

t.test('behind a load balancer', postgres, async (t) => {
  const other = await startPrivatePostgres();
  t.teardown(() => other.stop());

  await t.test('a slow query completes', async (t) => {
    const balancer = await startLoadBalancer(t, server, other);
    t.equal(await getStdout(SLOW_READ, { env: balancer.env }), '{"n":1}\n');
    t.ok(balancer.connectionCount > 1, 'a probe reached the other server');
  });

  await t.test('a split read completes on one channel', async (t) => {
    const { stdout, stderr } = await runShell(SPLIT_READ, { env: (await startLoadBalancer(t, server, other)).env });
    t.equal(stdout, '123456789');
    t.match(stderr, /^pg-read: reading on 1 of 3 channels: .*\n$/);
  });
});

t.test('a slow query completes in a full pool', postgres, async (t) => {
  const pool = await startFullPool(t);
  t.equal(await getStdout(SLOW_READ.replace('(3)', '(4.5)'), { env: pool.env }), '{"n":1}\n');
  t.ok(pool.queuedCount > 0, 'a probe was queued');
});

t.test('a stalled read fails if no probe can query its backend', postgres, async (t) => {
  const { port } = await startTcpProxy(t, server, ({ chunk }) => {
    if (chunk.includes('pg_stat_activity')) return 'reset';
    return chunk.includes('to stdout') && 'stall';
  });
  const env = { PGHOST: '127.0.0.1', PGPORT: port, PGUSER: 'postgres', PGSSLMODE: 'disable' };
  const { status, stderr } = await runShell("pg-read --timeout 0.04 --sql 'select 1'", { env });
  t.equal(status, 1);
  t.match(stderr, /no data for 120 times 0.04 s \(--timeout\), and backend \d+ could not be confirmed active/);
});

t.test('a split read completes in a full pool', postgres, async (t) => {
  const { stdout, stderr } = await runShell(SPLIT_READ, { env: (await startFullPool(t)).env });
  t.equal(stdout, '123456789');
  t.equal(stderr, 'pg-read: reading on 1 of 3 channels: no response within 3 s\n');
});

for (const [setting, mode] of [
  ['statement_timeout', ''],
  ['statement_timeout', '--cursor'],
  ['transaction_timeout', ''],
]) {
  t.test(`${setting} does not count a slow consumer of ${mode || 'COPY'}`, postgres, async (t) => {
    const { env, sql, name } = await createDatabase(t);
    await sql(`alter role postgres in database ${name} set ${setting} = '1500ms'`);
    const read = `pg-read ${mode} --plain --sql "select repeat('x', 10000) from generate_series(1, 4000)"`;
    t.equal(await getStdout(`${read} | { read -r first; sleep 2; wc -l; }`, { env }), '3999\n');
  });
}

t.test('statement_timeout ends a query that sends nothing', postgres, async (t) => {
  const { env } = await createDatabase(t);
  const { status, stderr } = await runShell("pg-read --sql 'set statement_timeout = 1000; select pg_sleep(600)'", {
    env,
  });
  t.equal(status, 1);
  t.match(stderr, /statement timeout/);
});

t.test('statement_timeout does not count the time that a load waits for its input', postgres, async (t) => {
  const database = await createDatabase(t, 'create table t (n int)');
  const { sql, name } = database;
  await sql(`alter role postgres in database ${name} set statement_timeout = '1500ms'`);
  const load = startLoad(database, '--table t', formatStream('n:long', [{ n: 1 }, { n: 2 }]));
  await waitForSessions(database, "query like 'copy%' and query_start < now() - interval '2 s'");
  t.equal((await load.finish()).status, 0);
  t.equal(await sql('select n from t'), '1\n2');
});
