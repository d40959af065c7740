/** The changes of a column's type after which every stored value reads as before. */
import type { Column } from '../../records/columns.js';
import { MAX_DECIMAL_DIGITS, splitType } from './types.js';

/** In order of width. */
const INTEGER_TYPES = ['tinyint', 'smallint', 'integer', 'bigint'];

/** Whether `toType` is wider than `fromType`. `real` to `double` is not a widening, because 0.1 would gain digits. */
export function isWidening(fromType: string, toType: string): boolean {
  const from = splitType(fromType);
  const to = splitType(toType);
  if (INTEGER_TYPES.includes(from.base)) return INTEGER_TYPES.indexOf(to.base) > INTEGER_TYPES.indexOf(from.base);
  if (from.base !== to.base || fromType === toType) return false;
  const [fromSize = Infinity, fromScale] = from.sizes;
  const [toSize = Infinity, toScale] = to.sizes;
  if (from.base === 'varchar') return toSize > fromSize;
  return from.base === 'decimal' && toScale >= fromScale && toSize - toScale >= fromSize - fromScale;
}

/** The type to which a column of `type` is widened for the values of `source`, if a wider type can help. */
export function selectWiderType(type: string, source: Column, keepsScale: boolean): string | undefined {
  const { base, sizes } = splitType(type);
  const candidate =
    base === 'decimal' ? selectDecimalType(sizes, source, keepsScale) : base === 'varchar' ? 'varchar' : 'bigint';
  return isWidening(type, candidate) ? candidate : undefined;
}

/** If both do not fit, the digits before the point take precedence over a larger scale. */
function selectDecimalType([precision, scale]: number[], source: Column, keepsScale: boolean): string {
  if (source.type !== 'decimal' || source.precision === undefined) return `decimal(${MAX_DECIMAL_DIGITS},${scale})`;
  const sourceScale = source.scale ?? 0;
  const integerDigits = Math.min(
    Math.max(precision - scale, source.precision - sourceScale),
    MAX_DECIMAL_DIGITS - scale,
  );
  const newScale = keepsScale ? scale : Math.min(Math.max(scale, sourceScale), MAX_DECIMAL_DIGITS - integerDigits);
  return `decimal(${integerDigits + newScale},${newScale})`;
}
