/** The retries and deadlines that S3 and HDFS have in common. */

export const RETRY_DELAYS_MS = [100, 400, 1000, 2000, 4000];
/** Less than a day, so that a nightly run cleans up after the previous one. */
export const MIN_STALE_AGE_MS = 20 * 60 * 60 * 1000;

export function isTransientStatus(httpStatus: number): boolean {
  return httpStatus === 408 || httpStatus === 429 || (httpStatus >= 500 && httpStatus !== 501);
}
