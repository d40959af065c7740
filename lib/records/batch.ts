import { ByteBuffer, copyRun } from '../bytes/byte-buffer.js';
import { NULL_OFFSET as NULL } from '../bytes/constants.js';
import { BATCH_BYTES } from '../util/limits.js';

export { NULL };

/** Where a row came from. */
export interface RowLocation {
  source?: string;
  line?: number;
  row?: number;
  /** The row as it appears in its source. */
  raw?: string;
}

/** Returns the location of the nth row that a source put in a batch. It is called for bad rows only. */
export interface RowLocator {
  (row: number): RowLocation;
  /** Returns a locator that outlives the source's buffers, by copying the bytes that it needs to `storage`. */
  detach?: (storage: ByteBuffer) => RowLocator;
}

export interface RowError {
  column?: string;
  reason: string;
  /** The row when it was rejected. Later transforms overwrite its fields. */
  values?: (string | null)[];
}

/**
 * Rows as one buffer of unescaped UTF-8 and the offsets of each field in it. Field `column` of `row` starts at
 * `fieldOffsets[getSlot(row, column)]` and ends at the next entry. Fields never overlap, so they can be edited in place.
 *
 * A source refills the same batch, so a batch is valid only until the next one is requested.
 */
export class Batch extends ByteBuffer {
  columnCount = 0;
  rowCount = 0;
  fieldOffsets: Int32Array;
  locator: RowLocator = (row) => ({ row: row + 1 });
  /** Whether `locator` returns each row's raw text, so that a bad row needs no snapshot of its values. */
  hasRawRows = false;
  /** The first error of each bad row. Such rows stay in the batch until the commit gate or the reader loop removes them. */
  rowErrors = new Map<number, RowError>();
  /** Each row's index before any rows were dropped. */
  private originalRows: number[] | undefined;

  constructor(columnCount: number) {
    super(2 * BATCH_BYTES);
    this.columnCount = columnCount;
    this.fieldOffsets = new Int32Array(32 * columnCount);
  }

  /** The distance between the slots of one column in consecutive rows. */
  get stride(): number {
    return 2 * this.columnCount;
  }

  /** Empties the batch and copies `chunk` to its start. A NUL follows the copy, at which scans stop. */
  reset(chunk?: Uint8Array): void {
    this.length = this.rowCount = 0;
    this.originalRows = undefined;
    if (this.rowErrors.size > 0) this.rowErrors.clear();
    if (chunk) this.append(chunk);
    this.bytes[this.length] = 0;
  }

  /** Adds a row, whose offsets the caller must set, and returns its first slot. It may replace `fieldOffsets`. */
  addRow(): number {
    const firstSlot = 2 * this.columnCount * this.rowCount++;
    if (firstSlot + 2 * this.columnCount > this.fieldOffsets.length) {
      const grown = new Int32Array(2 * (firstSlot + 2 * this.columnCount));
      grown.set(this.fieldOffsets);
      this.fieldOffsets = grown;
    }
    return firstSlot;
  }

  /** Adds a row of strings. It is too slow for the hot path. */
  addValues(values: readonly (string | null)[]): void {
    const firstSlot = this.addRow();
    for (let column = 0; column < this.columnCount; column++) this.set(firstSlot + 2 * column, values[column] ?? null);
  }

  getSlot(row: number, column: number): number {
    return 2 * (row * this.columnCount + column);
  }

  get(slot: number): string | null {
    const start = this.fieldOffsets[slot];
    return start === NULL ? null : this.bytes.toString('utf8', start, this.fieldOffsets[slot + 1]);
  }

  set(slot: number, value: string | Uint8Array | null): void {
    this.fieldOffsets[slot] = value === null ? NULL : this.length;
    if (value !== null) this.append(value);
    this.fieldOffsets[slot + 1] = this.length;
  }

  /** Sets a field to a copy of a range of valid UTF-8, which may be this batch's own. */
  copy(slot: number, from: ByteBuffer, start = 0, end = from.length): void {
    this.reserve(end - start);
    this.fieldOffsets[slot] = this.length;
    this.fieldOffsets[slot + 1] = this.length = copyRun(from, start, end, this, this.length);
  }

