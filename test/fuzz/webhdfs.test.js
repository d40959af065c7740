// Corrupt responses of a name node.
import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import t from 'tap';
import { WebHdfsClient } from '#lib/storage/hdfs/client.js';
import { HdfsStorage } from '#lib/storage/hdfs/hdfs-storage.js';
import { expectResultOrError, mutateSamples } from '../support/fuzz.js';
import { assertProperty } from '../support/property.js';
import { startHttpProxy } from '../support/proxy.js';

const ENTRY = { pathSuffix: 'a', type: 'FILE', length: 10 };
const BODIES = [
  { FileStatus: ENTRY },
  { DirectoryListing: { partialListing: { FileStatuses: { FileStatus: [ENTRY] } }, remainingEntries: 0 } },
  { RemoteException: { exception: 'AccessControlException', message: 'Permission denied' } },
].map((body) => JSON.stringify(body));

t.test('a corrupt WebHDFS response gives files with a size, or an error that names the path', async (t) => {
  let response;
  const { port } = await startHttpProxy(t, undefined, () => response);
  const settings = { baseUrls: [`http://127.0.0.1:${port}`], user: 'u', timeoutSeconds: 30, maxRetryCount: 0 };
  const storage = new HdfsStorage(WebHdfsClient.create(settings, new AbortController().signal));
  const operations = fc.constantFrom(
    async () => [(await storage.getStatus('hdfs:///in')) ?? []].flat(),
    () => storage.list('hdfs:///in/', { isRecursive: false }),
  );
  async function assertValidSizes(listFiles, status, body) {
    response = { status, body };
    for (const { sizeBytes } of await listFiles()) assert.ok(Number.isSafeInteger(sizeBytes) && sizeBytes >= 0);
  }
  const arbitraries = [operations, fc.constantFrom(200, 200, 200, 400, 403), mutateSamples(...BODIES)];
  await assertProperty(t, arbitraries, expectResultOrError(assertValidSizes, /^cannot \w+ hdfs:\/\/\/in\b/), 1000);
});
