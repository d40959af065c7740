/** Allocated past the capacity, so that scans and copies may access full words without a bounds check. */
export const PADDING_BYTES = 32;

/**
 * Copies a range of valid UTF-8, and may write up to 16 bytes past it. Returns the end offset of the copy.
 *
 * A double is the widest load in JavaScript, but it corrupts binary data: V8 may set the quiet bit of a signaling NaN,
 * which changes a byte from 0xF0-0xF7 if 0x7F or 0xFF follows it. In UTF-8 a continuation byte follows it instead.
 */
export function copyWords(source: DataView, start: number, end: number, target: DataView, offset: number): number {
  target.setFloat64(offset, source.getFloat64(start, true), true);
  target.setFloat64(offset + 8, source.getFloat64(start + 8, true), true);
  for (let i = start + 16, j = offset + 16; i < end; i += 8, j += 8) {
    target.setFloat64(j, source.getFloat64(i, true), true);
  }
  return offset + end - start;
}

export function copyRun(source: ByteBuffer, start: number, end: number, target: ByteBuffer, offset: number): number {
  return copyWords(source.view, start, end, target.view, offset);
}

/** The index, within a little-endian word, of the first byte that has a bit set. */
export function findFirstMarkedByte(bitMask: number): number {
  return (31 - Math.clz32(bitMask & -bitMask)) >> 3;
}

/** A growable, reusable buffer. Growing replaces `bytes` and `view`, so reserve before caching them. */
export class ByteBuffer {
  bytes: Buffer;
  view: DataView;
  length = 0;

  constructor(capacity = 1024) {
    this.bytes = Buffer.allocUnsafeSlow(capacity + PADDING_BYTES);
    this.view = new DataView(this.bytes.buffer);
  }

  static of(content: string | Uint8Array): ByteBuffer {
    const buffer = new ByteBuffer(0);
    buffer.append(content);
    return buffer;
  }

  /** Ensures capacity for `byteCount` bytes after `length`. */
  reserve(byteCount: number): void {
    const minCapacity = this.length + byteCount + PADDING_BYTES;
    if (minCapacity <= this.bytes.length) return;
    const grown = Buffer.allocUnsafeSlow(Math.max(minCapacity, 2 * this.bytes.length));
    this.bytes.copy(grown, 0, 0, this.length);
    this.bytes = grown;
    this.view = new DataView(grown.buffer);
  }

  append(content: string | Uint8Array): void {
    if (typeof content === 'string') {
      this.reserve(Buffer.byteLength(content));
      this.length += this.bytes.write(content, this.length);
    } else {
      this.reserve(content.length);
      this.bytes.set(content, this.length);
      this.length += content.length;
    }
  }

  /** The bytes so far, as a view that the next change overwrites. */
  getContents(): Buffer {
    return this.bytes.subarray(0, this.length);
  }
}

/** Text that is written for every row, such as a key or a delimiter. */
export class EncodedConstant {
  // A field that starts as undefined would be stored boxed, and type-checked at each use.
  declare readonly length: number;
  declare private readonly firstWord: number;
  declare private readonly secondWord: number;
  private readonly view: DataView;

  constructor(text: string) {
    this.length = Buffer.byteLength(text);
    this.view = ByteBuffer.of(text.padEnd(16)).view;
    this.firstWord = this.view.getFloat64(0, true);
    this.secondWord = this.view.getFloat64(8, true);
  }

  /** Writes it as `copyWords` would. */
  put(target: DataView, offset: number): number {
    const { length } = this;
    if (length > 16) return copyWords(this.view, 0, length, target, offset);
    target.setFloat64(offset, this.firstWord, true);
    if (length > 8) target.setFloat64(offset + 8, this.secondWord, true);
    return offset + length;
  }
}
