import { randomBytes } from 'node:crypto';
import t from 'tap';
import { getService, startPrivatePostgres } from '../services/index.js';
import { createDatabase } from '../support/postgres.js';
import { startTcpProxy } from '../support/proxy.js';
import { createTempDirectory, getStdout, quoteShellWord, runShell, spawnShell, waitUntil } from '../support/shell.js';
import { assertFailure, buildForeignTable, createTable, formatRows, postgres } from './write-fixture.js';

const server = getService('postgres');
const LOST = 'lost the connection to .*';
const TIMED_OUT = String.raw`connection to \S+ timed out: no data for 0\.5 s \(--timeout\), and backend \d+ .*`;
const LARGE_QUERY = "--sql 'select generate_series(1, 20000000)'";
const OWN_BACKENDS = "from pg_stat_activity where application_name = 'datax-pipes' and datname = current_database()";

/** A database behind a proxy, without TLS so that the proxy can inspect the traffic. */
async function createProxiedDatabase(t, setup, decide) {
  const database = await createDatabase(t, setup);
  const { port } = await startTcpProxy(t, server, decide);
  return { ...database, env: { ...database.env, PGPORT: port, PGSSLMODE: 'disable' } };
}

t.test("sslmode has libpq's semantics", postgres, async (t) => {
  const other = await startPrivatePostgres();
  t.teardown(() => other.stop());
  const readSslStatus = async (host, query) => {
    const url = `jdbc:postgresql://${host}:${server.port}/postgres?user=postgres&${query}`;
    const { stdout, stderr } = await runShell(
      `pg-read --url ${quoteShellWord(url)} --sql 'select ssl from pg_stat_ssl where pid = pg_backend_pid()' --plain`,
    );
    return stderr || JSON.parse(stdout).ssl;
  };
  t.equal(await readSslStatus('127.0.0.1', ''), true);
  t.equal(await readSslStatus('127.0.0.1', 'sslmode=disable'), false);
  t.equal(await readSslStatus('127.0.0.1', 'sslmode=allow'), false);
  t.equal(await readSslStatus('127.0.0.1', 'ssl=true&sslmode=require'), true);
  t.equal(await readSslStatus('127.0.0.1', `sslmode=verify-ca&sslrootcert=${server.caFile}`), true);
  t.equal(await readSslStatus('localhost', `sslmode=verify-full&sslrootcert=${server.caFile}`), true);
  t.match(await readSslStatus('localhost', 'sslmode=verify-full'), /self.signed.*sslrootcert/);
  t.match(await readSslStatus('localhost', `sslmode=require&sslrootcert=${other.caFile}`), /self.signed|signature/);
  t.match(await readSslStatus('127.1', `sslmode=verify-full&sslrootcert=${server.caFile}`), /altnames/);
  t.match(await readSslStatus('127.0.0.1', 'novel=1'), /parameter novel is unknown/);

  const { sql, env } = await createDatabase(t, '', other);
  await sql(
    `copy (values ('hostnossl all all 127.0.0.1/32 trust')) to '${other.directory}/pg_hba.conf'; select pg_reload_conf(), pg_sleep(0.2)`,
  );
  t.equal((await runShell("pg-read --sql 'select 1'", { env })).status, 0, 'prefer falls back');
  t.equal((await runShell("pg-read --sql 'select 1'", { env: { ...env, PGSSLMODE: 'require' } })).status, 1);
});

t.test('a SCRAM password comes from the URL, PGPASSWORD or .pgpass', postgres, async (t) => {
  const user = `reader_${randomBytes(4).toString('hex')}`;
  const { env } = await createDatabase(t, `create role ${user} login password 'p@ss:wörd'`);
  const HOME = createTempDirectory({ '.pgpass': `*:*:*:${user}:p@ss\\:wörd\n` });
  const read = (variables, args = '') =>
    runShell(`pg-read --sql 'select 1' --plain ${args}`, { env: { ...env, PGUSER: user, ...variables } });
  const success = { status: 0, stderr: /^$/ };
  t.match(await read({ PGPASSWORD: 'p@ss:wörd' }), success);
  t.match(await read({ PGPASSWORD: 'wrong' }, `--url 'postgresql://:${encodeURIComponent('p@ss:wörd')}@'`), success);
  t.match(await read({ HOME }), { status: 1, stderr: /mode 0600/ });
  await getStdout('chmod 600 .pgpass', { cwd: HOME });
  t.match(await read({ HOME }), success);
  const { stderr } = await read({ PGPASSWORD: 'hunter2' });
  t.match(stderr, /password authentication failed/);
  t.notMatch(stderr, /hunter2/);
});

t.test('a URL that does not respond times out, and the next URL is used', postgres, async (t) => {
  const { url } = await createDatabase(t);
  const { port } = await startTcpProxy(t, server, () => 'stall');
  const silent = `postgresql://postgres@127.0.0.1:${port}/postgres?connect_timeout=1`;
  t.equal(await getStdout(`pg-read --url '${silent}' --url ${url} --sql 'select 1 as n' --plain`), '{"n":1}\n');
  t.match(await runShell(`pg-read --url '${silent}' --table t`), {
    status: 1,
    stderr: /cannot connect to 127.0.0.1.*timeout/,
  });
  t.match(await runShell(`pg-read --url '${url}?target_session_attrs=standby' --table t`), {
    status: 1,
    stderr: /not standby/,
  });
});

