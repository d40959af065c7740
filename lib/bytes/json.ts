/** JSON strings and values over bytes, shared by everything that reads or writes JSON in bulk. */
import { MAX_NESTING } from '../util/limits.js';
import { BACKSLASH, CLOSE_BRACE, CLOSE_BRACKET, LF, LOWER_U, OPEN_BRACE, OPEN_BRACKET, QUOTE, SPACE } from './ascii.js';
import { type ByteBuffer, findFirstMarkedByte } from './byte-buffer.js';

/** A syntax error. Whoever catches it adds the location. */
export class JsonError extends Error {}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

const HEX_DIGITS = '0123456789abcdef';
const SHORT_ESCAPES = { '"': '"', '\\': '\\', '/': '/', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };
const UNESCAPED = new Uint8Array(256);
const ESCAPE_LETTER = new Uint8Array(256);
for (const [letter, character] of Object.entries(SHORT_ESCAPES)) {
  UNESCAPED[letter.charCodeAt(0)] = character.charCodeAt(0);
  ESCAPE_LETTER[character.charCodeAt(0)] = letter.charCodeAt(0);
}

/** Sets the top bit of the first byte of a word that is a quote, a backslash or a control character. */
function markSpecialBytes(word: number): number {
  const quotes = word ^ 0x22222222;
  const backslashes = word ^ 0x5c5c5c5c;
  return (((quotes - 0x01010101) | (backslashes - 0x01010101) | (word - 0x20202020)) & ~word & 0x80808080) | 0;
}

/** The first quote, backslash or control character from `start` on. The buffer must end with one. */
export function findSpecialByte(view: DataView, start: number): number {
  for (let offset = start; ; offset += 4) {
    const bitMask = markSpecialBytes(view.getInt32(offset, true));
    if (bitMask !== 0) return offset + findFirstMarkedByte(bitMask);
  }
}

/** The end of the number, `true`, `false` or `null` at `start`: a closing bracket, or a byte that no such value contains. */
export function skipBare(view: DataView, start: number): number {
  for (let offset = start; ; offset += 4) {
    const word = view.getInt32(offset, true);
    const commas = word ^ 0x2c2c2c2c;
    const brackets = (word | 0x20202020) ^ 0x7d7d7d7d;
    const bitMask = ((commas - 0x01010101) | (brackets - 0x01010101) | (word - 0x23232323)) & ~word & 0x80808080;
    if (bitMask !== 0) return offset + findFirstMarkedByte(bitMask);
  }
}

/** The offset after the string whose opening quote is at `start`. */
export function skipString({ bytes, view }: ByteBuffer, start: number): number {
  let offset = findSpecialByte(view, start + 1);
  while (bytes[offset] === BACKSLASH && bytes[offset + 1] >= SPACE) offset = findSpecialByte(view, offset + 2);
  if (bytes[offset] !== QUOTE) throw new JsonError('a string is not closed');
  return offset + 1;
}

/** The offset after the array or object at `start`, which must end on its line. Its syntax is not validated. */
export function skipNested(buffer: ByteBuffer, start: number): number {
  const { bytes } = buffer;
  let depth = 0;
  let offset = start;
  do {
    const byte = bytes[offset];
    if (byte === 0 || byte === LF) throw new JsonError('an array or object is not closed');
    if (byte === OPEN_BRACE || byte === OPEN_BRACKET) depth++;
    else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) depth--;
    if (depth > MAX_NESTING) throw new JsonError(`a value is nested deeper than the limit of ${MAX_NESTING}`);
    offset = byte === QUOTE ? skipString(buffer, offset) : offset + 1;
  } while (depth > 0);
  return offset;
}

/** The offset after the value at `start`. */
export function skipValue(buffer: ByteBuffer, start: number): number {
  const first = buffer.bytes[start];
  if (first === QUOTE) return skipString(buffer, start);
  return first === OPEN_BRACE || first === OPEN_BRACKET ? skipNested(buffer, start) : skipBare(buffer.view, start);
}

/**
 * Unescapes, in place, the string whose opening quote is at `start`, and puts its start and end in `fieldOffsets` at
 * `slot`. Returns the offset after the closing quote.
 */
export function readString(buffer: ByteBuffer, start: number, fieldOffsets: Int32Array, slot: number): number {
  const { view } = buffer;
  const specialOffset = findSpecialByte(view, start + 1);
  fieldOffsets[slot] = start + 1;
  if (view.getUint8(specialOffset) !== QUOTE) return unescapeString(buffer.bytes, specialOffset, fieldOffsets, slot);
  fieldOffsets[slot + 1] = specialOffset;
  return specialOffset + 1;
}

