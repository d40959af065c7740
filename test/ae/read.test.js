import { once } from 'node:events';
import t from 'tap';
import { findFreePort } from '../services/daemon.js';
import { getService, runSql, skipUnlessRunning } from '../services/index.js';
import { parseStream, splitLines } from '../support/records.js';
import { getStdout, quoteShellWord, runShell, spawnShell, waitUntil } from '../support/shell.js';
import { startClusterProxy } from './warehouses.js';

const buildCommand = (sql, args = '') => `ae-read --sql ${quoteShellWord(sql)} ${args}`;
/** 60,175 rows, in several pages. */
const MULTI_PAGE_QUERY = 'SELECT * FROM tpch.tiny.lineitem';
const LONG_RUNNING_QUERY = 'SELECT orderkey FROM tpch.sf1000.lineitem';

for (const server of ['trino', 'presto']) {
  const env = { AE_SERVER: getService(server)?.server };

  t.test(`${server}: every type keeps its digits, in one representation`, skipUnlessRunning(server), async (t) => {
    const cases = {
      "BIGINT '9007199254740995'": ['long', '9007199254740995'],
      "BIGINT '-9223372036854775807'": ['long', '-9223372036854775807'],
      "'9007199254740995 ]]'": ['string', '9007199254740995 ]]'],
      "DECIMAL '12345678901234567.89'": ['decimal', '12345678901234567.89'],
      "REAL '1.1'": ['double', 1.1],
      '1e20': ['double', 1e20],
      '-infinity()': ['double', '-Infinity'],
      "X'00FF'": ['bytes', 'AP8='],
      "CAST('a' AS char(2))": ['string', 'a '],
      'JSON \'{"a":1}\'': ['json', '{"a":1}'],
      'ARRAY[9007199254740995, NULL]': ['json', '[9007199254740995,null]'],
      "MAP(ARRAY['k'], ARRAY[ARRAY['[ 1 ]']])": ['json', '{"k":["[ 1 ]"]}'],
      "ROW(1, 'x, y', ARRAY[ROW(2)])": ['json', '[1,"x, y",[[2]]]'],
      "UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59'": ['string', '12151fd2-7586-11e9-8f9e-2a86e4085a59'],
      "TIME '01:02:03.456'": ['time', '01:02:03.456'],
      "TIMESTAMP '1988-07-01 01:02:03.456 Asia/Shanghai'": ['timestamptz', '1988-07-01T01:02:03.456+09:00'],
      "INTERVAL '1' DAY": ['string', '1 00:00:00.000'],
      NULL: ['string', null],
      ...(server === 'trino' && {
        "TIMESTAMP '2024-05-06 07:08:09.000000789'": ['timestamp', '2024-05-06T07:08:09.000000789'],
      }),
    };
    const { columns, records } = parseStream(await getStdout(buildCommand(`SELECT ${Object.keys(cases)}`), { env }));
    t.strictSame(
      columns.map(({ name, type }) => [type, records[0][name]]),
      Object.values(cases),
    );
  });

  t.test(`${server}: an empty result has its columns`, skipUnlessRunning(server), async (t) => {
    const { columns, end } = parseStream(
      await getStdout(buildCommand('SELECT 1 AS a, 2 AS a WHERE false; -- none'), { env }),
    );
    t.strictSame(
      columns.map(({ name }) => name),
      ['a', 'a_2'],
    );
    t.equal(end.records, 0);
  });

  t.test(`${server}: a query's error message has its id`, skipUnlessRunning(server), async (t) => {
    t.match(await runShell(buildCommand('SELECT nothing'), { env }), {
      status: 1,
      stderr: /^ae-read: query \d{8}_\w+ failed: line 1:8: .*\n$/,
    });
  });

  t.test(`${server}: transient errors neither lose nor repeat a row`, skipUnlessRunning(server), async (t) => {
    const overloadResponses = [{ status: 503 }, { status: 429, headers: { 'retry-after': '1' } }];
    // Each fault is injected into one page of rows, after the server has sent it.
    const faults = [
      () => ({ status: 502 }),
      () => ({ status: 200, body: '' }),
      () => ({ status: 200, body: '<html>Sign in</html>' }),
      () => 'reset',
      (response) => response,
      (response) => ({ ...response, cutAt: 100 }),
      (response) => ({ body: response.body.subarray(0, -1) }),
      (response) => ({ ...response, cutAt: 100, fault: 'stall' }),
    ];
    const proxyEnv = await startClusterProxy(t, server, async (_, forward) => {
      if (overloadResponses.length > 0) return overloadResponses.shift();
      const response = await forward();
      return faults.length > 0 && response.body.includes('"data":') ? faults.shift()(response) : response;
    });
    const readSortedRows = async (env) =>
      splitLines(await getStdout(buildCommand(MULTI_PAGE_QUERY, '--plain --timeout 15'), { env })).sort();
    const rows = await readSortedRows(proxyEnv);
    t.equal(faults.length, 0, 'every fault was injected');
    t.equal(rows.length, 60_175);
    t.ok(String(rows) === String(await readSortedRows(env)), 'the rows are the same');
  });

  t.test(`${server}: a reader whose output is blocked sends heartbeats`, skipUnlessRunning(server), async (t) => {
    let [id, lastPollMs] = [undefined, Infinity];
    const proxyEnv = await startClusterProxy(t, server, ({ method, url }, forward) => {
      if (method === 'GET' && url.includes('/statement/')) [id, lastPollMs] = [/\d{8}_\w+/.exec(url)[0], Date.now()];
      return forward();
    });
    const child = spawnShell(`exec ${buildCommand('SELECT * FROM tpch.sf1.lineitem')}`, {
      env: proxyEnv,
      input: '',
      capture: false,
    });
    const fetchLastHeartbeatMs = async () => {
      const headers = { 'X-Trino-User': 'ta' };
      const { queryStats } = await (await fetch(`http://${env.AE_SERVER}/v1/query/${id}`, { headers })).json();
      return Date.parse(queryStats.lastHeartbeat);
    };
    t.ok(
      await waitUntil(async () => Date.now() > lastPollMs + 4000 && (await fetchLastHeartbeatMs()) > lastPollMs + 3000),
    );
    child.stdout.destroy();
    t.match(await child.done, { status: 141 });
  });

  t.test(
    `${server}: a closed pipe or a signal cancels the query without a message`,
    skipUnlessRunning(server),
    async (t) => {
      for (const trigger of ['head', 'SIGINT', 'SIGTERM']) {
        const sql = `${LONG_RUNNING_QUERY} WHERE ${Math.random()} < 2`;
        const child = spawnShell(trigger === 'head' ? `${buildCommand(sql)} | head -1` : `exec ${buildCommand(sql)}`, {
          env,
          input: '',
        });
        if (trigger !== 'head') await once(child.stdout, 'data').then(() => child.kill(trigger));
        t.match(await child.done, { status: { head: 0, SIGINT: 130, SIGTERM: 143 }[trigger], stderr: /^$/ });
        const stateQuery = `SELECT state FROM system.runtime.queries WHERE query = '${sql}'`;
        t.ok(
          await waitUntil(async () => (await runSql(env.AE_SERVER, stateQuery))[0][0] === 'FAILED', 10_000),
          trigger,
        );
      }
    },
  );
}

