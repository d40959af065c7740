import { isUtf8 } from 'node:buffer';
import { ByteBuffer } from '../../bytes/byte-buffer.js';
import { Batch, NULL, type RowError } from '../../records/batch.js';
import { formatCount, InvalidValueError } from '../../util/errors.js';
import { BATCH_BYTES } from '../../util/limits.js';
import { type ColumnMapping, CONSTANT } from './column-mapping.js';
import type { RecordCursor } from './cursor.js';
import { createEncodingError } from './encoding.js';
import { unescapeBackslashes, unescapeDoubledQuotes } from './escapes.js';
import { ESCAPED, QUOTED } from './scanner.js';

export interface NullRule {
  text: string;
  /** Whether `""` is null when the text is empty. Any other null text matches in quotes too. */
  matchesQuotedEmpty: boolean;
}

/** Short rows of many columns would otherwise make a batch far larger than its text. */
const MAX_BATCH_FIELDS = 32 * 1024;

/** Fills a batch with the records in a window. The window keeps their raw text, for the reject file. */
export class BatchBuilder {
  private readonly batch: Batch;
  private readonly maxRowCount: number;
  private readonly nullText: Buffer;
  private readonly isEmptyNull: Uint8Array;
  private readonly constants: (ByteBuffer | undefined)[];
  /** The start offset, end offset and line number of each row. */
  private readonly rowSpans: Float64Array;
  private readonly escapedSlots: number[] = [];

  constructor(
    private readonly cursor: RecordCursor,
    { columns, constants }: ColumnMapping,
    private readonly nullRule: NullRule,
  ) {
    const { window } = cursor;
    this.nullText = Buffer.from(nullRule.text);
    this.isEmptyNull = Uint8Array.from(columns, ({ type }) => Number(type !== 'string' && type !== 'bytes'));
    this.constants = constants.map((text, column) =>
      text === undefined || text === nullRule.text || (text === '' && this.isEmptyNull[column])
        ? undefined
        : ByteBuffer.of(text),
    );
    const addedBytes = this.constants.reduce((sum, constant) => sum + (constant?.length ?? 0), 1);
    this.maxRowCount = Math.ceil(Math.min(MAX_BATCH_FIELDS / (columns.length + 1), (4 * BATCH_BYTES) / addedBytes));
    const rowSpans = (this.rowSpans = new Float64Array(3 * this.maxRowCount));
    this.batch = new Batch(columns.length);
    this.batch.hasRawRows = true;
    this.batch.locator = (row) => ({
      source: window.name,
      line: rowSpans[3 * row + 2],
      raw: window.bytes.toString('utf8', rowSpans[3 * row], rowSpans[3 * row + 1]),
    });
  }

  /** Consumes records, starting with the cursor's current one, until the batch is full or the window is exhausted. */
  buildBatch(mapping: ColumnMapping): Batch {
    const { batch } = this;
    const { window } = this.cursor;
    const baseOffset = window.start;
    batch.reset();
    this.escapedSlots.length = 0;
    const endOffset = this.addRows(mapping, baseOffset);
    const text = window.bytes.subarray(baseOffset, endOffset);
    if (!isUtf8(text)) this.validateRowEncoding();
    batch.append(text);
    this.fillAddedColumns(mapping.fields);
    this.unescapeFields(mapping);
    return batch;
  }

  /**
   * Returns the end offset of the last row. The loop has a function to itself because V8 optimizes it while it first
   * runs, and would deoptimize at any code after it that has no type feedback yet.
   */
  private addRows(mapping: ColumnMapping, baseOffset: number): number {
    const { batch, cursor, rowSpans, maxRowCount } = this;
    const { window, scanner } = cursor;
    let end: number;
    do {
      const row = batch.rowCount;
      rowSpans[3 * row] = window.start;
      rowSpans[3 * row + 1] = end = scanner.end;
      rowSpans[3 * row + 2] = window.line;
      const rowError = this.findRowError(mapping);
      if (rowError) this.addBadRow(rowError);
      else this.addRow(mapping.fields, baseOffset);
      cursor.consumeRecord();
    } while (end - baseOffset < BATCH_BYTES && batch.rowCount < maxRowCount && cursor.findRecord());
    return end;
  }

