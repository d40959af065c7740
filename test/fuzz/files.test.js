// Corrupt data files, through decompression and a format's reader.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import t from 'tap';
import { CODECS } from '#lib/compression/codecs.js';
import { decompressFiles } from '#lib/compression/decompress.js';
import { openDelimitedText } from '#lib/formats/delimited/reader.js';
import { parsePathColumn } from '#lib/formats/jsonl/json-path.js';
import { openJsonLines } from '#lib/formats/jsonl/reader.js';
import { expectResultOrError, mutateSamples } from '../support/fuzz.js';
import { assertProperty, chunkSizes } from '../support/property.js';
import { splitIntoChunks } from '../support/records.js';
import { createTempDirectory, getStdout } from '../support/shell.js';

const LOCATION = /^in\b/;
const CSV = 'id,name,paid,day\n1,"a ""b""\nc",9.50,2027-01-31\n2,中文,\\N,2027-02-01\n3,,-1e-05,\n';
const RECORDS = [
  { id: 1, user: { name: 'a"\n中', tags: ['x', 'y'] }, items: [{ price: 9.5 }, { price: null }] },
  { id: 2, user: { name: '', tags: [] }, isNew: true },
];
const warn = () => {};

const cwd = createTempDirectory({ a: CSV });
await getStdout(
  'gzip <a >gzip; bzip2 <a >bzip2; zip -q - a >zip; file-read a --header | file-write zstd --compress zstd',
  { cwd },
);

for (const name of ['gzip', 'zstd', 'bzip2', 'zip']) {
  t.test(`a corrupt ${name} file gives its original content, or an error that names it`, async (t) => {
    const decompress = await CODECS[name].createDecompressor();
    async function readMembers(bytes, sizes) {
      const contents = [];
      for await (const { chunks } of decompress({ name: 'in', chunks: splitIntoChunks(bytes, sizes) }, warn)) {
        contents.push(Buffer.concat(await Array.fromAsync(chunks, (chunk) => Buffer.from(chunk))));
      }
      return contents;
    }
    const original = readFileSync(join(cwd, name));
    const [expected] = await readMembers(original, [original.length]);
    async function assertSameContent(bytes, sizes) {
      // `decompressFiles` rejects an empty file before any codec receives it.
      if (bytes.length > 0) for (const content of await readMembers(bytes, sizes)) assert.deepEqual(content, expected);
    }
    const sizes = chunkSizes.map((values) => [...values, 4096]);
    await assertProperty(t, [mutateSamples(original), sizes], expectResultOrError(assertSameContent, LOCATION));
  });
}

async function readRows(open, settings, bytes) {
  const openFiles = () => decompressFiles([{ name: 'in', chunks: splitIntoChunks(bytes, [4096]) }], undefined, warn);
  const { batches } = await open({ openFiles, previewFiles: openFiles }, { encoding: 'utf-8', warn, ...settings });
  for await (const batch of batches) {
    for (const row of batch.rowErrors.keys()) assert.ok(batch.locateRow(row).line > 0);
  }
}

t.test('corrupt JSON gives rows, or an error that names the file, with inferred columns and with paths', (t) => {
  const paths = ['id:long@$.id!', 'tag:string@$.user.tags[*]', 'price:double@$.items[*].price=0', 'all:json@$'];
  const settings = fc.record({
    isDocument: fc.boolean(),
    isFlattened: fc.boolean(),
    pathColumns: fc.constantFrom([], paths.map(parsePathColumn)),
  });
  const lines = RECORDS.map((record) => JSON.stringify(record)).join('\n');
  const files = mutateSamples(lines, JSON.stringify(RECORDS), JSON.stringify(RECORDS, null, 1));
  const readJson = (...values) => readRows(openJsonLines, ...values);
  return assertProperty(t, [settings, files], expectResultOrError(readJson, LOCATION), 1000);
});

t.test('corrupt delimited text gives rows, or an error that names the file, with a detected dialect and types', (t) => {
  const settings = fc.record({
    dialect: fc.record({ quote: fc.constant('"'), hasBackslashEscapes: fc.boolean(), trimsBlanks: fc.boolean() }),
    encoding: fc.constantFrom('utf-8', 'utf-8', 'gbk'),
    header: fc.constantFrom(undefined, 'names', 'skip'),
    inferTypes: fc.boolean(),
    nulls: fc.constant({ text: '\\N', matchesQuotedEmpty: false }),
  });
  const files = mutateSamples(CSV, CSV.replaceAll(',', '\t'), CSV.replaceAll(',', '|'));
  const readText = (...values) => readRows(openDelimitedText, ...values);
  return assertProperty(t, [settings, files], expectResultOrError(readText, LOCATION), 500);
});
