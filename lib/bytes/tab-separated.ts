/** Tab-separated rows with backslash escapes and `\N` for null, as in PostgreSQL's COPY and MySQL's LOAD DATA. */
import { BACKSLASH, LF, TAB, UPPER_N } from './ascii.js';
import { type ByteBuffer, findFirstMarkedByte } from './byte-buffer.js';
import { NULL_OFFSET } from './constants.js';

/** Rows as one buffer, with a start and an end offset for each field. */
export interface FieldTable extends ByteBuffer {
  readonly columnCount: number;
  readonly fieldOffsets: Int32Array;
  /** Returns the index in `fieldOffsets` of the new row's first field. It may replace `fieldOffsets`. */
  addRow(): number;
}

/** Sets the top bit of the first byte of `word` that is a backslash or below 0x0e, as every escaped control is. */
function markSpecialBytes(word: number): number {
  return (((word ^ 0x5c5c5c5c) - 0x01010101) | (word - 0x0e0e0e0e)) & ~word & 0x80808080;
}

export class TabSeparatedCodec {
  private readonly byteByLetter = Uint8Array.from({ length: 256 }, (_, byte) => byte);
  private readonly letterByByte = new Uint8Array(256);

  /** `escapes` maps the letter after a backslash to its character. It must include tab, line feed and backslash. */
  constructor(escapes: Readonly<Record<string, string>>) {
    for (const [letter, character] of Object.entries(escapes)) {
      this.byteByLetter[letter.charCodeAt(0)] = character.charCodeAt(0);
      this.letterByByte[character.charCodeAt(0)] = letter.charCodeAt(0);
    }
  }

  /**
   * Finds and unescapes, in place, the fields of the complete lines in `table`. A line may be preceded by
   * `paddingBytes` NULs. Returns false if a line does not have `table.columnCount` fields.
   */
  decodeRows(table: FieldTable, paddingBytes = 0): boolean {
    const { bytes, view, columnCount, length } = table;
    bytes[length] = 0;
    for (let offset = 0; offset < length;) {
      if (bytes[offset] === 0) offset += paddingBytes;
      let slot = table.addRow();
      const { fieldOffsets } = table;
      for (let remainingCount = columnCount; remainingCount > 0; remainingCount--, slot += 2) {
        fieldOffsets[slot] = offset;
        let word, bitMask;
        while ((bitMask = markSpecialBytes((word = view.getInt32(offset, true)))) === 0) offset += 4;
        const index = findFirstMarkedByte(bitMask);
        const terminator = remainingCount > 1 ? TAB : LF;
        offset += index;
        if (((word >> (8 * index)) & 0xff) === terminator) {
          fieldOffsets[slot + 1] = offset++;
        } else {
          offset = this.unescapeField(bytes, offset, length, fieldOffsets, slot);
          if (bytes[offset++] !== terminator) return false;
        }
      }
    }
    return true;
  }

  /** Appends the rows from `firstRow` up to `endRow` to `output`. */
  encodeRows(table: FieldTable, firstRow: number, endRow: number, output: ByteBuffer): void {
    output.reserve(2 * table.length + 3 * table.columnCount * (endRow - firstRow));
    output.length = this.writeRows(table, firstRow, endRow, output.view, output.length);
  }

  /** Decodes a field from its first special byte on. Returns the offset of the tab or line feed after it. */
  private unescapeField(bytes: Buffer, start: number, end: number, fieldOffsets: Int32Array, slot: number): number {
    if (start === fieldOffsets[slot] && bytes[start] === BACKSLASH && bytes[start + 1] === UPPER_N) {
      fieldOffsets[slot] = NULL_OFFSET;
      return start + 2;
    }
    const { byteByLetter } = this;
    let offset = start;
    let outputOffset = start;
    for (let byte = bytes[offset]; byte !== TAB && byte !== LF && offset < end; byte = bytes[++offset]) {
      bytes[outputOffset++] = byte === BACKSLASH ? byteByLetter[bytes[++offset]] : byte;
    }
    fieldOffsets[slot + 1] = outputOffset;
    return offset;
  }

  private writeRows(table: FieldTable, firstRow: number, endRow: number, output: DataView, start: number): number {
    const { fieldOffsets, columnCount, view } = table;
    let offset = start;
    for (let row = firstRow, slot = 2 * columnCount * firstRow; row < endRow; row++) {
      for (let column = 0; column < columnCount; column++, slot += 2) {
        if (fieldOffsets[slot] === NULL_OFFSET) {
          output.setUint8(offset++, BACKSLASH);
          output.setUint8(offset++, UPPER_N);
        } else {
          offset = this.writeField(view, fieldOffsets[slot], fieldOffsets[slot + 1], output, offset);
        }
        output.setUint8(offset++, TAB);
      }
      output.setUint8(offset - 1, LF);
    }
    return offset;
  }

  private writeField(source: DataView, start: number, end: number, output: DataView, outputStart: number): number {
    let shift = outputStart - start;
    for (let offset = start; offset < end; offset += 4) {
      const word = source.getInt32(offset, true);
      output.setInt32(offset + shift, word, true);
      const bitMask = markSpecialBytes(word);
      if (bitMask === 0) continue;
      const specialOffset = offset + findFirstMarkedByte(bitMask);
      if (specialOffset >= end) break;
      const letter = this.letterByByte[source.getUint8(specialOffset)];
      if (letter !== 0) output.setUint16(specialOffset + shift++, BACKSLASH | (letter << 8), true);
      offset = specialOffset + 1 - 4;
    }
    return end + shift;
  }
}
