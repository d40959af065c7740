/**
 * Consecutive row groups of a file, whose column chunks are copied to a temporary Parquet file for DuckDB to decode.
 * That bounds memory and disk on every storage.
 */
import { releaseChunk } from '../../../bytes/read-chunks.js';
import { buildDateTimeText, buildEscapedColumn, buildEscapedText } from '../../../duckdb/row-stream.js';
import type { TempFile } from '../../../duckdb/temp-file.js';
import type { Cast } from '../../../records/convert/casts.js';
import { formatIsoDateTime } from '../../../time/date-time.js';
import { toZone, type Zone } from '../../../time/zone.js';
import { mapConcurrently } from '../../../util/concurrency.js';
import { quoteValue } from '../../../util/errors.js';
import { quoteLiteral } from '../../../util/sql-quote.js';
import {
  ColumnChunk,
  createCorruptFileError,
  encodeFooter,
  encodeRowGroup,
  FILE,
  listRanges,
  MAGIC,
  type RandomAccessFile,
  ROW_GROUP,
  withFooterErrors,
} from '../footer.js';
import {
  ELEMENT,
  encodeSchema,
  type Field,
  getLeafType,
  isVariant,
  PHYSICAL,
  setTextType,
  setUtcFlag,
} from '../schema.js';
import { ThriftError, ThriftStruct } from '../thrift.js';
import { fromTimeUnits } from '../time-units.js';
import type { RowGroupEntry } from './metadata.js';

/** A segment ends with the row group that takes it past this uncompressed size. */
const SEGMENT_BYTES = 32 * 1024 * 1024;
const RANGE_BYTES = 2 * 1024 * 1024;
const RANGE_CONCURRENCY = 4;
const INT96_BYTES = 12;
const EPOCH_JULIAN_DAY = 2_440_588;
const NANOSECONDS_PER_DAY = 86_400_000_000_000n;

export interface Segment {
  rowCount: number;
  rowGroups: RowGroupEntry[];
}

export function* listSegments(rowGroups: readonly RowGroupEntry[]): Generator<Segment> {
  let segment: Segment = { rowCount: 0, rowGroups: [] };
  let sizeBytes = 0;
  for (const rowGroup of rowGroups) {
    segment.rowGroups.push(rowGroup);
    segment.rowCount += rowGroup.rowCount;
    sizeBytes += rowGroup.uncompressedBytes || SEGMENT_BYTES;
    if (sizeBytes < SEGMENT_BYTES) continue;
    yield segment;
    segment = { rowCount: 0, rowGroups: [] };
    sizeBytes = 0;
  }
  if (segment.rowCount > 0) yield segment;
}

/** Edits the schema of `field`, so that DuckDB neither converts nor validates its values. */
function prepareElements({ elements, type, isNested, isInt96 }: Field, index: number): ThriftStruct[] {
  const [element] = elements;
  element.setBinary(ELEMENT.name, `c${index}`);
  // Within a nested value, DuckDB would round the numbers of JSON text to doubles.
  for (const leaf of elements) if (getLeafType(leaf).type === 'json') setTextType(leaf, 'string');
  if (isNested) return elements;
  setUtcFlag(element, false);
  // A type such as GEOMETRY or BSON.
  if (type === 'bytes') element.remove(ELEMENT.convertedType, ELEMENT.logicalType);
  // DuckDB would truncate the nanoseconds.
  if (isInt96) {
    element
      .setInteger(ELEMENT.type, 'i32', PHYSICAL.fixedLenByteArray)
      .setInteger(ELEMENT.typeLength, 'i32', INT96_BYTES);
  }
  return elements;
}

function listFieldChunks(
  fields: readonly Field[],
  { entry, rowCount }: RowGroupEntry,
  fileBytes: number,
): ColumnChunk[] {
  const encodedChunks = entry.getStructList(ROW_GROUP.columns);
  return fields.flatMap(({ leafIndexes, isNested, isInt96 }) =>
    leafIndexes.map((index) => {
      if (index >= encodedChunks.length) throw new ThriftError('a row group has fewer columns than the schema');
      const chunk = new ColumnChunk(encodedChunks[index]);
      if (chunk.offset < MAGIC.length || chunk.offset + chunk.sizeBytes > fileBytes) {
        throw new ThriftError('a column chunk is outside the file');
      }
      if (isNested ? chunk.valueCount < rowCount : chunk.valueCount !== rowCount) {
        throw new ThriftError(`a column chunk has ${chunk.valueCount} values, expected ${rowCount}`);
      }
      if (isInt96) chunk.setPhysicalType(PHYSICAL.fixedLenByteArray);
      return chunk;
    }),
  );
}

