// Loads on real clusters, with faults that a proxy injects at chosen statements.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatStream } from '../support/records.js';
import { waitUntil } from '../support/shell.js';
import {
  createErrorResponse,
  matchAutocommit,
  OVERWRITE,
  PUBLISHING_INSERT,
  testOnCluster as test,
} from './fault-injection.js';
import { formatIdStream, startClusterProxy, WAREHOUSE_CONFIGS } from './warehouses.js';

const STAGING_INSERT = /^INSERT INTO \S+_lines"/;

test(
  'directory',
  'a chunk whose response is lost is retried only if it was not inserted',
  async (t, warehouse, { interceptSubmissions, loseResponse }) => {
    const faults = [() => ({ status: 503 }), () => 'reset', () => ({ body: '' }), loseResponse];
    const env = await interceptSubmissions(STAGING_INSERT, (forward) => faults.shift()(forward));
    await warehouse.load(OVERWRITE, formatIdStream(4, 5), { env });
    t.equal(faults.length, 0);
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [4, 5] });
  },
);

for (const name of ['directory', 'presto']) {
  test(
    name,
    'an append whose response is lost is verified by its row count, and never retried',
    async (t, warehouse, { interceptSubmissions, loseResponse }) => {
      let submissionCount = 0;
      const committingEnv = await interceptSubmissions(PUBLISHING_INSERT, (forward) => {
        submissionCount++;
        return loseResponse(forward);
      });
      await warehouse.load('--table t --partition d', formatIdStream(4), { env: committingEnv });
      const droppingEnv = await interceptSubmissions(PUBLISHING_INSERT, () => {
        submissionCount++;
        return { status: 504 };
      });
      t.match(await warehouse.write('--table t --partition d', formatIdStream(5), { env: droppingEnv }), {
        status: 1,
        stderr: /was lost.*is unchanged/,
      });
      t.equal(submissionCount, 2);
      t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3, 4] });
      t.strictSame(await warehouse.listTempTables(), []);
    },
  );
}

const METASTORE_ERROR = createErrorResponse('metastore timed out', 'HIVE_METASTORE_ERROR');

for (const [name, lastStatement] of [
  ['directory', /^COMMIT/],
  ['minio', matchAutocommit(PUBLISHING_INSERT)],
]) {
  test(
    name,
    'an overwrite whose last response is lost succeeds without repeating the statement',
    async (t, warehouse, { interceptSubmissions, loseResponse }) => {
      let submissionCount = 0;
      const env = await interceptSubmissions(lastStatement, (forward) => {
        submissionCount++;
        return loseResponse(forward);
      });
      await warehouse.load(OVERWRITE, formatIdStream(4, 5), { env });
      t.equal(submissionCount, 1, 'one response was lost');
      t.strictSame(await warehouse.getIdsByPartition('t'), { d: [4, 5] });
      t.strictSame(await warehouse.listTempTables(), []);
    },
  );

  test(
    name,
    'the next run finishes an overwrite that was killed at its last statement',
    async (t, warehouse, { killOverwrite }) => {
      await killOverwrite(lastStatement, formatIdStream(4, 5), 10);
      t.strictSame(await warehouse.getIdsByPartition('t'), name === 'minio' ? {} : { d: [1, 2, 3] });
      t.match(await warehouse.write('--table t --partition d', formatIdStream(6)), {
        status: 0,
        stderr: /finished an earlier load/,
      });
      t.strictSame(await warehouse.getIdsByPartition('t'), { d: [4, 5, 6] });
      t.strictSame(await warehouse.listTempTables(), []);
    },
  );
}

test(
  'minio',
  'an INSERT that keeps failing after the DELETE exits 4, and prints the command that finishes it',
  async (t, warehouse, { interceptSubmissions }) => {
    let isBroken = true;
    const env = await interceptSubmissions(matchAutocommit(PUBLISHING_INSERT), () => isBroken && METASTORE_ERROR);
    const args = `${OVERWRITE} --user loader --allow-cleartext --session query_max_run_time=2h`;
    const { status, stderr } = await warehouse.write(args, formatIdStream(4, 5), { env });
    t.equal(status, 4);
    t.match(stderr, /metastore timed out.*is empty.*rows are safe in/);
    t.match(stderr, /--finish .* --user loader .* --allow-cleartext --session '?query_max_run_time=2h/);
    isBroken = false;
    t.match(await warehouse.runShell(/ae-table-write --finish.*/.exec(stderr)[0]), {
      status: 0,
      stderr: /finished an earlier load of 2 rows/,
    });
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [4, 5] });
    t.strictSame(await warehouse.listTempTables(), []);
  },
);

