/** The schema in a Parquet footer, and its counterpart in a record stream. */
import type { Column } from '../../records/columns.js';
import { withUniqueNames } from '../../records/unique-names.js';
import { FILE } from './footer.js';
import { ThriftError, ThriftStruct } from './thrift.js';

/** The field ids and enumerations of parquet.thrift. */
export const ELEMENT = {
  type: 1,
  typeLength: 2,
  repetition: 3,
  name: 4,
  childCount: 5,
  convertedType: 6,
  scale: 7,
  precision: 8,
  logicalType: 10,
};
export const PHYSICAL = {
  boolean: 0,
  int32: 1,
  int64: 2,
  int96: 3,
  float: 4,
  double: 5,
  byteArray: 6,
  fixedLenByteArray: 7,
};
export const CONVERTED = {
  utf8: 0,
  map: 1,
  list: 3,
  enum: 4,
  decimal: 5,
  date: 6,
  timeMillis: 7,
  timeMicros: 8,
  timestampMillis: 9,
  timestampMicros: 10,
  uint64: 14,
  int8: 15,
  int16: 16,
  json: 19,
  interval: 21,
};
export const LOGICAL = {
  string: 1,
  map: 2,
  list: 3,
  enum: 4,
  decimal: 5,
  date: 6,
  time: 7,
  timestamp: 8,
  integer: 10,
  null: 11,
  json: 12,
  uuid: 14,
  float16: 15,
  variant: 16,
};
export const TIME = { isUtc: 1, unit: 2 };
export const DECIMAL = { scale: 1, precision: 2 };
export const INTEGER = { bits: 1, isSigned: 2 };
export const REPETITION = { optional: 1, repeated: 2 };

export const MAX_DECIMAL_DIGITS = 38;

/** A top-level column of a file. */
export interface Field extends Column {
  /** Its schema elements, depth first. */
  elements: ThriftStruct[];
  /** The indexes of its column chunks in a row group. */
  leafIndexes: number[];
  /** The number of levels of its elements. A list or a map takes two. */
  depth: number;
  isNested: boolean;
  isInt96: boolean;
  /** It has Parquet's null type, which is compatible with every other. */
  isAlwaysNull: boolean;
  /** Its bytes are read as UTF-8. */
  isBinaryText?: boolean;
}

export function parseFields(footer: ThriftStruct): Field[] {
  const elements = footer.getStructList(FILE.schema).map((bytes) => ThriftStruct.decode(bytes));
  const fields: Field[] = [];
  for (let index = 1, leafCount = 0; index < elements.length;) {
    const start = index;
    const leafIndexes = [];
    let depth = 0;
    // For each open level, the number of its elements that are still to come.
    for (const pendingCounts = [1]; pendingCounts.length > 0; index++) {
      if (index === elements.length) throw new ThriftError('the schema is truncated');
      const childCount = getChildCount(elements[index]);
      if (childCount === 0) leafIndexes.push(leafCount++);
      depth = Math.max(depth, pendingCounts.length);
      pendingCounts.push(pendingCounts.pop()! - 1, childCount);
      while (pendingCounts.at(-1) === 0) pendingCounts.pop();
    }
    const element = elements[start];
    const isNested = index - start > 1 || element.getInteger(ELEMENT.repetition) === REPETITION.repeated;
    fields.push({
      name: element.getString(ELEMENT.name),
      ...(isNested ? { type: 'json' } : getLeafType(element)),
      sourceType: describeElement(element),
      elements: elements.slice(start, index),
      leafIndexes,
      depth,
      isNested,
      isInt96: !isNested && element.getInteger(ELEMENT.type) === PHYSICAL.int96,
      isAlwaysNull: getLogicalType(element).id === LOGICAL.null,
    });
  }
  if (fields.length === 0 || fields.length !== getChildCount(elements[0])) {
    throw new ThriftError(`the schema has ${fields.length} columns, which is not the number that it declares`);
  }
  return withUniqueNames(fields);
}

function getChildCount(element: ThriftStruct): number {
  return element.has(ELEMENT.childCount) ? element.getCount(ELEMENT.childCount) : 0;
}

/** Such as `int64`, `byte_array (string)` or `group (list)`. */
function describeElement(element: ThriftStruct): string {
  const findName = (ids: Record<string, number>, id?: number): string | undefined =>
    Object.keys(ids)
      .find((name) => ids[name] === id)
      ?.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  const physical = getChildCount(element) > 0 ? 'group' : findName(PHYSICAL, element.getInteger(ELEMENT.type));
  if (!physical) throw new ThriftError('a column has no known type');
  const annotation =
    findName(LOGICAL, getLogicalType(element).id) ?? findName(CONVERTED, element.getInteger(ELEMENT.convertedType));
  return annotation ? `${physical} (${annotation})` : physical;
}

