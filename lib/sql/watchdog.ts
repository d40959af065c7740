/** Distinguishes a dead connection from a slow statement, by asking the server on a second connection. */
import { setTimeout as sleep } from 'node:timers/promises';
import { ConnectionLostError } from './errors.js';
import type { PendingWaits } from './pending-waits.js';

/** For each result of a probe other than `active`, how many times `timeoutSeconds` the connection may have no traffic. */
const TIMEOUT_MULTIPLIERS = {
  /** The server is unreachable, or is not running a statement of the connection. */
  inactive: 0,
  /** A full pool may have queued the connection's first statement. */
  queued: 10,
  /** The probe reached another server, or could not query this one. The default timeout makes this an hour. */
  unknown: 120,
};

export type ProbeResult = 'active' | keyof typeof TIMEOUT_MULTIPLIERS;

export interface WatchdogOptions {
  timeoutSeconds: number;
  /** Called after each `timeoutSeconds` in which a wait made no progress. It must not reject. */
  probeServer: () => Promise<ProbeResult>;
  /** Names the server's side of the connection in the error. */
  describeBackend: () => string;
}

/** Fails `waits` if they stall and the server does not confirm that it is active. Runs until they have failed. */
export async function runWatchdog(waits: PendingWaits, options: WatchdogOptions): Promise<void> {
  const { timeoutSeconds, probeServer, describeBackend } = options;
  const timeoutMs = 1000 * timeoutSeconds;
  let lastActiveMs = performance.now();
  while (!waits.failure) {
    const previousProgress = waits.isWaiting ? waits.measureProgress() : -1;
    const isStalled = (): boolean => !waits.failure && waits.measureProgress() === previousProgress;
    await sleep(timeoutMs, undefined, { ref: false });
    const result = isStalled() ? await probeServer() : 'active';
    if (result === 'active' || !isStalled()) {
      lastActiveMs = performance.now();
      continue;
    }
    const multiplier = TIMEOUT_MULTIPLIERS[result];
    if (performance.now() - lastActiveMs < multiplier * timeoutMs) continue;
    const duration = `${multiplier > 0 ? `${multiplier} times ` : ''}${timeoutSeconds} s`;
    waits.rejectAll(
      new ConnectionLostError(
        `connection to ${waits.label} timed out: no data for ${duration} (--timeout), and ${describeBackend()} could not be confirmed active`,
      ),
    );
  }
}
