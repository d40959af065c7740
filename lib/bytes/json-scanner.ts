/** Validates JSON that comes from outside, exactly as `JSON.parse` does. The text must be followed by a NUL. */
import { MAX_NESTING } from '../util/limits.js';
import {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  CR,
  LF,
  LOWER_E,
  LOWER_U,
  MINUS,
  NINE,
  OPEN_BRACE,
  OPEN_BRACKET,
  PLUS,
  POINT,
  QUOTE,
  SPACE,
  TAB,
  ZERO,
} from './ascii.js';
import { type ByteBuffer, findFirstMarkedByte } from './byte-buffer.js';
import { markNonDigits } from './byte-search.js';
import { FALS_WORD, NULL_WORD, TRUE_WORD } from './constants.js';
import { findSpecialByte, JsonError, skipString } from './json.js';
import {
  ARRAY_KIND,
  BOOLEAN_KIND,
  FRACTION_KIND,
  INTEGER_KIND,
  NULL_KIND,
  OBJECT_KIND,
  STRING_KIND,
} from './json-kinds.js';

const createByteSet = (characters: string): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(characters.includes(String.fromCharCode(byte))));
const ESCAPE_LETTERS = createByteSet('"\\/bfnrt');
const HEX_DIGITS = createByteSet('0123456789abcdefABCDEF');

export function isWhitespace(byte: number): boolean {
  return byte <= SPACE && (byte === SPACE || byte === LF || byte === CR || byte === TAB);
}

export function createSyntaxError(bytes: Buffer, offset: number, expected: string): JsonError {
  const [text] = /^(?:(?!\r\n)[^\0\n])*/.exec(bytes.toString('utf8', offset, offset + 20))!;
  return new JsonError(`expected ${expected}, got ${text ? JSON.stringify(text) : 'the end of the record'}`);
}

export function skipDigits(view: DataView, start: number): number {
  for (let offset = start; ; offset += 4) {
    const bitMask = markNonDigits(view.getInt32(offset, true));
    if (bitMask !== 0) return offset + findFirstMarkedByte(bitMask);
  }
}

export class JsonScanner {
  /** The kind of the last value. */
  kind = 0;
  /** Whether the last string has an escape. */
  hasEscapes = false;
  /** The offset after the last whitespace that was skipped. */
  whitespaceEnd = 0;
  /** A line feed ends the text, as a NUL does, instead of being whitespace. */
  protected endsAtLineFeed = false;
  protected bytes: Buffer = Buffer.alloc(0);
  protected view = new DataView(this.bytes.buffer);

  /** Call it again after `buffer` has grown. */
  attach(buffer: ByteBuffer): void {
    this.bytes = buffer.bytes;
    this.view = buffer.view;
    this.whitespaceEnd = 0;
  }

  /** Returns the end of the value at `start`, which is inside `depth` arrays and objects. Throws a `JsonError`. */
  scanValue(start: number, depth: number): number {
    const byte = this.view.getUint8(start);
    if (byte === QUOTE) {
      this.kind = STRING_KIND;
      return this.scanString(start);
    }
    if (byte <= NINE && (byte >= ZERO || byte === MINUS)) return this.scanNumber(start);
    return byte === OPEN_BRACE || byte === OPEN_BRACKET ? this.scanContainer(start, depth) : this.scanLiteral(start);
  }

  /** Calls `scan` on the text from `start` to `end`, which must be one value between optional whitespace. */
  protected scanText(start: number, end: number, scan: (start: number) => number): void {
    const { bytes } = this;
    const nextByte = bytes[end];
    bytes[end] = 0;
    try {
      const offset = this.skipWhitespace(scan(this.skipWhitespace(start)));
      if (offset !== end) throw createSyntaxError(bytes, offset, 'the end of the record');
    } finally {
      bytes[end] = nextByte;
    }
  }

  /** Throws a `JsonError` unless the range is a JSON text. It needs no NUL after it. */
  validate(start: number, end: number): void {
    this.scanText(start, end, (offset) => this.scanValue(offset, 1));
  }

  protected skipWhitespace(start: number): number {
    const { bytes } = this;
    if (bytes[start] > SPACE) return start;
    let end = start;
    while (isWhitespace(bytes[end]) && !(bytes[end] === LF && this.endsAtLineFeed)) end++;
    if (end > start) this.whitespaceEnd = end;
    return end;
  }

