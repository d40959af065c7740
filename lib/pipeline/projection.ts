import { Batch } from '../records/batch.js';
import type { Column } from '../records/columns.js';
import { type ConversionOptions, createConverter } from '../records/convert/transforms.js';
import type { Sink } from './sink.js';

/** Ends the message about a value that is too large for its column, unless the sink has a more specific remedy. */
export const WIDEN_REMEDY = 'widen the column';

/** Returns a function that reorders and converts the columns of a batch to `targets`. `onChange` counts lossy values. */
export function createProjection(
  columns: readonly Column[],
  { targets, sourceIndexes }: Pick<Sink, 'targets' | 'sourceIndexes'>,
  conversionOptions: ConversionOptions,
  onChange: () => void,
): (batch: Batch) => Batch {
  if (!targets) return (batch) => batch;
  const indexes = sourceIndexes ?? (columns.length === 0 ? targets.map(() => -1) : [...columns.keys()]);
  const sourceColumns = indexes.map((sourceIndex, index) => columns[sourceIndex] ?? targets[index]);
  const targetsWithRemedy = targets.map((target) => ({ ...target, rangeRemedy: target.rangeRemedy ?? WIDEN_REMEDY }));
  const convert = createConverter(sourceColumns, targetsWithRemedy, conversionOptions, onChange);
  const isIdentity = indexes.length === columns.length && indexes.every((sourceIndex, index) => sourceIndex === index);
  const projected = isIdentity ? undefined : new Batch(indexes.length);
  return (input) => {
    const batch = projected ? input.project(indexes, projected) : input;
    convert(batch);
    return batch;
  };
}
