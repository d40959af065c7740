// The tests that every warehouse must pass.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatStream, splitLines } from '../support/records.js';
import { getStdout, quoteShellWord, waitUntil } from '../support/shell.js';
import { addPartitionTests, addSchemaTests, addUpsertTests } from './load-modes-suite.js';
import { createWarehouse, formatIdStream, WAREHOUSE_CONFIGS } from './warehouses.js';

const TEXTS = [
  '',
  null,
  '\\N',
  'line\nbreak\r\ttab \x01 \x02n \x02\x02e back\\slash o\'x "q" $(x) `y` \u2028 中😀 \0',
  '\ufeff',
  ' padded ',
  "'); DROP TABLE t; --",
];

/** Every type at its extremes, in the representation that `ae-read` returns. */
function createAllTypesInput(timeDigits) {
  const columns =
    'id:long,big:long,wide:decimal(38,10),ratio:double,flag:bool,day:date,at:timestamp,raw:bytes,#Te"xt:string';
  const longs = ['9223372036854775807', '-9223372036854775808', '9007199254740993', 0, null, -1, 1];
  const records = TEXTS.map((text, id) => ({
    id,
    big: longs[id],
    wide: ['9999999999999999999999999999.9999999999', '-1234567890123456.0000000001', 0.5][id] ?? null,
    ratio: ['NaN', 'Infinity', '-Infinity', 1.7976931348623157e308, 5e-324, 0.1][id] ?? null,
    flag: [true, false][id] ?? null,
    day: ['0001-01-01', '9999-12-31', '1988-07-01'][id] ?? null,
    at:
      [`2024-03-10T02:30:09.${'123456789'.slice(0, timeDigits)}`, '1969-12-31T23:59:58.501', '9999-12-31T23:59:59.999'][
        id
      ] ?? null,
    raw: ['AAH/Cg0=', ''][id] ?? null,
    '#te"xt': text,
  }));
  return { records, input: formatStream(columns.replace('#Te"xt', JSON.stringify('#te"xt')), records) };
}

/** A cluster passes it by both routes. */
export function runSharedSuite(t, name, options) {
  const config = WAREHOUSE_CONFIGS[name];
  for (const route of config.server ? ['files', 'sql'] : [undefined]) addTests(t, { ...config, route }, options);
}

