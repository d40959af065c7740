/** The only list of compression codecs. The values of `--compress` are derived from it. */
import type { Codec } from './codec.js';

/* eslint-disable no-control-regex -- magic numbers contain control characters */
export const CODECS = {
  gzip: {
    magic: /^\x1f\x8b/,
    extension: /\.gz$/i,
    createDecompressor: async () => (await import('./gzip.js')).decompressGzip,
    createCompressor: async () => (await import('./parallel-gzip.js')).compressGzip,
  },
  zstd: {
    // pzstd starts a file with a skippable frame, whose length is far less than four bytes of text would state.
    magic: /^(?:\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18[^]{3}\0)/,
    extension: /\.zstd?$/i,
    createDecompressor: async () => (await import('./zstd.js')).decompressZstd,
    createCompressor: async () => (await import('./zstd.js')).compressZstd,
  },
  snappy: {
    extension: /\.snappy$/i,
    createDecompressor: async () => (await import('./snappy.js')).createSnappyDecompressor(),
    createCompressor: async () => (await import('./snappy.js')).compressSnappy,
  },
  bzip2: {
    magic: /^BZh\d(?:1AY&SY|\x17rE8P\x90)/,
    extension: /\.bz2$/i,
    createDecompressor: async () => (await import('./bzip2.js')).createBzip2Decompressor(),
  },
  zip: {
    magic: /^PK(?:\x03\x04|\x05\x06)/,
    extension: /\.zip$/i,
    createDecompressor: async () => (await import('./zip.js')).decompressZip,
  },
} satisfies Record<string, Codec>;
/* eslint-enable no-control-regex */

export type CodecName = keyof typeof CODECS;
type OutputCodecName = {
  [Name in CodecName]: 'createCompressor' extends keyof (typeof CODECS)[Name] ? Name : never;
}[CodecName];
export type Compression = CodecName | 'none';
export type OutputCompression = OutputCodecName | 'none';

export const CODEC_NAMES = Object.keys(CODECS) as readonly CodecName[];
export const COMPRESSIONS: readonly Compression[] = [...CODEC_NAMES, 'none'];
export const OUTPUT_COMPRESSIONS: readonly OutputCompression[] = [
  ...CODEC_NAMES.filter((name): name is OutputCodecName => 'createCompressor' in CODECS[name]),
  'none',
];

/** Each chunk, of the input and of the result, is valid only until the next is requested. */
export async function* compressChunks(
  chunks: AsyncIterable<Uint8Array>,
  compression: OutputCompression,
): AsyncGenerator<Uint8Array> {
  yield* compression === 'none' ? chunks : (await CODECS[compression].createCompressor())(chunks);
}
