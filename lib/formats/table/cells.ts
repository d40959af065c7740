import stringWidth from 'string-width';
import { ByteBuffer } from '../../bytes/byte-buffer.js';
import { type Batch, NULL } from '../../records/batch.js';
import { type Column, isNumeric } from '../../records/columns.js';
import { escapeControlCharacters, measureBytes, UNKNOWN_WIDTH } from './display-text.js';

/** Turns the fields of a batch into cells: printable text of a known width. */
export class CellMeter {
  private widths = new Int32Array();
  private readonly isAscii: Uint8Array;
  private readonly nullText: ByteBuffer;

  constructor(columns: readonly Column[], nullText: string) {
    this.isAscii = Uint8Array.from(columns, ({ type }) => Number(isNumeric(type) || type === 'bool'));
    this.nullText = ByteBuffer.of(nullText);
  }

  /** Replaces nulls and control characters in place. Returns the widths by `slot / 2`, valid until the next call. */
  measureCells(batch: Batch): Int32Array {
    const { fieldOffsets, rowCount, columnCount } = batch;
    if (this.widths.length < rowCount * columnCount) this.widths = new Int32Array(fieldOffsets.length);
    const { widths, isAscii } = this;
    for (let row = 0, slot = 0; row < rowCount; row++) {
      for (let column = 0; column < columnCount; column++, slot += 2) {
        const isNull = fieldOffsets[slot] === NULL;
        if (isNull) batch.copy(slot, this.nullText);
        const start = fieldOffsets[slot];
        const end = fieldOffsets[slot + 1];
        const width = isAscii[column] === 1 && !isNull ? end - start : measureBytes(batch.view, start, end);
        widths[slot >> 1] = width === UNKNOWN_WIDTH ? replaceCell(batch, slot, escapeControlCharacters) : width;
      }
    }
    return widths;
  }
}

/** Returns the width of the new text. */
export function replaceCell(batch: Batch, slot: number, rewrite: (text: string) => string): number {
  const text = rewrite(batch.get(slot)!);
  batch.set(slot, text);
  return stringWidth(text);
}