function addTests(t, config, { createStage } = {}) {
  const prefix = config.route ? `--route ${config.route}: ` : '';
  const test = (title, body) =>
    t.test(prefix + title, { ...config.testOptions }, async (t) => body(t, await createWarehouse(config)));

  test('every type is stored unchanged, by each kind of staging and in any time zone', async (t, warehouse) => {
    const { records, input } = createAllTypesInput(config.timeDigits);
    const { location, env, listFiles } = (await createStage?.(t)) ?? {
      location: join(warehouse.cwd, 'a stage'),
      listFiles: () => (existsSync(location) ? readdirSync(location) : []),
    };
    const columns = Object.keys(records[0]).map((name) => `"${name.replace('"', '""')}"`);
    const partition = `a/b='c" %2F:`;
    const copySql = `SELECT ${columns} FROM t WHERE "$pt" = 'files';`;
    await getStdout(
      `rec-filter jq -c . | ae-table-write --table t --partition ${quoteShellWord(partition)}`,
      warehouse.getShellOptions({ input, env: { TZ: 'America/Los_Angeles' } }),
    );
    await warehouse.load(`--table t --partition files --route files --stage ${quoteShellWord(location)}`, input, {
      env,
    });
    const { status, stderr } = await warehouse.write(
      `--table t --partition query --from-sql ${quoteShellWord(copySql)}`,
    );
    t.equal(status, 0, stderr);
    t.notMatch(stderr, 'pass through');

    const actualRecords = await warehouse.queryRecords('SELECT * FROM t ORDER BY "$pt", id');
    t.strictSame(
      actualRecords,
      [partition, 'files', 'query'].flatMap(($pt) => records.map((record) => ({ ...record, $pt }))),
    );
    t.strictSame(await warehouse.listTempTables(), []);
    t.strictSame(await listFiles(), []);
  });

  test('overwrite replaces one partition, and needs --allow-empty to empty it', async (t, warehouse) => {
    await warehouse.load('--table t --partition d2', formatIdStream(9));
    await warehouse.load('--table t --partition d1', formatIdStream(1));
    await warehouse.load('--table t --partition d1', formatIdStream(2, 3));
    t.strictSame(await warehouse.getIdsByPartition('t'), { d1: [1, 2, 3], d2: [9] });
    for (const id of [4, 5]) {
      await warehouse.load('--table t --partition d1 --mode overwrite', formatIdStream(id));
      t.strictSame(await warehouse.getIdsByPartition('t'), { d1: [id], d2: [9] });
    }
    t.match(await warehouse.write('--table t --partition d1 --mode overwrite', formatIdStream()), {
      status: 1,
      stderr: /--allow-empty/,
    });
    t.strictSame(await warehouse.getIdsByPartition('t'), { d1: [5], d2: [9] });
    await warehouse.load('--table t --partition d1 --mode overwrite --allow-empty', formatIdStream());
    t.strictSame(await warehouse.getIdsByPartition('t'), { d2: [9] });
    t.strictSame(await warehouse.listTempTables(), []);
  });

  test('a killed reader or a bad row leaves the old rows, and creates no table', async (t, warehouse) => {
    const overwrite = '--table t --partition d --mode overwrite';
    await warehouse.load(overwrite, formatIdStream(1, 2, 3));
    const killedPipeline = `sh -c 'cat; kill -9 $$' | ae-table-write`;
    const truncatedInput = formatStream('id:long', [{ id: 7 }], { end: null });
    t.match(await warehouse.runShell(`${killedPipeline} ${overwrite}`, { input: truncatedInput }), { status: 3 });
    t.match(
      await warehouse.runShell(`${killedPipeline} --table not_created --partition d`, { input: truncatedInput }),
      { status: 3 },
    );
    t.match(await warehouse.write(overwrite, ''), { status: 3 });
    const bad = formatStream('id:string', [{ id: '1' }, { id: '2' }, { id: 'oops' }]);
    t.match(await warehouse.write(overwrite, bad), { status: 1, stderr: /row 3.*column id: "oops" is not a long/ });
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [1, 2, 3] });
    t.strictSame(await warehouse.listTables(), ['t']);
  });

  test('an overwrite that is staged in several statements stores every row', async (t, warehouse) => {
    const text = "é'".repeat(250);
    const input = formatStream(
      'id:long,text:string',
      Array.from({ length: 3000 }, (_, id) => ({ id, text })),
    );
    await warehouse.load('--table t --partition d', formatStream('id:long,text:string', [{ id: -1, text: 'old' }]));
    await warehouse.load('--table t --partition d --mode overwrite', input);
    const totals = 'SELECT count(*) AS n, sum(id) AS ids, min(text) AS low, max(text) AS high FROM t';
    t.strictSame(await warehouse.queryRecords(totals), [{ n: 3000, ids: 4498500, low: text, high: text }]);
  });

  test("declared types use DataX's conversions, and later loads must match the table's columns and appid", async (t, warehouse) => {
    const types =
      'a:tinyint,b:smallint,c:int,d:float,e:varchar(3),f:char(2),g:string,h:string,i:timestamp,j:decimal(4,1)';
    const stream = 'p:long,q:string,r:bool,s:long,t:string,u:string,v:timestamp,w:bool,x:string,y:double';
    const validRecord = {
      p: -128,
      q: '32767',
      r: true,
      s: 5,
      t: '中文字',
      u: 'ab',
      v: '2020-01-01T08:08:08',
      w: true,
      x: '2020-01-02 03:04:05.678',
      y: 1.25,
    };
    const bad = [{ p: 128 }, { t: 'long' }, { x: '12000-01-01' }, { x: '1969-12-31 23:59:59.5' }, { y: 'NaN' }];
    const { stderr } = await warehouse.write(
      `--table T --partition d --appid one --by-position --columns ${quoteShellWord(types)} --max-errors 5 --rejects bad`,
      formatStream(stream, [validRecord, ...bad.map((change) => ({ ...validRecord, ...change }))]),
    );
    t.match(stderr, /wrote 1 row .*6 read, 5 rejected/);
    const rejects = splitLines(readFileSync(join(warehouse.cwd, 'bad'), 'utf8')).map((line) => JSON.parse(line).column);
    t.strictSame(rejects.sort(), ['a', 'e', 'i', 'i', 'j']);

    const extraColumnInput = formatStream('c:long,extra:string', [{ c: 2, extra: 'new' }]);
    t.match(await warehouse.write('--table t --partition d --appid two', extraColumnInput), {
      status: 1,
      stderr: /another project/,
    });
    t.match(await warehouse.write('--table t --partition d --appid one', extraColumnInput), {
      status: 1,
      stderr: /no column extra: this load has c:integer,extra:varchar; the table has a:tinyint,.*--add-columns/,
    });
    await warehouse.load('--table t --partition e --appid one --add-columns', extraColumnInput);
    const firstRecord = {
      a: -128,
      b: 32767,
      c: 1,
      d: 5,
      e: '中文字',
      f: 'ab',
      g: '2020-01-01 08:08:08',
      h: 'true',
      i: '2020-01-02T03:04:05.678',
      j: 1.3,
      extra: null,
    };
    const secondRecord = {
      ...Object.fromEntries(Object.keys(firstRecord).map((name) => [name, null])),
      c: 2,
      extra: 'new',
    };
    t.strictSame(await warehouse.queryRecords('SELECT * FROM t ORDER BY c'), [
      { ...firstRecord, $pt: 'd' },
      { ...secondRecord, $pt: 'e' },
    ]);
  });

  test('concurrent loads create one table, and publish to one partition in sequence', async (t, warehouse) => {
    await Promise.all([
      ...[1, 2].map((id) => warehouse.load(`--table t --partition own${id}`, formatIdStream(id))),
      ...[1, 2].map((id) => warehouse.load('--table t --partition added', formatIdStream(id))),
      ...[10, 20, 30].map((id) =>
        warehouse.load('--table t --partition contended --mode overwrite', formatIdStream(id, id + 1)),
      ),
    ]);
    const { contended, ...otherPartitions } = await warehouse.getIdsByPartition('t');
    t.strictSame(otherPartitions, { own1: [1], own2: [2], added: [1, 2] });
    t.match(String(contended), /^(10,11|20,21|30,31)$/);
    t.strictSame(await warehouse.listTempTables(), []);
  });

  test("a killed run's staging is dropped after its lease expires, and a live run's is kept", async (t, warehouse) => {
    const unterminatedInput = formatStream('id:long', [{ id: 1 }], { end: null });
    const isStaging = (name) => /_(lines|parquet)$/.test(name);
    const [killed, live] = ['killed', 'live'].map((name) =>
      warehouse.startWriter(`--table t --partition ${name} --lease 6`),
    );
    for (const writer of [killed, live]) writer.stdin.write(unterminatedInput);
    await waitUntil(async () => (await warehouse.listTempTables()).filter(isStaging).length === 2);
    killed.kill('SIGKILL');
    await sleep(6500);
    await warehouse.load('--table other --partition d', formatIdStream(1));
    t.equal((await warehouse.listTempTables()).filter(isStaging).length, 1);

    live.stdin.end('["end",{"records":1}]\n');
    t.match(await live.done, { status: 0 });
    t.strictSame(await warehouse.getIdsByPartition('t'), { live: [1] });
    t.strictSame(await warehouse.listTempTables(), []);
  });

  test('a table can be overwritten from itself, and --from-sql converts values as a pipe does', async (t, warehouse) => {
    await warehouse.load('--table t --partition d', formatIdStream(1, 2));
    await getStdout(
      `ae-read --sql 'SELECT id * 10 AS id FROM t' | ae-table-write --table t --partition d --mode overwrite`,
      warehouse.getShellOptions(),
    );
    t.strictSame(await warehouse.getIdsByPartition('t'), { d: [10, 20] });

    const sql = quoteShellWord("SELECT CAST(id AS varchar) AS id, TIMESTAMP '2020-01-01 08:08:08.000' AS seen FROM t");
    const { stderr } = await warehouse.write(`--table u --partition d --columns id:int,seen:string --from-sql ${sql}`);
    t.match(stderr, /pass through this machine, because column id/);
    t.strictSame(
      await warehouse.queryRecords('SELECT id, seen FROM u ORDER BY 1'),
      [10, 20].map((id) => ({ id, seen: '2020-01-01 08:08:08' })),
    );

    const unsafeTimeSql = quoteShellWord("SELECT TIMESTAMP '1969-12-31 23:59:59.500' AS seen");
    t.match(await warehouse.write(`--table v --partition d --from-sql ${unsafeTimeSql}`), {
      status: 1,
      stderr: /column seen cannot be stored/,
    });
  });

  addPartitionTests(test);
  addUpsertTests(test, createAllTypesInput(config.timeDigits));
  addSchemaTests(test, { canWiden: !config.server });
}
