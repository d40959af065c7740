/** Encodes one column as pages, one row group at a time. */
import { ByteBuffer } from '../../../bytes/byte-buffer.js';
import { releaseChunk } from '../../../bytes/read-chunks.js';
import { type Batch, NULL } from '../../../records/batch.js';
import { METADATA } from '../footer.js';
import { PHYSICAL } from '../schema.js';
import { ThriftStruct } from '../thrift.js';
import { appendHybridRuns, appendPackedBits } from './bit-packing.js';
import { LENGTH_BYTES } from './constants.js';
import { Dictionary } from './dictionary.js';
import type { Page, PageStore } from './page-store.js';
import { RangeTracker, type ValueRange } from './statistics.js';
import type { StoredValueType } from './value-type.js';

/** The field ids and enumerations of parquet.thrift. */
const ENCODING = { plain: 0, plainDictionary: 2, runLength: 3 };
const PAGE_DETAILS = { valueCount: 1, encoding: 2, definitionEncoding: 3, repetitionEncoding: 4 };
const STATISTICS = { nullCount: 3, max: 5, min: 6 };

export interface EncodedChunk {
  /** The size of the dictionary page, which is the first; or 0. */
  dictionaryBytes: number;
  sizeBytes: number;
  uncompressedBytes: number;
  /** Its entry in the footer, without the column's name, the sizes and the offsets. */
  metadata: ThriftStruct;
  range: ValueRange | undefined;
}

export class ChunkWriter {
  private readonly pages: Page[] = [];
  /** The non-null values of the current page, in PLAIN encoding. */
  private values = new ByteBuffer(0);
  private valueCount = 0;
  /** The definition levels of the current page: 0 for each null, and 1 for each value. */
  private readonly levels = new ByteBuffer(0);
  private readonly encodings = new Set<number>();
  private rangeTracker: RangeTracker;
  private dictionary: Dictionary | undefined;
  private nullCount = 0;

  constructor(
    private readonly type: StoredValueType,
    private readonly store: PageStore,
    private readonly pageBytes: number,
  ) {
    this.rangeTracker = new RangeTracker(type.physical);
  }

  addValues(batch: Batch, column: number): void {
    const { fieldOffsets, rowCount } = batch;
    const { values, levels } = this;
    const { encode } = this.type;
    const { width } = this.type.physical;
    const stride = 2 * batch.columnCount;
    levels.reserve(rowCount);
    values.reserve(width * rowCount);
    const flags = levels.bytes.subarray(levels.length, (levels.length += rowCount)).fill(1);
    let nullCount = 0;
    for (let row = 0, slot = 2 * column; row < rowCount; row++, slot += stride) {
      const start = fieldOffsets[slot];
      const end = fieldOffsets[slot + 1];
      if (start === NULL) {
        flags[row] = 0;
        nullCount++;
        continue;
      }
      if (width === 0) values.reserve(LENGTH_BYTES + end - start);
      values.length = encode(batch, start, end, values, values.length);
    }
    this.valueCount += rowCount - nullCount;
    if (values.length + levels.length >= this.pageBytes) this.endPage(false);
  }

  /** Ends the chunk. The next reuses the page buffers, since V8 rarely collects those that reach its old generation. */
  finish(rowCount: number): { chunk: EncodedChunk; pages: Page[] } {
    if (this.levels.length > 0) this.endPage(true);
    const { dictionary, store } = this;
    const pages = this.pages.splice(0);
    let dictionaryBytes = 0;
    if (dictionary?.entryCount) {
      const details = new ThriftStruct()
        .setInteger(PAGE_DETAILS.valueCount, 'i32', dictionary.entryCount)
        .setInteger(PAGE_DETAILS.encoding, 'i32', ENCODING.plainDictionary);
      pages.unshift(store.addPage('dictionary', details, dictionary.values.getContents()));
      dictionaryBytes = pages[0].bytes.length;
      this.rangeTracker.addValues(dictionary.values);
    }
    dictionary?.release();
    const range = this.rangeTracker.getRange();
    const statistics = new ThriftStruct().setInteger(STATISTICS.nullCount, 'i64', this.nullCount);
    if (range) statistics.setBinary(STATISTICS.min, range.min).setBinary(STATISTICS.max, range.max);
    const metadata = new ThriftStruct()
      .setInteger(METADATA.type, 'i32', this.type.physical.id)
      .setIntegerList(METADATA.encodings, [...this.encodings, ENCODING.runLength])
      .setInteger(METADATA.codec, 'i32', store.codecId)
      .setInteger(METADATA.valueCount, 'i64', rowCount)
      .setStruct(METADATA.statistics, statistics);
    const sizeBytes = pages.reduce((sum, page) => sum + page.bytes.length, 0);
    const uncompressedBytes = pages.reduce((sum, page) => sum + page.uncompressedBytes, 0);
    this.dictionary = undefined;
    this.rangeTracker = new RangeTracker(this.type.physical);
    this.encodings.clear();
    this.nullCount = 0;
    return { chunk: { dictionaryBytes, sizeBytes, uncompressedBytes, metadata, range }, pages };
  }

  private endPage(isLast: boolean): void {
    const { values, levels, store } = this;
    const { content } = store;
    content.length = LENGTH_BYTES;
    appendHybridRuns(levels.getContents(), 1, content);
    content.view.setInt32(0, content.length - LENGTH_BYTES, true);
    const encoding = this.appendIndexes(content, isLast) ? ENCODING.plainDictionary : this.appendPlainValues(content);
    // After a long value, each column would otherwise keep a buffer of that size.
    if (values.bytes.length > 4 * this.pageBytes) {
      releaseChunk(values.bytes);
      this.values = new ByteBuffer(0);
    }
    const details = new ThriftStruct()
      .setInteger(PAGE_DETAILS.valueCount, 'i32', levels.length)
      .setInteger(PAGE_DETAILS.encoding, 'i32', encoding)
      .setInteger(PAGE_DETAILS.definitionEncoding, 'i32', ENCODING.runLength)
      .setInteger(PAGE_DETAILS.repetitionEncoding, 'i32', ENCODING.runLength);
    this.pages.push(store.addPage('data', details, content.getContents()));
    this.encodings.add(encoding);
    this.nullCount += levels.length - this.valueCount;
    values.length = levels.length = this.valueCount = 0;
  }

  /** Returns false if the dictionary is not worthwhile. All later pages of the chunk are then PLAIN too. */
  private appendIndexes(content: ByteBuffer, isLast: boolean): boolean {
    const { id, width } = this.type.physical;
    if (id === PHYSICAL.boolean || this.encodings.has(ENCODING.plain)) return false;
    // A table of the full size would be most of the cost of a small file.
    const dictionary = (this.dictionary ??= new Dictionary(width, this.pageBytes, isLast ? this.valueCount : Infinity));
    const indexes = new Uint16Array(this.valueCount);
    if (!dictionary.findIndexes(this.values, indexes)) return false;
    const bitWidth = Math.max(1, 32 - Math.clz32(dictionary.entryCount - 1));
    content.append(Uint8Array.of(bitWidth));
    appendHybridRuns(indexes, bitWidth, content);
    return true;
  }

  private appendPlainValues(content: ByteBuffer): number {
    this.rangeTracker.addValues(this.values);
    if (this.type.physical.id === PHYSICAL.boolean) appendPackedBits(this.values.getContents(), 1, content);
    else content.append(this.values.getContents());
    return ENCODING.plain;
  }
}
