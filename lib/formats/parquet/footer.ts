/** The footer of a Parquet file, and the column chunks that it locates. */
import { CommandError, formatCount } from '../../util/errors.js';
import { ThriftError, ThriftStruct } from './thrift.js';

export const MAGIC = Buffer.from('PAR1');

/** The field ids of parquet.thrift. */
export const FILE = { version: 1, schema: 2, rowCount: 3, rowGroups: 4, keyValues: 5, createdBy: 6, columnOrders: 7 };
export const ROW_GROUP = { columns: 1, uncompressedBytes: 2, rowCount: 3 };
const CHUNK = { filePath: 1, fileOffset: 2, metadata: 3, cryptoMetadata: 8 };
export const METADATA = {
  type: 1,
  encodings: 2,
  path: 3,
  codec: 4,
  valueCount: 5,
  uncompressedBytes: 6,
  compressedBytes: 7,
  dataOffset: 9,
  indexOffset: 10,
  dictionaryOffset: 11,
  statistics: 12,
  bloomFilterOffset: 14,
  bloomFilterBytes: 15,
};

const TRAILER_BYTES = 8;
const TAIL_BYTES = 64 * 1024;
const MAX_FOOTER_BYTES = 256 * 1024 * 1024;

export interface RandomAccessFile {
  name: string;
  sizeBytes: number;
  readRange(offset: number, byteCount: number): Buffer | Promise<Buffer>;
}

export function createCorruptFileError(name: string, reason: string, cause?: unknown): CommandError {
  return new CommandError(`${name} is not a complete Parquet file: ${reason}; copy or export it again`, { cause });
}

/** Runs `parse`, which decodes part of the footer of the file `name`. */
export function withFooterErrors<T>(name: string, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof ThriftError)) throw error;
    throw createCorruptFileError(name, `its footer is invalid (${error.message})`, error);
  }
}

export async function readFooter(file: RandomAccessFile): Promise<ThriftStruct> {
  const { name, sizeBytes } = file;
  if (sizeBytes < MAGIC.length + TRAILER_BYTES) {
    throw createCorruptFileError(name, `it has only ${formatCount(sizeBytes, 'byte')}`);
  }
  const tailBytes = Math.min(sizeBytes, TAIL_BYTES);
  const tail = await file.readRange(sizeBytes - tailBytes, tailBytes);
  const magic = tail.toString('latin1', tailBytes - MAGIC.length);
  if (magic === 'PARE') {
    throw new CommandError(`${name} is encrypted Parquet, which is not supported; decrypt it first`);
  }
  if (magic !== MAGIC.toString()) {
    throw createCorruptFileError(name, 'it does not end in PAR1, so it is truncated or has another format');
  }
  const footerBytes = tail.readUInt32LE(tailBytes - TRAILER_BYTES);
  const maxBytes = Math.min(MAX_FOOTER_BYTES, sizeBytes - MAGIC.length - TRAILER_BYTES);
  if (footerBytes > maxBytes) {
    throw createCorruptFileError(name, `its footer declares ${footerBytes} bytes, expected at most ${maxBytes}`);
  }
  const bytes =
    footerBytes + TRAILER_BYTES <= tailBytes
      ? tail.subarray(-footerBytes - TRAILER_BYTES, -TRAILER_BYTES)
      : await file.readRange(sizeBytes - TRAILER_BYTES - footerBytes, footerBytes);
  return withFooterErrors(name, () => ThriftStruct.decode(bytes));
}

/** The bytes that follow the last column chunk. */
export function encodeFooter(footer: ThriftStruct): Buffer {
  const bytes = footer.encode();
  const length = Buffer.alloc(4);
  length.writeUInt32LE(bytes.length);
  return Buffer.concat([bytes, length, MAGIC]);
}

/** The pages of one column in one row group. */
export class ColumnChunk {
  readonly offset: number;
  readonly sizeBytes: number;
  readonly uncompressedBytes: number;
  /** Including nulls. */
  readonly valueCount: number;
  private readonly metadata: ThriftStruct;
  private readonly dataOffset: number;

  constructor(encoded: Buffer) {
    const chunk = ThriftStruct.decode(encoded);
    if (chunk.has(CHUNK.cryptoMetadata)) throw new ThriftError('a column is encrypted');
    if (chunk.has(CHUNK.filePath) && chunk.getString(CHUNK.filePath) !== '') {
      throw new ThriftError('a column is stored in another file');
    }
    this.metadata = chunk.getStruct(CHUNK.metadata);
    this.dataOffset = this.metadata.getCount(METADATA.dataOffset);
    // Some writers store 0 for a missing dictionary.
    this.offset = Math.min(this.dataOffset, this.metadata.getInteger(METADATA.dictionaryOffset) || Infinity);
    this.sizeBytes = this.metadata.getCount(METADATA.compressedBytes);
    this.uncompressedBytes = this.metadata.getCount(METADATA.uncompressedBytes);
    this.valueCount = this.metadata.getCount(METADATA.valueCount);
  }

  setPhysicalType(type: number): void {
    this.metadata.setInteger(METADATA.type, 'i32', type);
  }

  /** The footer entry for a copy of the pages at `offset`. Indexes and Bloom filters are not copied. */
  encodeAt(offset: number): Buffer {
    const { metadata } = this;
    metadata.remove(
      METADATA.indexOffset,
      METADATA.dictionaryOffset,
      METADATA.bloomFilterOffset,
      METADATA.bloomFilterBytes,
    );
    return encodeChunk(metadata, offset, this.dataOffset - this.offset);
  }
}

/** The footer entry of a column chunk at `offset`. Its dictionary page, if it has one, comes first. */
export function encodeChunk(metadata: ThriftStruct, offset: number, dictionaryBytes: number): Buffer {
  if (dictionaryBytes > 0) metadata.setInteger(METADATA.dictionaryOffset, 'i64', offset);
  metadata.setInteger(METADATA.dataOffset, 'i64', offset + dictionaryBytes);
  return new ThriftStruct().setInteger(CHUNK.fileOffset, 'i64', 0).setStruct(CHUNK.metadata, metadata).encode();
}

export function encodeRowGroup(encodedChunks: readonly Buffer[], uncompressedBytes: number, rowCount: number): Buffer {
  return new ThriftStruct()
    .setStructList(ROW_GROUP.columns, encodedChunks)
    .setInteger(ROW_GROUP.uncompressedBytes, 'i64', uncompressedBytes)
    .setInteger(ROW_GROUP.rowCount, 'i64', rowCount)
    .encode();
}

/** The byte ranges of `chunks`, in their order. Adjacent chunks share a range, of at most `maxBytes`. */
export function* listRanges(
  chunks: readonly ColumnChunk[],
  maxBytes: number,
): Generator<{ offset: number; byteCount: number }> {
  for (let index = 0; index < chunks.length;) {
    let { offset } = chunks[index];
    let end = offset;
    while (chunks[index]?.offset === end) end += chunks[index++].sizeBytes;
    for (; offset < end; offset += maxBytes) yield { offset, byteCount: Math.min(maxBytes, end - offset) };
  }
}
