/** Reads JSON Lines files and JSON arrays as one table. */
import type { Source } from '../../pipeline/source.js';
import type { Batch } from '../../records/batch.js';
import { type Column, isTemporal } from '../../records/columns.js';
import { CommandError } from '../../util/errors.js';
import type { FormatInput } from '../format.js';
import { BatchBuilder } from './batch-builder.js';
import { inferSelection } from './infer-columns.js';
import type { PathColumn } from './json-path.js';
import { PathProjection } from './path-projection.js';
import { type InputSettings, RecordReader } from './record-reader.js';
import { type MemberSelection, selectNames } from './selection.js';

export interface ReaderSettings extends InputSettings {
  /** With neither `columns` nor `pathColumns`, a first pass infers the columns. */
  columns?: Column[];
  pathColumns: PathColumn[];
  nullText?: string;
  isFlattened: boolean;
  warn: (message: string) => void;
}

/** Short records and many columns would otherwise make a batch far larger than its text. */
const MAX_BATCH_FIELDS = 32 * 1024;

/** JSON has no type for times, so they are as ambiguous as in delimited text. */
const markFreeText = (column: Column): Column => (isTemporal(column.type) ? { ...column, isFreeText: true } : column);

export async function openJsonLines(input: FormatInput, settings: ReaderSettings): Promise<Source> {
  const { columns, pathColumns, isFlattened } = settings;
  if (pathColumns.length > 0) {
    const projection = new PathProjection(pathColumns, settings.nullText);
    async function* projectBatches(): AsyncGenerator<Batch> {
      for await (const batch of readBatches(input, projection.selection, settings)) {
        yield* projection.projectBatch(batch);
      }
    }
    return { columns: pathColumns.map(({ column }) => markFreeText(column)), batches: projectBatches() };
  }
  if (columns) {
    const selection = selectNames(columns, isFlattened);
    return { columns: selection.columns.map(markFreeText), batches: readBatches(input, selection, settings) };
  }
  const inferred = await inferSelection(input, settings);
  return { columns: inferred.columns, expected: inferred.recordCount, batches: readBatches(input, inferred, settings) };
}

async function* readBatches(
  input: FormatInput,
  selection: MemberSelection,
  settings: ReaderSettings,
): AsyncGenerator<Batch> {
  const columnCount = Math.max(selection.columns.length, settings.pathColumns.length);
  const reader = new RecordReader(settings, Math.ceil(MAX_BATCH_FIELDS / (columnCount + 1)));
  const builder = new BatchBuilder(reader, selection);
  let hasValidRow = false;
  for await (const recordCount of reader.readBlocks(input.openFiles(), builder)) {
    const batch = builder.finishBatch();
    hasValidRow ||= batch.rowErrors.size < recordCount;
    yield batch;
  }
  if (settings.columns && hasValidRow) reportMissingColumns(settings.columns, builder.foundColumns, settings.warn);
}

/** A misspelled name looks like an optional key, except that no record has it. */
function reportMissingColumns(columns: readonly Column[], found: Set<number>, warn: ReaderSettings['warn']): void {
  const names = columns.filter((_, index) => !found.has(index)).map(({ name }) => name);
  if (names.length === 0) return;
  const message = `--columns: no record has the key ${names.join(' or ')}`;
  if (found.size > 0) return warn(`${message}; its values are null`);
  throw new CommandError(`${message}; omit --columns to see the keys, or give --format text to read entire lines`);
}
