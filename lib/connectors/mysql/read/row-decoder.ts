/**
 * Decodes the rows of the binary protocol. The text protocol is not exact: it rounds FLOAT to six digits.
 */
import { COLON, MINUS, POINT, UPPER_T, ZERO } from '../../../bytes/ascii.js';
import { type ByteBuffer, copyWords } from '../../../bytes/byte-buffer.js';
import { type Batch, NULL } from '../../../records/batch.js';
import { CommandError, quoteValue } from '../../../util/errors.js';
import { ENCODING, type FieldDefinition, getEncoding, isUnsigned } from './fields.js';
import { writeAscii, writeDigits, writeDouble, writeFloat, writeInteger } from './number-text.js';

/** Room for the text of any fixed-length value. */
const MAX_SCALAR_BYTES = 32;
/** The first two bits of the null bitmap are reserved. */
const NULL_BIT_OFFSET = 2;

/** Writes hours, minutes, seconds and microseconds, of which `byteCount` bytes are present at `position`. */
function writeTime(
  output: DataView,
  start: number,
  input: DataView,
  position: number,
  byteCount: number,
  precision: number,
): number {
  for (let index = 0; index < 3; index++) {
    writeDigits(output, start + 3 * index, byteCount > 0 ? input.getUint8(position + index) : 0, 2);
    output.setUint8(start + 3 * index + 2, index < 2 ? COLON : POINT);
  }
  const pointOffset = start + 8;
  const microseconds = byteCount > 3 ? input.getUint32(position + 3, true) : 0;
  if (precision === 0 && microseconds === 0) return pointOffset;
  let end = writeDigits(output, writeDigits(output, pointOffset + 1, microseconds / 10_000, 2), microseconds, 4);
  while (end > pointOffset + 1 + precision && output.getUint8(end - 1) === ZERO) end--;
  return end;
}

export class RowDecoder {
  /** The number of zero dates, which become null. */
  zeroDateCount = 0;
  private readonly names: readonly string[];
  private readonly encodings: Uint8Array;
  private readonly unsignedFlags: boolean[];
  private readonly precisions: Uint8Array;
  /** The column and text of the current row's first TIME that is not a time of day. */
  private invalidTime: [number, string] | undefined;

  constructor(names: readonly string[], fields: readonly FieldDefinition[]) {
    this.names = names;
    this.encodings = Uint8Array.from(fields, getEncoding);
    this.unsignedFlags = fields.map(isUnsigned);
    this.precisions = Uint8Array.from(fields, ({ decimals }) => Math.min(decimals, 6));
  }