test(
  'directory',
  'a COMMIT that keeps failing exits 1, and leaves nothing to be published later',
  async (t, warehouse, { interceptSubmissions }) => {
    const env = await interceptSubmissions(/^COMMIT/, () => METASTORE_ERROR);
    t.match(await warehouse.write(OVERWRITE, formatIdStream(4, 5), { env }), {
      status: 1,
      stderr: /metastore timed out.*is unchanged/,
    });
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3] });
    t.strictSame(await warehouse.listTempTables(), []);
  },
);

test(
  'directory',
  'a NOT_SUPPORTED error while rows are written does not start a two-statement overwrite',
  async (t, warehouse, { interceptSubmissions }) => {
    const env = await interceptSubmissions(PUBLISHING_INSERT, () =>
      createErrorResponse('unsupported value', 'NOT_SUPPORTED'),
    );
    t.match(await warehouse.write(OVERWRITE, formatIdStream(4), { env }), {
      status: 1,
      stderr: /unsupported value.*is unchanged/,
    });
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3] });
  },
);

test('directory', 'an append whose verification fails exits 4', async (t, warehouse) => {
  let isCommitted = false;
  const env = await startClusterProxy(t, 'trino', ({ sql }, forward) => {
    isCommitted ||= PUBLISHING_INSERT.test(sql);
    return isCommitted && sql.startsWith('SELECT count') ? METASTORE_ERROR : forward();
  });
  t.match(await warehouse.write('--table t --partition d', formatIdStream(4), { env }), {
    status: 4,
    stderr: /was committed.*metastore timed out/,
  });
  t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3, 4] });
});

test(
  'directory',
  'an INSERT that fails inside the transaction leaves the old rows',
  async (t, warehouse, { interceptSubmissions }) => {
    const env = await interceptSubmissions(PUBLISHING_INSERT, () => createErrorResponse('disk full'));
    t.match(await warehouse.write(OVERWRITE, formatIdStream(4), { env }), {
      status: 1,
      stderr: /disk full.*is unchanged/,
    });
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3] });
    t.strictSame(await warehouse.listTempTables(), []);
  },
);

test('directory', 'an append that loses its connection reports the row count of each outcome', async (t, warehouse) => {
  let isDown = false;
  const env = await startClusterProxy(t, 'trino', ({ sql }, forward) => {
    isDown ||= PUBLISHING_INSERT.test(sql);
    return isDown ? 'reset' : forward();
  });
  t.match(await warehouse.write('--table t --partition d --timeout 4', formatIdStream(4), { env }), {
    status: 4,
    stderr: /outcome is unknown.*4 means that the load is complete, and 3 that it must be run again/,
  });
});

test(
  'minio',
  'a signal during publishing lets it finish, and the claim blocks another load meanwhile',
  async (t, warehouse, { interceptSubmissions }) => {
    let competingLoad;
    const env = await interceptSubmissions(matchAutocommit(PUBLISHING_INSERT), async () => {
      writer.kill('SIGTERM');
      competingLoad = await warehouse.write(`${OVERWRITE} --wait 0`, formatIdStream(9));
    });
    const writer = warehouse.startWriter(OVERWRITE, { env, input: formatIdStream(4) });
    t.match(await writer.done, { status: 0, stderr: /came during the commit/ });
    t.match(competingLoad, {
      status: 1,
      stderr: /timed out after 0 s \(--wait\) waiting for another load of partition "d" of t; no data was changed/,
    });
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [4] });
  },
);