  /** Returns the offset after the colon that follows the key at `start`. */
  protected scanKey(start: number): number {
    const { bytes } = this;
    if (bytes[start] !== QUOTE) throw createSyntaxError(bytes, start, 'a key in double quotes');
    const offset = this.skipWhitespace(this.scanString(start));
    if (bytes[offset] !== COLON) throw createSyntaxError(bytes, offset, 'a colon');
    return offset + 1;
  }

  protected checkDepth(depth: number): void {
    if (depth >= MAX_NESTING) throw new JsonError(`a value is nested deeper than the limit of ${MAX_NESTING}`);
  }

  private scanString(start: number): number {
    const { view } = this;
    const offset = findSpecialByte(view, start + 1);
    this.hasEscapes = view.getUint8(offset) !== QUOTE;
    return this.hasEscapes ? this.scanEscapes(offset) : offset + 1;
  }

  private scanEscapes(start: number): number {
    const { bytes, view } = this;
    let offset = start;
    while (bytes[offset] === BACKSLASH) {
      const isUnicode = bytes[offset + 1] === LOWER_U;
      let isValid = isUnicode ? 1 : ESCAPE_LETTERS[bytes[offset + 1]];
      if (isUnicode) for (let index = 2; index < 6; index++) isValid &= HEX_DIGITS[bytes[offset + index]];
      if (!isValid) throw createSyntaxError(bytes, offset, 'an escape such as \\\\, \\n or \\u00e9');
      offset = findSpecialByte(view, offset + 2);
    }
    if (bytes[offset] !== QUOTE) throw createSyntaxError(bytes, offset, 'a closing quote');
    return offset + 1;
  }

  private scanNumber(start: number): number {
    const { view } = this;
    const first = view.getUint8(start) === MINUS ? start + 1 : start;
    const integerEnd = view.getUint8(first) === ZERO ? first + 1 : this.scanDigits(first);
    let offset = view.getUint8(integerEnd) === POINT ? this.scanDigits(integerEnd + 1) : integerEnd;
    if ((view.getUint8(offset) | 0x20) === LOWER_E) {
      const sign = view.getUint8(offset + 1);
      offset = this.scanDigits(sign === PLUS || sign === MINUS ? offset + 2 : offset + 1);
    }
    this.kind = offset === integerEnd ? INTEGER_KIND : FRACTION_KIND;
    return offset;
  }

  private scanDigits(start: number): number {
    const end = skipDigits(this.view, start);
    if (end === start) throw createSyntaxError(this.bytes, start, 'a digit');
    return end;
  }

  private scanLiteral(start: number): number {
    const word = this.view.getInt32(start, true);
    this.kind = word === NULL_WORD ? NULL_KIND : BOOLEAN_KIND;
    if (word === NULL_WORD || word === TRUE_WORD) return start + 4;
    if (word === FALS_WORD && this.bytes[start + 4] === LOWER_E) return start + 5;
    throw createSyntaxError(this.bytes, start, 'a JSON value');
  }

  private scanContainer(start: number, depth: number): number {
    const { bytes } = this;
    const isObject = bytes[start] === OPEN_BRACE;
    const closingByte = isObject ? CLOSE_BRACE : CLOSE_BRACKET;
    this.checkDepth(depth);
    let offset = this.skipWhitespace(start + 1);
    if (bytes[offset] !== closingByte) {
      for (; ; offset = this.skipWhitespace(offset + 1)) {
        if (isObject) offset = this.skipWhitespace(this.scanKey(offset));
        offset = this.skipWhitespace(this.scanValue(offset, depth + 1));
        if (bytes[offset] !== COMMA) break;
      }
      if (bytes[offset] !== closingByte) throw createSyntaxError(bytes, offset, `a comma or ${isObject ? '}' : ']'}`);
    }
    this.kind = isObject ? OBJECT_KIND : ARRAY_KIND;
    return offset + 1;
  }
}

/** Removes, in place, the whitespace between the tokens of a valid JSON text. Returns its new end. */
export function removeWhitespace(buffer: ByteBuffer, start: number, end: number): number {
  const { bytes } = buffer;
  let outputOffset = start;
  for (let offset = start; offset < end;) {
    if (isWhitespace(bytes[offset])) {
      offset++;
      continue;
    }
    const tokenEnd = bytes[offset] === QUOTE ? skipString(buffer, offset) : offset + 1;
    while (offset < tokenEnd) bytes[outputOffset++] = bytes[offset++];
  }
  return outputOffset;
}
