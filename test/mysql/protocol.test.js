// The decoder of packets and binary rows, against an encoder of its own and against corrupted bytes.
import assert from 'node:assert/strict';
import { PassThrough } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import * as fc from 'fast-check';
import t from 'tap';
import { ByteBuffer } from '#lib/bytes/byte-buffer.js';
import { formatPacket } from '#lib/connectors/mysql/connection/packet-reader.js';
import { toColumn } from '#lib/connectors/mysql/read/fields.js';
import { writeDouble, writeFloat, writeInteger } from '#lib/connectors/mysql/read/number-text.js';
import { readResult } from '#lib/connectors/mysql/read/result.js';
import { CommandError } from '#lib/util/errors.js';
import { assertProperty, chunkSizes, edgeCaseString } from '../support/property.js';
import { splitIntoChunks } from '../support/records.js';

const UNSIGNED_FLAG = 32;
const EOF_PAYLOAD = Buffer.from([0xfe, 0, 0, 0, 0]);

function encodeInteger(value, byteCount) {
  return Buffer.from(
    BigInt.asUintN(8 * byteCount, BigInt(value))
      .toString(16)
      .padStart(2 * byteCount, '0'),
    'hex',
  ).reverse();
}

function encodeString(value) {
  const bytes = Buffer.from(value);
  const prefix = bytes.length < 0xfb ? [bytes.length] : [0xfc, ...encodeInteger(bytes.length, 2)];
  return Buffer.concat([Buffer.from(prefix), bytes]);
}

function encodeDateTime(date, microseconds) {
  const [year, ...parts] = date.toISOString().split(/\D/, 6).map(Number);
  const bytes = [...encodeInteger(year, 2), ...parts, ...encodeInteger(microseconds, 4)];
  // The server omits a zero fraction, and then a zero time.
  const length = microseconds > 0 ? 11 : parts.slice(2).some(Boolean) ? 7 : 4;
  return Buffer.from([length, ...bytes.slice(0, length)]);
}

function createIntegerType(columnType, byteCount, isUnsigned) {
  const range = 2n ** BigInt(8 * byteCount);
  const values = isUnsigned ? fc.bigInt(0n, range - 1n) : fc.bigInt(-range / 2n, range / 2n - 1n);
  const cell = fc.tuple(values, fc.bigInt(0n, 63n)).map(([value, shift]) => value >> shift);
  return {
    field: { columnType, flags: isUnsigned ? UNSIGNED_FLAG : 0 },
    cell: cell.map((value) => [encodeInteger(value, byteCount), String(value)]),
  };
}

const finiteDouble = fc.double({ noNaN: true, noDefaultInfinity: true }).map((value) => value + 0);
const dateTime = fc.date({ min: new Date('0001-01-01Z'), max: new Date('9999-12-31Z'), noInvalidDate: true });

/** Each type's definition, and its arbitrary values as pairs of bytes and text. */
const TYPES = [
  ...[false, true].flatMap((isUnsigned) =>
    Object.entries({ 1: 1, 2: 2, 3: 4, 8: 8 }).map(([type, size]) => createIntegerType(+type, size, isUnsigned)),
  ),
  { field: { columnType: 5 }, cell: finiteDouble.map((x) => [Buffer.from(Float64Array.of(x).buffer), String(x)]) },
  {
    field: { columnType: 253, characterSet: 45 },
    cell: fc.tuple(edgeCaseString, fc.nat(20)).map(([text, n]) => [encodeString(text.repeat(n)), text.repeat(n)]),
  },
  {
    field: { columnType: 252, characterSet: 63 },
    cell: fc.uint8Array({ maxLength: 300, size: 'max' }).map((bytes) => [encodeString(bytes), bytes.toBase64()]),
  },
  { field: { columnType: 16, columnLength: 1 }, cell: fc.boolean().map((bit) => [Buffer.of(1, +bit), String(bit)]) },
  {
    field: { columnType: 12, decimals: 6 },
    cell: fc
      .tuple(dateTime, fc.nat(999_999))
      .map(([date, us]) => [encodeDateTime(date, us), `${date.toISOString().slice(0, 20)}${`${us}`.padStart(6, '0')}`]),
  },
  {
    field: { columnType: 11 },
    cell: fc
      .tuple(fc.nat(23), fc.nat(59), fc.nat(59))
      .map((parts) => [Buffer.of(8, 0, 0, 0, 0, 0, ...parts), parts.map((n) => `${n}`.padStart(2, '0')).join(':')]),
  },
];

const results = fc.array(fc.constantFrom(...TYPES), { minLength: 1, maxLength: 20, size: 'max' }).chain((types) =>
  fc.record({
    fields: fc.constant(
      types.map(({ field }) => ({ characterSet: 63, columnLength: 0, flags: 0, decimals: 0, ...field })),
    ),
    rows: fc.array(fc.tuple(...types.map(({ cell }) => fc.option(cell))), { maxLength: 4 }),
  }),
);

function encodeField({ characterSet, columnLength, columnType, flags, decimals }) {
  const sizes = [2, 4, 1, 2, 1, 2];
  const values = [characterSet, columnLength, columnType, flags, decimals, 0];
  return Buffer.concat([encodeString('def'), ...values.map((value, index) => encodeInteger(value, sizes[index]))]);
}

