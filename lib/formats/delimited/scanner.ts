/**
 * Finds the fields of one record, on bytes. The grammar is that of DataX's JavaCSV, which no setting of csv-parse
 * gives: only spaces and tabs are trimmed, a quote inside a field is text, and text after a closing quote is an error.
 */
import { BACKSLASH, CR, LF, SPACE, TAB } from '../../bytes/ascii.js';
import { ByteSearch } from '../../bytes/byte-search.js';
import { MAX_COLUMNS } from '../../util/limits.js';
import type { Dialect } from './dialect.js';
import type { TextWindow } from './window.js';

/** Returned by a scan that reaches the end of the window before the end of the record. */
export const INCOMPLETE = -1;

/** The bits of `fieldFlags`. */
export const QUOTED = 1;
export const ESCAPED = 2;

export type QuoteErrorKind = 'text after quote' | 'unclosed quote';

const NONE = -1;

export class Scanner {
  /** How many fields the record has. A comment has none. */
  fieldCount = 0;
  /** The start and end of each field, inside its quotes. Fields beyond `MAX_COLUMNS` are only counted. */
  readonly fieldOffsets = new Int32Array(2 * MAX_COLUMNS);
  readonly fieldFlags = new Uint8Array(MAX_COLUMNS);
  /** The end offset of the record, excluding its line end. */
  end = 0;
  /** How many lines the record spans. */
  lineCount = 0;
  quoteError: QuoteErrorKind | undefined;

  private readonly delimiter: Buffer;
  private readonly lineEnd: Buffer | undefined;
  /** The delimiter if it is a single byte, or else `NONE`. */
  private readonly delimiterByte: number = NONE;
  private readonly lineEndByte: number;
  private readonly quote: number = NONE;
  private readonly comment: number;
  private readonly unquotedSearch: ByteSearch;
  private readonly quotedSearch: ByteSearch;
  /** The end offset of the last escape in the record. */
  escapeEnd = 0;

  constructor(
    private readonly window: TextWindow,
    private readonly dialect: Dialect,
  ) {
    this.delimiter = Buffer.from(dialect.delimiter);
    this.delimiterByte = this.delimiter.length === 1 ? this.delimiter[0] : NONE;
    this.lineEnd = dialect.lineEnd === undefined ? undefined : Buffer.from(dialect.lineEnd);
    this.lineEndByte = this.lineEnd?.[0] ?? LF;
    this.quote = dialect.quote?.charCodeAt(0) ?? NONE;
    this.comment = dialect.comment?.charCodeAt(0) ?? NONE;
    const lineEndBytes = this.lineEnd ? [this.lineEndByte] : [LF, CR];
    const escape = dialect.hasBackslashEscapes ? BACKSLASH : NONE;
    this.unquotedSearch = new ByteSearch(this.delimiter[0], [...lineEndBytes, this.quote === NONE ? escape : NONE]);
    this.quotedSearch = new ByteSearch(this.quote, [...lineEndBytes, escape]);
  }

  /** Scans the record at `startOffset`, and returns the offset of the next one. */
  scan(startOffset: number): number {
    const { fieldOffsets, fieldFlags, unquotedSearch, quote, delimiterByte } = this;
    const { bytes, view, length: limit } = this.window;
    const { trimsBlanks } = this.dialect;
    // A sentinel: every loop stops at a line end, so none needs a bounds check.
    bytes[limit] = this.lineEndByte;
    this.quoteError = undefined;
    this.lineCount = 1;
    this.fieldCount = this.escapeEnd = 0;
    if (this.comment !== NONE && bytes[trimsBlanks ? this.skipBlanks(startOffset) : startOffset] === this.comment) {
      return this.skipLine(startOffset);
    }
    let fieldCount = 0;
    // Each `| 0` keeps an offset in a register as an integer, instead of as a tagged value.
    let offset = startOffset | 0;
    for (;;) {
      let firstByte = view.getUint8(offset);
      if (firstByte <= SPACE && trimsBlanks) firstByte = bytes[(offset = this.skipBlanks(offset) | 0)];
      let start = offset;
      let end: number;
      let flags = 0;
      let nextByte: number;
      if (firstByte === quote) {
        end = this.findClosingQuote(++start) | 0;
        flags = this.escapeEnd > start ? QUOTED | ESCAPED : QUOTED;
        nextByte = bytes[(offset = end < limit ? end + 1 : limit)];
        if (nextByte !== delimiterByte) nextByte = bytes[(offset = this.skipAfterQuote(offset) | 0)];
      } else {
        nextByte = view.getUint8((offset = unquotedSearch.next(view, offset)));
        if (nextByte !== delimiterByte) {
          nextByte = bytes[(offset = this.findUnquotedEnd(offset) | 0)];
          if (this.escapeEnd > start) flags = ESCAPED;
        }
        end = offset;
        if (end > start && view.getUint8(end - 1) <= SPACE && trimsBlanks) end = this.trimEnd(start, end) | 0;
      }
      if (fieldCount < MAX_COLUMNS) {
        fieldOffsets[2 * fieldCount] = start;
        fieldOffsets[2 * fieldCount + 1] = end;
        fieldFlags[fieldCount] = flags;
      }
      fieldCount++;
      if (nextByte === delimiterByte) offset++;
      else if (this.isLineEnd(offset)) break;
      else offset += this.delimiter.length;
    }
    this.fieldCount = fieldCount;
    this.end = offset;
    return this.skipLineEnd(offset);
  }

