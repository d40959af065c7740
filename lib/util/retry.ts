import { setTimeout as sleep } from 'node:timers/promises';
import { getErrorMessage } from './errors.js';
import { logVerbose } from './log.js';

export interface RetryPolicy {
  /** Returns the delay in ms before the next attempt, or throws the error that ends the retries. */
  getDelayMs: (error: unknown, attemptCount: number) => number | Promise<number>;
  signal?: AbortSignal;
}

/** Runs `attempt` until it succeeds, the policy throws, or the signal aborts. The abort reason takes precedence. */
export async function retry<T>(
  attempt: (attemptCount: number) => Promise<T>,
  { getDelayMs, signal }: RetryPolicy,
): Promise<T> {
  for (let attemptCount = 1; ; attemptCount++) {
    signal?.throwIfAborted();
    try {
      return await attempt(attemptCount);
    } catch (error) {
      signal?.throwIfAborted();
      const delayMs = await getDelayMs(error, attemptCount);
      logVerbose(`attempt ${attemptCount} failed, retrying in ${Math.round(delayMs)} ms: ${getErrorMessage(error)}`);
      await sleep(delayMs, undefined, { signal });
    }
  }
}

/** Exponential backoff: `initialMs` after the first attempt, doubling up to `maxMs`. */
export function getBackoffMs(attemptCount: number, initialMs: number, maxMs: number): number {
  return Math.min(initialMs * 2 ** (attemptCount - 1), maxMs);
}