test(
  'directory',
  'a run that is paused past its lease does not overwrite its successor',
  async (t, warehouse, { interceptSubmissions }) => {
    let isPaused = false;
    const env = await interceptSubmissions(/^DELETE/, () => void (isPaused ||= pausedWriter.kill('SIGSTOP')));
    const pausedWriter = warehouse.startWriter(`${OVERWRITE} --lease 6`, { env, input: formatIdStream(4) });
    await waitUntil(() => isPaused, 60_000);
    await warehouse.load(OVERWRITE, formatIdStream(5));
    pausedWriter.kill('SIGCONT');
    t.match(await pausedWriter.done, { status: 1 });
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [5] });
  },
);

test('minio', 'a DELETE that gets HTTP 503 until the lease has expired is not retried', async (t, warehouse) => {
  let isUnavailable = false;
  let deleteCount = 0;
  const env = await startClusterProxy(t, 'trino', ({ method, sql }, forward) => {
    // The first is inside the transaction that the S3 catalog rejects.
    if (method === 'POST' && sql.startsWith('DELETE') && ++deleteCount === 2) isUnavailable = true;
    return isUnavailable ? { status: 503 } : forward();
  });
  const delayedWriter = warehouse.startWriter(`${OVERWRITE} --lease 10`, { env, input: formatIdStream(4) });
  await waitUntil(() => isUnavailable, 60_000);
  await warehouse.load(OVERWRITE, formatIdStream(5));
  isUnavailable = false;
  t.match(await delayedWriter.done, { status: 1, stderr: /claim on the partition expired/ });
  t.strictSame(await warehouse.getIdsByPartition('t'), { d: [5] });
});

async function pollErrorName(page) {
  while (page.nextUri) page = await (await fetch(page.nextUri, { headers: { 'X-Trino-User': 'ta' } })).json();
  return page.error?.errorName;
}

test('directory', "a dead run's statement is stopped before the next run publishes", async (t, warehouse) => {
  let endlessQuery;
  const env = await startClusterProxy(t, 'trino', async ({ method, sql, headers }, forward) => {
    if (method !== 'POST' || !PUBLISHING_INSERT.test(sql)) return forward();
    // The same INSERT from the same source, but one that will not end by itself.
    const body = `${sql} UNION ALL SELECT count(*), 'd' FROM tpch.sf1000.lineitem WHERE comment = ''`;
    const forwardedHeaders = Object.fromEntries(Object.entries(headers).filter(([name]) => name.startsWith('x-')));
    const response = await fetch(`http://${warehouse.env.AE_SERVER}/v1/statement`, {
      method,
      headers: forwardedHeaders,
      body,
    });
    endlessQuery = { errorName: pollErrorName(await response.json()) };
    writer.kill('SIGKILL');
    return 'reset';
  });
  const writer = warehouse.startWriter('--table t --partition d --lease 5', { env, input: formatIdStream(4) });
  await writer.done;
  await warehouse.load(OVERWRITE, formatIdStream(5));
  t.equal(await endlessQuery.errorName, 'ADMINISTRATIVELY_KILLED');
  t.strictSame(await warehouse.getIdsByPartition('t'), { d: [5] });
});

test(
  'directory',
  'SIGTERM during staging removes the staged files, and after SIGKILL the next run removes them',
  async (t, warehouse) => {
    const stage = join(warehouse.cwd, 'stage');
    for (const signal of ['SIGTERM', 'SIGKILL']) {
      const writer = warehouse.startWriter(`${OVERWRITE} --route auto --stage stage --lease 3`);
      writer.stdin.write(formatStream('id:long', [{ id: 4 }], { end: null }));
      await waitUntil(async () => (await warehouse.listTempTables()).some((name) => name.includes('_files_')));
      await sleep(300);
      writer.kill(signal);
      await writer.done;
      t.equal(readdirSync(stage).length, signal === 'SIGKILL' ? 1 : 0, signal);
    }
    await sleep(3000);
    await warehouse.load('--table t --partition e --route auto --stage stage', formatIdStream(5));
    t.strictSame(readdirSync(stage), []);
    t.strictSame(await warehouse.listTempTables(), []);
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3], e: [5] });
  },
);

test(
  'directory',
  'staged files that the cluster does not see are never published',
  async (t, warehouse, { interceptSubmissions }) => {
    const env = await interceptSubmissions(
      /^SELECT count\(\*\) FROM \S+_files_/,
      async () => void (await warehouse.runShell('rm stage/*/*.txt')),
    );
    t.match(await warehouse.write(`${OVERWRITE} --route auto --stage stage`, formatIdStream(4), { env }), {
      status: 1,
      stderr: /contains 0 rows instead of 1, so nothing was published/,
    });
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3] });
  },
);

