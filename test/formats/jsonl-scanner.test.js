// The JSON Lines reader against JSON.parse.
import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import t from 'tap';
import { openJsonLines } from '#lib/formats/jsonl/reader.js';
import { assertProperty, chunkSizes, edgeCaseString } from '../support/property.js';
import { splitIntoChunks } from '../support/records.js';

/** The reader buffers the first 64 KiB of a file, so only the chunk boundaries after them matter. */
const PADDING = Buffer.from(`${' '.repeat(64 * 1024 + 8)}\n`);

const keys = fc.oneof(
  { arbitrary: fc.constantFrom('a', 'ab', 'abc', 'user_name'), weight: 4 },
  edgeCaseString.filter(Boolean),
);
const { object: objects } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, true, false),
    fc.integer(),
    fc.double({ noNaN: true, noDefaultInfinity: true }).map((number) => number + 0),
    edgeCaseString,
    fc.array(tie('value'), { maxLength: 3 }),
    tie('object'),
  ),
  object: fc.dictionary(keys, tie('value'), { maxKeys: 4, noNullPrototype: true }),
}));
const objectLists = fc.array(objects, { minLength: 1, maxLength: 8 });

/** The columns, and for each row its values by name, or its line if it is a bad row. */
async function readRows(text, sizes, settings = {}) {
  const content = Buffer.from(text);

  async function* readChunks() {
    if (sizes) yield PADDING;
    yield* splitIntoChunks(content, sizes ?? [content.length]);
  }
  async function* openFiles() {
    yield { name: 'in', head: Buffer.alloc(0), chunks: readChunks() };
  }
  const { columns, batches } = await openJsonLines(
    { openFiles, previewFiles: openFiles },
    { encoding: 'utf-8', pathColumns: [], isFlattened: false, isDocument: false, warn() {}, ...settings },
  );
  const rows = [];
  for await (const batch of batches) {
    for (let row = 0; row < batch.rowCount; row++) {
      rows.push(batch.rowErrors.has(row) ? batch.locateRow(row).line : batch.getValues(row));
    }
  }
  return { columns, rows };
}

function formatField(value, type) {
  if (value === undefined || value === null) return null;
  return typeof value === 'string' && type !== 'json' ? value : JSON.stringify(value);
}

function assertRecords({ columns, rows }, records) {
  const names = new Set(records.flatMap((record) => Object.keys(record)));
  assert.deepEqual(new Set(columns.map(({ name }) => name)), names);
  const getField = (record, { name, type }) => formatField(Object.hasOwn(record, name) ? record[name] : null, type);
  assert.deepEqual(
    rows,
    records.map((record) => columns.map((column) => getField(record, column))),
  );
}

t.test('JSON Lines gives the values of JSON.parse, for any chunking and whitespace', (t) =>
  assertProperty(
    t,
    [objectLists, chunkSizes, fc.constantFrom('', ' ', '\t'), fc.constantFrom('\n', '\r\n', '\n \n')],
    async (records, sizes, indent, lineEnd) => {
      const lines = records.map((record) => JSON.stringify(record, null, indent).replaceAll('\n', indent));
      assertRecords(await readRows(lines.join(lineEnd), sizes), records);
    },
  ),
);

t.test('an array or a sequence of objects gives the values of JSON.parse, for any chunking and indentation', (t) =>
  assertProperty(t, [objectLists, chunkSizes, fc.nat(2), fc.boolean()], async (records, sizes, indent, isArray) => {
    const text = isArray
      ? JSON.stringify(records, null, indent)
      : records.map((record) => JSON.stringify(record, null, indent)).join('');
    assertRecords(await readRows(text, sizes, { isDocument: true }), records);
    if (isArray) assertRecords(await readRows(text), records);
  }),
);

t.test('a mutated line is a bad row exactly when JSON.parse does not return an object for it', (t) => {
  const insertions = fc.constantFrom('', ...'{}[]",:\\-+.0eEu \t\x01\0', 'null', 'fals', '\\u12', '//');
  return assertProperty(
    t,
    [objects, fc.nat(), fc.nat(2), insertions, chunkSizes],
    async (record, position, deletedCount, insertion, sizes) => {
      const original = JSON.stringify(record);
      const characters = [...original];
      const line = characters.toSpliced(position % characters.length, deletedCount, insertion).join('');
      fc.pre(line.trim() !== '');
      const isValid = await Promise.try(JSON.parse, line).then(
        () => line.trimStart().startsWith('{'),
        () => false,
      );
      // No key is selected, because a duplicate of a selected key is a bad row too.
      const text = `{"selected":1,${original.slice(1).replace(/^\}/, '"b":1}')}\n${line}\n{"selected":2}`;
      const { rows } = await readRows(text, sizes, { columns: [{ name: 'selected', type: 'long' }] });
      assert.deepEqual(rows, [['1'], isValid ? [null] : 3, ['2']]);
    },
    1500,
  );
});

t.test('a scalar after a cached key gives the same type and value as on the general path', (t) => {
  const fragments = fc.constantFrom(
    ...'-.0e1',
    '123456789',
    '9223372036854775808',
    '0.1',
    'null',
    'true',
    'false',
    '"',
    '"a"',
  );
  const texts = fc.array(fragments, { minLength: 1, maxLength: 3 }).map((parts) => parts.join(''));
  return assertProperty(
    t,
    [fc.array(texts, { minLength: 1, maxLength: 6 })],
    async (values) => {
      // Whitespace after a value selects the general path.
      const readValues = (padding) =>
        readRows([...values, ...values].map((value) => `{"a":${value}${padding}}`).join('\n'));
      assert.deepEqual(await readValues(''), await readValues(' '));
    },
    1500,
  );
});
