/** Produces the columns of `--json-path`. Paths of keys alone are read as bytes; the others need the parsed record. */
import { ByteBuffer } from '../../bytes/byte-buffer.js';
import { Batch, NULL } from '../../records/batch.js';
import { BATCH_BYTES } from '../../util/limits.js';
import { EVERY_ELEMENT, type PathColumn, type PathStep } from './json-path.js';
import { IGNORED, type MemberSelection, selectPaths } from './selection.js';

/** The columns whose paths are equal up to their last `[*]`, and so take their values from the same element. */
interface Axis {
  prefix: PathStep[];
  members: { index: number; suffix: PathStep[] }[];
}

/** The limit on the product of the array lengths in one record. */
const MAX_ROWS_PER_RECORD = 10_000_000;
const MAX_BATCH_ROW_COUNT = 4096;

const isKeyPath = (steps?: PathStep[]): steps is string[] =>
  steps !== undefined && steps.length > 0 && steps.every((step) => typeof step === 'string');

/** Numbers stay text, to keep every digit. */
function parseRecord(text: string): unknown {
  return JSON.parse(text, (_key, value: unknown, context?: { source?: string }) =>
    // eslint-disable-next-line @typescript-eslint/no-unsafe-call, @typescript-eslint/no-unsafe-return -- The linter's TypeScript 6 lacks JSON.rawJSON.
    typeof value === 'number' ? JSON.rawJSON(context!.source!) : value,
  );
}

function evaluatePath(root: unknown, steps: readonly PathStep[]): unknown[] {
  const evaluateStep = (value: unknown, step: PathStep): unknown[] => {
    // eslint-disable-next-line @typescript-eslint/no-unsafe-call -- The linter's TypeScript 6 lacks JSON.isRawJSON.
    if (typeof value !== 'object' || value === null || JSON.isRawJSON(value)) return [];
    if (Array.isArray(value)) {
      if (step === EVERY_ELEMENT) return value;
      return typeof step === 'number' ? [value.at(step)] : [];
    }
    // As in DataX, `[*]` takes an object as an array of one element.
    if (step === EVERY_ELEMENT) return [value];
    return typeof step === 'string' && Object.hasOwn(value, step) ? [(value as Record<string, unknown>)[step]] : [];
  };
  return steps.reduce((values, step) => values.flatMap((value) => evaluateStep(value, step)), [root]);
}

function formatValue(value: unknown, isJson: boolean): string | null {
  if (value === undefined || value === null) return null;
  return typeof value === 'string' && !isJson ? value : JSON.stringify(value);
}

export class PathProjection {
  /** What the batch builder must read. */
  readonly selection: MemberSelection;
  private readonly sourceIndexes: number[];
  private readonly axes: Axis[];
  private readonly projected: Batch;
  private expanded: Batch | undefined;

  /** A value equal to `nullText` is null. */
  constructor(
    private readonly pathColumns: readonly PathColumn[],
    private readonly nullText: string | undefined,
  ) {
    const indexByPath = new Map<string, number>();
    const paths: string[][] = [];
    const columns: MemberSelection['columns'] = [];
    const axes = new Map<string, Axis>();
    this.sourceIndexes = pathColumns.map(({ column, steps }, index) => {
      if (isKeyPath(steps)) {
        const sourceIndex = indexByPath.getOrInsertComputed(JSON.stringify(steps), () => paths.push(steps) - 1);
        // A string keeps its quotes in a `json` column only, so such a column cannot share its field with another type.
        if (((columns[sourceIndex] ??= column).type === 'json') === (column.type === 'json')) return sourceIndex;
      }
      if (!steps) return -1;
      const prefix = steps.slice(0, steps.lastIndexOf(EVERY_ELEMENT) + 1);
      const suffix = steps.slice(prefix.length);
      // As in DataX, a path that ends in `[*]` is an axis of its own.
      const axisKey = JSON.stringify(suffix.length > 0 ? prefix : index);
      axes.getOrInsert(axisKey, { prefix, members: [] }).members.push({ index, suffix });
      return -1;
    });
    this.selection = { columns, root: selectPaths(paths, IGNORED) };
    this.axes = [...axes.values()];
    this.projected = new Batch(pathColumns.length);
    this.projected.hasRawRows = true;
  }

