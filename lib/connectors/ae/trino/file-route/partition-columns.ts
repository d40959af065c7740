/**
 * The metastore records a format and columns for each partition, which can be older than the table's, and the server reads
 * the partition's files by those. No query reveals them, so they are inferred from a file that the server has just read.
 */
import { readFooter } from '../../../../formats/parquet/footer.js';
import { ELEMENT, type Field, parseFields, PHYSICAL } from '../../../../formats/parquet/schema.js';
import type { FileStatus, Storage } from '../../../../storage/storage.js';
import { splitType, type SqlColumn, toStreamColumn } from '../../types.js';
import { getColumnSignature, parseColumnSignature } from './hive-files.js';

/** The types that differ from a narrower one only in their physical type. */
const PHYSICAL_TYPES: Partial<Record<string, number>> = {
  tinyint: PHYSICAL.int32,
  smallint: PHYSICAL.int32,
  integer: PHYSICAL.int32,
  bigint: PHYSICAL.int64,
  real: PHYSICAL.float,
  double: PHYSICAL.double,
};

function isFieldOfColumn(field: Field, column: SqlColumn): boolean {
  const { name, type, precision, scale } = toStreamColumn(column);
  const { base, sizes } = splitType(column.type);
  // A file does not record a string's maximum length.
  if (field.name !== name || field.type !== type || (type === 'string' && sizes.length > 0)) return false;
  if (type === 'decimal') return field.precision === precision && field.scale === scale;
  return (
    (PHYSICAL_TYPES[base] ?? field.elements[0].getInteger(ELEMENT.type)) === field.elements[0].getInteger(ELEMENT.type)
  );
}

/**
 * Whether the partition that contains `files` is Parquet with exactly `columns`. `wasAltered` tells whether Hive has
 * altered the table, which may have widened a type without any trace in a file.
 */
export async function hasColumns(
  storage: Storage,
  files: readonly FileStatus[],
  columns: readonly SqlColumn[],
  wasAltered: () => Promise<boolean>,
): Promise<boolean> {
  const signatures = files.flatMap(({ path }) => parseColumnSignature(path) ?? []);
  if (signatures.length > 0) return signatures.includes(getColumnSignature(columns));
  const [file] = files;
  const footer = await readFooter({
    name: file.path,
    sizeBytes: file.sizeBytes,
    readRange: (offset, byteCount) => storage.readRange(file, offset, byteCount),
  });
  const fields = parseFields(footer);
  const isMatch =
    fields.length === columns.length && fields.every((field, index) => isFieldOfColumn(field, columns[index]));
  return isMatch && !(await wasAltered());
}
