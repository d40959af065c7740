/** Queries the state of a backend in `pg_stat_activity`, on a second connection. */
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import type { ProbeResult } from '../../../sql/watchdog.js';
import { getBackendKey } from './cancel.js';
import type { ConnectionConfig } from './config.js';
import { connect, ConnectError, type Connection } from './connect.js';

const MAX_PROBE_SECONDS = 15;
/** Behind a load balancer, a probe may reach another server than the session's, or one that is down. */
const MAX_PROBE_ATTEMPTS = 4;
/** Time for a response that the server sent just before the probe to arrive. */
const IN_FLIGHT_MS = 500;

/** Distinguishes the servers behind one address, including the replicas of one cluster. */
export const SERVER_ID = 'extract(epoch from pg_postmaster_start_time())';

export interface Backend {
  pid: string;
  serverId: string;
}

/** `unknown` means that the address is reachable, but the session's server could not be queried. */
type BackendState = 'active' | 'inactive' | 'unreachable' | 'unknown';

/** `backend` is undefined until the session's first statement has completed. */
export async function probeConnection(
  { client, config }: Connection,
  backend: Backend | undefined,
  timeoutSeconds: number,
): Promise<ProbeResult> {
  const state = await probeBackend(config, backend, timeoutSeconds);
  if (state === 'unreachable') return 'inactive';
  if (!backend) return state === 'unknown' ? 'queued' : state;
  // A pooler announces a process id of its own, and may run a statement after the commit on any backend.
  const mayHaveMoved = String(getBackendKey(client).processID) !== backend.pid && client.getTransactionStatus() === 'I';
  return state === 'inactive' && mayHaveMoved ? 'unknown' : state;
}

async function probeBackend(
  config: ConnectionConfig,
  backend: Backend | undefined,
  timeoutSeconds: number,
): Promise<BackendState> {
  const probeSeconds = Math.ceil(Math.min(timeoutSeconds, MAX_PROBE_SECONDS));
  const probeConfig = { ...config, target_session_attrs: 'any', connect_timeout: String(probeSeconds) };
  const deadline = performance.now() + 1000 * probeSeconds;
  let state: BackendState = 'unreachable';
  for (let attempt = 0; attempt < MAX_PROBE_ATTEMPTS && performance.now() < deadline; attempt++) {
    let client: pg.Client;
    try {
      ({ client } = await connect([probeConfig]));
    } catch (error) {
      // Even an error response, such as too many connections, shows that the server is running.
      if (error instanceof ConnectError && error.hasServerResponse) return 'unknown';
      continue;
    }
    state = 'unknown';
    const activity = await queryActivity(client, backend?.pid ?? '0', 1000 * probeSeconds);
    if (!activity) return 'unknown';
    if (backend && activity.serverId !== backend.serverId) continue;
    if (activity.isActive === 't') return 'active';
    await sleep(IN_FLIGHT_MS);
    return 'inactive';
  }
  return state;
}

interface Activity {
  serverId: string;
  isActive: string;
}

/** Closes `client`. Returns undefined without a response: a full pool accepts the login and queues the query. */
async function queryActivity(client: pg.Client, pid: string, timeoutMs: number): Promise<Activity | undefined> {
  const timer = setTimeout(() => client.connection.stream.destroy(), timeoutMs);
  try {
    const { rows } = await client.query<Activity>(
      `select ${SERVER_ID} as "serverId", exists (
         select from pg_stat_activity where pid = ${Number(pid)} and wait_event_type is distinct from 'Client'
       ) as "isActive"`,
    );
    return rows[0];
  } catch {
    return undefined;
  } finally {
    clearTimeout(timer);
    void client.end();
  }
}
