import stringWidth from 'string-width';
import { type Column, isTextual } from '../../records/columns.js';
import { COLUMN_GAP } from './settings.js';

/** Text that is truncated further is rarely recognizable. */
const MIN_TEXT_WIDTH = 12;
/** A wider value overflows its column, so that one large value does not pad every row. */
const MAX_COLUMN_WIDTH = 1000;

/** The widths that the values so far need. */
export class ColumnWidths {
  private readonly contentWidths: number[];
  private readonly minTextWidths: number[];

  /** `names` are the headings, as they are printed. */
  constructor(columns: readonly Column[], names: readonly string[]) {
    this.contentWidths = names.map((name) => stringWidth(name));
    // A truncated number or date would read as a different value.
    this.minTextWidths = columns.map(({ type }, index) =>
      isTextual(type) || type === 'bytes' ? Math.max(MIN_TEXT_WIDTH, this.contentWidths[index]) : Infinity,
    );
  }

  addRows(cellWidths: Int32Array, rowCount: number): void {
    const { contentWidths } = this;
    for (let index = 0; index < rowCount * contentWidths.length; index++) {
      const column = index % contentWidths.length;
      contentWidths[column] = Math.max(contentWidths[column], cellWidths[index]);
    }
  }

  /** Narrows the widest text columns until a line fits `maxLineWidth`. Returns undefined if it cannot. */
  fitLine(maxLineWidth = Infinity): number[] | undefined {
    for (let maxWidth = Math.min(maxLineWidth, MAX_COLUMN_WIDTH); maxWidth >= 0; maxWidth--) {
      const widths = this.contentWidths.map((width, column) =>
        Math.min(width, Math.max(maxWidth, this.minTextWidths[column])),
      );
      if (widths.reduce((sum, width) => sum + width + COLUMN_GAP, -COLUMN_GAP) <= maxLineWidth) return widths;
    }
    return undefined;
  }
}
