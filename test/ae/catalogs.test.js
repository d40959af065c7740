// Loads into catalogs with other settings, all on one private Trino node.
import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { getService, skipUnlessRunning } from '../services/index.js';
import { startPrivateTrino } from '../services/trino.js';
import { formatStream } from '../support/records.js';
import { createBucket } from '../support/s3.js';
import { CREATE_TABLE, OVERWRITE } from './fault-injection.js';
import { createWarehouse, formatIdStream } from './warehouses.js';

const MAX_QUERY_LENGTH = 50_000;
const EXTERNAL_WRITES = { 'hive.non-managed-table-writes-enabled': true };
const STANDARD = { 'hive.security': 'sql-standard' };
const CATALOGS = {
  plain: {},
  external: { properties: EXTERNAL_WRITES },
  external_s3: { isOnS3: true, properties: EXTERNAL_WRITES },
  standard: { properties: STANDARD },
  standard_overwriting: { properties: { ...STANDARD, 'hive.insert-existing-partitions-behavior': 'OVERWRITE' } },
  immutable: { properties: { 'hive.immutable-partitions': true } },
  immutable_s3: { isOnS3: true, properties: { 'hive.immutable-partitions': true } },
  cached: { properties: { 'hive.file-status-cache-tables': '*', 'hive.file-status-cache-expire-time': '1h' } },
  legacy: { properties: { 'hive.security': 'legacy' } },
};

/** Rows that need several statements under `MAX_QUERY_LENGTH`. */
const LARGE_RECORDS = Array.from({ length: 60 }, (_, id) => ({ id, text: 'x'.repeat(2000) }));
const LARGE_INPUT = formatStream('id:long,text:string', LARGE_RECORDS);
const LARGE_IDS = LARGE_RECORDS.map(({ id }) => id);

