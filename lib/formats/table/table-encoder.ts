import stringWidth from 'string-width';
import { LF, SPACE } from '../../bytes/ascii.js';
import { ByteBuffer, copyWords } from '../../bytes/byte-buffer.js';
import { Batch } from '../../records/batch.js';
import { type Column, isNumeric } from '../../records/columns.js';
import { BATCH_BYTES } from '../../util/limits.js';
import { replaceCell } from './cells.js';
import { truncateText } from './display-text.js';
import { COLUMN_GAP } from './settings.js';

/** May write up to 4 bytes more. Returns the end offset. */
function writeSpaces(output: DataView, start: number, count: number): number {
  for (let offset = start; offset < start + count; offset += 4) output.setInt32(offset, 0x20202020);
  return start + count;
}

/** Writes cells as lines of aligned columns. */
export class TableEncoder {
  private readonly output = new ByteBuffer();
  private readonly isRightAligned: Uint8Array;
  private readonly lineWidth: number;

  /** Unless `truncates`, a cell that is wider than its column shifts the rest of its line. */
  constructor(
    columns: readonly Column[],
    readonly columnWidths: readonly number[],
    private readonly truncates: boolean,
  ) {
    this.isRightAligned = Uint8Array.from(columns, ({ type }) => Number(isNumeric(type)));
    this.lineWidth = columnWidths.reduce((sum, width) => sum + width + COLUMN_GAP, 1);
  }

  encodeHeader(names: readonly string[]): Generator<Buffer> {
    const header = new Batch(names.length);
    header.addValues(names);
    header.addValues(this.columnWidths.map((width) => '-'.repeat(width)));
    return this.encodeRows(header, Int32Array.of(...names.map((name) => stringWidth(name)), ...this.columnWidths));
  }

  /** Each chunk is valid until the next is requested. */
  *encodeRows(batch: Batch, cellWidths: Int32Array): Generator<Buffer> {
    const { output } = this;
    if (this.truncates) this.truncateCells(batch, cellWidths);
    output.length = 0;
    output.reserve(BATCH_BYTES + this.lineWidth + batch.length);
    for (let row = 0; row < batch.rowCount;) {
      output.length = 0;
      while (row < batch.rowCount && output.length < BATCH_BYTES) this.writeLine(batch, cellWidths, row++);
      yield output.getContents();
    }
  }

  private truncateCells(batch: Batch, cellWidths: Int32Array): void {
    for (let index = 0; index < batch.rowCount * batch.columnCount; index++) {
      const maxWidth = this.columnWidths[index % batch.columnCount];
      if (cellWidths[index] <= maxWidth) continue;
      cellWidths[index] = replaceCell(batch, 2 * index, (text) => truncateText(text, maxWidth));
    }
  }

  private writeLine({ view, fieldOffsets, columnCount }: Batch, cellWidths: Int32Array, row: number): void {
    const { columnWidths, isRightAligned } = this;
    const { view: output, length: lineStart } = this.output;
    let offset = lineStart;
    let spaceCount = 0;
    for (let column = 0, index = row * columnCount; column < columnCount; column++, index++) {
      const padding = Math.max(0, columnWidths[column] - cellWidths[index]);
      const leftPadding = isRightAligned[column] === 1 ? padding : 0;
      offset = writeSpaces(output, offset, spaceCount + leftPadding);
      offset = copyWords(view, fieldOffsets[2 * index], fieldOffsets[2 * index + 1], output, offset);
      spaceCount = padding - leftPadding + COLUMN_GAP;
    }
    while (offset > lineStart && output.getUint8(offset - 1) === SPACE) offset--;
    output.setUint8(offset, LF);
    this.output.length = offset + 1;
  }
}