  private findRowError({
    width,
    namedWidth = width,
    allowsExtraFields,
    widthReason,
    header,
  }: ColumnMapping): RowError | undefined {
    const { scanner } = this.cursor;
    const { fieldCount, quoteError } = scanner;
    if (quoteError) {
      return { reason: 'text follows a closing quote; double a quote inside quotes, or give --no-quotes' };
    }
    if (fieldCount < width || (fieldCount > width && !allowsExtraFields)) {
      return { reason: `the row has ${formatCount(fieldCount, 'field')}, but ${widthReason}` };
    }
    if (namedWidth < width && !scanner.isEmptyFrom(namedWidth)) {
      return { reason: `the row has a value past the ${formatCount(namedWidth, 'named column')}` };
    }
    if (header && width > 1 && this.cursor.hasRawText(header)) {
      return { reason: 'the row repeats the header; give concatenated files as separate paths' };
    }
    return undefined;
  }

  private addRow(fields: Int32Array, baseOffset: number): void {
    const { batch, nullText, isEmptyNull } = this;
    const { window, scanner } = this.cursor;
    const { fieldOffsets: scannedOffsets, fieldFlags } = scanner;
    let slot = batch.addRow();
    const { fieldOffsets, columnCount } = batch;
    const hasEscapes = scanner.escapeEnd > 0;
    const nullLength = nullText.length;
    for (let column = 0; column < columnCount; column++, slot += 2) {
      const field = fields[column];
      if (field === CONSTANT) continue;
      const start = scannedOffsets[2 * field];
      const end = scannedOffsets[2 * field + 1];
      const isNull =
        start === end
          ? isEmptyNull[column] === 1 || this.isEmptyTextNull(fieldFlags[field])
          : end - start === nullLength && window.hasBytesAt(start, nullText);
      fieldOffsets[slot] = isNull ? NULL : start - baseOffset;
      fieldOffsets[slot + 1] = end - baseOffset;
      if (hasEscapes && (fieldFlags[field] & ESCAPED) !== 0 && !isNull) this.escapedSlots.push(slot);
    }
  }

  private isEmptyTextNull(flags: number): boolean {
    return this.nullText.length === 0 && ((flags & QUOTED) === 0 || this.nullRule.matchesQuotedEmpty);
  }

  private addBadRow(rowError: RowError): void {
    const { batch } = this;
    const slot = batch.addRow();
    batch.fieldOffsets.fill(NULL, slot, slot + 2 * batch.columnCount);
    batch.reject(batch.rowCount - 1, rowError);
  }

  /** Validates UTF-8 row by row, so that invalid bytes in skipped comment lines are ignored. */
  private validateRowEncoding(): void {
    const { rowSpans } = this;
    const { window } = this.cursor;
    for (let index = 0; index < 3 * this.batch.rowCount; index += 3) {
      if (isUtf8(window.bytes.subarray(rowSpans[index], rowSpans[index + 1]))) continue;
      throw createEncodingError(window.formatLocation(rowSpans[index + 2]), window.encoding);
    }
  }

  /** Copies constants and repeated fields into the batch, since no two of its fields may share bytes. */
  private fillAddedColumns(fields: Int32Array): void {
    const { batch } = this;
    const usedFields = new Set<number>();
    for (const [column, field] of fields.entries()) {
      const isFirstUse = field !== CONSTANT && !usedFields.has(field);
      usedFields.add(field);
      if (isFirstUse) continue;
      const constant = this.constants[column];
      for (let row = 0; row < batch.rowCount; row++) {
        const slot = batch.getSlot(row, column);
        const start = batch.fieldOffsets[slot];
        if (constant) batch.copy(slot, constant);
        else if (field === CONSTANT) batch.fieldOffsets[slot] = NULL;
        else if (start !== NULL) batch.copy(slot, batch, start, batch.fieldOffsets[slot + 1]);
      }
    }
  }

  private unescapeFields({ columns }: ColumnMapping): void {
    const { batch } = this;
    const { fieldOffsets, columnCount } = batch;
    const { hasBackslashEscapes, quote = '' } = this.cursor.dialect;
    const quoteByte = quote.charCodeAt(0);
    for (const slot of this.escapedSlots) {
      if (!hasBackslashEscapes) {
        fieldOffsets[slot + 1] = unescapeDoubledQuotes(
          batch.bytes,
          fieldOffsets[slot],
          fieldOffsets[slot + 1],
          quoteByte,
        );
        continue;
      }
      try {
        batch.set(slot, unescapeBackslashes(batch.get(slot)!));
      } catch (error) {
        if (!(error instanceof InvalidValueError)) throw error;
        batch.reject(Math.floor(slot / 2 / columnCount), {
          column: columns[(slot / 2) % columnCount].name,
          reason: error.message,
        });
      }
    }
  }
}
