import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import t from 'tap';
import { compressSnappy, createSnappyDecompressor } from '#lib/compression/snappy.js';
import { assertProperty, chunkSizes } from '../support/property.js';
import { splitIntoChunks } from '../support/records.js';
import { createTempDirectory, getStdout, runShell } from '../support/shell.js';

/** One block of two chunks, each a literal, as Hadoop writes a value larger than its buffer. */
const TWO_CHUNKS = Buffer.from('\0\0\0\x08\0\0\0\x06\x04\x0c1,a\n\0\0\0\x06\x04\x0c2,b\n', 'latin1');

const concatChunks = async (chunks) => Buffer.concat(await Array.fromAsync(chunks, (chunk) => Buffer.from(chunk)));

function decompress(bytes, sizes) {
  const [member] = createSnappyDecompressor()({ name: 'in', chunks: splitIntoChunks(bytes, sizes) });
  return concatChunks(member.chunks);
}

t.test('snappy is selected by extension or by --compress, and a truncated file fails', async (t) => {
  const cwd = createTempDirectory({ 'a.snappy': TWO_CHUNKS, b: TWO_CHUNKS, 'cut.snappy': TWO_CHUNKS.subarray(0, 14) });
  for (const args of ['a.snappy', 'b --compress snappy']) {
    t.equal(await getStdout(`file-read ${args} --delimiter , | stream-write`, { cwd }), '1\ta\n2\tb\n');
  }
  const { status, stderr } = await runShell('file-read cut.snappy --delimiter ,', { cwd });
  t.match({ status, stderr }, { status: 1, stderr: /cut.snappy is truncated or corrupt snappy/ });
});

t.test('a file of many blocks, and an empty one, read back as they were written', async (t) => {
  for (const count of [100_000, 0]) {
    const source = `stream-read --column n:long+1 --count 100000 --limit ${count}`;
    const roundTrip = `${source} | file-write a.csv.snappy --allow-empty && file-read a.csv.snappy --columns n:long`;
    t.equal(
      await getStdout(`${roundTrip} | stream-write | cksum`, { cwd: createTempDirectory() }),
      await getStdout(`${source} | stream-write | cksum`),
    );
  }
});

t.test('snappy round-trips at any chunk boundaries, and corruption causes no internal error', (t) =>
  assertProperty(t, [fc.uint8Array(), fc.nat(50), chunkSizes, fc.nat(), fc.nat(255)], async (...values) => {
    const [unit, repeatCount, sizes, offset, byte] = values;
    const content = Buffer.concat(Array(repeatCount).fill(unit));
    const compressed = await concatChunks(compressSnappy(splitIntoChunks(content, [200])));
    assert.deepEqual(await decompress(compressed, sizes), content);
    compressed[offset % compressed.length] = byte;
    await decompress(compressed, sizes).catch((error) => assert.match(error.message, /truncated or corrupt/));
  }),
);
