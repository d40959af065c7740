/** Which members of a record become which columns. */
import type { Column } from '../../records/columns.js';
import { withUniqueNames } from '../../records/unique-names.js';
import { UsageError } from '../../util/errors.js';

export const NO_COLUMN = -1;

/** What to do with the values at one path. */
export class Selector {
  constructor(
    readonly column: number,
    /** Set if members of the value are selected. It returns undefined for a key that makes the record a bad row. */
    readonly getChild?: (key: string) => Selector | undefined,
  ) {}
}

export const IGNORED = new Selector(NO_COLUMN);

export interface MemberSelection {
  columns: Column[];
  root: Selector;
}

/** Selects the value at `paths[n]`, a list of keys, as column n. Any key off those paths gets `otherKeys`. */
export function selectPaths(paths: readonly (readonly string[])[], otherKeys: Selector | undefined): Selector {
  function createSelector(indexes: number[], depth: number): Selector {
    const column = indexes.find((index) => paths[index].length === depth) ?? NO_COLUMN;
    const groups = Map.groupBy(
      indexes.filter((index) => paths[index].length > depth),
      (index) => paths[index][depth],
    );
    if (groups.size === 0 && depth > 0) return new Selector(column);
    const children = new Map(groups.entries().map(([key, group]) => [key, createSelector(group, depth + 1)]));
    return new Selector(column, (key) => children.get(key) ?? otherKeys);
  }
  return createSelector([...paths.keys()], 0);
}

/**
 * Selects the `columns` of `--columns`. The name `a.b` matches the member `b` of `a`, and also the key `a.b`. With
 * `isFlattened`, `a_b` matches both too, and is the name of the column.
 */
export function selectNames(columns: readonly Column[], isFlattened: boolean): MemberSelection {
  const separator = isFlattened ? '_' : '.';
  const normalize = (name: string): string => name.replaceAll('.', separator);
  const names = columns.map(({ name }) => normalize(name));
  const columnByName = new Map(names.map((name, index) => [name, index]));
  const duplicate = names.find((name, index) => columnByName.get(name) !== index);
  if (duplicate !== undefined) {
    throw new UsageError(`--flatten gives two entries of --columns the name ${duplicate}; omit one, or omit --flatten`);
  }
  const prefixes = new Set(
    names.flatMap((name) => name.split(separator).map((_, count, parts) => parts.slice(0, count).join(separator))),
  );
  const createChildSelector =
    (prefix: string) =>
    (key: string): Selector => {
      const name = prefix + normalize(key);
      const getChild = name !== '' && prefixes.has(name) ? createChildSelector(name + separator) : undefined;
      return new Selector(columnByName.get(name) ?? NO_COLUMN, getChild);
    };
  return {
    columns: withUniqueNames(columns.map((column, index) => ({ ...column, name: names[index] }))),
    root: new Selector(NO_COLUMN, createChildSelector('')),
  };
}
