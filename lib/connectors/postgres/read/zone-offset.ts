/** The session's zone determines which rows a query selects, and the command's zone determines their output offset. */
import { COLON, MINUS, PLUS } from '../../../bytes/ascii.js';
import { ByteBuffer } from '../../../bytes/byte-buffer.js';
import type { Batch } from '../../../records/batch.js';
import type { Cast } from '../../../records/convert/casts.js';
import type { FastPath } from '../../../records/convert/types.js';
import { DAY_SECONDS, formatDate, formatOffset, formatTime, fromWallSeconds } from '../../../time/date-time.js';
import { parseDateTime } from '../../../time/parse-date-time.js';
import { findZone, toZone, type Zone } from '../../../time/zone.js';

const SECONDS_END = '2027-01-31 08:30:00'.length;
const MAX_CACHED_DATE_COUNT = 50_000;

/** Whether the server's `TimeZone` names the region `zone`. A name with digits is POSIX, with the opposite sign. */
export function isSameZone(serverZone: string, zone: Zone): boolean {
  return !/\d/.test(serverZone) && findZone(serverZone)?.name === zone.name;
}

/** Rewrites the server's ISO text of a `timestamptz` as the same instant at the offset of `zone`. */
export function createZoneOffsetCast(zone: Zone): Cast {
  const rewrite = (text: string): string => {
    if (text.endsWith('infinity')) return text;
    const fields = toZone(parseDateTime(text)!, zone);
    return formatDate(fields, ` ${formatTime(fields)}${formatOffset(fields.offset!)}`);
  };
  return { rewrite, fastPath: createFastPath(zone) };
}

/** Accepts the years 1001 to 9998 at a server offset without seconds. */
function createFastPath(zone: Zone): FastPath {
  const offsetTexts = new Map<number, ByteBuffer>();
  const encodeOffset = (offset: number): ByteBuffer => ByteBuffer.of(formatOffset(offset));
  const dateTexts = new Map<number, DataView>();
  const encodeDate = (epochDay: number): DataView => {
    if (dateTexts.size >= MAX_CACHED_DATE_COUNT) dateTexts.clear();
    return new DataView(new TextEncoder().encode(formatDate(fromWallSeconds(epochDay * DAY_SECONDS))).buffer);
  };
  // These describe the date of the previous value, which adjacent rows often share.
  let [yearWord, monthDayWord, epochDay] = [0, 0, 0];
  let stableOffset: number | undefined;

  function loadDate(view: DataView, start: number): boolean {
    const year = 100 * readPair(view, start) + readPair(view, start + 2);
    if (year <= 1000 || year > 9998) return false;
    yearWord = view.getInt32(start);
    monthDayWord = readMonthDayWord(view, start);
    epochDay = Date.UTC(year, readPair(view, start + 5) - 1, readPair(view, start + 8)) / (1000 * DAY_SECONDS);
    stableOffset = zone.getStableOffset(epochDay * DAY_SECONDS);
    return true;
  }

  function shiftDate(view: DataView, start: number, dayCount: number): void {
    const date = dateTexts.getOrInsertComputed(epochDay + dayCount, encodeDate);
    view.setInt32(start, date.getInt32(0));
    view.setInt32(start + 4, date.getInt32(4));
    view.setInt16(start + 8, date.getInt16(8));
  }

  /** The general case: an offset with minutes, or a date near a transition. */
  function shiftSeconds(batch: Batch, slot: number): boolean {
    const { view, fieldOffsets } = batch;
    const start = fieldOffsets[slot];
    const end = fieldOffsets[slot + 1];
    const hasMinutes = view.getUint8(end - 3) === COLON;
    const signIndex = end - (hasMinutes ? 6 : 3);
    const sign = view.getUint8(signIndex);
    if (sign !== PLUS && sign !== MINUS) return false;
    const offsetMinutes = 60 * readPair(view, signIndex + 1) + (hasMinutes ? readPair(view, end - 2) : 0);
    const time = 3600 * readPair(view, start + 11) + 60 * readPair(view, start + 14) + readPair(view, start + 17);
    const utcTime = sign === MINUS ? time + 60 * offsetMinutes : time - 60 * offsetMinutes;
    const offset = stableOffset ?? zone.getOffsetAt(epochDay * DAY_SECONDS + utcTime);
    if (utcTime + offset === time) return true;
    const dayCount = Math.floor((utcTime + offset) / DAY_SECONDS);
    if (dayCount !== 0) shiftDate(view, start, dayCount);
    const seconds = (utcTime + offset - dayCount * DAY_SECONDS) | 0;
    writePair(view, start + 11, (seconds / 3600) | 0);
    writePair(view, start + 14, ((seconds / 60) | 0) % 60);
    writePair(view, start + 17, seconds % 60);
    fieldOffsets[slot + 1] = signIndex;
    batch.extend(slot, offsetTexts.getOrInsertComputed(offset, encodeOffset), 0);
    return true;
  }

  // Between two offsets in hours, only the hour and the offset change, in place.
  return (batch, slot) => {
    const { view, fieldOffsets } = batch;
    const start = fieldOffsets[slot];
    const signIndex = fieldOffsets[slot + 1] - 3;
    if (signIndex - start < SECONDS_END || view.getUint8(start + 4) !== MINUS) return false;
    const isSameDate = view.getInt32(start) === yearWord && readMonthDayWord(view, start) === monthDayWord;
    if (!isSameDate && !loadDate(view, start)) return false;
    const sign = view.getUint8(signIndex);
    const offsetHours = ((stableOffset ?? 0) / 3600) | 0;
    if ((sign !== PLUS && sign !== MINUS) || 3600 * offsetHours !== stableOffset) return shiftSeconds(batch, slot);
    const serverHours = readPair(view, signIndex + 1);
    let hour = readPair(view, start + 11) + offsetHours + (sign === MINUS ? serverHours : 0 - serverHours);
    if (hour < 0 || hour > 23) {
      const dayCount = Math.floor(hour / 24);
      shiftDate(view, start, dayCount);
      hour -= 24 * dayCount;
    }
    writePair(view, start + 11, hour);
    view.setUint8(signIndex, offsetHours < 0 ? MINUS : PLUS);
    writePair(view, signIndex + 1, Math.abs(offsetHours));
    return true;
  };
}

/** The four digits of the month and day, as one comparable number. */
function readMonthDayWord(view: DataView, dateStart: number): number {
  return view.getUint16(dateStart + 5) | (view.getUint16(dateStart + 8) << 16);
}

/** The value of two ASCII digits. */
function readPair(view: DataView, index: number): number {
  const word = view.getUint16(index);
  return 10 * ((word >> 8) & 0x0f) + (word & 0x0f);
}

function writePair(view: DataView, index: number, value: number): void {
  view.setUint16(index, 0x3030 | ((value / 10) << 8) | (value % 10));
}
