import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import t from 'tap';
import { TempFile } from '#lib/duckdb/temp-file.js';
import { readMetadata } from '#lib/formats/parquet/read/metadata.js';
import { copySegment, listSegments } from '#lib/formats/parquet/read/segment.js';
import { openParquetFiles } from '#lib/formats/parquet/reader.js';
import { expectResultOrError } from '../support/fuzz.js';
import { assertProperty } from '../support/property.js';
import { createTempDirectory } from '../support/shell.js';
import { runInDuckDb } from './support.js';

const ROW_COUNT = 3000;
const LOCATION = /^(?:reading )?bad\.parquet\b.*$/;
const directory = createTempDirectory();
await runInDuckDb(
  directory,
  `COPY (SELECT range AS id, (range / 8)::decimal(20,3) AS paid, 'kind ' || range % 5 AS kind, {a: [range % 3]} AS nested,
     make_timestamp(range) AS created FROM range(${ROW_COUNT}))
   TO '%a.parquet' (ROW_GROUP_SIZE 2048, KV_METADATA {key: 'value'})`,
);
const original = readFileSync(join(directory, 'a.parquet'));
const footerStart = original.length - 8 - original.readUInt32LE(original.length - 8);

/** The file with up to three ranges of its footer overwritten, inserted or deleted. */
const corruptFile = fc
  .array(
    fc.record({
      offset: fc.noBias(fc.integer({ min: footerStart, max: original.length - 9 })),
      deleteCount: fc.constantFrom(undefined, undefined, undefined, 0, 1),
      content: fc.oneof(
        { weight: 5, arbitrary: fc.uint8Array({ minLength: 1, maxLength: 1 }) },
        fc.uint8Array({ maxLength: 8 }),
        // The prefix of a huge integer, list or string.
        fc.integer({ min: 1, max: 12 }).map((length) => Buffer.alloc(length, 0xfe)),
      ),
    }),
    { minLength: 1, maxLength: 3 },
  )
  .map((edits) => {
    const body = edits.reduce(
      (bytes, { offset, content, deleteCount = content.length }) =>
        Buffer.concat([bytes.subarray(0, offset), content, bytes.subarray(offset + deleteCount)]),
      original.subarray(0, -8),
    );
    const bytes = Buffer.concat([body, original.subarray(-8)]);
    bytes.writeUInt32LE(body.length - footerStart, body.length);
    return bytes;
  });

const copyRange = (bytes, offset, byteCount) => Buffer.from(bytes.subarray(offset, offset + byteCount));

t.test('a corrupt footer is parsed, or is a one-line error that names the file', async (t) => {
  async function parseFooter(bytes) {
    const file = { name: 'bad.parquet', sizeBytes: bytes.length, readRange: (...range) => copyRange(bytes, ...range) };
    const { fields, rowGroups } = await readMetadata(file);
    for (const segment of listSegments(rowGroups)) {
      using copy = new TempFile();
      await copySegment(file, segment, fields, copy);
    }
  }
  await assertProperty(t, [corruptFile], expectResultOrError(parseFooter, LOCATION), 1000);
});

t.test('a file with a corrupt footer gives all of its rows, or a one-line error that names it', async (t) => {
  async function readRows(bytes) {
    const storage = { readRange: async (_file, ...range) => copyRange(bytes, ...range) };
    const stored = { storage, files: [{ path: 'bad.parquet', sizeBytes: bytes.length }] };
    await using source = await openParquetFiles({ stored }, undefined, { signal: new AbortController().signal });
    let rowCount = 0;
    for await (const batch of source.batches) rowCount += batch.rowCount;
    assert.equal(rowCount, ROW_COUNT);
  }
  await assertProperty(t, [corruptFile], expectResultOrError(readRows, LOCATION), 60);
});