test('directory', 'a row too large for a statement names --stage, which loads it', async (t, warehouse) => {
  const input = formatStream('text:string', [{ text: 'small' }, { text: 'x'.repeat(1_100_000) }]);
  t.match(await warehouse.write('--table wide --partition d', input), {
    status: 1,
    stderr: /row 2: a row of 1,100,002 bytes .*--stage/,
  });
  await warehouse.load('--table wide --partition d --route auto --stage stage', input);
  t.strictSame(await warehouse.runSql('SELECT length(text) FROM %.wide ORDER BY 1'), [[5], [1_100_000]]);
});

for (const name of ['directory', 'presto']) {
  test(name, 'rows sent as SQL wait for capacity in the coordinator, which other loads share', async (t, warehouse) => {
    const text = '中'.repeat(10_000);
    const records = Array.from({ length: 130 }, (_, id) => ({ id, text }));
    const input = formatStream('id:long,text:string', records);
    const args = '--table wide --partition d --mode overwrite';
    let isAscii = true;
    let pollCount = 0;
    const busyCoordinatorEnv = await startClusterProxy(
      t,
      WAREHOUSE_CONFIGS[name].server,
      async ({ method, sql, body }, forward) => {
        if (method === 'POST' && STAGING_INSERT.test(sql)) isAscii &&= body.every((byte) => byte < 0x80);
        const response = await forward();
        const isCount = /runtime\.queries/.test(sql) && /"data":/.test(response.body);
        return isCount && ++pollCount === 1
          ? { ...response, body: String(response.body).replace(/\[\[\d+]]/, '[[9999]]') }
          : response;
      },
    );
    t.match(await warehouse.write(args, input, { env: busyCoordinatorEnv }), {
      status: 0,
      stderr: /retains 9,999 .*waiting/,
    });
    t.ok(isAscii, 'the statements take a byte for each character');

    // This heap has capacity for eight statements at most, and the first load's five count too.
    t.match(await warehouse.write(`${args} --coordinator-heap 90 --wait 0`, input), {
      status: 1,
      stderr: /retains \d+ bulk statements.*no data was changed; load with --stage/,
    });
    t.strictSame(await warehouse.runSql('SELECT count(*), max(text), min(text) FROM %.wide'), [[130, text, text]]);
    t.strictSame(await warehouse.listTempTables(), []);
  });
}

test('directory', 'a table that is not partitioned by $pt is rejected', async (t, warehouse) => {
  await warehouse.runSql('CREATE TABLE %.plain (id bigint)');
  t.match(await warehouse.write('--table plain --partition d', formatIdStream(1)), {
    status: 1,
    stderr: /not a custom table/,
  });
});

test('directory', 'a line break is a bad row in a TEXTFILE table', async (t, warehouse) => {
  await warehouse.runSql(
    `CREATE TABLE %.text (note varchar, "$pt" varchar) WITH (format = 'TEXTFILE', partitioned_by = ARRAY['$pt'])`,
  );
  t.match(await warehouse.write('--table text --partition d', formatStream('note:string', [{ note: 'a\nb' }])), {
    status: 1,
    stderr: /contains a line break.*TEXTFILE format/,
  });
});

test('directory', 'the error for a missing schema names --table-schema', async (t, warehouse) => {
  t.match(await warehouse.write('--table t --partition d --table-schema absent', formatIdStream(1)), {
    status: 1,
    stderr: /--table-schema/,
  });
});

test('directory', 'an overwrite that cannot store its marker changes nothing', async (t, warehouse, faults) => {
  const env = await faults.interceptSubmissions(/^CREATE TABLE .*_publishing"/, async (forward) => {
    await faults.loseResponse(forward);
    return { status: 500 };
  });
  t.match(await warehouse.write(OVERWRITE, formatIdStream(4), { env }), {
    status: 1,
    stderr: /HTTP 500.*is unchanged/,
  });
  t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3] });
  t.strictSame(await warehouse.listTempTables(), []);
});
