import { isUtf8 } from 'node:buffer';
import { decode, encode, encodingExists } from 'iconv-lite';
import { ByteBuffer } from '../../bytes/byte-buffer.js';
import { type Batch, NULL } from '../../records/batch.js';
import type { Column } from '../../records/columns.js';
import { quoteValue, UsageError } from '../../util/errors.js';
import { parseEncoding } from './encoding.js';
import { Transcoder } from './transcoder.js';

/** Encodes text in a character set other than UTF-8, which Node itself cannot do. */
export class CharsetEncoder {
  readonly name: string;
  /** As in Java, UTF-16 without a stated byte order is big-endian and starts with a BOM. */
  readonly byteOrderMark: Buffer | undefined;
  /** UTF-16 encodes every character. */
  private readonly isUtf16: boolean;
  private readonly transcoder: Transcoder | undefined;
  private readonly input = new ByteBuffer();

  constructor(name: string) {
    if (!encodingExists(name)) throw new UsageError(`--encoding: ${quoteValue(name)} cannot be written`);
    const needsBom = /^utf-?16$/i.test(name);
    this.name = needsBom ? 'utf-16be' : name;
    this.isUtf16 = parseEncoding(name).startsWith('utf-16');
    this.byteOrderMark = needsBom ? this.encodeText('\ufeff') : undefined;
    this.transcoder = Transcoder.create((utf8) =>
      isUtf8(utf8) && this.canEncode(utf8.toString()) ? this.encodeText(utf8.toString()) : undefined,
    );
  }

  /** `utf8` must have been validated. The result is valid until the next call of any method. */
  encodeBytes(utf8: Buffer): Buffer {
    const { transcoder, input } = this;
    input.length = 0;
    input.append(utf8);
    if (transcoder?.transcode(input) === input.length) return transcoder.output.getContents();
    return this.encodeText(utf8.toString());
  }

  canEncode(text: string): boolean {
    return decode(this.encodeText(text), this.name, { stripBOM: false }) === text;
  }

  describeUnencodable(subject: string): string {
    return `${subject} has a character that ${this.name} lacks; choose another --encoding`;
  }

  /** Marks the rows that have a value which cannot be encoded. */
  validate(batch: Batch, columns: readonly Column[]): void {
    const { transcoder } = this;
    // One pass over the buffer usually proves all of its fields.
    if (this.isUtf16 || transcoder?.transcode(batch) === batch.length) return;
    const { fieldOffsets, rowCount, columnCount } = batch;
    for (let row = 0, slot = 0; row < rowCount; row++) {
      for (let column = 0; column < columnCount; column++, slot += 2) {
        const start = fieldOffsets[slot];
        const end = fieldOffsets[slot + 1];
        if (start === NULL || transcoder?.transcode(batch, start, end) === end) continue;
        // Some encodings have a code for a sequence, but not for each of its code points.
        const value = batch.get(slot)!;
        if (this.canEncode(value)) continue;
        batch.reject(row, { column: columns[column].name, reason: this.describeUnencodable(quoteValue(value)) });
      }
    }
  }

  /** A character that the encoding lacks becomes a question mark. */
  private encodeText(text: string): Buffer {
    return encode(text, this.name, { addBOM: false });
  }
}