function toDecimalType(precision: number, scale: number): Omit<Column, 'name'> {
  if (precision > 0 && scale >= 0 && scale <= precision) return { type: 'decimal', precision, scale };
  throw new ThriftError(`a decimal has the precision ${precision} and the scale ${scale}`);
}

function getLogicalType(element: ThriftStruct): { id?: number; parameters: ThriftStruct } {
  const union = element.has(ELEMENT.logicalType) ? element.getStruct(ELEMENT.logicalType) : undefined;
  const id = union?.getUnionId();
  return { id, parameters: id === undefined ? new ThriftStruct() : union!.getStruct(id) };
}

export const isVariant = (element: ThriftStruct): boolean => getLogicalType(element).id === LOGICAL.variant;

export function getLeafType(element: ThriftStruct): Omit<Column, 'name'> {
  const { id, parameters } = getLogicalType(element);
  const converted = element.getInteger(ELEMENT.convertedType);
  if (id === LOGICAL.time || id === LOGICAL.timestamp) {
    // The units are numbered from milliseconds to nanoseconds.
    const precision = 3 * (parameters.getStruct(TIME.unit).getUnionId() ?? 0);
    if (![3, 6, 9].includes(precision)) throw new ThriftError('a time has no known unit');
    if (id === LOGICAL.time) return { type: 'time', precision };
    return { type: parameters.getBoolean(TIME.isUtc) ? 'timestamptz' : 'timestamp', precision };
  }
  if (id === LOGICAL.decimal) {
    return toDecimalType(parameters.getCount(DECIMAL.precision), parameters.getCount(DECIMAL.scale));
  }
  if (converted === CONVERTED.decimal) {
    return toDecimalType(element.getCount(ELEMENT.precision), element.getInteger(ELEMENT.scale) ?? 0);
  }
  const isUint64 =
    id === LOGICAL.integer && parameters.getInteger(INTEGER.bits) === 64 && !parameters.getBoolean(INTEGER.isSigned);
  if (isUint64 || converted === CONVERTED.uint64) return { type: 'decimal', precision: 20, scale: 0 };
  if (id === LOGICAL.date || converted === CONVERTED.date) return { type: 'date' };
  if (id === LOGICAL.json || converted === CONVERTED.json) return { type: 'json' };
  if (id === LOGICAL.float16) return { type: 'double' };
  if (converted === CONVERTED.timeMillis) return { type: 'time', precision: 3 };
  if (converted === CONVERTED.timeMicros) return { type: 'time', precision: 6 };
  if (converted === CONVERTED.timestampMillis) return { type: 'timestamptz', precision: 3 };
  if (converted === CONVERTED.timestampMicros) return { type: 'timestamptz', precision: 6 };
  if ([LOGICAL.string, LOGICAL.enum, LOGICAL.uuid, LOGICAL.null].includes(id!)) return { type: 'string' };
  if ([CONVERTED.utf8, CONVERTED.enum, CONVERTED.interval].includes(converted!)) return { type: 'string' };
  const physical = element.getInteger(ELEMENT.type);
  if (physical === PHYSICAL.boolean) return { type: 'bool' };
  if (physical === PHYSICAL.int32 || physical === PHYSICAL.int64) return { type: 'long' };
  if (physical === PHYSICAL.int96) return { type: 'timestamp', precision: 9 };
  return { type: physical === PHYSICAL.float || physical === PHYSICAL.double ? 'double' : 'bytes' };
}

/** Marks the values of a time or timestamp element as UTC or as local. */
export function setUtcFlag(element: ThriftStruct, isUtc: boolean): void {
  const { id, parameters } = getLogicalType(element);
  if (id !== LOGICAL.time && id !== LOGICAL.timestamp) return;
  element.setStruct(ELEMENT.logicalType, new ThriftStruct().setStruct(id, parameters.setBoolean(TIME.isUtc, isUtc)));
}

/** Marks the values of a binary element as JSON or as any text. */
export function setTextType(element: ThriftStruct, type: 'json' | 'string'): void {
  element
    .setInteger(ELEMENT.convertedType, 'i32', type === 'json' ? CONVERTED.json : CONVERTED.utf8)
    .setStruct(ELEMENT.logicalType, new ThriftStruct().setStruct(LOGICAL[type], new ThriftStruct()));
}

/** The schema list of a footer. `fields` contains the elements of each top-level column. */
export function encodeSchema(fields: readonly (readonly ThriftStruct[])[]): Buffer[] {
  const root = new ThriftStruct()
    .setBinary(ELEMENT.name, 'schema')
    .setInteger(ELEMENT.childCount, 'i32', fields.length);
  return [root, ...fields.flat()].map((element) => element.encode());
}
