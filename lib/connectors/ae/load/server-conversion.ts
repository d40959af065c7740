/** The conversions that a server performs with exactly the result of this program's own. */
import type { Column } from '../../../records/columns.js';
import type { ConversionOptions, TargetColumn } from '../../../records/convert/transforms.js';
import { quoteLiteral } from '../sql.js';
import { ORC_UNSAFE_TIME_RANGE } from '../staged-text.js';
import { formatDdlType, splitType, type SqlColumn, toTargetColumn } from '../types.js';
import type { Warehouse } from '../warehouse.js';
import type { LoadColumn } from './columns.js';

const DEFAULT_TIME_DIGITS = 3;

/** The SQL for a column's value, or `undefined` if the server might change or reject a value that a pipe would not. */
export function buildServerConversion(
  { column, sourceIndex, target }: LoadColumn,
  sqlSource: SqlColumn | undefined,
  { timeDigits, sqlPublisher }: Warehouse,
  { dateFormat }: ConversionOptions,
): string | undefined {
  const buildCast = (value: string): string => `CAST(${value} AS ${formatDdlType(column.type, timeDigits)})`;
  if (!sqlSource) return buildCast('NULL');
  const value = `c${sourceIndex}`;
  const { base, sizes } = splitType(sqlSource.type);
  const source = toTargetColumn(sqlSource, sizes[0] ?? DEFAULT_TIME_DIGITS);
  if (base === 'unknown') return buildCast(value);
  if (!source || base === 'char') return undefined;

  const hasSameText = source.type === 'long' || source.type === 'bool' || (source.type === 'date' && !dateFormat);
  if (column.type === 'varchar' && hasSameText) return buildCast(value);
  if (source.type === 'long' && target.type === 'double') {
    return source.bits! < target.bits! ? buildCast(value) : undefined;
  }
  if (!isLosslessCast(source, target)) return undefined;
  const conditions = source.type === 'timestamp' ? [buildOrcUnsafeCondition(value)] : [];
  // The embedded warehouse checks the year as it writes the staged files, where it can name the row.
  if (sqlPublisher && (source.type === 'date' || source.type === 'timestamp')) {
    conditions.push(`year(${value}) NOT BETWEEN 1 AND 9999`);
  }
  return buildCast(conditions.length > 0 ? buildGuard(value, column, conditions.join(' OR ')) : value);
}

function isLosslessCast(source: TargetColumn, target: TargetColumn): boolean {
  const countIntegerDigits = ({ precision = 0, scale = 0 }: Column): number => precision - scale;
  return (
    source.type === target.type &&
    (source.type === 'double' ? source.bits === target.bits : (source.bits ?? 0) <= (target.bits ?? 0)) &&
    (source.length ?? Infinity) <= (target.length ?? Infinity) &&
    (source.scale ?? 0) <= (target.scale ?? 0) &&
    countIntegerDigits(source) <= countIntegerDigits(target)
  );
}

function buildOrcUnsafeCondition(value: string): string {
  const { from, to } = ORC_UNSAFE_TIME_RANGE;
  return `${value} >= TIMESTAMP '${from}' AND ${value} < TIMESTAMP '${to}'`;
}

/** Fails where `condition` is true. An invalid cast is the only way to raise a message in all three engines. */
function buildGuard(value: string, { name, type }: SqlColumn, condition: string): string {
  const message = quoteLiteral(`column ${name} cannot be stored in a Hive ${type}, so CAST it to varchar: `);
  return `IF(${condition}, CAST(${message} || CAST(${value} AS varchar) AS ${type}), ${value})`;
}

/** Fails for a value in `ORC_UNSAFE_TIME_RANGE`. */
export function buildTimestampGuard(value: string, column: SqlColumn): string {
  return buildGuard(value, column, buildOrcUnsafeCondition(value));
}
