// Every writer, with the way to read back what it stored.
import { readdirSync } from 'node:fs';
import { createWarehouse, FILE_ROUTE_CONFIGS, SQL_ROUTE_CONFIGS, WAREHOUSE_CONFIGS } from '../ae/warehouses.js';
import { getService, skipUnlessRunning } from '../services/index.js';
import { createMysqlDatabase } from './mysql.js';
import { createHdfsDirectory, startHdfsGateway } from './hdfs.js';
import { createDatabase } from './postgres.js';
import { createBucket } from './s3.js';
import { createTempDirectory } from './shell.js';

const listHiddenFiles = (cwd) => readdirSync(cwd).filter((name) => name.startsWith('.'));

const warehouse = (kind) => ({
  needs: { ...kind.testOptions },
  isSlow: Boolean(kind.server),
  server: kind.server && (() => getService(kind.server)),
  protocol: 'http',
  getProxyEnv: (port) => ({ AE_SERVER: `127.0.0.1:${port}` }),
  timeoutArgs: '--timeout 9',
  async open(t, names) {
    const { cwd, env, listTempTables } = await createWarehouse(kind);
    const append = `ae-table-write --table t --partition p --lease ${kind.server ? 10 : 3}`;
    return {
      cwd,
      env,
      append,
      write: `${append} --mode overwrite`,
      finish: 'ae-table-write --table t --finish',
      read: `ae-read --sql 'select ${names} from t'`,
      listTempArtifacts: listTempTables,
    };
  },
});

/** A warehouse whose `server` is its storage, that of the connector `storageName`. Its reader never contacts that. */
const withProxiedStorage = (kind, storageName) => ({
  ...warehouse(kind),
  server: (t) => CONNECTORS[storageName].server(t),
  getProxyEnv: (port) => CONNECTORS[storageName].getProxyEnv(port),
  isWriteOnlyServer: true,
});

/**
 * `open(t, names, columns)` gives a new destination for these columns: `cwd` and `env`, the commands that `write` over it
 * and `read` it, perhaps ones that `append` to it and `finish` a broken load, and its `listTempArtifacts()`. A connector with a
 * `server()` says which `protocol` that speaks, which variables lead through a proxy, and how to shorten its waits.
 */
export const CONNECTORS = {
  'stream-write': {
    needs: {},
    open(t, names, columns) {
      const cwd = createTempDirectory();
      const read = `rec-frame --columns '${columns}' cat out`;
      return {
        cwd,
        write: 'stream-write --format json --output out',
        read,
        listTempArtifacts: () => listHiddenFiles(cwd),
      };
    },
  },
  file: {
    needs: {},
    open(t, names, columns) {
      const cwd = createTempDirectory();
      const read = `file-read 'part-*' --header --columns '${columns}'`;
      return { cwd, write: "file-write 'part-*.csv.gz' --header", read, listTempArtifacts: () => listHiddenFiles(cwd) };
    },
  },
  s3: {
    needs: skipUnlessRunning('minio'),
    server: () => getService('minio'),
    protocol: 'http',
    getProxyEnv: (port) => ({ AWS_ENDPOINT_URL: `http://127.0.0.1:${port}` }),
    timeoutArgs: '--timeout 1',
    async open(t, names, columns) {
      const { env, url, countUploads } = await createBucket(t);
      const read = `s3-read ${url}/out.csv --header --columns '${columns}'`;
      return {
        env,
        write: `s3-write ${url}/out.csv --header`,
        read,
        listTempArtifacts: async () => Array(await countUploads('out.csv')),
      };
    },
  },
  hdfs: {
    needs: skipUnlessRunning('hdfs'),
    server: startHdfsGateway,
    protocol: 'http',
    getProxyEnv: (port) => ({ WEBHDFS_URL: `http://127.0.0.1:${port}` }),
    timeoutArgs: '--timeout 2',
    async open(t, names, columns) {
      const { env, url, listNames } = await createHdfsDirectory(t);
      const write = `hdfs-write '${url}/part-*.csv' --header`;
      return {
        env,
        write,
        append: `${write} --mode append`,
        read: `hdfs-read ${url} --header --columns '${columns}'`,
        listTempArtifacts: async () => (await listNames()).filter((name) => name.startsWith('.')),
      };
    },
  },
  postgres: {
    needs: skipUnlessRunning('postgres'),
    server: () => getService('postgres'),
    protocol: 'tcp',
    getProxyEnv: (port) => ({ PGPORT: port, PGCONNECT_TIMEOUT: 2 }),
    timeoutArgs: '--timeout 1',
    async open(t) {
      const { env, sql } = await createDatabase(t);
      const listTempArtifacts = async () =>
        (await sql("select tablename from pg_tables where schemaname = 'public' and tablename <> 't'")).match(/.+/g) ??
        [];
      const append = 'pg-write --table t --create';
      return { env, append, write: `${append} --mode overwrite`, read: 'pg-read --table t', listTempArtifacts };
    },
  },
  mysql: {
    needs: skipUnlessRunning('mysql'),
    server: () => getService('mysql'),
    protocol: 'tcp',
    getProxyEnv: (port) => ({ MYSQL_TCP_PORT: port }),
    timeoutArgs: '--timeout 1',
    async open(t) {
      const { env, sql } = await createMysqlDatabase(t);
      const listTempArtifacts = async () => (await sql('show tables')).split('\n').filter((name) => name !== 't');
      const append = 'mysql-write --table t --create';
      return { env, append, write: `${append} --mode overwrite`, read: 'mysql-read --table t', listTempArtifacts };
    },
  },
  'embedded AE': warehouse(WAREHOUSE_CONFIGS.embedded),
  'Trino on a directory': warehouse(WAREHOUSE_CONFIGS.directory),
  'Trino on MinIO': withProxiedStorage(FILE_ROUTE_CONFIGS.minio, 's3'),
  'Trino on HDFS': withProxiedStorage(FILE_ROUTE_CONFIGS.hdfs, 'hdfs'),
  'Trino on MinIO, by SQL': { ...warehouse(SQL_ROUTE_CONFIGS.minio), canBeLeftEmpty: true },
  Presto: warehouse(WAREHOUSE_CONFIGS.presto),
};
