/** Scans the records of JSON files, a block at a time. */
import { isUtf8 } from 'node:buffer';
import { LF, OPEN_BRACE } from '../../bytes/ascii.js';
import { JsonError } from '../../bytes/json.js';
import { isWhitespace } from '../../bytes/json-scanner.js';
import type { DecompressedFile } from '../../compression/decompress.js';
import { CommandError } from '../../util/errors.js';
import { BATCH_BYTES, MAX_RECORD_BYTES } from '../../util/limits.js';
import { assertNotMisreadUtf16 } from '../delimited/encoding.js';
import { HEAD_BYTES, TextWindow } from '../delimited/window.js';
import { detectDocument, DocumentSplitter, INCOMPLETE } from './document-splitter.js';
import type { ObjectScanner } from './object-scanner.js';

export interface InputSettings {
  encoding: string;
  /** The files are JSON documents, whatever their first lines look like. */
  isDocument: boolean;
}

export interface RecordConsumer {
  readonly scanner: ObjectScanner<unknown>;
  /** Is offered each run of complete lines. After it has returned true, line numbers are wrong. */
  skipsLines?(lines: Buffer): boolean;
  /** Called before the record at offset `start` of the window is scanned. `index` counts from 0 in each block. */
  startRecord(index: number, start: number): void;
  /** `reason` says why the record is a bad row, if it is one. */
  endRecord(reason: string | undefined): void;
}

const ENCODING_REASON = 'the text is not utf-8; give its encoding with --encoding, such as gbk';

export function describeJsonError(error: unknown): string {
  if (error instanceof JsonError) return `invalid JSON record: ${error.message}`;
  throw error;
}

export class RecordReader {
  readonly window: TextWindow;
  recordCount = 0;
  /** The offsets in `window`, and the first line, of each record of the current block. */
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  readonly lines: Float64Array;
  private readonly documents: DocumentSplitter;
  /** No record in the window needs its own check of the encoding. */
  private isValidUtf8 = false;

  constructor(
    private readonly settings: InputSettings,
    readonly maxRecordCount: number,
  ) {
    this.window = new TextWindow(settings.encoding);
    this.documents = new DocumentSplitter(this.window);
    this.starts = new Int32Array(maxRecordCount);
    this.ends = new Int32Array(maxRecordCount);
    this.lines = new Float64Array(maxRecordCount);
  }

  /** Yields the record count of each block that `consumer` has received. It is valid until the next is requested. */
  async *readBlocks(files: AsyncIterable<DecompressedFile>, consumer: RecordConsumer): AsyncGenerator<number> {
    const { window } = this;
    for await (const file of files) {
      try {
        await window.open(file);
        const head = window.peekText(HEAD_BYTES);
        assertNotMisreadUtf16(window.name, head, window.encoding);
        const isDocument = this.settings.isDocument || detectDocument(head);
        consumer.scanner.setLineMode(!isDocument);
        for (; ; await this.readMore()) {
          if (!isDocument && window.isAtEof) window.append('\n');
          if (!isDocument && consumer.skipsLines) this.offerLines(consumer);
          yield* this.scanWindow(consumer, isDocument);
          if (window.isAtEof) break;
        }
        if (window.pendingBytes > 0 || this.documents.isInArray) {
          throw new CommandError(
            `${window.formatLocation()}: the file ends inside a JSON array or object; download or create it again`,
          );
        }
      } finally {
        await window.close();
      }
    }
  }

  /** As `readBlocks`, for complete lines of UTF-8 from the middle of a file. */
  readLines(lines: Buffer, consumer: RecordConsumer): Generator<number> {
    const { window } = this;
    window.start = window.length = 0;
    window.append(lines);
    consumer.scanner.setLineMode(true);
    return this.scanWindow(consumer, false);
  }

  /** Yields the record count of each block of the complete records in the window. */
  private *scanWindow(consumer: RecordConsumer, isDocument: boolean): Generator<number> {
    const { window } = this;
    const text = window.getContents();
    // The window may end inside a character.
    const limit = (isDocument ? text.findLastIndex((byte) => byte < 0x80) : text.lastIndexOf(LF)) + 1;
    this.isValidUtf8 = isUtf8(text.subarray(window.start, limit));
    consumer.scanner.attach(window);
    for (;;) {
      this.recordCount = 0;
      if (isDocument) this.scanDocument(consumer);
      else this.scanLines(consumer, limit);
      if (this.recordCount === 0) return;
      yield this.recordCount;
    }
  }

  private offerLines(consumer: RecordConsumer): void {
    const { window } = this;
    const limit = window.getContents().lastIndexOf(LF) + 1;
    if (limit > window.start && consumer.skipsLines?.(window.bytes.subarray(window.start, limit))) window.start = limit;
  }

  private async readMore(): Promise<void> {
    const { window } = this;
    this.checkRecordLength(window.pendingBytes);
    // Doubling keeps the rescans of a long record linear.
    await window.fill(Math.min(2 * window.pendingBytes, MAX_RECORD_BYTES) + 1);
  }

  private checkRecordLength(byteCount: number): void {
    if (byteCount <= MAX_RECORD_BYTES) return;
    throw new CommandError(
      `${this.window.formatLocation()}: the record is longer than the limit of 64 MiB; expected one object per line, or an array of objects`,
    );
  }

  private get isBlockFull(): boolean {
    const { recordCount } = this;
    return (
      recordCount === this.maxRecordCount || (recordCount > 0 && this.window.start - this.starts[0] >= BATCH_BYTES)
    );
  }

  private scanDocument(consumer: RecordConsumer): void {
    for (let end; !this.isBlockFull && (end = this.documents.findRecord()) !== INCOMPLETE;) {
      this.addRecord(end, this.scanRange(consumer, end), consumer);
      this.documents.consumeRecord(end);
    }
  }

  private scanLines(consumer: RecordConsumer, limit: number): void {
    const { window } = this;
    const { bytes } = window;
    for (; window.start < limit && !this.isBlockFull; window.line++) {
      const { start } = window;
      // Scanning a valid record finds its line feed, which saves a search.
      const isUsual = bytes[start] === OPEN_BRACE && this.isValidUtf8;
      let lineFeed = INCOMPLETE;
      let reason: string | undefined;
      if (isUsual) {
        consumer.startRecord(this.recordCount, start);
        try {
          lineFeed = consumer.scanner.scanLine(start);
        } catch (error) {
          reason = describeJsonError(error);
        }
      }
      if (lineFeed === INCOMPLETE) lineFeed = bytes.indexOf(LF, start);
      let end = lineFeed;
      while (end > start && isWhitespace(bytes[end - 1])) end--;
      if (end > start) this.addRecord(end, isUsual ? reason : this.scanRange(consumer, end), consumer);
      window.start = lineFeed + 1;
    }
  }

  /** Scans the record from the window's start to `end`. Returns why it is a bad row, if it is one. */
  private scanRange(consumer: RecordConsumer, end: number): string | undefined {
    const { bytes, start } = this.window;
    consumer.startRecord(this.recordCount, start);
    if (!this.isValidUtf8 && !isUtf8(bytes.subarray(start, end))) return ENCODING_REASON;
    try {
      consumer.scanner.scanRecord(start, end);
    } catch (error) {
      return describeJsonError(error);
    }
    return undefined;
  }

  private addRecord(end: number, reason: string | undefined, consumer: RecordConsumer): void {
    const { window } = this;
    this.checkRecordLength(end - window.start);
    const index = this.recordCount++;
    this.starts[index] = window.start;
    this.ends[index] = end;
    this.lines[index] = window.line;
    consumer.endRecord(reason);
  }
}