  /** Whether all fields from `firstField` on are empty. */
  isEmptyFrom(firstField: number): boolean {
    const { fieldOffsets, fieldCount } = this;
    for (let field = firstField; field < fieldCount; field++) {
      if (field >= MAX_COLUMNS || fieldOffsets[2 * field] < fieldOffsets[2 * field + 1]) return false;
    }
    return true;
  }

  /** Returns the offset of the line after the one at `startOffset`, ignoring quotes. */
  skipLine(startOffset: number): number {
    let offset = startOffset;
    while (!this.isLineEnd(offset)) offset++;
    return this.skipLineEnd((this.end = offset));
  }

  private skipLineEnd(offset: number): number {
    const { bytes, length: limit, isAtEof } = this.window;
    if (offset === limit) return isAtEof ? limit : INCOMPLETE;
    if (this.lineEnd) return offset + this.lineEnd.length;
    if (bytes[offset] === LF) return offset + 1;
    if (offset + 1 === limit) return isAtEof ? limit : INCOMPLETE;
    return bytes[offset + 1] === LF ? offset + 2 : offset + 1;
  }

  private findClosingQuote(startOffset: number): number {
    const { quotedSearch, quote } = this;
    const { bytes, view, length: limit } = this.window;
    const isDoubled = !this.dialect.hasBackslashEscapes;
    for (let offset = startOffset; ; offset++) {
      const byte = bytes[(offset = quotedSearch.next(view, offset))];
      if (byte === quote) {
        if (bytes[offset + 1] !== quote || !isDoubled) return offset;
        this.escapeEnd = ++offset + 1;
      } else if (offset === limit) {
        this.quoteError = 'unclosed quote';
        return offset;
      } else {
        if (byte === BACKSLASH && !isDoubled && offset + 1 < limit) this.escapeEnd = ++offset + 1;
        this.countLine(offset);
      }
    }
  }

  private skipAfterQuote(startOffset: number): number {
    const offset = this.skipBlanks(startOffset);
    if (this.isFieldEnd(offset)) return offset;
    // If the invalid closing quote is on a later line, the opening quote was probably stray, and rows have been merged.
    this.quoteError = this.lineCount > 1 ? 'unclosed quote' : 'text after quote';
    return this.findUnquotedEnd(offset);
  }

  private findUnquotedEnd(startOffset: number): number {
    const { bytes, view, length: limit } = this.window;
    for (let offset = startOffset; ; offset = this.unquotedSearch.next(view, offset + 1)) {
      if (this.isFieldEnd(offset)) return offset;
      if (
        bytes[offset] === BACKSLASH &&
        this.dialect.hasBackslashEscapes &&
        this.quote === NONE &&
        offset + 1 < limit
      ) {
        this.countLine(++offset);
        // A CRLF is escaped as one unit, so that a file has the same rows with CRLF as with LF.
        if (bytes[offset] === CR && bytes[offset + 1] === LF && offset + 1 < limit && !this.lineEnd) offset++;
        this.escapeEnd = offset + 1;
      }
    }
  }

  private skipBlanks(startOffset: number): number {
    const { bytes } = this.window;
    let offset = startOffset;
    while ((bytes[offset] === SPACE || bytes[offset] === TAB) && !this.isFieldEnd(offset)) offset++;
    return offset;
  }

  private trimEnd(start: number, untrimmedEnd: number): number {
    const { bytes } = this.window;
    let end = untrimmedEnd;
    while (end > Math.max(start, this.escapeEnd) && (bytes[end - 1] === SPACE || bytes[end - 1] === TAB)) end--;
    return end;
  }

  private countLine(offset: number): void {
    const { bytes } = this.window;
    if (this.isLineEnd(offset) && (this.lineEnd || bytes[offset] === CR || bytes[offset - 1] !== CR)) this.lineCount++;
  }

  private isFieldEnd(offset: number): boolean {
    return this.isLineEnd(offset) || this.window.hasBytesAt(offset, this.delimiter);
  }

  private isLineEnd(offset: number): boolean {
    const { window, lineEnd } = this;
    const byte = window.bytes[offset];
    return (lineEnd ? window.hasBytesAt(offset, lineEnd) : byte === LF || byte === CR) || offset === window.length;
  }
}
