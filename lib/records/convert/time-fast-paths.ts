/** The fast paths for dates and times in ISO form. */
import { COLON, MINUS, PLUS, POINT, SPACE, UPPER_T, UPPER_Z, ZERO } from '../../bytes/ascii.js';
import { ByteBuffer } from '../../bytes/byte-buffer.js';
import { markNonDigits } from '../../bytes/byte-search.js';
import { getDaysInMonth } from '../../time/date-time.js';
import type { Zone } from '../../time/zone.js';
import { NULL } from '../batch.js';
import { skipFraction } from './digits.js';
import type { ColumnFastPath, FastPath } from './types.js';

const DATE_LENGTH = '2027-01-31'.length;
const TIME_LENGTH = '08:30:00'.length;
const UTC_OFFSET = ByteBuffer.of('+00:00');
const OFFSET_LENGTH = UTC_OFFSET.length;

/** The value of the two digits in the low half of a word. */
function parseDigitPair(word: number): number {
  return 10 * (word & 0x0f) + ((word >> 8) & 0x0f);
}

/**
 * Sets a top bit unless `word` matches a template such as `-00-`, in which 0 stands for a digit. Each byte of `biases` is
 * 0x7f minus the largest digit allowed there, and 0x7f for punctuation.
 */
function markMismatches(word: number, template: number, biases: number): number {
  const values = word ^ template;
  return ((values + biases) | values) & 0x80808080;
}

/** Whether the text at `index` is YYYY-MM-DD, and a day that exists. */
function isDate(view: DataView, index: number): boolean {
  const year = view.getInt32(index, true);
  const rest = view.getInt32(index + 4, true);
  const dayDigits = view.getUint16(index + 8, true);
  // -MM-
  const mismatches = markMismatches(rest, 0x2d30302d, 0x7f76767f);
  if ((markNonDigits(year) | mismatches | markNonDigits(dayDigits | 0x30300000)) !== 0) return false;
  const month = parseDigitPair(rest >> 8);
  const day = parseDigitPair(dayDigits);
  if (year === 0x30303030 || month < 1 || month > 12 || day < 1) return false;
  return day <= 28 || day <= getDaysInMonth(100 * parseDigitPair(year) + parseDigitPair(year >> 16), month);
}

/** Sets a top bit unless `word` is a digit, a colon, and two digits below 60. */
function markNonSexagesimal(word: number): number {
  return markMismatches(word, 0x30303a30, 0x767a7f76);
}

/** Whether the text at `index` is HH:MM, with HH at most `maxHours`. */
function isHoursAndMinutes(view: DataView, index: number, maxHours: number): boolean {
  const word = view.getInt32(index + 1, true);
  const tens = view.getUint8(index) ^ ZERO;
  return markNonSexagesimal(word) === 0 && 10 * tens + (word & 0x0f) <= maxHours;
}

/** The end of the time of day at `index`, or -1. */
function skipTime(view: DataView, index: number, end: number, precision: number): number {
  const secondsEnd = index + TIME_LENGTH;
  if (secondsEnd > end || !isHoursAndMinutes(view, index, 23)) return -1;
  if (markNonSexagesimal(view.getInt32(index + 4, true)) !== 0) return -1;
  const timeEnd = skipFraction(view, secondsEnd, end);
  return timeEnd - secondsEnd - 1 > precision ? -1 : timeEnd;
}

/** The end of the date and time at `index`, or -1. */
function skipTimestamp(view: DataView, index: number, end: number, precision: number): number {
  const timeEnd = skipTime(view, index + DATE_LENGTH + 1, end, precision);
  if (timeEnd < 0 || !isDate(view, index)) return -1;
  const separator = view.getUint8(index + DATE_LENGTH);
  return separator === SPACE || separator === UPPER_T ? timeEnd : -1;
}

export const normalizeDate: FastPath = ({ view, fieldOffsets }, slot) =>
  fieldOffsets[slot + 1] - fieldOffsets[slot] === DATE_LENGTH && isDate(view, fieldOffsets[slot]);

export function createTimeFastPath(precision: number): FastPath {
  return ({ view, fieldOffsets }, slot) =>
    skipTime(view, fieldOffsets[slot], fieldOffsets[slot + 1], precision) === fieldOffsets[slot + 1];
}

export function createTimestampFastPath(precision: number): ColumnFastPath {
  return ({ view, fieldOffsets, stride }, startSlot, endSlot) => {
    for (let slot = startSlot; slot < endSlot; slot += stride) {
      const start = fieldOffsets[slot];
      if (start === NULL) continue;
      const end = fieldOffsets[slot + 1];
      if (skipTimestamp(view, start, end, precision) !== end) return slot;
      view.setUint8(start + DATE_LENGTH, UPPER_T);
    }
    return endSlot;
  };
}