  *projectBatch(input: Batch): Generator<Batch> {
    const projected = input.project(this.sourceIndexes, this.projected);
    for (const batch of this.axes.length > 0 ? this.expandRows(projected) : [projected]) {
      for (const [index, pathColumn] of this.pathColumns.entries()) this.fillColumn(batch, index, pathColumn);
      yield batch;
    }
  }

  /** Each record gives one row for every combination of the elements of its axes. An empty array gives nulls. */
  private *expandRows(input: Batch): Generator<Batch> {
    const output = (this.expanded ??= new Batch(input.columnCount));
    const inputRows: number[] = [];
    output.hasRawRows = true;
    output.locator = (row) => input.locateRow(inputRows[row]);
    output.reset();
    for (let row = 0; row < input.rowCount; row++) {
      let rowError = input.rowErrors.get(row);
      const record = rowError ? null : parseRecord(input.locateRow(row).raw!);
      const elements = this.axes.map(({ prefix }) => evaluatePath(record, prefix));
      const rowCount = elements.reduce((product, { length }) => product * (length || 1), 1);
      if (rowCount > MAX_ROWS_PER_RECORD) {
        rowError = { reason: `[*] expands the record to ${rowCount} rows, over the limit of ${MAX_ROWS_PER_RECORD}` };
      }
      const values = input.getValues(row);
      for (let combination = 0; combination < (rowError ? 1 : rowCount); combination++) {
        this.setAxisValues(values, elements, combination);
        output.addValues(values);
        inputRows.push(row);
        if (rowError) output.reject(output.rowCount - 1, rowError);
        if (values.some((value) => value?.isWellFormed() === false)) {
          output.reject(output.rowCount - 1, { reason: 'a string contains half of a surrogate pair' });
        }
        if (output.rowCount < MAX_BATCH_ROW_COUNT && output.length < BATCH_BYTES) continue;
        yield output;
        output.reset();
        inputRows.length = 0;
      }
    }
    if (output.rowCount > 0) yield output;
  }

  /** The last axis varies fastest. */
  private setAxisValues(values: (string | null)[], elements: unknown[][], combination: number): void {
    for (let axis = this.axes.length - 1, rest = combination; axis >= 0; axis--) {
      const length = elements[axis].length || 1;
      for (const { index, suffix } of this.axes[axis].members) {
        const [value] = evaluatePath(elements[axis][rest % length], suffix);
        values[index] = formatValue(value, this.pathColumns[index].column.type === 'json');
      }
      rest = Math.floor(rest / length);
    }
  }

  private fillColumn(batch: Batch, index: number, { column, defaultValue, isRequired }: PathColumn): void {
    const { nullText } = this;
    if (defaultValue === undefined && !isRequired && nullText === undefined) return;
    const defaultBytes = defaultValue === undefined ? undefined : ByteBuffer.of(defaultValue);
    const nullLength = nullText === undefined ? -1 : Buffer.byteLength(nullText);
    const { fieldOffsets } = batch;
    for (let row = 0; row < batch.rowCount; row++) {
      const slot = batch.getSlot(row, index);
      if (fieldOffsets[slot] === NULL) {
        if (isRequired) batch.reject(row, { column: column.name, reason: 'the required value is missing or null' });
        if (!defaultBytes) continue;
        batch.copy(slot, defaultBytes);
      }
      if (fieldOffsets[slot + 1] - fieldOffsets[slot] === nullLength && batch.get(slot) === nullText) {
        batch.set(slot, null);
      }
    }
  }
}
