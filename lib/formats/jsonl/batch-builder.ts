/** Fills a batch with the selected values of a block of records. */
import { JsonError, readString } from '../../bytes/json.js';
import { NULL_KIND, OBJECT_KIND, STRING_KIND } from '../../bytes/json-kinds.js';
import { removeWhitespace } from '../../bytes/json-scanner.js';
import { Batch, NULL } from '../../records/batch.js';
import type { Column } from '../../records/columns.js';
import { type MemberVisitor, ObjectScanner } from './object-scanner.js';
import { describeJsonError, type RecordConsumer, type RecordReader } from './record-reader.js';
import { NO_COLUMN, type MemberSelection, Selector } from './selection.js';

/** A key that the first pass did not find in any valid record. */
const UNEXPECTED = new Selector(NO_COLUMN);

export class BatchBuilder implements RecordConsumer, MemberVisitor<Selector> {
  /** The columns whose keys have occurred. */
  readonly foundColumns = new Set<number>();
  private readonly batch: Batch;
  private readonly columns: readonly Column[];
  private readonly isJson: Uint8Array;
  readonly scanner: ObjectScanner<Selector>;
  /** The number of entries of the batch's `fieldOffsets` that may not be `NULL`. */
  private usedSlotCount = 0;
  private hasUnexpectedKey = false;
  /** The fields to edit after the scan: those that contain other fields, have whitespace, or have escapes. */
  private readonly enclosingSlots: number[] = [];
  private readonly spacedSlots: number[] = [];
  private readonly escapedSlots: number[] = [];

  constructor(
    private readonly reader: RecordReader,
    { columns, root }: MemberSelection,
  ) {
    this.scanner = new ObjectScanner(this, root);
    const { window, starts, ends, lines, maxRecordCount } = reader;
    this.columns = columns;
    this.isJson = Uint8Array.from(columns, ({ type }) => Number(type === 'json'));
    this.batch = new Batch(columns.length);
    this.scanner.fieldOffsets = this.batch.fieldOffsets = new Int32Array(this.batch.stride * maxRecordCount).fill(NULL);
    this.batch.hasRawRows = true;
    this.batch.locator = (row) => ({
      source: window.name,
      line: lines[row],
      raw: window.bytes.toString('utf8', starts[row], ends[row]),
    });
  }

  startRecord(index: number, start: number): void {
    const { batch, scanner } = this;
    if (index === 0) {
      batch.reset();
      batch.fieldOffsets.fill(NULL, 0, this.usedSlotCount);
      this.enclosingSlots.length = this.spacedSlots.length = this.escapedSlots.length = 0;
      scanner.baseOffset = start;
    }
    scanner.firstSlot = batch.addRow();
    this.hasUnexpectedKey = false;
  }

  endRecord(scanReason: string | undefined): void {
    const reason =
      scanReason ?? (this.hasUnexpectedKey ? 'the record has a key that the first pass did not find' : undefined);
    if (reason !== undefined) this.batch.reject(this.batch.rowCount - 1, { reason });
  }

  /** The rows of the reader's current block. */
  finishBatch(): Batch {
    const { batch } = this;
    const { window, starts, ends, recordCount } = this.reader;
    this.usedSlotCount = batch.stride * recordCount;
    batch.append(window.bytes.subarray(starts[0], ends[recordCount - 1]));
    this.editFields();
    for (const row of batch.rowErrors.keys()) {
      batch.fieldOffsets.fill(NULL, batch.getSlot(row, 0), batch.getSlot(row + 1, 0));
    }
    return batch;
  }

  getChildState(parent: Selector, key: string): Selector {
    const selector = parent.getChild!(key) ?? UNEXPECTED;
    if (selector.column !== NO_COLUMN) this.foundColumns.add(selector.column);
    return selector;
  }

  isExpanded(selector: Selector): boolean {
    return selector.getChild !== undefined;
  }

  getColumn({ column }: Selector): number {
    return column;
  }

  getPlainKinds(selector: Selector): number {
    if (selector === UNEXPECTED) return 0;
    return selector.column !== NO_COLUMN && this.isJson[selector.column] === 1 ? ~STRING_KIND : ~0;
  }

  visitValue(selector: Selector, windowStart: number, windowEnd: number): void {
    const { column } = selector;
    if (column === NO_COLUMN) {
      if (selector === UNEXPECTED) this.hasUnexpectedKey = true;
      return;
    }
    const { kind, firstSlot, baseOffset, hasEscapes, whitespaceEnd } = this.scanner;
    const start = windowStart - baseOffset;
    const end = windowEnd - baseOffset;
    const { fieldOffsets } = this.batch;
    const slot = firstSlot + 2 * column;
    if (fieldOffsets[slot + 1] !== NULL) throw new JsonError(`the key ${this.columns[column].name} occurs twice`);
    if (kind === STRING_KIND && this.isJson[column] === 0) {
      fieldOffsets[slot] = start + 1;
      fieldOffsets[slot + 1] = end - 1;
      if (hasEscapes) this.escapedSlots.push(slot);
      return;
    }
    if (kind !== NULL_KIND) fieldOffsets[slot] = start;
    fieldOffsets[slot + 1] = end;
    const isExpanded = kind === OBJECT_KIND && this.isExpanded(selector);
    if (isExpanded) this.enclosingSlots.push(slot);
    if (isExpanded || whitespaceEnd > windowStart) this.spacedSlots.push(slot);
  }

  private editFields(): void {
    const { batch } = this;
    const { fieldOffsets } = batch;
    for (const slot of this.enclosingSlots) batch.copy(slot, batch, fieldOffsets[slot], fieldOffsets[slot + 1]);
    for (const slot of this.spacedSlots) {
      fieldOffsets[slot + 1] = removeWhitespace(batch, fieldOffsets[slot], fieldOffsets[slot + 1]);
    }
    for (const slot of this.escapedSlots) {
      try {
        readString(batch, fieldOffsets[slot] - 1, fieldOffsets, slot);
      } catch (error) {
        batch.reject(Math.floor(slot / batch.stride), { reason: describeJsonError(error) });
      }
    }
  }
}