export function createTimestamptzFastPath(precision: number): FastPath {
  return (batch, slot) => {
    const { bytes, view, fieldOffsets } = batch;
    const start = fieldOffsets[slot];
    const end = fieldOffsets[slot + 1];
    const index = skipTimestamp(view, start, end, precision);
    if (index < 0) return false;
    const isUtc = end - index === 1 && bytes[index] === UPPER_Z;
    if (!isUtc) {
      const hours = view.getUint16(index + 1, true);
      const isOffset =
        end - index === 3
          ? markNonDigits(hours | 0x30300000) === 0
          : end - index === 6 && isHoursAndMinutes(view, index + 1, 17);
      // Minus zero is normalized to a plus sign.
      const hasSign = bytes[index] === PLUS || (bytes[index] === MINUS && parseDigitPair(hours) > 0);
      if (!isOffset || !hasSign || parseDigitPair(hours) > 17) return false;
    }
    bytes[start + DATE_LENGTH] = UPPER_T;
    if (isUtc) fieldOffsets[slot + 1] = index;
    // PostgreSQL writes +08.
    if (end - index < OFFSET_LENGTH) batch.extend(slot, UTC_OFFSET, isUtc ? 0 : end - index);
    return true;
  };
}

/** Turns a validated time, or a timestamp with a four-digit year, into DataX's text: no T, no trailing zeros. */
export function createTimeToTextFastPath(hasDate: boolean): FastPath {
  const secondsEnd = TIME_LENGTH + (hasDate ? DATE_LENGTH + 1 : 0);
  return ({ bytes, fieldOffsets }, slot) => {
    const start = fieldOffsets[slot];
    let end = fieldOffsets[slot + 1];
    if (hasDate) {
      if (end - start < secondsEnd || bytes[start + DATE_LENGTH] !== UPPER_T || bytes[end - 1] > COLON) return false;
      bytes[start + DATE_LENGTH] = SPACE;
    }
    while (end > start + secondsEnd && bytes[end - 1] === ZERO) end--;
    fieldOffsets[slot + 1] = bytes[end - 1] === POINT ? end - 1 : end;
    return true;
  };
}

/** Turns a validated zoned timestamp into DataX's text, as wall-clock time in `zone`. */
export function createZonedToTextFastPath(zone: Zone): FastPath {
  const removeOffset = createWallTimeFastPath(zone);
  const formatAsText = createTimeToTextFastPath(true);
  return (batch, slot) => removeOffset(batch, slot) && formatAsText(batch, slot);
}

/** Turns a validated zoned timestamp into the zoneless wall-clock time in `zone`. */
export function createWallTimeFastPath(zone: Zone): FastPath {
  const shiftedDate = new Date();
  return (batch, slot) => {
    const { bytes, view, fieldOffsets } = batch;
    const start = fieldOffsets[slot];
    const signIndex = fieldOffsets[slot + 1] - OFFSET_LENGTH;
    if (signIndex <= start || bytes[start + DATE_LENGTH] !== UPPER_T) return false;
    const readPair = (index: number): number => parseDigitPair(view.getUint16(index, true));
    const year = 100 * readPair(start) + readPair(start + 2);
    if (year < 1000 || year > 9998 || (bytes[signIndex] !== PLUS && bytes[signIndex] !== MINUS)) return false;

    const wallMs = Date.UTC(
      year,
      readPair(start + 5) - 1,
      readPair(start + 8),
      readPair(start + 11),
      readPair(start + 14),
      readPair(start + 17),
    );
    const offsetSeconds =
      (bytes[signIndex] === MINUS ? -60 : 60) * (60 * readPair(signIndex + 1) + readPair(signIndex + 4));
    const zoneOffsetSeconds = zone.getStableOffset(wallMs / 1000 - offsetSeconds);
    // The general path counts the values in a repeated hour.
    if (zoneOffsetSeconds === undefined) return false;
    const shiftSeconds = zoneOffsetSeconds - offsetSeconds;
    if (shiftSeconds !== 0) {
      shiftedDate.setTime(wallMs + 1000 * shiftSeconds);
      bytes.write(shiftedDate.toISOString(), start, DATE_LENGTH + 1 + TIME_LENGTH, 'latin1');
    }
    fieldOffsets[slot + 1] = signIndex;
    return true;
  };
}
