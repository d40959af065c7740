/** Batches and row groups in a form that can be transferred between threads. */
import { PADDING_BYTES } from '../../../bytes/byte-buffer.js';
import { Batch } from '../../../records/batch.js';
import { BATCH_BYTES } from '../../../util/limits.js';
import { ThriftStruct } from '../thrift.js';
import type { EncodedChunk } from './chunk-writer.js';
import type { RowGroup, RowGroupBuilder } from './row-group-builder.js';

/** Fits a typical batch and its offsets, so that most buffers are interchangeable. */
export const POOLED_BUFFER_BYTES = 2 * BATCH_BYTES;

export interface BatchMessage {
  /** The bytes of the batch, followed by `fieldOffsets`. */
  buffer: ArrayBuffer;
  fieldOffsets: Int32Array;
  columnCount: number;
  rowCount: number;
}

export interface RowGroupMessage {
  rowCount: number;
  chunks: (Omit<EncodedChunk, 'metadata'> & { metadata: Uint8Array })[];
  parts: Uint8Array[];
}

/** Null ends the current row group. */
export type EncoderRequest = BatchMessage | null;

export interface EncoderResponse<T = RowGroupMessage> {
  /** The buffer of the request, for reuse. */
  buffer?: ArrayBuffer;
  rowGroup?: T;
}

/** Copies `batch` to a buffer from `pool`, or to a new one. */
export function serializeBatch(batch: Batch, pool: ArrayBuffer[]): BatchMessage {
  const { columnCount, rowCount } = batch;
  const offsets = batch.fieldOffsets.subarray(0, batch.stride * rowCount);
  const offsetsStart = 4 * Math.ceil((batch.length + PADDING_BYTES) / 4);
  const sizeBytes = Math.max(POOLED_BUFFER_BYTES, offsetsStart + offsets.byteLength);
  const buffer = (sizeBytes === POOLED_BUFFER_BYTES && pool.pop()) || Buffer.allocUnsafeSlow(sizeBytes).buffer;
  new Uint8Array(buffer).set(batch.getContents());
  const fieldOffsets = new Int32Array(buffer, offsetsStart, offsets.length);
  fieldOffsets.set(offsets);
  return { buffer, fieldOffsets, columnCount, rowCount };
}

/** Returns a function that applies a request to `builder`, and returns the row group that the request completes. */
export function createRequestHandler(builder: RowGroupBuilder): (request: EncoderRequest) => RowGroup | undefined {
  const batch = new Batch(0);
  return (request) => {
    if (!request) return builder.rowCount > 0 ? builder.finish() : undefined;
    const { buffer, ...table } = request;
    builder.addBatch(Object.assign(batch, table, { bytes: Buffer.from(buffer), view: new DataView(buffer) }));
    return builder.isFull() ? builder.finish() : undefined;
  };
}

export function serializeRowGroup({ chunks, ...rowGroup }: RowGroup): RowGroupMessage {
  return { ...rowGroup, chunks: chunks.map((chunk) => ({ ...chunk, metadata: chunk.metadata.encode() })) };
}

/** A `Buffer` arrives from another thread as a plain `Uint8Array`. */
const toBuffer = ({ buffer, byteOffset, length }: Uint8Array): Buffer => Buffer.from(buffer, byteOffset, length);

export function deserializeRowGroup({ chunks, parts, ...rowGroup }: RowGroupMessage): RowGroup {
  return {
    ...rowGroup,
    parts: parts.map(toBuffer),
    chunks: chunks.map(({ metadata, range, ...sizes }) => ({
      ...sizes,
      metadata: ThriftStruct.decode(toBuffer(metadata)),
      range: range && { min: toBuffer(range.min), max: toBuffer(range.max) },
    })),
  };
}