t.test('an error after some rows fails the writer too', skipUnlessRunning('trino'), async (t) => {
  let hasSentRows = false;
  const env = await startClusterProxy(t, 'trino', async (_, forward) => {
    const response = await forward();
    const error = { message: 'a worker crashed', errorName: 'REMOTE_TASK_ERROR' };
    if (hasSentRows && response.status === 200) {
      return { body: JSON.stringify({ id: JSON.parse(response.body).id, error }) };
    }
    hasSentRows ||= response.body.includes('"data":');
    return response;
  });
  const { status, stderr, stdout } = await runShell(
    `${buildCommand(MULTI_PAGE_QUERY)} | stream-write -o out; s=$?; ls out 2>&-; exit $s`,
    {
      env,
    },
  );
  t.equal(status, 3);
  t.match(stderr, /query \d{8}_\w+ failed: a worker crashed/);
  t.equal(stdout, '');
});

t.test('a server that stops responding fails the run after --timeout', skipUnlessRunning('trino'), async (t) => {
  const env = await startClusterProxy(t, 'trino', ({ method }, forward) => (method === 'POST' ? forward() : 'stall'));
  t.match(await runShell(buildCommand('SELECT 1', '--timeout 3'), { env }), {
    status: 1,
    stderr: /query \w+: no valid response .* no data for 1 s/,
  });
});

t.test('a closed port fails the run', async (t) => {
  t.match(await runShell(buildCommand('SELECT 1', `--server 127.0.0.1:${await findFreePort()}`)), {
    status: 1,
    stderr: /ECONNREFUSED/,
  });
});