function unescapeString(bytes: Buffer, start: number, fieldOffsets: Int32Array, slot: number): number {
  let offset = start;
  let outputOffset = start;
  for (let byte = bytes[offset]; byte !== QUOTE; byte = bytes[offset]) {
    if (byte < SPACE) throw new JsonError('a string is not closed');
    if (byte !== BACKSLASH) {
      bytes[outputOffset++] = byte;
      offset++;
    } else if (UNESCAPED[bytes[offset + 1]] !== 0) {
      bytes[outputOffset++] = UNESCAPED[bytes[offset + 1]];
      offset += 2;
    } else {
      const unit = readCodeUnit(bytes, offset);
      const isPair = unit >> 10 === 0xd800 >> 10 && readCodeUnit(bytes, offset + 6) >> 10 === 0xdc00 >> 10;
      if (unit < 0) throw new JsonError('a string contains an unknown escape');
      if (!isPair && unit >> 11 === 0xd800 >> 11) throw new JsonError('a string contains half of a surrogate pair');
      outputOffset = writeUtf8(
        bytes,
        outputOffset,
        isPair ? 0x10000 + ((unit & 0x3ff) << 10) + (readCodeUnit(bytes, offset + 6) & 0x3ff) : unit,
      );
      offset += isPair ? 12 : 6;
    }
  }
  fieldOffsets[slot + 1] = outputOffset;
  return offset + 1;
}

const HEX_VALUE = Int8Array.from({ length: 256 }, (_, byte) =>
  HEX_DIGITS.indexOf(String.fromCharCode(byte).toLowerCase()),
);

/** The value of the `\uXXXX` at `offset`, or a negative number. */
function readCodeUnit(bytes: Buffer, offset: number): number {
  if (bytes[offset] !== BACKSLASH || bytes[offset + 1] !== LOWER_U) return -1;
  const high = (HEX_VALUE[bytes[offset + 2]] << 4) | HEX_VALUE[bytes[offset + 3]];
  return (high << 8) | (HEX_VALUE[bytes[offset + 4]] << 4) | HEX_VALUE[bytes[offset + 5]];
}

function writeUtf8(bytes: Buffer, start: number, codePoint: number): number {
  const continuationCount = codePoint < 0x80 ? 0 : codePoint < 0x800 ? 1 : codePoint < 0x10000 ? 2 : 3;
  let outputOffset = start;
  bytes[outputOffset++] =
    continuationCount === 0 ? codePoint : (0xff80 >> continuationCount) | (codePoint >> (6 * continuationCount));
  for (let shift = 6 * (continuationCount - 1); shift >= 0; shift -= 6) {
    bytes[outputOffset++] = 0x80 | ((codePoint >> shift) & 0x3f);
  }
  return outputOffset;
}

/** The maximum number of bytes that `writeQuoted` writes per input byte. */
export const MAX_ESCAPE_GROWTH = 6;

/** Writes a range of UTF-8 as a JSON string at `start` in `output`, which must have capacity. Returns the end offset. */
export function writeQuoted(source: DataView, first: number, end: number, output: DataView, start: number): number {
  output.setUint8(start, QUOTE);
  // The output offset minus the source offset.
  let shift = start + 1 - first;
  for (let offset = first; offset < end; offset += 4) {
    const word = source.getInt32(offset, true);
    output.setInt32(offset + shift, word, true);
    const bitMask = markSpecialBytes(word);
    if (bitMask === 0) continue;
    const specialOffset = offset + findFirstMarkedByte(bitMask);
    if (specialOffset >= end) break;
    shift += writeEscape(output, specialOffset + shift, source.getUint8(specialOffset)) - 1;
    offset = specialOffset + 1 - 4;
  }
  output.setUint8(end + shift, QUOTE);
  return end + shift + 1;
}

/** Returns the length of the escape. */
function writeEscape(output: DataView, offset: number, byte: number): number {
  output.setUint8(offset, BACKSLASH);
  output.setUint8(offset + 1, ESCAPE_LETTER[byte] || LOWER_U);
  if (ESCAPE_LETTER[byte] !== 0) return 2;
  for (let digit = 0; digit < 4; digit++) {
    output.setUint8(offset + 2 + digit, HEX_DIGITS.charCodeAt((byte >> (12 - 4 * digit)) & 0xf));
  }
  return 6;
}