t.test('a private Trino', skipUnlessRunning('trino', 'minio'), async (t) => {
  const trino = await startPrivateTrino({
    minio: getService('minio'),
    catalogs: CATALOGS,
    config: { 'query.max-length': MAX_QUERY_LENGTH },
  });
  t.teardown(trino.stop);

  /** `admin` is the same schema through a catalog without restrictions. */
  function testCatalog(catalog, title, body) {
    return t.test(`${catalog}: ${title}`, async (t) => {
      const admin = await createWarehouse(
        { catalog: CATALOGS[catalog].isOnS3 ? 'external_s3' : 'external', route: 'sql' },
        trino.server,
      );
      const write = (args, input) => admin.write(`--catalog ${catalog} ${args}`, input);
      const load = (args, input) => admin.load(`--catalog ${catalog} ${args}`, input);
      await body(t, { admin, write, load });
    });
  }

  async function createExternalTable(t, admin, catalog) {
    let location = `file://${join(admin.cwd, 'external')}`;
    if (CATALOGS[catalog].isOnS3) location = `${(await createBucket(t, { 't/_started': '' })).url}/t`;
    else mkdirSync(new URL(location));
    await admin.runSql(
      `CREATE TABLE %.t (id bigint, "$pt" varchar) WITH (partitioned_by = ARRAY['$pt'], external_location = '${location}')`,
    );
    await admin.runSql(`INSERT INTO %.t VALUES (1, 'd'), (2, 'd')`);
  }

  for (const catalog of ['plain', 'external_s3']) {
    await testCatalog(catalog, 'an overwrite of an external table is rejected', async (t, { admin, write, load }) => {
      await createExternalTable(t, admin, catalog);
      t.match(await write(OVERWRITE, formatIdStream(4, 5)), { status: 1, stderr: /external table t .*is unchanged/ });
      await load('--table t --finish');
      t.strictSame(await admin.getIdsByPartition('t'), { d: [1, 2] });
      t.strictSame(await admin.listTempTables(), []);
    });
  }

  await testCatalog(
    'external',
    'an external table is overwritten in a transaction',
    async (t, { admin, write, load }) => {
      await createExternalTable(t, admin, 'external');
      await load(OVERWRITE, formatIdStream(4, 5));
      t.match(await write(`${OVERWRITE} --allow-empty`, formatIdStream()), { status: 1, stderr: /external table/ });
      t.strictSame(await admin.getIdsByPartition('t'), { d: [4, 5] });
    },
  );

  await testCatalog('plain', 'an overwrite of a table with a footer count is rejected', async (t, { admin, write }) => {
    await admin.runSql(
      `CREATE TABLE %.t (id bigint, "$pt" varchar) WITH (partitioned_by = ARRAY['$pt'], format = 'TEXTFILE', skip_footer_line_count = 1)`,
    );
    const directory = join(trino.directory, 'warehouse', admin.schema, 't/$pt=d');
    mkdirSync(directory);
    writeFileSync(join(directory, 'rows'), '1\n2\nfooter\n');
    await admin.runSql(`CALL external.system.sync_partition_metadata('${admin.schema}', 't', 'ADD')`);
    t.match(await write(OVERWRITE, formatIdStream(4, 5)), { status: 1, stderr: /footer/ });
    t.strictSame(await admin.getIdsByPartition('t'), { d: [1, 2] });
    t.strictSame(await admin.listTempTables(), []);
  });

  await testCatalog(
    'standard',
    'a user who may not set session properties appends and overwrites',
    async (t, { admin, load }) => {
      for (const id of [1, 2]) await load('--table t --partition d', formatIdStream(id));
      t.strictSame(await admin.getIdsByPartition('t'), { d: [1, 2] });
      await load(OVERWRITE, formatIdStream(3));
      t.strictSame(await admin.getIdsByPartition('t'), { d: [3] });
      t.strictSame(await admin.listTempTables(), []);
    },
  );

  for (const catalog of ['immutable', 'immutable_s3', 'standard_overwriting']) {
    await testCatalog(
      catalog,
      'an overwrite succeeds, and an append to existing rows is rejected',
      async (t, { admin, write, load }) => {
        await load('--table t --partition d', formatStream('id:long,text:string', [{ id: -1, text: 'old' }]));
        await load(OVERWRITE, LARGE_INPUT);
        t.match(await write('--table t --partition d', formatIdStream(99)), {
          status: 1,
          stderr: /cannot append.*is unchanged/,
        });
        t.strictSame(await admin.getIdsByPartition('t'), { d: LARGE_IDS });
        t.strictSame(await admin.listTempTables(), []);
      },
    );
  }

  await testCatalog(
    'legacy',
    'a user who may not drop tables is rejected before any change',
    async (t, { admin, write }) => {
      await admin.runSql(CREATE_TABLE);
      t.match(await write(OVERWRITE, formatIdStream(4)), {
        status: 1,
        stderr: /user ta lacks the DROP TABLE privilege/,
      });
      t.strictSame(await admin.getIdsByPartition('t'), { d: [1, 2, 3] });
      t.strictSame(await admin.listTables(), ['t']);
    },
  );

  for (const catalog of ['standard', 'cached']) {
    await testCatalog(catalog, 'by default, queries see each load at once', async (t, { admin, load }) => {
      const queryIds = async () =>
        (await admin.runSql(`SELECT id FROM ${catalog}.${admin.schema}.t ORDER BY 1`)).flat();
      await load('--table t --partition d --route auto', formatIdStream(1));
      t.strictSame(await queryIds(), [1]);
      await load(`${OVERWRITE} --route auto`, formatIdStream(...LARGE_IDS));
      t.strictSame(await queryIds(), LARGE_IDS);
      await load('--table t --partition d --route auto', formatIdStream(99));
      t.strictSame(await queryIds(), [...LARGE_IDS, 99]);
    });
  }

  await testCatalog('cached', 'a query that listed a large file never reads its replacement', async (t, { admin }) => {
    // The cache stands for a query that has listed the file and not yet opened it.
    const count = () => admin.runSql(`SELECT count(*) FROM cached.${admin.schema}.t`);
    const records = Array.from({ length: 5000 }, () => ({ text: randomBytes(1000).toString('base64') }));
    const load = (rows) => admin.load(`${OVERWRITE} --route files`, formatStream('text:string', rows));
    await load(records);
    t.strictSame(await count(), [[5000]]);
    await load(records.slice(10));
    await t.rejects(count(), /Incorrect file size/);
    t.strictSame(await admin.runSql('SELECT count(DISTINCT text) FROM %.t'), [[4990]]);
  });

  await testCatalog('immutable', 'no file is moved into a partition that has rows', async (t, { admin, write }) => {
    await admin.load('--table t --partition d', formatIdStream(1));
    t.match(await write('--table t --partition d --route files', formatIdStream(2)), {
      status: 1,
      stderr: /cannot append/,
    });
  });

  await testCatalog('plain', 'a server in UTC reads timestamps back exactly', async (t, { admin, load }) => {
    const records = ['0001-01-01T00:00:00.001', '1582-10-10T12:00:00.5', '1988-04-17T02:30:00.123456'].map((at) => ({
      at,
    }));
    for (const route of ['files', 'sql']) {
      await load(`--table t --partition ${route} --route ${route}`, formatStream('at:timestamp', records));
    }
    t.strictSame(await admin.queryRecords('SELECT at FROM t ORDER BY "$pt", at'), [...records, ...records]);
  });

  await testCatalog('plain', 'statements shrink to fit query.max-length', async (t, { admin, load }) => {
    await load('--table t --partition d', LARGE_INPUT);
    t.strictSame(await admin.getIdsByPartition('t'), { d: LARGE_IDS });
  });

  await testCatalog('plain', 'a row longer than query.max-length names --stage', async (t, { admin, write }) => {
    const input = formatStream('text:string', [{ text: 'small' }, { text: 'x'.repeat(MAX_QUERY_LENGTH) }]);
    t.match(await write('--table t --partition d', input), { status: 1, stderr: /a row of 50,002 bytes .*--stage/ });
    t.strictSame(await admin.listTables(), []);
  });
});
