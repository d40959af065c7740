import { ByteBuffer } from '../../bytes/byte-buffer.js';
import { type Chunks, splitLineBlock } from '../../bytes/lines.js';
import type { Batch } from '../batch.js';
import type { Column } from '../columns.js';
import { isReinterpretation } from '../convert/casts.js';
import {
  type BatchTransform,
  composeTransforms,
  type ConversionOptions,
  createConverter,
  createValidator,
} from '../convert/transforms.js';
import { RecordDecoder } from './decoder.js';
import { type Frame, readPlainBlocks, withFinalLineFeed } from './frame.js';
import { type ColumnHints, inferColumns, SAMPLE_BYTES } from './infer.js';
import { createPlainValidator } from './inferred-types.js';

/** Validated records. Rows whose values do not fit their columns are marked as rejected. */
export interface Records {
  columns: Column[];
  batches: AsyncIterable<Batch>;
  /** The number of records decoded so far. */
  getRecordCount(): number;
}

/** An absent key takes no input bytes, so the size of a block does not bound the fields of wide, sparse records. */
const MAX_BATCH_FIELDS = 128 * 1024;
/** The blocks of narrower records are not split, to save the search for their line feeds. */
const MIN_SPLIT_COLUMNS = 32;
const INFERRED_ADVICE = '; the columns were inferred from the first records, so declare this one with --columns';

export async function readRecords(
  frame: Frame,
  conversionOptions: ConversionOptions,
  hints: ColumnHints,
): Promise<Records> {
  const onChange = (): void => frame.countChange();
  if (!frame.begin) return readWithInferredColumns(frame.readBlocks(), conversionOptions, hints, onChange);
  const { columns } = frame.begin;
  const declared = applyDeclaredTypes(columns, hints, conversionOptions, onChange);
  // Values in a frame are in canonical format, regardless of the run's date patterns.
  const transforms = [createValidator(columns, { zone: conversionOptions.zone }, onChange), declared.convert];
  return decodeBlocks(
    frame.readBlocks(),
    declared.columns,
    new RecordDecoder(columns, 2, ''),
    composeTransforms(transforms),
  );
}

/** The records that another program printed. `onChange` counts the values that are changed. */
export function readPlainRecords(
  chunks: Chunks,
  conversionOptions: ConversionOptions,
  hints: ColumnHints,
  onChange: () => void,
): Promise<Records> {
  async function* readBlocks(): AsyncGenerator<Buffer> {
    for await (const block of readPlainBlocks(chunks)) yield withFinalLineFeed(block);
  }
  return readWithInferredColumns(readBlocks(), conversionOptions, hints, onChange);
}

/** Without a begin line, the columns are inferred from the first records. */
async function readWithInferredColumns(
  blocks: AsyncGenerator<Buffer>,
  conversionOptions: ConversionOptions,
  hints: ColumnHints,
  onChange: () => void,
): Promise<Records> {
  const sample = new ByteBuffer();
  while (sample.length < SAMPLE_BYTES) {
    const next = await blocks.next();
    if (next.done) break;
    sample.append(next.value);
  }
  const columns = inferColumns(sample.getContents(), hints);
  async function* readAllBlocks(): AsyncGenerator<Buffer> {
    yield sample.getContents();
    yield* blocks;
  }
  const declared = applyDeclaredTypes(columns, hints, conversionOptions, onChange);
  const transforms = [createPlainValidator(columns, hints, conversionOptions, onChange), declared.convert];
  return decodeBlocks(
    readAllBlocks(),
    declared.columns,
    new RecordDecoder(columns, 1, INFERRED_ADVICE),
    composeTransforms(transforms),
  );
}

/** Applies the conversions that need `--columns`, such as long to timestamp. Other columns keep their types. */
function applyDeclaredTypes(
  decodedColumns: readonly Column[],
  { declared = [] }: ColumnHints,
  conversionOptions: ConversionOptions,
  onChange: () => void,
): { columns: Column[]; convert: BatchTransform } {
  const declaredByName = new Map(declared.map((column) => [column.name, column]));
  const columns = decodedColumns.map((column) => {
    const target = declaredByName.get(column.name);
    return target && isReinterpretation(column.type, target.type) ? target : column;
  });
  const targets = columns.map((column) => ({ ...column, isDeclared: true, allowsPrecisionLoss: true }));
  return { columns, convert: createConverter(decodedColumns, targets, conversionOptions, onChange) };
}

function decodeBlocks(
  blocks: AsyncIterable<Buffer>,
  columns: Column[],
  decoder: RecordDecoder,
  transform: BatchTransform,
): Records {
  const maxRowCount = Math.ceil(MAX_BATCH_FIELDS / columns.length);
  async function* decodeBatches(): AsyncGenerator<Batch> {
    for await (const block of blocks) {
      for (const lines of columns.length < MIN_SPLIT_COLUMNS ? [block] : splitLineBlock(block, maxRowCount)) {
        const batch = decoder.decode(lines);
        transform(batch);
        yield batch;
      }
    }
  }
  return { columns, batches: decodeBatches(), getRecordCount: () => decoder.recordCount };
}