  /** Appends the row whose payload is from `start` to `end` of `input`. The caller validates the UTF-8. */
  decodeRow(input: ByteBuffer, start: number, end: number, batch: Batch): void {
    const { encodings, unsignedFlags } = this;
    const { bytes: source, view } = input;
    const columnCount = encodings.length;
    batch.reserve(Math.ceil((4 * (end - start)) / 3) + MAX_SCALAR_BYTES * columnCount);
    let slot = batch.addRow();
    const { bytes, view: output, fieldOffsets } = batch;
    let offset = batch.length;
    let position = start + 1 + ((columnCount + NULL_BIT_OFFSET + 7) >> 3);

    for (let column = 0; column < columnCount; column++, slot += 2) {
      const bitIndex = column + NULL_BIT_OFFSET;
      if ((source[start + 1 + (bitIndex >> 3)] >> (bitIndex & 7)) & 1) {
        fieldOffsets[slot] = NULL;
        continue;
      }
      if (position >= end) throw createMalformedRowError();
      fieldOffsets[slot] = offset;
      const encoding = encodings[column];
      if (encoding <= ENCODING.bit) {
        let length = source[position++];
        if (length >= 0xfc) {
          const sizeBytes = length === 0xfc ? 2 : length === 0xfd ? 3 : 8;
          length = source.readUIntLE(position, Math.min(sizeBytes, 6));
          position += sizeBytes;
        }
        if (position + length > end) throw createMalformedRowError();
        if (encoding === ENCODING.text) offset = copyWords(view, position, position + length, output, offset);
        else if (encoding === ENCODING.bit) {
          offset = writeAscii(output, offset, source[position] & 1 ? 'true' : 'false');
        } else offset += bytes.write(source.toString('base64', position, position + length), offset, 'latin1');
        position += length;
      } else if (encoding <= ENCODING.int32) {
        const byteCount = 1 << (encoding - ENCODING.int8);
        const shift = 32 - 8 * byteCount;
        const word = view.getInt32(position, true) << shift;
        offset = writeInteger(output, offset, unsignedFlags[column] ? word >>> shift : word >> shift);
        position += byteCount;
      } else if (encoding === ENCODING.int64) {
        offset = writeInt64(output, offset, view, position, unsignedFlags[column]);
        position += 8;
      } else if (encoding === ENCODING.float64) {
        offset = writeDouble(output, offset, view.getFloat64(position, true));
        position += 8;
      } else if (encoding === ENCODING.float32) {
        offset = writeFloat(output, offset, view.getFloat32(position, true));
        position += 4;
      } else {
        if (encoding === ENCODING.time) offset = this.writeTimeOfDay(batch, offset, view, position, column);
        else if (source[position] > 0 && view.getUint32(position + 1) !== 0) {
          offset = this.writeDate(output, offset, view, position, column);
        } else {
          fieldOffsets[slot] = NULL;
          this.zeroDateCount++;
        }
        position += 1 + source[position];
      }
      fieldOffsets[slot + 1] = offset;
      // The separator keeps a truncated UTF-8 sequence from continuing in the next field.
      bytes[offset++] = 0;
    }
    if (position !== end) throw createMalformedRowError();
    batch.length = offset;
    if (this.invalidTime) this.rejectInvalidTime(batch, ...this.invalidTime);
  }

  private writeDate(output: DataView, start: number, input: DataView, position: number, column: number): number {
    writeDigits(output, start, input.getUint16(position + 1, true), 4);
    output.setUint8(start + 4, MINUS);
    writeDigits(output, start + 5, input.getUint8(position + 3), 2);
    output.setUint8(start + 7, MINUS);
    const offset = writeDigits(output, start + 8, input.getUint8(position + 4), 2);
    if (this.encodings[column] === ENCODING.date) return offset;
    output.setUint8(offset, UPPER_T);
    return writeTime(output, offset + 1, input, position + 5, input.getUint8(position) - 4, this.precisions[column]);
  }

  /** A TIME has a length, a sign and a day count before its time of day. */
  private writeTimeOfDay(
    { bytes, view: output }: Batch,
    start: number,
    input: DataView,
    position: number,
    column: number,
  ): number {
    const length = input.getUint8(position);
    const end = writeTime(output, start, input, position + 6, length - 5, this.precisions[column]);
    if (length === 0) return end;
    const isNegative = input.getUint8(position + 1) !== 0;
    const hourCount = 24 * input.getUint32(position + 2, true) + input.getUint8(position + 6);
    if (!isNegative && hourCount < 24) return end;
    const text = `${isNegative ? '-' : ''}${String(hourCount).padStart(2, '0')}${bytes.toString('latin1', start + 2, end)}`;
    if (!/^24:[0:.]+$/.test(text)) this.invalidTime ??= [column, text];
    return writeAscii(output, start, text);
  }

  private rejectInvalidTime(batch: Batch, column: number, text: string): void {
    this.invalidTime = undefined;
    const reason = `${quoteValue(text)} is not a time of day; select cast(… as char) or time_to_sec(…) instead`;
    batch.reject(batch.rowCount - 1, { column: this.names[column], reason });
  }
}

function writeInt64(
  output: DataView,
  offset: number,
  input: DataView,
  position: number,
  isUnsignedValue: boolean,
): number {
  const high = isUnsignedValue ? input.getUint32(position + 4, true) : input.getInt32(position + 4, true);
  // Below 2^52, the arithmetic is exact.
  if (Math.abs(high) < 2 ** 20) return writeInteger(output, offset, high * 2 ** 32 + input.getUint32(position, true));
  const value = isUnsignedValue ? input.getBigUint64(position, true) : input.getBigInt64(position, true);
  return writeAscii(output, offset, String(value));
}

function createMalformedRowError(): CommandError {
  return new CommandError('the server sent a row whose length does not match its fields');
}
