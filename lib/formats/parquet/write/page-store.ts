/** Compresses the pages of a row group, and counts their bytes. All columns share its buffers. */
import { constants, gzipSync, zstdCompressSync } from 'node:zlib';
import { snappyCompressor } from 'hysnappy';
import { ByteBuffer } from '../../../bytes/byte-buffer.js';
import { releaseChunk } from '../../../bytes/read-chunks.js';
import { encodeVarint, ThriftStruct } from '../thrift.js';

/** The values are those of parquet.thrift. */
const CODEC_IDS = { uncompressed: 0, snappy: 1, gzip: 2, zstd: 6 };
const PAGE_HEADER = { type: 1, uncompressedBytes: 2, compressedBytes: 3 };
const PAGE_KINDS = { data: { type: 0, fieldId: 5 }, dictionary: { type: 2, fieldId: 7 } };
/** Snappy finds no match across blocks of this size. */
const SNAPPY_BLOCK_BYTES = 64 * 1024;

export type ParquetCodec = keyof typeof CODEC_IDS;

export interface Page {
  /** Its header and its compressed content. */
  bytes: Buffer;
  /** Including the header. */
  uncompressedBytes: number;
}

type Compressor = (input: Buffer, output: ByteBuffer) => void;

function createSnappyCompressor(): Compressor {
  const compress = snappyCompressor();
  // One call per block keeps WebAssembly's memory small. A stream is its length, followed by self-contained elements.
  return (input, output) => {
    output.append(Uint8Array.from(encodeVarint(input.length)));
    for (let offset = 0; offset < input.length; offset += SNAPPY_BLOCK_BYTES) {
      const block = input.subarray(offset, offset + SNAPPY_BLOCK_BYTES);
      const compressed = compress(block);
      output.append(compressed.subarray(encodeVarint(block.length).length));
      releaseChunk(compressed);
    }
  };
}

function createZlibCompressor(codec: 'gzip' | 'zstd'): Compressor {
  const params = { [constants.ZSTD_c_compressionLevel]: 1 };
  return (input, output) => {
    // The result then fits one chunk, and is not concatenated.
    const chunkSize = input.length + (input.length >> 7) + 128;
    const compressed =
      codec === 'gzip'
        ? gzipSync(input, { chunkSize })
        : zstdCompressSync(input, { chunkSize, params, pledgedSrcSize: input.length });
    output.append(compressed);
    // A smaller chunk is a slice of Node's shared pool.
    if (chunkSize >= Buffer.poolSize >> 1) releaseChunk(new Uint8Array(compressed.buffer));
  };
}

function createCompressor(codec: ParquetCodec): Compressor {
  if (codec === 'uncompressed') return (input, output) => output.append(input);
  return codec === 'snappy' ? createSnappyCompressor() : createZlibCompressor(codec);
}

export class PageStore {
  readonly codecId: number;
  /** A temporary buffer in which to assemble a page. */
  readonly content = new ByteBuffer();
  private readonly compressed = new ByteBuffer();
  private readonly compress: Compressor;
  compressedBytes = 0;
  uncompressedBytes = 0;

  constructor(codec: ParquetCodec) {
    this.codecId = CODEC_IDS[codec];
    this.compress = createCompressor(codec);
  }

  /** `details` is the part of the header that depends on `kind`. */
  addPage(kind: keyof typeof PAGE_KINDS, details: ThriftStruct, content: Buffer): Page {
    const { compressed } = this;
    compressed.length = 0;
    this.compress(content, compressed);
    const header = new ThriftStruct()
      .setInteger(PAGE_HEADER.type, 'i32', PAGE_KINDS[kind].type)
      .setInteger(PAGE_HEADER.uncompressedBytes, 'i32', content.length)
      .setInteger(PAGE_HEADER.compressedBytes, 'i32', compressed.length)
      .setStruct(PAGE_KINDS[kind].fieldId, details)
      .encode();
    const bytes = Buffer.allocUnsafeSlow(header.length + compressed.length);
    compressed.getContents().copy(bytes, header.copy(bytes));
    this.compressedBytes += compressed.length;
    this.uncompressedBytes += content.length;
    return { bytes, uncompressedBytes: header.length + content.length };
  }
}