/** Writes a Parquet file with the distinct `fields` of `segment` to `target`. They are named c0, c1 and so on. */
export async function copySegment(
  file: RandomAccessFile,
  segment: Segment,
  fields: readonly Field[],
  target: TempFile,
): Promise<void> {
  const chunks: ColumnChunk[][] = [];
  let end = MAGIC.length;
  const rowGroups = segment.rowGroups.map((rowGroup) => {
    const groupChunks = withFooterErrors(file.name, () => listFieldChunks(fields, rowGroup, file.sizeBytes));
    chunks.push(groupChunks);
    const entries = groupChunks.map((chunk) => chunk.encodeAt((end += chunk.sizeBytes) - chunk.sizeBytes));
    const uncompressedBytes = groupChunks.reduce((sum, chunk) => sum + chunk.uncompressedBytes, 0);
    return encodeRowGroup(entries, uncompressedBytes, rowGroup.rowCount);
  });
  target.append(MAGIC);
  const ranges = listRanges(chunks.flat(), RANGE_BYTES);
  const parts = mapConcurrently(ranges, RANGE_CONCURRENCY, async (range) =>
    file.readRange(range.offset, range.byteCount),
  );
  for await (const part of parts) {
    target.append(part);
    releaseChunk(part);
  }
  if (target.appendedBytes !== end) throw createCorruptFileError(file.name, 'it ends within a column chunk');
  const schema = withFooterErrors(file.name, () => encodeSchema(fields.map(prepareElements)));
  const footer = new ThriftStruct()
    .setInteger(FILE.version, 'i32', 1)
    .setStructList(FILE.schema, schema)
    .setInteger(FILE.rowCount, 'i64', segment.rowCount)
    .setStructList(FILE.rowGroups, rowGroups);
  target.append(encodeFooter(footer));
}

/** The error of `decode` names no column, and its remedies are SQL. */
function buildDecodedText(value: string, columnName: string): string {
  const message = `column ${quoteValue(columnName)} has a value that is not UTF-8; give it the type bytes in --columns`;
  return `CASE WHEN ${value} IS NOT NULL THEN coalesce(try(decode(${value})), error(${quoteLiteral(message)})) END`;
}

/** The SQL for the text of column `index` in the file from `copySegment`. */
export function buildFieldText(
  { name, type, elements, isNested, isInt96, isBinaryText }: Field,
  index: number,
): string {
  const value = `c${index}`;
  // `to_json` would round the decimals of a VARIANT to doubles.
  if (elements.some(isVariant)) return buildEscapedText(`CAST(CAST(CAST(${value} AS variant) AS json) AS varchar)`);
  if (isNested) return buildEscapedText(`CAST(to_json(${value}) AS varchar)`);
  if (isInt96) return `hex(${value})`;
  if (isBinaryText) return buildEscapedText(buildDecodedText(value, name));
  if (type === 'bytes') return `to_base64(${value})`;
  if (type === 'string' || type === 'json') return buildEscapedColumn(`CAST(${value} AS varchar)`);
  if (type === 'date' || type === 'timestamp') return buildDateTimeText(value);
  // The JSON formatter is twice as fast, but would print a FLOAT with the digits of a DOUBLE.
  if (elements[0].getInteger(ELEMENT.type) === PHYSICAL.double) return `CAST(${value} AS json)`;
  if (type !== 'timestamptz') return value;
  const withEra = `replace(${buildDateTimeText(value)}, ' BC', '+00:00 BC')`;
  const isOrdinary = `isfinite(${value}) AND CAST(${value} AS date) >= DATE '0001-01-01'`;
  return `CASE WHEN ${isOrdinary} THEN CAST(${value} AS varchar) || '+00:00' ELSE ${withEra} END`;
}

const STRING_OR_NON_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"|(NaN|-?Infinity)/g;

/** Quotes the non-finite numbers in a nested value, which DuckDB writes bare although JSON has none. */
export const nonFiniteCast: Cast = {
  rewrite: (text) => text.replace(STRING_OR_NON_FINITE, (match, word?: string) => (word ? `"${word}"` : match)),
};

/** Converts the hexadecimal text of an INT96: the nanoseconds of the day, then the Julian day. */
export function createInt96Cast(zone: Zone | undefined): Cast {
  return {
    rewrite(text) {
      const bytes = Buffer.from(text, 'hex');
      const dayCount = BigInt(bytes.readInt32LE(8) - EPOCH_JULIAN_DAY);
      const stored = fromTimeUnits(dayCount * NANOSECONDS_PER_DAY + bytes.readBigInt64LE(0), 9);
      return formatIsoDateTime(zone ? { ...toZone({ ...stored, offset: 0 }, zone), offset: undefined } : stored);
    },
  };
}
