import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { ByteBuffer } from '../../bytes/byte-buffer.js';
import type { DecompressedFile } from '../../compression/decompress.js';
import { MAX_RECORD_BYTES } from '../../util/limits.js';
import { decodeChunks, DecodeError } from './charset-decoder.js';
import { createEncodingError, UTF_8 } from './encoding.js';

/** How much of the start of a file is buffered for detecting its dialect and header. */
export const HEAD_BYTES = 64 * 1024;
/** Above this size the window allocates its maximum at once: growing in steps would double the peak memory. */
export const LARGE_BYTES = 4 * 1024 * 1024;
export const BOM = Buffer.from('\ufeff');

/** The part of a file, as UTF-8, that has been read but not yet consumed. One window is reused for all files. */
export class TextWindow extends ByteBuffer {
  name = '';
  /** The encoding of the current file. As in WHATWG decoding, a BOM takes precedence over the declared one. */
  encoding = UTF_8;
  /** The offset and line number of the first unconsumed record. */
  start = 0;
  line = 1;
  /** The window reaches the end of the file. */
  isAtEof = true;
  private chunks: AsyncIterator<Buffer | string> | undefined;

  constructor(private readonly declaredEncoding: string) {
    super(4 * HEAD_BYTES);
  }

  get pendingBytes(): number {
    return this.length - this.start;
  }

  async open({ name, head, chunks }: DecompressedFile): Promise<void> {
    this.name = name;
    this.encoding = getBOMEncoding(head) ?? this.declaredEncoding;
    this.start = this.length = 0;
    this.line = 1;
    this.isAtEof = false;
    this.chunks = (this.encoding === UTF_8 ? chunks : decodeChunks(chunks, this.encoding))[Symbol.asyncIterator]();
    await this.fill(BOM.length + HEAD_BYTES);
    if (this.hasBytesAt(0, BOM)) this.start = BOM.length;
  }

  /** Reads until `minBytes` are pending or the file ends. Moves the pending bytes to offset 0. */
  async fill(minBytes: number): Promise<void> {
    this.bytes.copyWithin(0, this.start, this.length);
    this.length = this.pendingBytes;
    this.start = 0;
    if (minBytes > LARGE_BYTES) this.reserve(MAX_RECORD_BYTES + LARGE_BYTES - this.length);
    try {
      while (this.length < minBytes && !this.isAtEof) {
        const next = await this.chunks!.next();
        if (next.done) this.isAtEof = true;
        else this.append(next.value);
      }
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      const bufferedLineCount = this.getContents().toString('latin1').split('\n').length - 1;
      const location = this.formatLocation(this.line + bufferedLineCount + error.lineOffset);
      throw createEncodingError(location, this.encoding, error);
    }
  }

  async close(): Promise<void> {
    await this.chunks?.return?.();
  }

  /** Up to `maxBytes` of the pending bytes, as a string. */
  peekText(maxBytes: number): string {
    return this.bytes.toString('utf8', this.start, Math.min(this.length, this.start + maxBytes));
  }

  hasBytesAt(offset: number, expected: Uint8Array): boolean {
    for (let index = 0; index < expected.length; index++) {
      if (this.bytes[offset + index] !== expected[index]) return false;
    }
    return offset + expected.length <= this.length;
  }

  formatLocation(line = this.line): string {
    return `${this.name}, line ${line}`;
  }
}
