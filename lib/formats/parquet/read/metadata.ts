/** What the reader needs from a footer, checked for consistency. */
import { findZone, type Zone } from '../../../time/zone.js';
import { CommandError, quoteValue } from '../../../util/errors.js';
import { FILE, type RandomAccessFile, readFooter, ROW_GROUP, withFooterErrors } from '../footer.js';
import { type Field, parseFields } from '../schema.js';
import { ThriftError, ThriftStruct } from '../thrift.js';

const KEY_VALUE = { key: 1, value: 2 };
const WRITER_ZONE_KEY = 'writer.time.zone';

export interface RowGroupEntry {
  rowCount: number;
  /** 0 if the file does not state it. */
  uncompressedBytes: number;
  entry: ThriftStruct;
}

export interface FileMetadata {
  file: RandomAccessFile;
  fields: Field[];
  rowCount: number;
  /** Only those that have rows. */
  rowGroups: RowGroupEntry[];
  /** Hive and Trino convert INT96 values from this zone to UTC. */
  int96Zone: Zone | undefined;
}

export async function readMetadata(file: RandomAccessFile): Promise<FileMetadata> {
  const footer = await readFooter(file);
  return withFooterErrors(file.name, () => {
    const fields = parseFields(footer);
    const rowGroups = footer.getStructList(FILE.rowGroups).map((bytes) => {
      const entry = ThriftStruct.decode(bytes);
      const uncompressedBytes = entry.getInteger(ROW_GROUP.uncompressedBytes) ?? 0;
      return { rowCount: entry.getCount(ROW_GROUP.rowCount), uncompressedBytes, entry };
    });
    const rowCount = rowGroups.reduce((sum, rowGroup) => sum + rowGroup.rowCount, 0);
    const declaredCount = footer.getCount(FILE.rowCount);
    // Some writers leave the total at 0.
    if (declaredCount !== 0 && declaredCount !== rowCount) {
      throw new ThriftError(`its row groups contain ${rowCount} rows, expected ${declaredCount}`);
    }
    const int96Zone = fields.some(({ isInt96 }) => isInt96) ? findWriterZone(footer, file.name) : undefined;
    return { file, fields, rowCount, rowGroups: rowGroups.filter((rowGroup) => rowGroup.rowCount > 0), int96Zone };
  });
}

function findWriterZone(footer: ThriftStruct, fileName: string): Zone | undefined {
  const name = (footer.has(FILE.keyValues) ? footer.getStructList(FILE.keyValues) : [])
    .map((bytes) => ThriftStruct.decode(bytes))
    .find((pair) => pair.getString(KEY_VALUE.key) === WRITER_ZONE_KEY)
    ?.getString(KEY_VALUE.value);
  if (name === undefined) return undefined;
  const zone = findZone(name);
  if (zone) return zone;
  throw new CommandError(
    `${fileName}: its ${WRITER_ZONE_KEY} is ${quoteValue(name)}, expected a time zone such as Asia/Shanghai; export it again`,
  );
}