t.test('the session has the given time zone and properties, in any catalog', skipUnlessRunning('trino'), async (t) => {
  const env = { AE_SERVER: getService('trino').server, http_proxy: 'http://127.0.0.1:1' };
  const zoneCommand = buildCommand(
    'SELECT current_timezone(), count(*) FROM nation',
    '--time-zone GMT+8 --catalog tpch --schema tiny',
  );
  t.equal(await getStdout(`${zoneCommand} | stream-write`, { env }), '+08:00\t25\n');
  t.match(
    await runShell(buildCommand(`SELECT count(*) FROM (${LONG_RUNNING_QUERY})`, '--session query_max_run_time=1s'), {
      env,
    }),
    {
      status: 1,
      stderr: /EXCEEDED_TIME_LIMIT/,
    },
  );
});

t.test('a password is sent only over TLS, and is never shown', skipUnlessRunning('trino'), async (t) => {
  const { httpsUrl, caFile, password, server } = getService('trino');
  const runQuery = (args, env) =>
    runShell(buildCommand('SELECT current_user AS u', `--plain ${args}`), { env: { AE_PASSWORD: password, ...env } });
  const address = httpsUrl.replace('https://', '');
  t.strictSame(await runQuery(`--server ${address} --ca-file ${caFile}`), {
    status: 0,
    stdout: '{"u":"ta"}\n',
    stderr: '',
  });
  const failureCases = [
    [await runQuery(`--server ${httpsUrl}`), 1, /self.signed.*--ca-file/],
    [await runQuery(`--server ${httpsUrl.replace('localhost', '127.0.0.1')} --ca-file ${caFile}`), 1, /does not match/],
    [
      await runQuery(`--server ${httpsUrl} --ca-file ${caFile}`, { AE_PASSWORD: `${password}!` }),
      1,
      /HTTP 401.*AE_PASSWORD/,
    ],
    [await runQuery(`--server ${server}`), 1, /TLS handshake .* failed/],
    [await runQuery('--server 127.0.0.1:80'), 2, /unencrypted.*--allow-cleartext/],
    [await runQuery(`--server http://${server}`), 2, /unencrypted.*--allow-cleartext/],
    [await runQuery('', { AE_SERVER: `https://ta:${password}@${address}` }), 2, /password in AE_PASSWORD/],
  ];
  for (const [result, status, stderr] of failureCases) {
    t.match(result, { status, stderr });
    t.notMatch(result.stdout + result.stderr, password);
  }
});

t.test(
  'a token goes to the given address only, and a redirect is not followed',
  skipUnlessRunning('trino'),
  async (t) => {
    const authorizations = [];
    const env = await startClusterProxy(t, 'trino', async ({ headers, sql }, forward) => {
      if (sql === 'SELECT 2') return { status: 302, headers: { location: 'https://localhost/elsewhere' } };
      authorizations.push(headers.authorization);
      delete headers.authorization;
      const response = await forward();
      return { ...response, body: response.body.toString().replaceAll(env.AE_SERVER, '127.0.0.1:1') };
    });
    t.equal(
      await getStdout(buildCommand('SELECT 1 AS a', '--plain --allow-cleartext'), { env: { ...env, AE_TOKEN: 'abc' } }),
      '{"a":1}\n',
    );
    t.strictSame([...new Set(authorizations)], ['Bearer abc']);
    t.match(await runShell(buildCommand('SELECT 2'), { env }), { status: 1, stderr: /HTTP 302.*localhost\/elsewhere/ });
  },
);

t.test('a usage error is reported before any request is sent', async (t) => {
  const env = { AE_SERVER: '127.0.0.1:1' };
  t.match(await runShell(buildCommand('SELECT 1')), { status: 2, stderr: /AE_SERVER.*host:port.*local:DIR/ });
  t.match(await runShell('ae-read', { env }), { status: 2, stderr: /--sql or --sql-file/ });
  t.match(await runShell(buildCommand("SELECT ';'; SELECT 2"), { env }), { status: 2, stderr: /several statements/ });
  for (const sql of ['DROP TABLE t', '/* a */ delete FROM t', 'EXPLAIN ANALYZE VERBOSE INSERT INTO t VALUES 1']) {
    t.match(await runShell(buildCommand(sql), { env }), { status: 2, stderr: /must be a query.*not run/ }, sql);
  }
  t.match(await runShell(buildCommand('SELECT 1', '--user "a\nX: b"'), { env }), {
    status: 2,
    stderr: /printable ASCII/,
  });
});