  /** Adds the bytes of `tail` from `start` on to a field, which moves to the end of the buffer. */
  extend(slot: number, tail: ByteBuffer, start: number): void {
    this.copy(slot, this, this.fieldOffsets[slot], this.fieldOffsets[slot + 1]);
    this.reserve(tail.length);
    this.fieldOffsets[slot + 1] = this.length = copyRun(tail, start, tail.length, this, this.length);
  }

  getValues(row: number): (string | null)[] {
    return Array.from({ length: this.columnCount }, (_, column) => this.get(this.getSlot(row, column)));
  }

  locateRow(row: number): RowLocation {
    return this.locator(this.originalRows?.[row] ?? row);
  }

  reject(row: number, rowError: RowError): void {
    this.rowErrors.getOrInsertComputed(row, () =>
      this.hasRawRows ? rowError : { ...rowError, values: this.getValues(row) },
    );
  }

  truncate(rowCount: number): void {
    this.rowCount = Math.min(this.rowCount, rowCount);
    for (const row of this.rowErrors.keys()) if (row >= rowCount) this.rowErrors.delete(row);
  }

  drop(isDropped: (row: number) => boolean): void {
    const { fieldOffsets, stride } = this;
    const originalRows: number[] = [];
    const rowErrors = new Map<number, RowError>();
    for (let row = 0; row < this.rowCount; row++) {
      if (isDropped(row)) continue;
      for (let i = 0, to = originalRows.length * stride; i < stride; i++) {
        fieldOffsets[to + i] = fieldOffsets[row * stride + i];
      }
      if (this.rowErrors.has(row)) rowErrors.set(originalRows.length, this.rowErrors.get(row)!);
      originalRows.push(this.originalRows?.[row] ?? row);
    }
    this.originalRows = originalRows;
    this.rowCount = originalRows.length;
    this.rowErrors = rowErrors;
  }

  /** Fills `target` with these rows, copying column `sourceIndexes[n]` to column n; a negative index gives nulls. */
  project(sourceIndexes: readonly number[], target: Batch): Batch {
    target.reset(this.getContents());
    target.locator = (row) => this.locateRow(row);
    target.locator.detach = (storage) => this.detachLocator(storage);
    for (const [row, rowError] of this.rowErrors) target.rowErrors.set(row, rowError);
    while (target.rowCount < this.rowCount) target.addRow();
    const usedIndexes = new Set<number>();
    sourceIndexes.forEach((sourceIndex, column) => {
      const isDuplicate = usedIndexes.has(sourceIndex);
      usedIndexes.add(sourceIndex);
      for (let row = 0; row < this.rowCount; row++) {
        const from = this.getSlot(row, sourceIndex);
        const to = target.getSlot(row, column);
        const start = sourceIndex < 0 ? NULL : this.fieldOffsets[from];
        target.fieldOffsets[to] = start;
        if (start === NULL) continue;
        if (isDuplicate) target.copy(to, this, start, this.fieldOffsets[from + 1]);
        else target.fieldOffsets[to + 1] = this.fieldOffsets[from + 1];
      }
    });
    return target;
  }

  /** Fills `target` with a copy that stays valid when this batch is refilled. `storage` receives the raw rows. */
  copyTo(target: Batch, storage: ByteBuffer): Batch {
    const { columnCount, rowCount, fieldOffsets } = this;
    target.reset(this.getContents());
    if (target.fieldOffsets.length < fieldOffsets.length) target.fieldOffsets = new Int32Array(fieldOffsets.length);
    target.fieldOffsets.set(fieldOffsets.subarray(0, 2 * columnCount * rowCount));
    const locator = this.detachLocator(storage);
    return Object.assign(target, { columnCount, rowCount, locator, rowErrors: new Map(this.rowErrors) });
  }

  private detachLocator(storage: ByteBuffer): RowLocator {
    const { originalRows } = this;
    const locator = this.locator.detach?.(storage) ?? this.locator;
    return (row) => locator(originalRows?.[row] ?? row);
  }
}

/** The locator of a batch that follows `precedingRowCount` rows of a source without line numbers. */
export function createRowLocator(precedingRowCount: number, source?: string): RowLocator {
  return (row) => ({ source, row: precedingRowCount + row + 1 });
}

export function formatLocation({ source, line, row }: RowLocation, column?: string): string {
  const parts = [source, line && `line ${line}`, row && `row ${row}`, column !== undefined && `column ${column}`];
  return parts.filter(Boolean).join(', ');
}
