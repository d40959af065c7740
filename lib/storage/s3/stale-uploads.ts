/** The parts that killed runs left in a bucket. No listing of objects shows them, but they are billed. */
import { AbortMultipartUploadCommand, ListMultipartUploadsCommand } from '@aws-sdk/client-s3';
import { MIN_STALE_AGE_MS } from '../retry-policy.js';
import type { CleanupScope } from '../storage.js';
import type { S3Connection } from './connection.js';
import { getListingPrefix } from './directory-bucket.js';
import { parseS3Url } from './location.js';

/** Aborts the old, incomplete multipart uploads in `scope`. */
export async function abortStaleUploads(connection: S3Connection, scope: CleanupScope): Promise<void> {
  const action = `clean up ${scope.prefix}`;
  const location = parseS3Url(scope.prefix);
  const { bucket: Bucket, key: keyPrefix } = location;
  const listCommand = new ListMultipartUploadsCommand({ Bucket, Prefix: getListingPrefix(location) });
  const { Uploads = [] } = await connection.request(action, (client, options) => client.send(listCommand, options));
  for (const { Key = '', UploadId, Initiated = new Date() } of Uploads) {
    if (!Key.startsWith(keyPrefix) || !scope.includes(scope.prefix + Key.slice(keyPrefix.length))) continue;
    if (Date.now() - Initiated.getTime() < MIN_STALE_AGE_MS) continue;
    const abortCommand = new AbortMultipartUploadCommand({ Bucket, Key, UploadId });
    await connection.request(action, (client, options) => client.send(abortCommand, options));
  }
}