function encodeRow(cells) {
  const nullBits = cells.reduce((bits, cell, index) => (cell ? bits : bits | (4 << index)), 0);
  const bitmap = encodeInteger(nullBits, (cells.length + 9) >> 3);
  return Buffer.concat([Buffer.of(0), bitmap, ...cells.filter(Boolean).map(([bytes]) => bytes)]);
}

function listPayloads({ fields, rows }) {
  return [Buffer.of(fields.length), ...fields.map(encodeField), EOF_PAYLOAD, ...rows.map(encodeRow), EOF_PAYLOAD];
}

/** Decodes a response that arrives in chunks of these sizes, after which the connection is lost. */
async function decodeResponse(fields, response, sizes) {
  const socket = Object.assign(new PassThrough(), { write: () => true });
  const lost = Promise.withResolvers();
  const session = { socket, waitFor: (operation) => Promise.race([operation, lost.promise]) };
  const columns = fields.map((field, index) => toColumn(`c${index}`, field, true));
  async function sendChunks() {
    for await (const chunk of splitIntoChunks(response, sizes)) {
      socket.emit('data', Buffer.from(chunk));
      await setImmediate();
    }
    await setImmediate();
    lost.reject(new CommandError('lost the connection'));
  }
  async function readRows() {
    const rows = [];
    for await (const batch of readResult(session, 1, { columns, source: 't' })) {
      for (let row = 0; row < batch.rowCount; row++) rows.push(batch.getValues(row));
    }
    return rows;
  }
  const [rows] = await Promise.all([readRows(), sendChunks()]);
  return rows;
}

t.test('binary rows decode to their text at any chunk boundaries', (t) =>
  assertProperty(t, [results, chunkSizes], async (result, sizes) => {
    const rows = await decodeResponse(result.fields, Buffer.concat(listPayloads(result).map(formatPacket)), sizes);
    assert.deepEqual(
      rows,
      result.rows.map((cells) => cells.map((cell) => cell && cell[1])),
    );
  }),
);

t.test('a truncated response, and a row with missing or extra bytes, fail the read', (t) =>
  assertProperty(t, [results, fc.nat(), fc.nat()], async (result, index, offset) => {
    const payloads = listPayloads(result);
    const response = Buffer.concat(payloads.map(formatPacket));
    const decode = (bytes) => decodeResponse(result.fields, bytes, [500]);
    await assert.rejects(decode(response.subarray(0, offset % response.length)), /lost the connection/);
    if (result.rows.length === 0) return;
    const rowIndex = result.fields.length + 2 + (index % result.rows.length);
    const row = payloads[rowIndex];
    for (const changed of [row.subarray(0, offset % row.length), Buffer.concat([row, Buffer.of(0)])]) {
      await assert.rejects(decode(Buffer.concat(payloads.with(rowIndex, changed).map(formatPacket))), CommandError);
    }
  }),
);

t.test('a corrupted response gives rows or a one-line error, and never an internal error', (t) => {
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(0, 1, 0xfb, 0xfc, 0xfd, 0xfe, 0xff));
  const edits = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.noBias(fc.nat()), byte, fc.boolean()), {
    minLength: 1,
    maxLength: 3,
  });
  const assertHandled = async (result, edits) => {
    const payloads = listPayloads(result).map((payload) => Buffer.from(payload));
    for (const [index, offset, value, truncates] of edits) {
      const payload = payloads[index % payloads.length];
      payload[offset % payload.length] = value;
      if (truncates) payloads[index % payloads.length] = payload.subarray(0, (offset % payload.length) + 1);
    }
    await decodeResponse(result.fields, Buffer.concat(payloads.map(formatPacket)), [5000]).catch((error) =>
      assert(error instanceof CommandError && !error.message.includes('\n'), error),
    );
  };
  return assertProperty(t, [results, edits], assertHandled, 2000);
});

function formatNumber(write, value) {
  const output = new ByteBuffer(32);
  return output.bytes.toString('latin1', 0, write(output.view, 0, value));
}

/** Numbers as tables have them: short decimals, their quotients, and neighbors of powers of ten and of two. */
const typicalDouble = fc.noBias(
  fc.oneof(
    finiteDouble,
    fc.double({ min: 1e-6, max: 1e16, noNaN: true }),
    fc.tuple(fc.integer(), fc.nat(14), fc.constantFrom(1, 3, 7, 1024)).map(([n, e, d]) => n / 10 ** e / d + 0),
    fc
      .tuple(fc.constantFrom(2, 10), fc.integer({ min: -20, max: 20 }), fc.integer({ min: -4, max: 4 }))
      .map(([base, exponent, ulpCount]) => base ** exponent * (1 + ulpCount * 2 ** -53)),
  ),
);

t.test('numbers are written as the general conversions would write them', async (t) => {
  const assertSameText = (double, integer) => {
    assert.equal(formatNumber(writeInteger, integer), String(integer));
    assert.equal(formatNumber(writeDouble, double), String(double));
    const float = Math.fround(double) + 0;
    const rounded = [6, 7, 8, 9].map((digitCount) => Number(float.toPrecision(digitCount)));
    assert.equal(formatNumber(writeFloat, float), String(rounded.find((x) => Math.fround(x) === float)));
  };
  await assertProperty(t, [typicalDouble, fc.oneof(fc.integer(), fc.maxSafeInteger())], assertSameText, 30_000);
  t.strictSame([formatNumber(writeDouble, -0), formatNumber(writeFloat, -0)], ['-0', '-0']);
});
