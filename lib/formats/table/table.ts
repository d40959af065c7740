/** Aligned columns under their names. */
import { isDeepStrictEqual } from 'node:util';
import { Batch, NULL } from '../../records/batch.js';
import type { Column } from '../../records/columns.js';
import { CellMeter } from './cells.js';
import { ColumnWidths } from './column-widths.js';
import { escapeControlCharacters } from './display-text.js';
import type { DisplaySettings } from './settings.js';
import { TableEncoder } from './table-encoder.js';
import { VerticalEncoder } from './vertical.js';

/** The first widths are computed from this sample, so that memory use is bounded. */
const SAMPLE_ROW_COUNT = 1000;
const SAMPLE_BYTES = 4 * 1024 * 1024;

/** Yields the sample as one batch, even if it is empty, and then the other batches. */
async function* mergeSample(batches: AsyncIterable<Batch>, columnCount: number): AsyncGenerator<Batch> {
  let sample: Batch | undefined = new Batch(columnCount);
  for await (const batch of batches) {
    if (!sample) {
      yield batch;
      continue;
    }
    appendRows(sample, batch);
    if (sample.rowCount < SAMPLE_ROW_COUNT && sample.length < SAMPLE_BYTES) continue;
    yield sample;
    sample = undefined;
  }
  if (sample) yield sample;
}

function appendRows(target: Batch, source: Batch): void {
  const { fieldOffsets } = source;
  for (let row = 0, slot = 0; row < source.rowCount; row++) {
    for (let targetSlot = target.addRow(); slot < source.getSlot(row + 1, 0); slot += 2, targetSlot += 2) {
      if (fieldOffsets[slot] === NULL) target.set(targetSlot, null);
      else target.copy(targetSlot, source, fieldOffsets[slot], fieldOffsets[slot + 1]);
    }
  }
}

/**
 * In a terminal, later rows can change the widths, which repeats the header, and rows that cannot fit are printed
 * vertically. Elsewhere the sample fixes the widths.
 */
export async function* formatTable(
  columns: readonly Column[],
  batches: AsyncIterable<Batch>,
  { nullText, terminalWidth }: DisplaySettings,
): AsyncGenerator<Buffer> {
  const isTerminal = terminalWidth !== undefined;
  const names = columns.map(({ name }) => escapeControlCharacters(name));
  const meter = new CellMeter(columns, nullText);
  const columnWidths = new ColumnWidths(columns, names);
  let table: TableEncoder | undefined;
  let vertical: VerticalEncoder | undefined;
  let rowCount = 0;
  for await (const batch of mergeSample(batches, columns.length)) {
    const cellWidths = meter.measureCells(batch);
    if (!table || isTerminal) {
      columnWidths.addRows(cellWidths, batch.rowCount);
      const widths = columnWidths.fitLine(terminalWidth);
      if (!widths) vertical ??= new VerticalEncoder(columns, terminalWidth);
      else if (!isDeepStrictEqual(widths, table?.columnWidths)) {
        if (table) yield Buffer.from('\n');
        table = new TableEncoder(columns, widths, isTerminal);
        yield* table.encodeHeader(names);
      }
    }
    yield* vertical ? vertical.encodeRows(batch, cellWidths, rowCount) : table!.encodeRows(batch, cellWidths);
    rowCount += batch.rowCount;
  }
  // With no rows, the names are all there is to show.
  if (vertical && rowCount === 0) yield Buffer.from(`${names.join('\n')}\n`);
}
