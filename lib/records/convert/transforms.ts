import { InvalidValueError } from '../../util/errors.js';
import type { Batch } from '../batch.js';
import { type Column, isTemporal, isTextual } from '../columns.js';
import { type Cast, findCast } from './casts.js';
import { toColumnFastPath } from './column-fast-path.js';
import { createColumnFastPath } from './fast-paths.js';
import { type ConversionOptions, createNormalizer, getInputPatterns, type TargetColumn } from './normalize.js';
import { createPatternParser } from './pattern-fast-paths.js';

export type { ConversionOptions, TargetColumn };

/** Rewrites the fields of a batch in place, and marks the rows that it cannot rewrite as rejected. */
export type BatchTransform = (batch: Batch) => void;

/** Returns a transform that applies a cast to each value of one column. */
export function createColumnTransform(
  index: number,
  name: string,
  { rewrite, fastPath = () => false, columnFastPath = toColumnFastPath(fastPath) }: Cast,
  advice = '',
): BatchTransform {
  return (batch) => {
    const { stride } = batch;
    const endSlot = stride * batch.rowCount;
    for (let slot = 2 * index; (slot = columnFastPath(batch, slot, endSlot)) < endSlot; slot += stride) {
      try {
        batch.set(slot, rewrite(batch.get(slot)!));
      } catch (error) {
        if (!(error instanceof InvalidValueError)) throw error;
        batch.reject(Math.floor(slot / stride), { column: name, reason: error.message + advice });
        batch.set(slot, null);
      }
    }
  };
}

export function composeTransforms(transforms: readonly (BatchTransform | undefined)[]): BatchTransform {
  const present = transforms.filter((transform) => transform !== undefined);
  return (batch) => present.forEach((transform) => transform(batch));
}

function createValueCheck(
  target: TargetColumn,
  conversionOptions: ConversionOptions,
  onChange?: () => void,
): Cast | undefined {
  if (isTextual(target.type) && target.length === undefined) return undefined;
  const [pattern] = isTemporal(target.type) ? getInputPatterns(target, conversionOptions) : [];
  const rewrite = createNormalizer(target, conversionOptions, onChange);
  return pattern
    ? { rewrite, fastPath: createPatternParser(pattern, target) }
    : { rewrite, columnFastPath: createColumnFastPath(target) };
}

/**
 * Returns a transform that normalizes a source's text to each type's canonical format. `onChange` counts the times in
 * a repeated or skipped hour, and `advice` is appended to the reason of every row error.
 */
export function createValidator(
  columns: readonly Column[],
  conversionOptions: ConversionOptions,
  onChange?: () => void,
  advice?: string,
): BatchTransform {
  return composeTransforms(
    columns.map((column, index) => {
      const check = createValueCheck(column, conversionOptions, onChange);
      return check && createColumnTransform(index, column.name, check, advice);
    }),
  );
}

/** Returns `to`, or undefined if the source's type already guarantees all of its limits. */
function getLimitsToCheck(from: Column, to: TargetColumn): TargetColumn | undefined {
  if (from.type !== to.type) return to;
  if (to.type === 'long' || to.type === 'double') return (to.bits ?? 64) < 64 ? to : undefined;
  const fitsPrecision = isTemporal(to.type)
    ? (from.precision ?? Infinity) <= (to.precision ?? Infinity)
    : to.precision === from.precision;
  const isSame = to.precision === undefined || (fitsPrecision && to.scale === from.scale);
  return isSame && to.length === undefined ? undefined : to;
}

/** Returns a transform that converts validated values of `from` to `to`. `onChange` counts the lossy conversions. */
export function createConverter(
  from: readonly Column[],
  to: readonly TargetColumn[],
  conversionOptions: ConversionOptions,
  onChange?: () => void,
): BatchTransform {
  return composeTransforms(
    to.flatMap((target, index) => {
      const source = from[index];
      const zone = target.zone ?? conversionOptions.zone;
      const cast = findCast(source, target, { ...conversionOptions, zone }, onChange);
      // A cast to bytes yields base64, whatever encoding it reads.
      const limits = cast && target.type === 'bytes' ? undefined : getLimitsToCheck(source, target);
      // The run's date patterns apply only to text.
      const isFreeText = isTextual(source.type);
      const parseOptions = isFreeText ? { ...conversionOptions, zone } : { zone };
      const casts = [cast, limits && createValueCheck({ ...limits, isFreeText }, parseOptions, onChange)];
      return casts.map((cast) => cast && createColumnTransform(index, target.name, cast));
    }),
  );
}
