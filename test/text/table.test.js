import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import stringWidth from 'string-width';
import t from 'tap';
import { ByteBuffer } from '#lib/bytes/byte-buffer.js';
import { escapeControlCharacters, measureBytes, UNKNOWN_WIDTH } from '#lib/formats/table/display-text.js';
import { formatTable } from '#lib/formats/table/table.js';
import { formatVertically } from '#lib/formats/table/vertical.js';
import { Batch } from '#lib/records/batch.js';
import { parseColumns } from '#lib/records/column-list.js';
import { assertProperty, edgeCaseString } from '../support/property.js';
import { formatStream, splitLines } from '../support/records.js';
import { createTempDirectory, getStdout } from '../support/shell.js';

/** The lines that `format` prints for some batches of rows. */
async function formatBatches(format, columnList, rowsByBatch, terminalWidth) {
  const columns = parseColumns(columnList);
  const batches = rowsByBatch.map((rows) => {
    const batch = new Batch(columns.length);
    for (const row of rows) batch.addValues(row);
    return batch;
  });
  let text = '';
  for await (const chunk of format(columns, batches, { nullText: 'null', terminalWidth })) text += chunk;
  return splitLines(text);
}

const ROWS = [
  ['商店购买记录和退款', '7'],
  ['a\n\x1b[2J\u202e', '12345'],
  ['👨‍👩‍👧🇳🇴e\u0301', null],
];

t.test('a table aligns wide characters, and shows control characters as escapes', async (t) => {
  t.strictSame(await formatBatches(formatTable, 'name,n:long', [ROWS.slice(0, 1), ROWS.slice(1)]), [
    'name                    n',
    '------------------  -----',
    '商店购买记录和退款      7',
    'a\\n\\u001b[2J\\u202e  12345',
    '👨‍👩‍👧🇳🇴e\u0301                null',
  ]);
});

t.test('a table shortens text to fit a terminal', async (t) => {
  t.strictSame(await formatBatches(formatTable, 'name,n:long', [ROWS.slice(0, 2)], 19), [
    'name              n',
    '------------  -----',
    '商店购买记…       7',
    'a\\n\\u001b[2…  12345',
  ]);
});

t.test('a table that cannot fit a terminal is printed vertically, with complete values', async (t) => {
  t.strictSame(await formatBatches(formatTable, 'name,n:long', [ROWS.slice(0, 1)], 14), [
    '-- row 1 --',
    'name  商店购买',
    '      记录和退',
    '      款',
    'n     7',
  ]);
  t.strictSame(await formatBatches(formatTable, 'first_name,last_name', [], 14), ['first_name', 'last_name']);
});

t.test('after the first 1,000 rows, wider values change the layout only in a terminal', async (t) => {
  const batches = [Array(1000).fill(['1', 'a']), [['123', 'b']], [['1'.repeat(15), 'c']]];
  const formatTail = async (width) => (await formatBatches(formatTable, 'n:long,s', batches, width)).slice(1001);
  t.strictSame(await formatTail(), ['1  a', '123  b', '111111111111111  c']);
  t.strictSame((await formatTail(16)).filter(Boolean), [
    '1  a',
    '  n  s',
    '---  -',
    '123  b',
    '-- row 1002 --',
    'n  1111111111111',
    '   11',
    's  c',
  ]);
});

t.test('one large value does not widen every row of a table', async (t) => {
  const lines = await formatBatches(formatTable, 's,n:long', [
    [
      ['x'.repeat(1e6), '1'],
      ['y', '2'],
    ],
  ]);
  t.strictSame(
    lines.map(({ length }) => length),
    [1003, 1003, 1e6 + 3, 1003],
  );
});

t.test('the width of bytes, where it is known, is that of the unchanged text', async (t) => {
  let knownCount = 0;
  const check = (text) => {
    const width = measureBytes(ByteBuffer.of(`${text}\x01é`).view, 0, Buffer.byteLength(text));
    if (width === UNKNOWN_WIDTH) return;
    knownCount++;
    assert.equal(escapeControlCharacters(text), text);
    assert.equal(width, stringWidth(text));
  };
  const unit = fc.constantFrom(...'a~ 1é中，ｱﾞ한한กำक़ि\u0301\x7f\x1f\x85', '👍', '👍🏽', '❤️', '1️⃣', '🇳🇴', '👨‍👩‍👧');
  const hasNoSpacingMark = (text) => !/[👍한][^ -~]*(?:\u0e33|\u093f|\uff9e)/u.test(text);
  await assertProperty(t, [fc.string({ unit }).filter(hasNoSpacingMark)], check, 3000);
  t.ok(knownCount > 500);
});

t.test('in a terminal, no line is too wide or contains a control character', async (t) => {
  const check = async (format, rows, width) => {
    for (const line of await formatBatches(format, 'a,"a long name, 很长"', [rows], width)) {
      assert.ok(stringWidth(line) <= width, line);
      assert.doesNotMatch(line, /\p{Cc}/u);
    }
  };
  const rows = fc.array(fc.tuple(fc.option(edgeCaseString), edgeCaseString), { minLength: 1, maxLength: 9 });
  await assertProperty(
    t,
    [fc.constantFrom(formatTable, formatVertically), rows, fc.integer({ min: 12, max: 60 })],
    check,
  );
});

t.test('the vertical format prints one field a line', async (t) => {
  const input = formatStream('id:long,"名字",note', [{ id: 1, 名字: '小明', note: 'a\nb' }, { id: 2 }]);
  t.strictSame(splitLines(await getStdout('stream-write --format vertical --null -', { input })), [
    '-- row 1 --',
    'id    1',
    '名字  小明',
    'note  a\\nb',
    '-- row 2 --',
    'id    2',
    '名字  -',
    'note  -',
  ]);
});

t.test('stream-write fits a table to the width of its terminal', async (t) => {
  const cwd = createTempDirectory({ frame: formatStream('id:long,s', [{ id: 1, s: 'x'.repeat(40) }]) });
  const shown = await getStdout("script -qc 'stty cols 20; stream-write --format table < frame' /dev/null", { cwd });
  t.equal(shown, `id  s\r\n--  ${'-'.repeat(16)}\r\n 1  ${'x'.repeat(15)}…\r\n`);
});
