/** The queries with which an incremental read is planned. */
import { type OpenTransaction, TRANSITION_MARGIN_SECONDS } from '../../../sql/incremental/server.js';
import type { CursorConnection } from '../../../sql/incremental/sharded-source.js';
import type { ConnectionConfig } from '../connection/config.js';
import { Session, type SessionOptions } from '../connection/session.js';
import { DIALECT } from '../dialect.js';
import { toPostgresColumn } from '../types.js';
import { createTablePlanner } from './table-planner.js';

const FIRST_USER_OID = 16_384;

const CLOCK_SQL = `
  select extract(epoch from now), extract(timezone from now),
         extract(timezone from now - margin), extract(timezone from now + margin)
  from (select clock_timestamp() as now, interval '${TRANSITION_MARGIN_SECONDS} s' as margin) as clock`;

/**
 * This session's own locks name the tables behind its views and queries. Every user sees all locks, but the start of
 * another user's transaction needs pg_read_all_stats. Autovacuum has no user, and a prepared transaction has no pid.
 */
const TRANSACTIONS_SQL = `
  with locks as (select * from pg_locks)
  select virtualtransaction, extract(epoch from clock_timestamp() - min(xact_start)),
         bool_or(mode = 'RowExclusiveLock' and relation >= ${FIRST_USER_OID}
                 and (database, relation) in (select database, relation from locks where pid = pg_backend_pid()))
  from locks left join pg_stat_activity using (pid)
  where pid is null or (pid <> pg_backend_pid() and datname = current_database() and usesysid is not null)
  group by 1`;

export async function openCursorConnection(
  configs: readonly ConnectionConfig[],
  options: SessionOptions,
): Promise<CursorConnection<ConnectionConfig>> {
  await using cleanup = new AsyncDisposableStack();
  const session = cleanup.use(await Session.open(configs, 'begin isolation level read committed, read only', options));
  const namespace = (await session.queryValue('select current_schema()')) ?? '';
  const planner = createTablePlanner(session);
  const { config } = session.connection;
  // The first URL names the source, so that a failover to another keeps the state.
  const { host, port, dbname } = { ...config, ...configs[0] };
  cleanup.move();
  return {
    config,
    dialect: DIALECT,
    name: `${host}:${port}/${dbname}`,
    namespace,
    resolveFromItem: (name) => planner.resolveFromItem(name),
    describeColumns: async (sql) => (await session.describe(sql)).map((field) => toPostgresColumn(field)),
    queryRow: async (sql) => (await session.execute(sql))[0],
    async readClock() {
      const [epochSeconds, offset, before, after] = (await session.query(CLOCK_SQL))[0].map(Number);
      return { epochSeconds, offset, nearbyOffsets: [before, after] };
    },
    listOpenTransactions: async () =>
      (await session.query(TRANSACTIONS_SQL)).map(([id, age, isWriting]): OpenTransaction => ({
        id: id!,
        ageSeconds: age === null ? undefined : Number(age),
        isWriting: isWriting === 't',
      })),
    [Symbol.asyncDispose]: () => session.close(),
  };
}
