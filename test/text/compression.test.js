import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { gzipSync, zstdCompressSync, zstdDecompressSync } from 'node:zlib';
import * as fc from 'fast-check';
import t from 'tap';
import { createBzip2Decompressor } from '#lib/compression/bzip2.js';
import { decompressZstd } from '#lib/compression/zstd.js';
import { assertProperty } from '../support/property.js';
import { createTempDirectory, getStdout, measurePeakMemory } from '../support/shell.js';
import { assertFailure, assertRows } from './support.js';

const TWO_ROWS = [['a'], ['b']];
const concat = (...parts) => Buffer.concat(parts);

async function createFixture(script, files) {
  const cwd = createTempDirectory(files);
  await getStdout(script, { cwd });
  return readFileSync(join(cwd, 'out'));
}

function flipBit(bytes, offset) {
  const copy = Buffer.from(bytes);
  copy[offset] ^= 1;
  return copy;
}

const measureFileRead = (args, cwd) => measurePeakMemory(`file-read ${args}`, { cwd });

t.test('every gzip member is read, and a file that is truncated, padded or corrupt is an error', async (t) => {
  const [a, b] = [gzipSync('a\n'), gzipSync('b\n')];
  await assertRows(t, concat(a, b), 'in', TWO_ROWS);
  const corruptFiles = [
    concat(a, Buffer.alloc(4), b),
    concat(a, b).subarray(0, -5),
    flipBit(a, a.length - 6),
    concat(a, b, Buffer.from('junk')),
  ];
  for (const bytes of corruptFiles) await assertFailure(t, bytes, 'in', /in is truncated or corrupt gzip/);
  await assertFailure(t, { 'in.gz': '' }, 'in.gz', /in.gz is truncated or corrupt.*empty/);
  await assertFailure(t, concat(a, Buffer.alloc(2_000_000), b), 'in', /other bytes follow a member/);
});

t.test('every zstd frame is read, and a file that is truncated or padded is an error', async (t) => {
  const [a, b] = [zstdCompressSync('a\n'), zstdCompressSync('b\n')];
  const skippableFrame = Buffer.from('502a4d18020000000102', 'hex');
  await assertRows(t, concat(skippableFrame, a, zstdCompressSync(''), skippableFrame, b), 'in', TWO_ROWS);
  for (const bytes of [a.subarray(0, -1), concat(a, b.subarray(0, 2)), concat(a, Buffer.from('junk'))]) {
    await assertFailure(t, bytes, 'in', /in is truncated or corrupt zstd/);
  }
});

t.test('zstd frames are read for any chunking, and truncation at any offset is an error', async (t) => {
  const frames = ['a\n', 'b\n'.repeat(300_000), 'c\n'].map((content) => zstdCompressSync(content));
  const bytes = concat(...frames);
  const decompress = (...chunks) => text(decompressZstd({ name: 'in', chunks })[0].chunks);
  const frameEnds = [frames[0].length, frames[0].length + frames[1].length];
  for (let offset = 1; offset < bytes.length; offset++) {
    const [head, tail] = [bytes.subarray(0, offset), bytes.subarray(offset)];
    t.equal((await decompress(head, tail)).length, 600_004, `split at ${offset}`);
    if (!frameEnds.includes(offset)) await t.rejects(decompress(head), /truncated or corrupt zstd/, `${offset} bytes`);
  }
});

t.test('a file named .zst is written as zstd, with a checksum', async (t) => {
  const bytes = await createFixture('stream-read --count 2 --column n:long+1 | file-write o.csv.zst; mv o.csv.zst out');
  t.equal(String(zstdDecompressSync(bytes)), '1\n2\n');
  await assertFailure(t, flipBit(bytes, bytes.indexOf('1\n2')), 'in', /corrupt zstd.*checksum/);
});

t.test('every bzip2 stream is read, and a file that is truncated, padded or corrupt is an error', async (t) => {
  const both = await createFixture('(echo a | bzip2; bzip2 </dev/null; echo b | bzip2) >out');
  await assertRows(t, both, 'in', TWO_ROWS);
  for (const bytes of [
    both.subarray(0, -3),
    both.subarray(0, 20),
    flipBit(both, 11),
    concat(both, Buffer.from('\n')),
  ]) {
    await assertFailure(t, bytes, 'in', /in is truncated or corrupt bzip2/);
  }
  await assertFailure(t, '', 'in --compress bzip2', /it is empty/);
  const cwd = createTempDirectory();
  await getStdout('head -c 4500000 /dev/urandom | base64 >in && bzip2 -k in', { cwd });
  await t.resolves(getStdout('cat in.bz2 | file-read | stream-write | cmp - in', { cwd }), 'across blocks and refills');
});

