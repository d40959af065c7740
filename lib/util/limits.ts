export const MAX_RECORD_BYTES = 64 * 1024 * 1024;
export const MAX_COLUMNS = 10_000;
/** Maximum depth of arrays and objects in a value. Each parsed level takes far more memory than its text. */
export const MAX_NESTING = 1000;
/** Target batch size, at which the per-batch overhead is negligible. */
export const BATCH_BYTES = 256 * 1024;
/** Maximum time to buffer small chunks before they are emitted together. */
export const COALESCE_MS = 10;
/** Timeout of the requests that clean up after a failure. A signaled process exits soon after it. */
export const CLEANUP_TIMEOUT_MS = 8000;
