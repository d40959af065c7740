/** Finds the records of a JSON document, a sequence of objects and of arrays of them, without validating them. */
import {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COMMA,
  LF,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
} from '../../bytes/ascii.js';
import { findSpecialByte } from '../../bytes/json.js';
import { isWhitespace } from '../../bytes/json-scanner.js';
import { CommandError, quoteValue } from '../../util/errors.js';
import type { TextWindow } from '../delimited/window.js';

export const INCOMPLETE = -1;

/** Whether a file that starts with `head` is an array, or has objects that are not one to a line. */
export function detectDocument(head: string): boolean {
  const text = head.trimStart();
  // An array of other values, with more lines after it, is a bad first line.
  if (text.startsWith('[')) return !/^\[(?!\s*[{\]])[^\n]*\][ \t\r]*\n\s*\S/.test(text);
  return /^\{(?:[ \t\r]*\n\s*["}]|[^\n]*\}[ \t\r]*\{")/.test(text);
}

export class DocumentSplitter {
  /** Outside any array, or after this token of a top-level array. */
  private state: 'outside' | 'bracket' | 'element' | 'comma' = 'outside';
  /** The number of line feeds in the value that `findValueEnd` last scanned. */
  private valueLineCount = 0;

  constructor(private readonly window: TextWindow) {}

  get isInArray(): boolean {
    return this.state !== 'outside';
  }

  /** Moves the window's start to the next record, and returns the end of that record or `INCOMPLETE`. */
  findRecord(): number {
    const { window } = this;
    const { bytes, length } = window;
    bytes[length] = 0;
    for (; window.start < length; window.start++) {
      const byte = bytes[window.start];
      if (byte === LF) window.line++;
      if (isWhitespace(byte) || this.acceptPunctuation(byte)) continue;
      if (this.state === 'element') throw this.createSyntaxError('a comma or ]');
      if (this.state === 'outside' && byte !== OPEN_BRACE) throw this.createSyntaxError('an object or an array');
      const end = this.findValueEnd();
      if (end === window.start) throw this.createSyntaxError('an object');
      return end;
    }
    return INCOMPLETE;
  }

  /** Moves past the record that `findRecord` found. */
  consumeRecord(end: number): void {
    this.window.start = end;
    this.window.line += this.valueLineCount;
    if (this.isInArray) this.state = 'element';
  }

  private acceptPunctuation(byte: number): boolean {
    const { state } = this;
    if (byte === OPEN_BRACKET && state === 'outside') this.state = 'bracket';
    else if (byte === COMMA && state === 'element') this.state = 'comma';
    else if (byte === CLOSE_BRACKET && (state === 'bracket' || state === 'element')) this.state = 'outside';
    return this.state !== state;
  }

  /** The end of the value at the window's start, by its quotes and brackets alone. */
  private findValueEnd(): number {
    const { bytes, length, start } = this.window;
    let depth = 0;
    this.valueLineCount = 0;
    for (let offset = start; offset < length; offset++) {
      const byte = bytes[offset];
      if (byte === QUOTE) {
        offset = this.findClosingQuote(offset);
      } else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
        depth++;
      } else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) {
        if (depth <= 1) return offset + depth;
        depth--;
      } else if (depth === 0 && (byte === COMMA || isWhitespace(byte))) {
        return offset;
      } else if (byte === LF) {
        this.valueLineCount++;
      }
    }
    return INCOMPLETE;
  }

  /** Returns at least the window's length if the string does not end in it. */
  private findClosingQuote(start: number): number {
    const { window } = this;
    const { bytes, view, length } = window;
    for (let offset = start + 1; offset < length; offset += bytes[offset] === BACKSLASH ? 2 : 1) {
      offset = findSpecialByte(view, offset);
      if (bytes[offset] === QUOTE) return offset;
      if (bytes[offset] === LF) {
        const location = window.formatLocation(window.line + this.valueLineCount);
        throw new CommandError(`${location}: invalid JSON: expected a closing quote, got the end of the line`);
      }
    }
    return length;
  }

  private createSyntaxError(expected: string): CommandError {
    const { window } = this;
    const [text] = window.peekText(20).split('\n');
    return new CommandError(`${window.formatLocation()}: invalid JSON: expected ${expected}, got ${quoteValue(text)}`);
  }
}
