import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import t from 'tap';
import { inferSelection } from '#lib/formats/jsonl/infer-columns.js';
import { describeColumns } from '#lib/records/column-list.js';
import { assertProperty } from '../support/property.js';
import { parseStream } from '../support/records.js';
import { createTempDirectory, getStdout } from '../support/shell.js';

/** Infers the columns of some files, in two threads if `totalBytes` is large enough. */
async function inferColumns(texts, totalBytes, delayMs = 0) {
  async function* previewFiles() {
    for (const [index, text] of texts.entries()) {
      await sleep(delayMs);
      yield { name: `f${index}`, head: Buffer.alloc(0), chunks: ReadableStream.from([Buffer.from(text)]) };
    }
  }
  const settings = { encoding: 'utf-8', isDocument: false, isFlattened: true };
  const { columns, recordCount } = await inferSelection({ previewFiles, totalBytes }, settings);
  return [describeColumns(columns), recordCount];
}

t.test('two threads infer the same columns, in the same order, as one', (t) => {
  const values = fc.constantFrom('1', '1.5', '0.10000000000000000001', 'null', '{"x":1}', '{"y":2,"x":0.5}', '01');
  const members = fc.tuple(fc.constantFrom(...'abcdefghijkl'), values).map(([key, value]) => `"${key}":${value}`);
  const records = fc.array(members, { maxLength: 2 }).map((list) => `{${list}}`);
  const files = fc
    .tuple(fc.array(records, { minLength: 1, maxLength: 2 }), fc.nat(4))
    .map(([list, form]) => (form === 0 ? `[${list}]` : list.join('\n')));
  return assertProperty(
    t,
    [fc.array(files, { minLength: 8, maxLength: 20 }), fc.constantFrom(0, 10)],
    async (texts, delayMs) =>
      assert.deepEqual(await inferColumns(texts, Infinity, delayMs), await inferColumns(texts, 0)),
    15,
  );
});

t.test('an error in either thread, or in their combined keys, has its location', async (t) => {
  const formatKeys = (prefix, count) =>
    Array.from({ length: count }, (_, index) => `{"${prefix}${index}":1}\n`).join('');
  await t.rejects(
    inferColumns([formatKeys('a', 10_001)], Infinity),
    /^f0, line 10001: the key "a10000" is over the limit/,
  );
  const texts = [formatKeys('a', 6000), '{}', '{}', '{}', formatKeys('b', 6000)];
  await t.rejects(inferColumns(texts, Infinity), /^f4, line 4001: the key "b4000" is over the limit/);
});

t.test('file-read divides the first pass of a large file', async (t) => {
  const cwd = createTempDirectory();
  const lines = `{ echo '{"first":1}'; yes '{"s":"${'x'.repeat(1000)}"}' | head -n 140000; echo '{"first":1.5}'; }`;
  const { columns } = parseStream(
    await getStdout(`${lines} > big.jsonl; file-read big.jsonl --limit 1 --verbose 2> log`, { cwd }),
  );
  t.equal(describeColumns(columns), 'first:double,s:string');
  t.notMatch(await getStdout('cat log', { cwd }), 'repeating the first pass');
});
