import { randomBytes } from 'node:crypto';
import t from 'tap';
import { S3Connection } from '#lib/storage/s3/connection.js';
import { copyObject } from '#lib/storage/s3/copy.js';
import { S3Storage } from '#lib/storage/s3/s3-storage.js';
import { skipUnlessRunning } from '../services/index.js';
import { readContent } from '../storage/storages.js';
import { createBucket } from '../support/s3.js';

const PART_BYTES = 5 * 2 ** 20;

t.test('an object larger than one part is copied in parts', skipUnlessRunning('minio'), async (t) => {
  const content = randomBytes(2 * PART_BYTES + 1);
  const { settings, url } = await createBucket(t, { 'a +%': content, b: 'old' });
  const { signal } = new AbortController();
  await copyObject(await S3Connection.open(settings, signal), `${url}/a +%`, `${url}/b`, PART_BYTES);
  const storage = await S3Storage.connect(settings, signal);
  const copy = await storage.getStatus(`${url}/b`);
  t.match(copy.version, /-3"$/);
  t.ok(content.equals(await readContent(storage, copy)));
});
