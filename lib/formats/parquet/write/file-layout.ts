/** Arranges row groups as one file, and collects what its footer states. */
import manifest from '#package.json' with { type: 'json' };
import { isTemporal } from '../../../records/columns.js';
import { DAY_SECONDS, formatDate, formatIsoDateTime, formatTime } from '../../../time/date-time.js';
import { encodeChunk, encodeFooter, encodeRowGroup, FILE, MAGIC, METADATA } from '../footer.js';
import { encodeSchema } from '../schema.js';
import { ThriftStruct } from '../thrift.js';
import { fromTimeUnits } from '../time-units.js';
import type { RowGroup } from './row-group-builder.js';
import type { StoredColumn } from './stored-columns.js';
import { createSchemaElement } from './value-type.js';

/** The earliest and the latest value of a column, as canonical text. A `timestamptz` is in UTC, without an offset. */
export interface TimeRange {
  min: string;
  max: string;
}

export class FileLayout {
  rowCount = 0;
  sizeBytes = 0;
  /** By column index. Defined for each date or time column that has a value. */
  readonly timeRanges: (TimeRange | undefined)[] = [];
  private readonly rowGroups: Buffer[] = [];

  constructor(private readonly columns: readonly StoredColumn[]) {}

  /** Returns the next bytes of the file. */
  addRowGroup({ rowCount, chunks, parts }: RowGroup): Buffer[] {
    const header = this.takeHeader();
    const entries = chunks.map(({ metadata, dictionaryBytes, sizeBytes, uncompressedBytes, range }, index) => {
      if (range && isTemporal(this.columns[index].type)) this.widenTimeRange(index, range.min, range.max);
      metadata
        .setStringList(METADATA.path, [this.columns[index].name])
        .setInteger(METADATA.uncompressedBytes, 'i64', uncompressedBytes)
        .setInteger(METADATA.compressedBytes, 'i64', sizeBytes);
      const offset = this.sizeBytes;
      this.sizeBytes += sizeBytes;
      return encodeChunk(metadata, offset, dictionaryBytes);
    });
    const uncompressedBytes = chunks.reduce((sum, chunk) => sum + chunk.uncompressedBytes, 0);
    this.rowGroups.push(encodeRowGroup(entries, uncompressedBytes, rowCount));
    this.rowCount += rowCount;
    return [...header, ...parts];
  }

  /** Returns the last bytes of the file. */
  finish(): Buffer[] {
    const header = this.takeHeader();
    const typeDefinedOrder = new ThriftStruct().setStruct(1, new ThriftStruct()).encode();
    const footer = encodeFooter(
      new ThriftStruct()
        .setInteger(FILE.version, 'i32', 1)
        .setStructList(FILE.schema, encodeSchema(this.columns.map((column) => [createSchemaElement(column)])))
        .setInteger(FILE.rowCount, 'i64', this.rowCount)
        .setStructList(FILE.rowGroups, this.rowGroups.splice(0))
        // Java readers distrust the statistics of a file unless they can parse this.
        .setBinary(FILE.createdBy, `${manifest.name} version ${manifest.version}`)
        .setStructList(FILE.columnOrders, Array<Buffer>(this.columns.length).fill(typeDefinedOrder)),
    );
    this.sizeBytes += footer.length;
    return [...header, footer];
  }

  /** Inserts unused bytes before the footer in `lastParts`, which `finish` has returned. */
  insertPadding(lastParts: Buffer[], byteCount: number): Buffer[] {
    this.sizeBytes += byteCount;
    return lastParts.toSpliced(-1, 0, Buffer.alloc(byteCount));
  }

  private takeHeader(): Buffer[] {
    if (this.sizeBytes > 0) return [];
    this.sizeBytes = MAGIC.length;
    return [Buffer.from(MAGIC)];
  }

  /** Canonical text sorts by time, since every stored year has four digits. */
  private widenTimeRange(index: number, ...bounds: Buffer[]): void {
    const previous = this.timeRanges[index];
    const texts = bounds.map((bound) => formatStoredTime(this.columns[index], bound));
    const sorted = [...texts, ...(previous ? [previous.min, previous.max] : [])].sort();
    this.timeRanges[index] = { min: sorted[0], max: sorted.at(-1)! };
  }
}

function formatStoredTime({ type, precision }: StoredColumn, value: Buffer): string {
  if (type === 'date') return formatDate(fromTimeUnits(BigInt(DAY_SECONDS * value.readInt32LE()), 0));
  const fields = fromTimeUnits(value.readBigInt64LE(), precision!);
  return type === 'time' ? formatTime(fields) : formatIsoDateTime(fields);
}
