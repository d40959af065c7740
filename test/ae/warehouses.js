// The warehouses behind one interface. Each call gives a test its own schema.
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { getService, runSql, skipUnlessRunning } from '../services/index.js';
import { startHttpProxy } from '../support/proxy.js';
import { formatStream, splitLines } from '../support/records.js';
import { createTempDirectory, getStdout, quoteShellWord, runShell, spawnShell } from '../support/shell.js';

/** `testOptions` makes tap skip a test unless the warehouse's services are running. */
export const WAREHOUSE_CONFIGS = {
  directory: { server: 'trino', catalog: 'hive', testOptions: skipUnlessRunning('trino'), timeDigits: 9 },
  minio: { server: 'trino', catalog: 'lake', testOptions: skipUnlessRunning('trino', 'minio'), timeDigits: 9 },
  hdfs: { server: 'trino', catalog: 'hdfs', testOptions: skipUnlessRunning('trino', 'hdfs'), timeDigits: 9 },
  presto: { server: 'presto', catalog: 'hive', testOptions: skipUnlessRunning('presto'), timeDigits: 3 },
  embedded: { testOptions: {}, timeDigits: 6 },
};

/** The same warehouses, where every load takes `route`. */
const withRoute = (route) =>
  Object.fromEntries(Object.entries(WAREHOUSE_CONFIGS).map(([name, config]) => [name, { ...config, route }]));
export const SQL_ROUTE_CONFIGS = withRoute('sql');
export const FILE_ROUTE_CONFIGS = withRoute('files');

/** The variables by which a load reaches the storage of `catalog`. */
function getStorageEnv(catalog) {
  if (catalog === 'hdfs') return { WEBHDFS_URL: getService('hdfs').webhdfsUrl };
  if (catalog !== 'lake') return {};
  const { endpoint, region, accessKeyId, secretAccessKey } = getService('minio');
  return {
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: region,
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
  };
}

/** A complete stream of one column, `id`. */
export const formatIdStream = (...ids) =>
  formatStream(
    'id:long',
    ids.map((id) => ({ id })),
  );

export async function createWarehouse(config, address = config.server && getService(config.server).server) {
  const cwd = createTempDirectory();
  const schema = address ? `test_${randomBytes(6).toString('hex')}` : 'temp';
  const env = { AE_SERVER: address ?? 'local:warehouse', AE_SCHEMA: schema, AE_TABLE_SCHEMA: schema };
  if (address) {
    Object.assign(env, { AE_CATALOG: config.catalog, AE_ROUTE: config.route ?? 'auto' }, getStorageEnv(config.catalog));
    await runSql(address, `CREATE SCHEMA ${config.catalog}.${schema}`);
  }
  const getShellOptions = (overrides = {}) => ({ cwd, ...overrides, env: { ...env, ...overrides.env } });
  const warehouse = {
    cwd,
    env,
    schema,
    getShellOptions,
    runShell: (script, overrides) => runShell(script, getShellOptions(overrides)),
    /** Runs the writer, and returns its exit status and output. */
    write: (args, input, overrides) => runShell(`ae-table-write ${args}`, getShellOptions({ input, ...overrides })),
    /** Runs the writer, and throws unless it exits 0. */
    load: (args, input, overrides) => getStdout(`ae-table-write ${args}`, getShellOptions({ input, ...overrides })),
    startWriter: (args, overrides) => spawnShell(`exec ae-table-write ${args}`, getShellOptions(overrides)),
    async queryRecords(sql) {
      const stdout = await getStdout(`ae-read --plain --sql ${quoteShellWord(sql)}`, getShellOptions());
      return splitLines(stdout).map((line) => JSON.parse(line));
    },
    /** Runs a statement on a cluster, bypassing the code under test. `%` is replaced by the schema. */
    runSql: (sql) => runSql(address, sql.replaceAll('%', `${config.catalog}.${schema}`)),
    /** The sorted ids in each partition of `table`. */
    async getIdsByPartition(table) {
      const rows = address
        ? await warehouse.runSql(`SELECT "$pt", id FROM %.${table} ORDER BY 2`)
        : (await warehouse.queryRecords(`SELECT "$pt", id FROM ${table} ORDER BY 2`)).map(Object.values);
      const partitions = {};
      for (const [partition, id] of rows) (partitions[partition] ??= []).push(id);
      return partitions;
    },
    async listTables() {
      if (address) return (await warehouse.runSql('SHOW TABLES FROM %')).flat();
      const directory = join(cwd, 'warehouse', schema);
      return existsSync(directory) ? readdirSync(directory) : [];
    },
    listTempTables: async () => (await warehouse.listTables()).filter((name) => name.startsWith('datax_pipes_')),
  };
  return warehouse;
}

/**
 * Starts a proxy in front of a cluster, and returns the `env` that selects it. `handleRequest(request, forward)` is as
 * for `startHttpProxy`, and each request also has `sql`, the statement that it submits or polls.
 */
export async function startClusterProxy(t, server, handleRequest) {
  const sqlByQueryId = new Map();
  const { port } = await startHttpProxy(t, getService(server), (request, forward) => {
    const queryId = /\d{8}_\d{6}_\d+_\w+/.exec(request.url)?.[0];
    const sql = request.method === 'POST' ? request.body.toString() : (sqlByQueryId.get(queryId) ?? '');
    return handleRequest({ ...request, sql }, async () => {
      const response = await forward();
      if (request.method === 'POST' && response.status === 200) sqlByQueryId.set(JSON.parse(response.body).id, sql);
      return response;
    });
  });
  return { AE_SERVER: `127.0.0.1:${port}` };
}

/** Polls a submitted statement until it ends, as its client would. */
export async function runToEnd(server, response) {
  const headers = { 'X-Trino-User': 'ta', 'X-Presto-User': 'ta' };
  for (let page = JSON.parse(response.body); page.nextUri;) {
    const { pathname, search } = new URL(page.nextUri);
    page = await (await fetch(`http://${getService(server).server}${pathname}${search}`, { headers })).json();
  }
}