t.test('bzip2 blocks that a worker decodes give the same content, and the same errors', async (t) => {
  // The long runs of `repeated` exceed the worker's buffer, and the streams differ in their block sizes.
  const script = `seq 150000 >numbers; yes $(printf %0999d 0) | head -n 12000 >repeated
    cat numbers repeated numbers numbers >expected
    { bzip2 -1 <numbers; bzip2 -1 <repeated; split -b 90000 --filter 'bzip2 -2' numbers; bzip2 -3 <numbers; } >in`;
  const cwd = createTempDirectory();
  await getStdout(script, { cwd });
  await t.resolves(
    getStdout('cp in copy; file-read in copy | stream-write >actual; cat expected expected | cmp - actual', { cwd }),
  );

  const compressed = await createFixture('seq 150000 | bzip2 -1 >out');
  const decompress = createBzip2Decompressor();
  const corruption = fc.tuple(fc.integer({ min: 10, max: compressed.length - 2 }), fc.boolean());
  async function checkError([offset, isTruncated]) {
    const bytes = isTruncated ? compressed.subarray(0, offset) : flipBit(compressed, offset);
    const [{ chunks }] = decompress({ name: 'in', chunks: Readable.from([bytes]) });
    // A flip in a Huffman table that no symbol uses is harmless.
    const content = await text(chunks).catch((error) =>
      assert.match(error.message, /in is truncated or corrupt bzip2/),
    );
    if (content !== undefined) assert.equal(content, await getStdout('bzip2 -dc', { input: bytes }));
  }
  await assertProperty(t, [corruption], checkError, 20);
});

t.test('each zip entry is a file of its own, with its CRC checked', async (t) => {
  const files = { 'd/1.csv': 'h\na', 'd/2.csv': 'h\nb\n', '__MACOSX/d/._1.csv': '\0\x05' };
  const stored = await createFixture('zip -q0 - d d/1.csv d/2.csv __MACOSX/d/._1.csv >out', files);
  await assertRows(t, stored, 'in --header', TWO_ROWS);
  await assertRows(t, await createFixture('printf "a\\nb\\n" | zip -q - - | cat >out'), '<in', TWO_ROWS);
  await assertFailure(
    t,
    flipBit(stored, stored.indexOf('h\nb') + 2),
    'in',
    /in:d\/2.csv is truncated or corrupt zip.*CRC/,
  );
  await assertFailure(t, stored.subarray(0, -30), 'in', /in is truncated or corrupt zip/);
  await assertFailure(t, await createFixture('zip -qP secret - d/1.csv >out', files), 'in', /encrypted/);
  await assertFailure(
    t,
    await createFixture('zip -qr - . -x out >out', { '[Content_Types].xml': '<a/>' }),
    'in',
    /save it as CSV/,
  );
});

t.test('a zip from a stream is spooled to an unlinked file', async (t) => {
  const [cwd, TMPDIR] = [createTempDirectory({ a: 'a\n' }), createTempDirectory()];
  const script = `zip -q in.zip a; file-read --plain --exec 'cat in.zip; sleep 0.3; ls -A "$TMPDIR" >seen'; cat seen`;
  t.equal(await getStdout(script, { cwd, env: { TMPDIR } }), '{"c0":"a"}\n');
  t.strictSame(readdirSync(TMPDIR), []);
});

t.test('compressed bytes are never loaded as text', async (t) => {
  await assertFailure(t, gzipSync('a\n'), 'in --compress zip', /in is gzip, but compress is zip/);
  await assertFailure(t, 'a\n', 'in --compress gzip', /in is not compressed/);
  await assertFailure(t, Buffer.from('fd377a585a00', 'hex'), 'in', /in is xz, which is not read here/);
});

t.test('a file that compresses a thousandfold is read in bounded memory', async (t) => {
  const cwd = createTempDirectory({ part: `${'a'.repeat(9999)}\n`.repeat(2000) });
  const buildRepeatCommand = (name) => `cat ${`${name} `.repeat(10)}`;
  await getStdout(
    `gzip -k part; bzip2 -k part; ${buildRepeatCommand('part.gz')} >in.gz; ${buildRepeatCommand('part.bz2')} >in.bz2; ${buildRepeatCommand('part')} | zip -q in.zip -`,
    { cwd },
  );
  for (const name of ['in.gz', 'in.bz2', 'in.zip']) {
    const { stdout, megabytes } = await measureFileRead(`${name} | tail -n 1`, cwd);
    t.equal(stdout, '["end",{"records":20000}]\n');
    t.ok(megabytes < 150, `${name}: ${megabytes} MB`);
  }
});

t.test('endless input past a limit is rejected at its line, in bounded memory', async (t) => {
  const endless = {
    'yes | tr -d "\\n"': /line 2: the row is longer than the limit of 64 MiB.*--line-end/,
    'printf \\"; yes': /line 2: the row is longer than the limit of 64 MiB; a quote opens here/,
  };
  for (const [source, message] of Object.entries(endless)) {
    const { status, stderr, megabytes } = await measureFileRead(`--exec 'echo a; ${source}'`);
    t.match({ status, stderr }, { status: 1, stderr: message });
    t.ok(megabytes < 180, `${megabytes} MB`);
  }
  await assertFailure(t, 'a,'.repeat(10_000), 'in', /line 1: 10001 fields are over the limit of 10000 columns/);
});
