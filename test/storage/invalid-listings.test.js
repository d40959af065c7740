// Listings that only a faulty gateway or proxy sends.
import t from 'tap';
import { WebHdfsClient } from '#lib/storage/hdfs/client.js';
import { HdfsStorage } from '#lib/storage/hdfs/hdfs-storage.js';
import { S3Storage } from '#lib/storage/s3/s3-storage.js';
import { startHttpProxy } from '../support/proxy.js';

const { signal } = new AbortController();
const SETTINGS = { timeoutSeconds: 30, maxRetryCount: 0 };

async function startMockServer(t, body) {
  const { port } = await startHttpProxy(t, undefined, () => ({ body }));
  return `http://127.0.0.1:${port}`;
}

t.test('an HDFS listing fails if an entry has no length, or if its pages repeat', async (t) => {
  for (const [length, remainingEntries] of [
    [undefined, 0],
    [1, 1],
  ]) {
    const partialListing = { FileStatuses: { FileStatus: [{ pathSuffix: 'a', type: 'FILE', length }] } };
    const url = await startMockServer(t, JSON.stringify({ DirectoryListing: { partialListing, remainingEntries } }));
    const storage = new HdfsStorage(WebHdfsClient.create({ ...SETTINGS, baseUrls: [url], user: 'u' }, signal));
    await t.rejects(storage.list('hdfs:///in/'), /cannot list hdfs:\/\/\/in\/: .*not from WebHDFS/);
  }
});

t.test('an S3 listing fails if an object has no size, or if its pages repeat', async (t) => {
  for (const elements of [
    '<IsTruncated>false</IsTruncated><Contents><Key>a</Key></Contents>',
    '<IsTruncated>true</IsTruncated><NextContinuationToken>1</NextContinuationToken>',
  ]) {
    const endpoint = await startMockServer(t, `<ListBucketResult>${elements}</ListBucketResult>`);
    const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy' };
    const storage = await S3Storage.connect({ ...SETTINGS, endpoint, region: 'us-east-1', credentials }, signal);
    await t.rejects(storage.list('s3://bucket/'), /cannot list s3:\/\/bucket\/: the response is not a listing/);
  }
});
