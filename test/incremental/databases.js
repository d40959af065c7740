// PostgreSQL and MySQL behind one interface, with connections that can keep a transaction open.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { getService } from '../services/index.js';
import { createMysqlDatabase } from '../support/mysql.js';
import { createDatabase } from '../support/postgres.js';
import { parseStream } from '../support/records.js';
import { createTempDirectory, getStdout, runShell } from '../support/shell.js';

async function connectToPostgres({ url }) {
  const client = new pg.Client(url);
  await client.connect();
  return { query: async (sql) => (await client.query(sql)).rows, close: () => client.end() };
}

async function connectToMysql({ name, server: { host, port, user, password } }) {
  const client = await mysql.createConnection({
    charset: 'utf8mb4',
    host,
    port,
    user,
    password,
    database: name,
    multipleStatements: true,
  });
  return { query: async (sql) => (await client.query(sql))[0], close: () => client.end() };
}

const createMysqlEngine = (service) => ({
  prefix: 'mysql',
  timestampType: 'datetime(6)',
  service,
  createDatabase: (t, setup) => createMysqlDatabase(t, setup, getService(service)),
  connect: connectToMysql,
});

export const ENGINES = {
  PostgreSQL: {
    prefix: 'pg',
    timestampType: 'timestamp',
    service: 'postgres',
    createDatabase,
    connect: connectToPostgres,
  },
  MySQL: createMysqlEngine('mysql'),
  'MySQL 5.7': createMysqlEngine('mysql57'),
};

/**
 * Functions that run a reader with `--state state.json` in the directory `cwd`. `loadIds(args)` loads an increment,
 * advances the state, and returns the sorted values of `id`. `read(args)` runs only the reader.
 */
export function createLoader(reader, { cwd = createTempDirectory(), env } = {}) {
  return {
    cwd,
    run: (script) => runShell(script, { cwd, env }),
    read: (args) => runShell(`${reader} ${args} --state state.json`, { cwd, env }),
    async loadIds(args) {
      // The writer accepts repeated rows only in a mode that merges them, so the stream is given as if it had none.
      const stream = await getStdout(`${reader} ${args} --state state.json`, { cwd, env });
      const input = stream.replaceAll(/,"repeats":"(?:[^"\\]|\\.)*"/g, '');
      await getStdout("file-write 'out/*.jsonl' --mode append --state state.json", { cwd, input });
      return parseStream(stream)
        .records.map(({ id }) => Number(id))
        .sort((first, second) => first - second);
    },
    readState: () => JSON.parse(readFileSync(join(cwd, 'state.json'), 'utf8')),
  };
}

/** A database with `setup`, a loader for its reader, and `openConnection()`. */
export async function createSource(t, engine, setup) {
  const database = await engine.createDatabase(t, setup);
  return {
    ...database,
    ...createLoader(`${engine.prefix}-read`, { env: database.env }),
    async openConnection() {
      const connection = await engine.connect(database);
      t.teardown(connection.close);
      return connection;
    },
  };
}
