import type { ResourceLimits, Worker } from 'node:worker_threads';

/** `url` must be among the worker modules of packaging/bundles.ts. */
export function startWorker(url: URL, workerData: unknown, resourceLimits?: ResourceLimits): Worker {
  const threads = process.getBuiltinModule('node:worker_threads');
  // An inherited `--import` would be loaded again in each worker.
  // Forwarding the worker's output would open `process.stdout`, which makes a pipe non-blocking.
  return new threads.Worker(url, { workerData, resourceLimits, execArgv: [], stdout: true, stderr: true });
}