for (const mode of ['', '--cursor']) {
  for (const [fault, expectedError] of [
    ['reset', LOST],
    ['close', LOST],
    ['stall', TIMED_OUT],
  ]) {
    t.test(`pg-read ${mode} fails on a connection ${fault}`, postgres, async (t) => {
      const { env } = await createProxiedDatabase(t, '', ({ offset }) => offset > 300_000 && fault);
      const { stdout, stderr } = await runShell(
        `{ pg-read ${LARGE_QUERY} ${mode} --timeout 0.5; echo $? >&2; } | tail -n 1`,
        {
          env,
          timeout: 30_000,
        },
      );
      t.match(stdout, /^\["abort"/);
      t.match(stderr, new RegExp(`^pg-read: ${expectedError}\n1\n$`));
    });
  }

  t.test(`pg-read ${mode} fails when its backend is terminated`, postgres, async (t) => {
    const { env, sql } = await createDatabase(t);
    const reader = spawnShell(`pg-read ${LARGE_QUERY} ${mode} | stream-write --format none`, { env, timeout: 30_000 });
    await waitUntil(() =>
      sql(`select pg_terminate_backend(pid) ${OWN_BACKENDS} and query like '%generate%' and state = 'active'`),
    );
    t.match(await reader.done, { status: 3, stderr: /pg-read: lost the connection/ });
  });
}

t.test('--timeout does not apply to an active query or a slow consumer', postgres, async (t) => {
  const { env } = await createDatabase(t);
  t.equal(await getStdout("pg-read --timeout 0.3 --sql 'select 1 from pg_sleep(2)' | stream-write", { env }), '1\n');
  t.equal(
    await getStdout("pg-read --timeout 0.3 --sql 'select generate_series(1, 900000)' | { sleep 2; wc -l; }", { env }),
    '900002\n',
  );
});

t.test('a signal or a closed pipe cancels the query', postgres, async (t) => {
  const { env, sql } = await createDatabase(t);
  const reader = spawnShell(['pg-read', '--sql', 'select pg_sleep(600)'], { env });
  await waitUntil(() => sql(`select pid ${OWN_BACKENDS} and wait_event = 'PgSleep'`));
  reader.kill('SIGTERM');
  t.match(await reader.done, { status: 143, stderr: /^$/ });
  t.match(await runShell(`pg-read ${LARGE_QUERY} --plain | head -n 1`, { env }), { stderr: /^$/ });
  t.ok(await waitUntil(async () => (await sql(`select count(*) ${OWN_BACKENDS}`)) === '0'));
});

t.test("a foreign server's connection error is a statement error, not a lost connection", postgres, async (t) => {
  const { env, sql, write } = await createTable(t);
  const { port } = await startTcpProxy(t, server, () => 'close');
  await sql(buildForeignTable({ env: { ...env, PGPORT: port } }, 'remote', 't'));
  const serverError = 'could not connect to server "self"[^]*SQLSTATE 08001';
  for (const mode of ['', '--cursor']) {
    const result = await runShell(`pg-read --table remote ${mode}`, { env });
    assertFailure(t, result, new RegExp(`^pg-read: remote: ${serverError}`));
  }
  assertFailure(t, await write('', formatRows([2, 'a']), 'remote'), new RegExp(`^pg-write: remote: ${serverError}`));
});

const OLD_TABLE = 'create table t (n int); insert into t values (0)';

t.test('pg-write fails on a connection that stalls during COPY', postgres, async (t) => {
  const { env, sql } = await createProxiedDatabase(
    t,
    OLD_TABLE,
    ({ from, offset }) => from === 'client' && offset > 100_000 && 'stall',
  );
  const result = await runShell(
    'stream-read --count 300000 --column n:long+1 | pg-write --table t --mode overwrite --timeout 0.5',
    { env },
  );
  t.equal(result.status, 1);
  t.match(result.stderr, new RegExp(`^pg-write: ${TIMED_OUT}\n$`));
  t.equal(await sql('select n from t'), '0');
});

t.test('a server restart during a load keeps the old rows', postgres, async (t) => {
  const privateServer = await startPrivatePostgres();
  t.teardown(() => privateServer.stop());
  const { env, sql } = await createDatabase(t, OLD_TABLE, privateServer);
  const load = spawnShell('stream-read --count 2000000000 --column n:long=1 | pg-write --table t --mode overwrite', {
    env,
  });
  await waitUntil(() => sql(`select pid ${OWN_BACKENDS} and query like 'copy%'`));
  await privateServer.restart();
  const { status, stderr } = await load.done;
  t.equal(status, 1);
  t.match(stderr, /lost the connection/);
  t.equal(await sql('select n from t'), '0');
});
