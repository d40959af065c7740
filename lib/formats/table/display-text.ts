/** Text as a terminal shows it. */
import stringWidth from 'string-width';
import { formatUnicodeEscape } from '../../util/escapes.js';

/** These would break the alignment, reorder the line, or be executed by the terminal. */
const CONTROL_CHARACTERS = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
/** These must be escaped, or can change the width of their neighbors. */
const CONTEXTUAL_CHARACTER =
  /[\p{C}\p{Variation_Selector}\p{Emoji_Modifier}\p{Regional_Indicator}\u2028\u2029\u1100-\u11ff\ua960-\ua97f\ud7b0-\ud7ff]/u;

/** The result of `measureBytes` for text that only `escapeControlCharacters` and `stringWidth` can measure. */
export const UNKNOWN_WIDTH = -1;

/** The width of each code point plus 2, so that 0 means not measured yet. */
const widthCache = new Uint8Array(0x110000);

export function escapeControlCharacters(text: string): string {
  return text.replace(CONTROL_CHARACTERS, (character) =>
    character < ' ' ? JSON.stringify(character).slice(1, -1) : formatUnicodeEscape(character),
  );
}

function getCodePointWidth(codePoint: number): number {
  if (widthCache[codePoint] === 0) {
    const character = String.fromCodePoint(codePoint);
    widthCache[codePoint] = 2 + (CONTEXTUAL_CHARACTER.test(character) ? UNKNOWN_WIDTH : stringWidth(character));
  }
  return widthCache[codePoint] - 2;
}

/** The width of a range of valid UTF-8, or `UNKNOWN_WIDTH`. */
export function measureBytes(view: DataView, start: number, end: number): number {
  let width = 0;
  for (let offset = start; offset < end;) {
    const word = view.getInt32(offset, true);
    const ignoredBitCount = 8 * Math.max(0, offset + 4 - end);
    // Printable ASCII is 0x20 to 0x7e.
    if ((((word - 0x20202020) | (word + 0x01010101) | word) & 0x80808080) << ignoredBitCount === 0) {
      width += 4 - (ignoredBitCount >> 3);
      offset += 4;
      continue;
    }
    const byteCount = Math.max(1, Math.clz32(~word << 24));
    let codePoint = word & (0xff >> byteCount);
    for (let index = 1; index < byteCount; index++) codePoint = (codePoint << 6) | ((word >> (8 * index)) & 0x3f);
    const characterWidth = getCodePointWidth(codePoint);
    if (characterWidth === UNKNOWN_WIDTH) return UNKNOWN_WIDTH;
    width += characterWidth;
    offset += byteCount;
  }
  return width;
}

const graphemeSegmenter = new Intl.Segmenter();

/** The longest prefix that fits `maxWidth`, but at least one character. */
function takePrefix(text: string, maxWidth: number): string {
  let length = 0;
  let width = 0;
  // Segmenting costs time for the entire string. No useful character has more than 16 code units.
  for (const { segment } of graphemeSegmenter.segment(text.slice(0, 16 * (maxWidth + 1)))) {
    if ((width += stringWidth(segment)) > maxWidth && length > 0) break;
    length += segment.length;
  }
  return text.slice(0, length);
}

export function truncateText(text: string, maxWidth: number): string {
  return stringWidth(text) > maxWidth ? `${takePrefix(text, maxWidth - 1)}…` : text;
}

export function wrapText(text: string, maxWidth: number): string[] {
  const lines: string[] = [];
  for (let rest = text; rest !== ''; rest = rest.slice(lines.at(-1)!.length)) lines.push(takePrefix(rest, maxWidth));
  return lines;
}
