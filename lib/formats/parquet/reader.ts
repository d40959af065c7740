/** The Parquet reader. A first pass reads every footer, so a truncated file or a type conflict precedes any row. */
import { DuckDbEngine } from '../../duckdb/engine.js';
import { decodeRows, RowPipe } from '../../duckdb/row-stream.js';
import { TempFile } from '../../duckdb/temp-file.js';
import type { StageContext } from '../../pipeline/context.js';
import type { Source } from '../../pipeline/source.js';
import { Batch } from '../../records/batch.js';
import type { Column } from '../../records/columns.js';
import { composeTransforms, createColumnTransform } from '../../records/convert/transforms.js';
import { mapConcurrently } from '../../util/concurrency.js';
import { CommandError, formatCount, quoteValue } from '../../util/errors.js';
import { createTempPath } from '../../util/temp-path.js';
import { formatSuggestion } from '../../util/suggest.js';
import { EmptyFilesError, type FormatInput } from '../format.js';
import { createCorruptFileError, type RandomAccessFile, withFooterErrors } from './footer.js';
import { joinSlices, splitIntoSlices } from './read/column-slices.js';
import { ColumnMerger } from './read/merge-columns.js';
import { type FileMetadata, readMetadata } from './read/metadata.js';
import { createInt96Cast, listSegments, nonFiniteCast } from './read/segment.js';
import { SliceQueue } from './read/slice-queue.js';
import { type Field, getLeafType, MAX_DECIMAL_DIGITS } from './schema.js';

const FOOTER_CONCURRENCY = 4;
/** DuckDB reads a nested column recursively. */
const MAX_FIELD_DEPTH = 100;
/** DuckDB decodes 2,048 rows at a time, which from this average size take more than 32 MiB. */
const LONG_ROW_BYTES = 16 * 1024;

/** `selection` is the value of `--columns`. */
export async function openParquetFiles(
  input: FormatInput,
  selection: readonly Column[] | undefined,
  { signal, warn }: StageContext,
): Promise<Source> {
  using resources = new DisposableStack();
  const files = omitEmptyFiles(await listFiles(input, resources), warn);
  const { columns, rowCount, hasLongRows } = await scanFooters(files, selection);
  const engine = await DuckDbEngine.open({
    label: 'reading Parquet',
    timeZone: 'UTC',
    tempDirectory: createTempPath(),
    signal,
    hasBoundedStatements: true,
    hasLongRows,
  });

  async function* readBatches(): AsyncGenerator<Batch> {
    using pipe = RowPipe.open(engine);
    const batch = new Batch(columns.length);
    for await (const file of describeFiles(files)) yield* readFile(file, columns, pipe, batch);
  }

  const spooledFiles = resources.move();
  return {
    columns,
    expected: rowCount,
    batches: readBatches(),
    [Symbol.asyncDispose]: () => Promise.resolve(spooledFiles.dispose()),
  };
}

/** The footer is at the end of a file, so a stream is spooled. */
async function listFiles(input: FormatInput, resources: DisposableStack): Promise<RandomAccessFile[]> {
  if (input.stored) {
    const { storage, files } = input.stored;
    return files.map((file) => ({
      name: file.path,
      sizeBytes: file.sizeBytes,
      readRange: (offset, byteCount) => storage.readRange(file, offset, byteCount),
    }));
  }
  const files: RandomAccessFile[] = [];
  for await (const { name, chunks } of input.openFiles()) {
    const spool = resources.use(new TempFile());
    for await (const chunk of chunks) spool.append(chunk);
    files.push({
      name,
      sizeBytes: spool.appendedBytes,
      readRange: (offset, byteCount) => spool.readInto(Buffer.allocUnsafe(byteCount), offset),
    });
  }
  return files;
}

/** Hive leaves a file of 0 bytes for an empty bucket. Without any other file there is no schema, which is an error. */
function omitEmptyFiles(files: RandomAccessFile[], warn: StageContext['warn']): RandomAccessFile[] {
  const { empty, other } = Object.groupBy(files, ({ sizeBytes }) => (sizeBytes === 0 ? 'empty' : 'other'));
  if (!empty) return files;
  if (!other) throw new EmptyFilesError(createCorruptFileError(empty[0].name, 'it has only 0 bytes').message);
  warn(`skipped ${formatCount(empty.length, 'file')} of 0 bytes, such as ${empty[0].name}`);
  return other;
}

