/** The queries with which an incremental read is planned. */
import { type OpenTransaction, TRANSITION_MARGIN_SECONDS } from '../../../sql/incremental/server.js';
import type { CursorConnection } from '../../../sql/incremental/sharded-source.js';
import { logVerbose } from '../../../util/log.js';
import { type ConnectionConfig, formatLabel } from '../connection/config.js';
import { ServerError } from '../connection/errors.js';
import { Session, type SessionOptions } from '../connection/session.js';
import { DIALECT, toFromItem } from '../dialect.js';
import { type FieldDefinition, toColumn } from './fields.js';
import { READ_ONLY_SQL } from './source.js';

const MISSING_PRIVILEGE = 1227;
/** MySQL 8 and 9 cannot fill `innodb_trx` while any running statement contains a character outside utf8mb3. */
const CANNOT_CONVERT_STRING = 3854;

const buildOffset = (distanceSeconds: number): string =>
  `timestampdiff(second, '1970-01-01', from_unixtime(unix_timestamp() + ${distanceSeconds})) - (unix_timestamp() + ${distanceSeconds})`;

const CLOCK_SQL = `select unix_timestamp() + microsecond(now(6)) / 1e6, ${[0, -TRANSITION_MARGIN_SECONDS, TRANSITION_MARGIN_SECONDS].map(buildOffset).join(', ')}`;

/** `trx_started` is in whole seconds, in the zone of the server's host. InnoDB does not name a transaction's tables. */
const TRANSACTIONS_SQL = `
  select trx_id, 1 + timestampdiff(second, trx_started, convert_tz(utc_timestamp(), '+00:00', 'SYSTEM'))
  from information_schema.innodb_trx where trx_rows_modified > 0 or trx_lock_structs > 0`;

async function listOpenTransactions(session: Session): Promise<OpenTransaction[] | undefined> {
  try {
    const rows = await session.query(TRANSACTIONS_SQL);
    return rows.map(([id, age]) => ({ id: id!, ageSeconds: Number(age), isWriting: true }));
  } catch (error) {
    const errorNumber = error instanceof ServerError && error.errorNumber;
    if (errorNumber === CANNOT_CONVERT_STRING) return undefined;
    if (errorNumber !== MISSING_PRIVILEGE) throw error;
    logVerbose('without the PROCESS privilege, only --lookback covers the open transactions');
    return [];
  }
}

export async function openCursorConnection(
  configs: readonly ConnectionConfig[],
  options: SessionOptions,
): Promise<CursorConnection<ConnectionConfig>> {
  await using cleanup = new AsyncDisposableStack();
  const session = cleanup.use(await Session.open(configs, options, READ_ONLY_SQL));
  const [[database, zoneName]] = await session.query('select database(), @@session.time_zone');
  cleanup.move();
  return {
    config: session.config,
    dialect: DIALECT,
    // The first URL names the source, so that a failover to another keeps the state.
    name: formatLabel(configs[0]),
    namespace: database ?? '',
    zoneName: zoneName!,
    hasZeroDates: true,
    resolveFromItem: (text) => Promise.resolve(toFromItem(text)),
    async describeColumns(sql) {
      const { columns } = await session.prepare(sql);
      session.unprepare(sql);
      return columns.map((field) => toColumn(field.name, field as FieldDefinition, true));
    },
    queryRow: async (sql) => (await session.query(sql))[0],
    async readClock() {
      const [epochSeconds, offset, before, after] = (await session.query(CLOCK_SQL))[0].map(Number);
      return { epochSeconds, offset, nearbyOffsets: [before, after] };
    },
    listOpenTransactions: () => listOpenTransactions(session),
    [Symbol.asyncDispose]: () => session.close(),
  };
}
