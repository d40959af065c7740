import { skipUnlessRunning } from '../services/index.js';
import { createDatabase } from '../support/postgres.js';
import { formatStream } from '../support/records.js';
import { createTempDirectory, runShell, spawnShell, waitUntil } from '../support/shell.js';

export const postgres = skipUnlessRunning('postgres');

/** A record stream of `[id, name]` pairs. */
export const formatRows = (...pairs) =>
  formatStream(
    'id:long,name',
    pairs.map(([id, name]) => ({ id, name })),
  );

/** A database created by `setup`, with `write(args, input, table, env)` and `readRows(table)`. */
export async function createFixture(t, setup, server) {
  const database = await createDatabase(t, setup, server);
  const cwd = createTempDirectory();
  return {
    ...database,
    cwd,
    write: (args, input, table = 't', env = {}) =>
      runShell(`pg-write --table ${table} ${args}`, { env: { ...database.env, ...env }, cwd, input }),
    readRows: (table = 't') => database.sql(`select string_agg(r::text, '' order by r::text) from ${table} as r`),
  };
}

/** A fixture whose table `t` has the one row `(1,old,0)`. */
export function createTable(t, setup = '') {
  const table = 'create table t (id int primary key, name text, seen int default 9)';
  return createFixture(t, `${table}; insert into t values (1, 'old', 0); ${setup}`);
}

/** Starts `pg-write` with `input`, and withholds the `end` line until `finish` is called. */
export function startLoad({ env }, args, input) {
  const endOffset = input.lastIndexOf('["end"');
  const child = spawnShell(`pg-write ${args}`, { env });
  child.stdin.write(input.slice(0, endOffset));
  return {
    finish() {
      child.stdin.end(input.slice(endOffset));
      return child.done;
    },
  };
}

/** Waits until `count` other sessions of the database satisfy `condition` in `pg_stat_activity`. */
export function waitForSessions({ sql }, condition, count = 1) {
  const query = `select count(*) from pg_stat_activity
    where datname = current_database() and pid <> pg_backend_pid() and (${condition})`;
  return waitUntil(async () => Number(await sql(query)) >= count);
}

/** Creates a role with `grants` such as `insert on t`, and returns the variables that log in as it. */
export async function createRole(t, { name, sql }, ...grants) {
  const role = `${name}_role`;
  await sql(
    `create role ${role} login password 'secret'; ${grants.map((grant) => `grant ${grant} to ${role};`).join('')}`,
  );
  t.teardown(() => sql(`drop owned by ${role}; drop role ${role}`));
  return { PGUSER: role, PGPASSWORD: 'secret' };
}

/** SQL that creates a row-level trigger, such as `before insert on t`, with a PL/pgSQL `body`. */
export function buildTrigger(event, body) {
  return `create function on_row() returns trigger language plpgsql as $$ begin ${body}; end $$;
          create trigger on_row ${event} for each row execute function on_row();`;
}

/** SQL that creates the foreign table `name` for the table `remote`, in the database that `env` selects. */
export function buildForeignTable({ env }, name, remote) {
  return `create extension postgres_fdw;
          create server self foreign data wrapper postgres_fdw
            options (host '${env.PGHOST}', port '${env.PGPORT}', dbname '${env.PGDATABASE}');
          create user mapping for postgres server self options (user '${env.PGUSER}');
          create foreign table ${name} (id int, name text) server self options (table_name '${remote}');`;
}

export function assertSuccess(t, { status, stderr }, pattern = /wrote/) {
  t.equal(status, 0, stderr);
  t.match(stderr, pattern);
}

export function assertFailure(t, { status, stderr }, pattern, expectedStatus = 1) {
  t.equal(status, expectedStatus, stderr);
  t.match(stderr, pattern);
}
