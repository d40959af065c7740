/** Each column slice of each segment of a file, in order. The next is copied while DuckDB decodes the current one. */
import { markPromiseAsHandled } from 'node:util';
import type { RowPipe } from '../../../duckdb/row-stream.js';
import { TempFile } from '../../../duckdb/temp-file.js';
import type { RandomAccessFile } from '../footer.js';
import type { Field } from '../schema.js';
import { buildFieldText, copySegment, type Segment } from './segment.js';

/** An undefined field is a column that the file lacks. */
type Slice = readonly (Field | undefined)[];

interface SliceCopy {
  target: TempFile;
  /** Resolves to the query of the slice's lines when `target` is complete. */
  query: Promise<string>;
}

export class SliceQueue implements Disposable {
  private startedCount = 0;
  private nextCopy: SliceCopy | undefined;

  constructor(
    private readonly file: RandomAccessFile,
    private readonly segments: readonly Segment[],
    private readonly slices: readonly Slice[],
  ) {}

  /** The previous slice must have been read to its end. */
  async *streamNextSlice(pipe: RowPipe): AsyncGenerator<Buffer> {
    const copy = this.nextCopy ?? this.startCopy()!;
    using resources = new DisposableStack();
    resources.use(copy.target);
    const query = await copy.query;
    this.nextCopy = this.startCopy();
    yield* pipe.streamRows(query, `reading ${this.file.name}`);
  }

  /** A copy in progress ends at its next write. */
  [Symbol.dispose](): void {
    this.nextCopy?.target[Symbol.dispose]();
  }

  /** Returns undefined after the last slice. */
  private startCopy(): SliceCopy | undefined {
    const { file, segments, slices } = this;
    const index = this.startedCount++;
    const segment = segments.at(Math.floor(index / slices.length));
    if (!segment) return undefined;
    const target = new TempFile();
    const query = copySlice(file, segment, slices[index % slices.length], target);
    // A rejection is thrown when the slice is due, after the rows before it.
    markPromiseAsHandled(query);
    return { target, query };
  }
}

async function copySlice(file: RandomAccessFile, segment: Segment, slice: Slice, target: TempFile): Promise<string> {
  // In the order of the file, adjacent columns are read in one request.
  const fields = slice.filter((field) => field !== undefined).sort((a, b) => a.leafIndexes[0] - b.leafIndexes[0]);
  if (fields.length > 0) await copySegment(file, segment, fields, target);
  const values = slice.map((field) => (field ? buildFieldText(field, fields.indexOf(field)) : 'NULL'));
  const from = fields.length > 0 ? `read_parquet('${target.path}')` : `range(${segment.rowCount})`;
  return `SELECT ${values.join(', ')} FROM ${from}`;
}
