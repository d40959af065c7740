/**
 * Byte-level validators that accept the most common formats of a value without allocating a string. Each produces
 * exactly what the general path in `normalize.ts` would, and declines every other input.
 */
import { LOWER_E, LOWER_F, LOWER_T, MINUS, NINE, PLUS, ZERO } from '../../bytes/ascii.js';
import { ByteBuffer } from '../../bytes/byte-buffer.js';
import { FALS_WORD, TRUE_WORD } from '../../bytes/constants.js';
import { NULL } from '../batch.js';
import { normalizeBase64 } from './base64.js';
import { toColumnFastPath, toValueFastPath } from './column-fast-path.js';
import { skipDigitsInRange, skipFraction, skipIntegerPart } from './digits.js';
import type { TargetColumn } from './normalize.js';
import {
  createTimeFastPath,
  createTimestampFastPath,
  createTimestamptzFastPath,
  normalizeDate,
} from './time-fast-paths.js';
import type { ColumnFastPath, FastPath } from './types.js';

const MAX_FRACTION_DIGITS = 12;
const TRUE = ByteBuffer.of('true');
const FALSE = ByteBuffer.of('false');

/** How many digits always fit a signed integer, or round-trip through a binary float, by bit width. */
const INTEGER_DIGITS: Record<number, number> = { 8: 2, 16: 4, 32: 9, 64: 18 };
const FLOAT_DIGITS: Record<number, number> = { 32: 6, 64: 15 };

function createLongFastPath(maxDigits: number): ColumnFastPath {
  return ({ view, fieldOffsets, stride }, startSlot, endSlot) => {
    for (let slot = startSlot; slot < endSlot; slot += stride) {
      let start = fieldOffsets[slot];
      if (start === NULL) continue;
      const end = fieldOffsets[slot + 1];
      if (view.getUint8(start) === MINUS && view.getUint8(++start) === ZERO) return slot;
      // 2^63 starts with a 9, and timestamp-based ids also have 19 digits.
      const isInRange =
        end - start <= maxDigits || (maxDigits === 18 && end - start === 19 && view.getUint8(start) < NINE);
      if (!isInRange || skipIntegerPart(view, start, end) !== end) return slot;
    }
    return endSlot;
  };
}

function createDecimalFastPath({ precision, scale = 0 }: TargetColumn): ColumnFastPath {
  const padding = ByteBuffer.of(`.${'0'.repeat(scale)}`);
  return (batch, startSlot, endSlot) => {
    const { fieldOffsets, stride } = batch;
    for (let slot = startSlot; slot < endSlot; slot += stride) {
      let start = fieldOffsets[slot];
      if (start === NULL) continue;
      const end = fieldOffsets[slot + 1];
      const { view } = batch;
      // A negative number that ends in 0 after a leading 0 may be minus zero, which has no sign on the wire.
      if (view.getUint8(start) === MINUS && view.getUint8(++start) === ZERO && view.getUint8(end - 1) === ZERO) {
        return slot;
      }
      const point = skipIntegerPart(view, start, end);
      if (point < 0 || skipFraction(view, point, end) !== end) return slot;
      if (precision === undefined) continue;
      const decimalPlaces = Math.max(0, end - point - 1);
      if (point - start > precision - scale || decimalPlaces > scale) return slot;
      if (decimalPlaces < scale) batch.extend(slot, padding, end - point);
    }
    return endSlot;
  };
}

/** Whether the range is an exponent of at most two digits. */
function isShortExponent(view: DataView, start: number, end: number): boolean {
  if ((view.getUint8(start) | 0x20) !== LOWER_E) return false;
  const sign = view.getUint8(start + 1);
  const offset = sign === PLUS || sign === MINUS ? start + 2 : start + 1;
  return offset < end && end - offset <= 2 && skipDigitsInRange(view, offset, end) === end;
}

function createDoubleFastPath(maxLength: number): ColumnFastPath {
  const allowsExponent = maxLength > FLOAT_DIGITS[32];
  return ({ view, fieldOffsets, stride }, startSlot, endSlot) => {
    for (let slot = startSlot; slot < endSlot; slot += stride) {
      const start = fieldOffsets[slot];
      if (start === NULL) continue;
      const end = fieldOffsets[slot + 1];
      const point = skipIntegerPart(view, view.getUint8(start) === MINUS ? start + 1 : start, end);
      if (point < 0 || end - start > maxLength) return slot;
      const offset = skipFraction(view, point, end);
      if (offset !== end && !(allowsExponent && isShortExponent(view, offset, end))) return slot;
    }
    return endSlot;
  };
}

const normalizeBools: ColumnFastPath = (batch, startSlot, endSlot) => {
  const { fieldOffsets, stride } = batch;
  for (let slot = startSlot; slot < endSlot; slot += stride) {
    const start = fieldOffsets[slot];
    if (start === NULL) continue;
    const length = fieldOffsets[slot + 1] - start;
    const word = batch.view.getInt32(start, true);
    if (length === 4 && word === TRUE_WORD) continue;
    if (length === 5 && word === FALS_WORD && batch.view.getUint8(start + 4) === LOWER_E) continue;
    const letter = length === 1 ? word & 0xff : -1;
    const isTrue = letter === LOWER_T || letter === ZERO + 1;
    if (!isTrue && letter !== LOWER_F && letter !== ZERO) return slot;
    batch.copy(slot, isTrue ? TRUE : FALSE);
  }
  return endSlot;
};

function createBytesFastPath({ format, isFreeText }: TargetColumn): FastPath {
  if (format !== undefined) return format === 'base64' ? normalizeBase64 : () => false;
  // Free text that starts with 0 may be 0x and hex.
  return isFreeText
    ? (batch, slot) => batch.bytes[batch.fieldOffsets[slot]] !== ZERO && normalizeBase64(batch, slot)
    : normalizeBase64;
}

export function createFastPath(target: TargetColumn): FastPath {
  return toValueFastPath(createColumnFastPath(target));
}

export function createColumnFastPath(target: TargetColumn): ColumnFastPath {
  const { bits, length = Infinity } = target;
  const precision = Math.min(target.precision ?? Infinity, MAX_FRACTION_DIGITS);
  switch (target.type) {
    case 'long':
      return createLongFastPath(INTEGER_DIGITS[bits ?? 64]);
    case 'decimal':
      return createDecimalFastPath(target);
    case 'double':
      return createDoubleFastPath(bits ? FLOAT_DIGITS[bits] : 100);
    case 'bool':
      return normalizeBools;
    case 'date':
      return toColumnFastPath(normalizeDate);
    case 'time':
      return toColumnFastPath(createTimeFastPath(precision));
    case 'timestamp':
      return createTimestampFastPath(precision);
    case 'timestamptz':
      return toColumnFastPath(createTimestamptzFastPath(precision));
    case 'string':
    case 'json':
      return toColumnFastPath(({ fieldOffsets }, slot) => fieldOffsets[slot + 1] - fieldOffsets[slot] <= length);
    case 'bytes':
      return toColumnFastPath(createBytesFastPath(target));
  }
}
