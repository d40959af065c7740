/** Detects the compression of each stored file, and yields its content. */
import type { InputFile } from '../storage/storage.js';
import { CommandError } from '../util/errors.js';
import { createDecompressionError, type Decompressor, type MemberStream } from './codec.js';
import { CODEC_NAMES, type CodecName, CODECS, type Compression } from './codecs.js';
import { createFormatError, detectFormat, SIGNATURE_BYTES } from './signatures.js';

const NO_BYTES = Buffer.alloc(0);

export interface DecompressedFile extends MemberStream {
  /** The leading bytes of `chunks`. */
  head: Buffer;
}

/** Each file must be consumed before the next is requested. `declared` is the value of `--compress`. */
export async function* decompressFiles(
  files: AsyncIterable<InputFile> | Iterable<InputFile>,
  declared: Compression | undefined,
  warn: (message: string) => void,
): AsyncGenerator<DecompressedFile> {
  const decompressors: Partial<Record<CodecName, Decompressor>> = {};
  for await (const file of files) {
    using stored = await peekSignature(file.chunks);
    const { name } = file;
    const { head, chunks } = stored;
    const compression = declared === 'none' ? declared : detectCompression(name, head, declared);
    if (compression === 'none') {
      yield { name, head, chunks, getCompressionRatio: () => 1 };
      continue;
    }
    const decompress: Decompressor = (decompressors[compression] ??= await CODECS[compression].createDecompressor());
    for await (const member of decompress({ ...file, chunks }, warn)) {
      using content = await peekSignature(member.chunks);
      const format = detectFormat(member.name.replace(CODECS[compression].extension, ''), content.head);
      if (format) throw createFormatError(member.name, format, compression);
      yield { ...member, head: content.head, chunks: content.chunks };
    }
  }
}

interface PeekedStream extends Disposable {
  /** At least `SIGNATURE_BYTES` bytes, unless the stream is shorter. */
  head: Buffer;
  /** The complete stream, `head` included. */
  chunks: AsyncIterable<Buffer>;
}

export async function peekSignature(stream: AsyncIterable<Buffer>): Promise<PeekedStream> {
  const rest = stream[Symbol.asyncIterator]();
  let head: Buffer = NO_BYTES;
  let isDone = false;
  while (!isDone && head.length < SIGNATURE_BYTES) {
    const next = await rest.next();
    if (next.done) isDone = true;
    else head = Buffer.concat([head, next.value]);
  }
  // A plain iterator, because one more generator for each file shows in the time of many small files.
  let isHeadPending = true;
  function readNext(): Promise<IteratorResult<Buffer>> {
    if (!isHeadPending) return isDone ? Promise.resolve({ done: true, value: undefined }) : rest.next();
    isHeadPending = false;
    return Promise.resolve({ done: false, value: head });
  }
  // Closing is not awaited, because a stream that is waiting for input would block it. Its content is no longer needed.
  const close = (): void => void (isDone || rest.return?.().catch(() => undefined));
  return { head, chunks: { [Symbol.asyncIterator]: () => ({ next: readNext }) }, [Symbol.dispose]: close };
}

function detectCompression(name: string, head: Buffer, declared: Compression | undefined): Compression {
  if (head.length === 0 && (declared ?? CODEC_NAMES.some((codec) => CODECS[codec].extension.test(name)))) {
    throw createDecompressionError(name, declared ?? 'data', 'it is empty');
  }
  const format = detectFormat(name, head);
  // Snappy has no magic number, but starts with a 32-bit length.
  if (!format && declared === 'snappy' && head[0] === 0) return declared;
  const compression = CODEC_NAMES.find((codec) => codec === format?.name) ?? 'none';
  if (format && compression === 'none') throw createFormatError(name, format);
  if (declared && declared !== compression) {
    const actual = compression === 'none' ? 'not compressed' : compression;
    throw new CommandError(
      `${name} is ${actual}, but compress is ${declared}; omit it to detect each file's compression`,
    );
  }
  return compression;
}