function describeFiles(files: readonly RandomAccessFile[]): AsyncGenerator<FileMetadata> {
  return mapConcurrently(files, FOOTER_CONCURRENCY, readMetadata);
}

async function scanFooters(
  files: readonly RandomAccessFile[],
  selection: readonly Column[] | undefined,
): Promise<{ columns: Column[]; rowCount: number; hasLongRows: boolean }> {
  const merger = new ColumnMerger();
  const selectedNames = selection && new Set(selection.map(({ name }) => name));
  const names = new Set<string>();
  let rowCount = 0;
  let hasLongRows = false;
  for await (const { file, fields, rowGroups, rowCount: fileRowCount } of describeFiles(files)) {
    rowCount += fileRowCount;
    hasLongRows ||= rowGroups.some((group) => group.uncompressedBytes > group.rowCount * LONG_ROW_BYTES);
    for (const field of fields) {
      names.add(field.name);
      if (selectedNames && !selectedNames.has(field.name)) continue;
      assertReadable(field, file.name);
      if (!selection) merger.addField(field, file.name);
    }
  }
  const missing = selection?.find(({ name }) => !names.has(name));
  if (missing) {
    const remedy =
      formatSuggestion(missing.name, [...names]) || `; the columns are ${quoteValue([...names].join(), 300)}`;
    throw new CommandError(`--columns: no file has a column named ${quoteValue(missing.name)}${remedy}`);
  }
  return { columns: selection ? [...selection] : merger.getColumns(), rowCount, hasLongRows };
}

function assertReadable({ name, elements, depth }: Field, fileName: string): void {
  const createError = (problem: string): CommandError =>
    new CommandError(`${fileName}: column ${quoteValue(name)} has ${problem}; omit it with --columns`);
  if (depth > MAX_FIELD_DEPTH) throw createError(`${depth} levels, expected at most ${MAX_FIELD_DEPTH}`);
  for (const element of elements) {
    const { precision = 0 } = withFooterErrors(fileName, () => getLeafType(element));
    // DuckDB would round a wider decimal to a double.
    if (precision > MAX_DECIMAL_DIGITS) {
      throw createError(`a decimal of ${precision} digits, expected at most ${MAX_DECIMAL_DIGITS}`);
    }
  }
}

async function* readFile(
  { file, fields, rowGroups, int96Zone }: FileMetadata,
  columns: readonly Column[],
  pipe: RowPipe,
  batch: Batch,
): AsyncGenerator<Batch> {
  const fieldByName = new Map(fields.map((field) => [field.name, field]));
  const selected = columns.map(({ name, type, format = 'base64' }) => {
    const field = fieldByName.get(name);
    // Impala and old versions of Hive store text as plain binary.
    return field?.type === 'bytes' && (type !== 'bytes' || format !== 'base64')
      ? { ...field, isBinaryText: true }
      : field;
  });
  const int96Cast = createInt96Cast(int96Zone);
  const convertInt96 = composeTransforms(
    selected.map((field, index) => (field?.isInt96 ? createColumnTransform(index, field.name, int96Cast) : undefined)),
  );
  const quoteNonFinite = composeTransforms(
    selected.map((field, index) =>
      field?.isNested ? createColumnTransform(index, field.name, nonFiniteCast) : undefined,
    ),
  );
  const hasNested = selected.some((field) => field?.isNested);
  const slices = splitIntoSlices(selected);
  const segments = [...listSegments(rowGroups)];
  using queue = new SliceQueue(file, segments, slices);
  let rowCount = 0;
  for (const segment of segments) {
    const sliceLines = slices.map(() => queue.streamNextSlice(pipe));
    const expectedCount = rowCount + segment.rowCount;
    const lines = slices.length === 1 ? sliceLines[0] : joinSlices(sliceLines);
    for await (const rows of decodeRows(lines, batch, rowCount, file.name)) {
      rowCount += rows.rowCount;
      convertInt96(rows);
      if (hasNested && ['NaN', 'Infinity'].some((word) => rows.getContents().includes(word))) quoteNonFinite(rows);
      yield rows;
    }
    if (rowCount !== expectedCount) {
      throw createCorruptFileError(file.name, `its pages contain ${rowCount} rows, expected ${expectedCount}`);
    }
  }
}
