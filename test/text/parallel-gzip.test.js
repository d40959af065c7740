import assert from 'node:assert/strict';
import { buffer } from 'node:stream/consumers';
import { gunzipSync, gzipSync, inflateRawSync } from 'node:zlib';
import * as fc from 'fast-check';
import t from 'tap';
import { compressGzip } from '#lib/compression/parallel-gzip.js';
import { assertProperty, chunkSizes } from '../support/property.js';
import { splitIntoChunks } from '../support/records.js';
import { createTempDirectory, getStdout } from '../support/shell.js';

const HEADER_BYTES = 10;

t.test('the blocks form one gzip member with the same content, for any sizes of chunk and block', (t) => {
  const repeats = fc.array(fc.tuple(fc.uint8Array({ minLength: 1 }), fc.nat(20)));
  return assertProperty(t, [repeats, chunkSizes, fc.integer({ min: 1, max: 200 })], async (runs, sizes, blockBytes) => {
    const content = Buffer.concat(runs.flatMap(([bytes, count]) => Array(count).fill(bytes)));
    const compressed = await buffer(compressGzip(splitIntoChunks(content, sizes), blockBytes));
    assert.deepEqual(gunzipSync(compressed), content);
    assert.deepEqual(inflateRawSync(compressed.subarray(HEADER_BYTES)), content);
  });
});

t.test('gzip reads a file of many blocks, which is within 1% of the size that zlib gives', async (t) => {
  const cwd = createTempDirectory();
  const generate = 'stream-read --column n:long+1 --count 1500000';
  const script = `${generate} | file-write out.csv.gz && gzip -dc out.csv.gz | cmp - <(seq 1500000) && wc -c < out.csv.gz`;
  const compressedBytes = Number(await getStdout(script, { cwd, shell: 'bash' }));
  t.ok(compressedBytes < 1.01 * gzipSync(await getStdout('seq 1500000')).length);
});
