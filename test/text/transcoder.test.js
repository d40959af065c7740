import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import iconv from 'iconv-lite';
import t from 'tap';
import { ByteBuffer } from '#lib/bytes/byte-buffer.js';
import { DecodeError, decodeChunks } from '#lib/formats/delimited/charset-decoder.js';
import { CharsetEncoder } from '#lib/formats/delimited/charset-encoder.js';
import { Transcoder } from '#lib/formats/delimited/transcoder.js';
import { assertProperty, chunkSizes, edgeCaseString } from '../support/property.js';
import { splitIntoChunks } from '../support/records.js';
import { assertFailure } from './support.js';

const ENCODINGS = ['gbk', 'gb18030', 'big5', 'shift_jis', 'euc-jp', 'euc-kr', 'windows-1252', 'koi8-r', 'utf-16le'];
const cjkCharacter = fc.integer({ min: 0x4e00, max: 0x9fa5 }).map((codePoint) => String.fromCodePoint(codePoint));
/** Big5 has one code for the sequence U+00CA U+0304. */
const piece = fc.oneof(edgeCaseString, cjkCharacter, fc.string(), fc.constantFrom('\u00ca\u0304', '€', 'ｱ', 'я'));

t.test('decoding agrees with TextDecoder, for valid and invalid bytes at any chunk boundaries', (t) => {
  const pieces = fc.array(fc.oneof({ arbitrary: piece, weight: 9 }, fc.uint8Array({ maxLength: 4 })));
  const encodings = fc.constantFrom(...ENCODINGS);
  async function checkDecoding(encoding, contents, sizes) {
    const bytes = Buffer.concat(
      contents.map((text) => (typeof text === 'string' ? iconv.encode(text, encoding) : text)),
    );
    const decode = async () => {
      let text = '';
      for await (const chunk of decodeChunks(splitIntoChunks(bytes, sizes), encoding)) text += chunk;
      return text;
    };
    const expected = await Promise.try(() => new TextDecoder(encoding, { fatal: true }).decode(bytes)).catch(
      () => null,
    );
    if (expected === null) await assert.rejects(decode, DecodeError);
    else assert.equal(await decode(), expected);
  }
  return assertProperty(t, [encodings, pieces, chunkSizes], checkDecoding, 2000);
});

t.test('encoding agrees with iconv-lite', (t) => {
  const encoders = fc.constantFrom(...ENCODINGS.map((name) => new CharsetEncoder(name)));
  function checkEncoding(encoder, pieces) {
    const text = pieces.filter((value) => encoder.canEncode(value)).join('');
    assert.deepEqual(encoder.encodeBytes(Buffer.from(text)), iconv.encode(text, encoder.name));
  }
  return assertProperty(t, [encoders, fc.array(piece)], checkEncoding, 2000);
});

t.test('a transcoder whose trie is full gives the same result', (t) => {
  const toGb18030 = (utf8) => (Buffer.from(`${utf8}`).equals(utf8) ? iconv.encode(`${utf8}`, 'gb18030') : undefined);
  const transcoder = Transcoder.create(toGb18030, 5);
  return assertProperty(t, [fc.array(piece)], (pieces) => {
    const input = ByteBuffer.of(pieces.join(''));
    assert.equal(transcoder.transcode(input), input.length);
    assert.deepEqual(transcoder.output.getContents(), toGb18030(input.getContents()));
  });
});

t.test('the first line with invalid bytes is reported, also at the end of the file', async (t) => {
  const lines = iconv.encode('数据\n'.repeat(100_000), 'gbk');
  for (const tail of ['\x81\n\x81\nmore\n', '\x81']) {
    const file = Buffer.concat([lines, Buffer.from(tail, 'latin1')]);
    await assertFailure(t, file, 'in --encoding gbk', /in, line 100001: the text is not gbk/);
  }
});
