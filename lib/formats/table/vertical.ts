/** One field a line, under a heading for each row. */
import stringWidth from 'string-width';
import { LF } from '../../bytes/ascii.js';
import { ByteBuffer, copyRun, EncodedConstant } from '../../bytes/byte-buffer.js';
import type { Batch } from '../../records/batch.js';
import type { Column } from '../../records/columns.js';
import { BATCH_BYTES } from '../../util/limits.js';
import { CellMeter } from './cells.js';
import { escapeControlCharacters, truncateText, wrapText } from './display-text.js';
import { COLUMN_GAP, type DisplaySettings } from './settings.js';

export class VerticalEncoder {
  private readonly output = new ByteBuffer();
  private readonly labels: EncodedConstant[];
  private readonly labelWidth: number;
  private readonly maxValueWidth: number;

  constructor(columns: readonly Column[], terminalWidth = Infinity) {
    const names = columns.map(({ name }) => truncateText(escapeControlCharacters(name), Math.ceil(terminalWidth / 2)));
    this.labelWidth = Math.max(0, ...names.map((name) => stringWidth(name))) + COLUMN_GAP;
    this.labels = names.map((name) => new EncodedConstant(name + ' '.repeat(this.labelWidth - stringWidth(name))));
    this.maxValueWidth = Math.max(1, terminalWidth - this.labelWidth);
  }

  /** Each chunk is valid until the next is requested. */
  *encodeRows(batch: Batch, cellWidths: Int32Array, precedingRowCount: number): Generator<Buffer> {
    const { output } = this;
    for (let row = 0; row < batch.rowCount;) {
      output.length = 0;
      for (; row < batch.rowCount && output.length < BATCH_BYTES; row++) {
        output.append(`-- row ${precedingRowCount + row + 1} --\n`);
        this.writeFields(batch, cellWidths, batch.getSlot(row, 0));
      }
      yield output.getContents();
    }
  }

  private writeFields(batch: Batch, cellWidths: Int32Array, firstSlot: number): void {
    const { output, labels } = this;
    const { fieldOffsets } = batch;
    for (let column = 0, slot = firstSlot; column < labels.length; column++, slot += 2) {
      if (cellWidths[slot >> 1] > this.maxValueWidth) {
        batch.set(slot, wrapText(batch.get(slot)!, this.maxValueWidth).join(`\n${' '.repeat(this.labelWidth)}`));
      }
      output.reserve(labels[column].length + fieldOffsets[slot + 1] - fieldOffsets[slot] + 1);
      const valueOffset = labels[column].put(output.view, output.length);
      output.length = copyRun(batch, fieldOffsets[slot], fieldOffsets[slot + 1], output, valueOffset);
      output.bytes[output.length++] = LF;
    }
  }
}

export async function* formatVertically(
  columns: readonly Column[],
  batches: AsyncIterable<Batch>,
  { nullText, terminalWidth }: DisplaySettings,
): AsyncGenerator<Buffer> {
  const meter = new CellMeter(columns, nullText);
  const encoder = new VerticalEncoder(columns, terminalWidth);
  let rowCount = 0;
  for await (const batch of batches) {
    yield* encoder.encodeRows(batch, meter.measureCells(batch), rowCount);
    rowCount += batch.rowCount;
  }
}
