/** How Parquet represents each stored column: its schema element, its encoding and its sort order. */
import type { ByteBuffer } from '../../../bytes/byte-buffer.js';
import { CONVERTED, DECIMAL, ELEMENT, INTEGER, LOGICAL, PHYSICAL, REPETITION, setTextType, TIME } from '../schema.js';
import { ThriftStruct } from '../thrift.js';
import {
  type BoundsFinder,
  findBooleanBounds,
  findByteArrayBounds,
  findDoubleBounds,
  findFloatBounds,
  findInt32Bounds,
  findInt64Bounds,
  findInt128Bounds,
} from './bounds.js';
import { LENGTH_BYTES } from './constants.js';
import {
  createIntegerEncoder,
  createTimeEncoder,
  createWideDecimalEncoder,
  encodeBase64,
  encodeBool,
  encodeDate,
  encodeDouble,
  encodeFloat,
  encodeText,
  type ValueEncoder,
} from './plain-values.js';
import type { StoredColumn, StoredType } from './stored-columns.js';

export interface PhysicalType {
  id: number;
  /** The size of a value, or 0 if each starts with its length. */
  width: number;
  findBounds: BoundsFinder;
}

export interface StoredValueType {
  physical: PhysicalType;
  encode: ValueEncoder;
  /** The fields of its schema element that state its meaning. */
  annotations: ThriftStruct;
}

const MAX_INT32_DIGITS = 9;
const MAX_INT64_DIGITS = 18;
const CONVERTED_INTEGERS: Record<number, number> = { 8: CONVERTED.int8, 16: CONVERTED.int16 };
const CONVERTED_TIMES: Record<string, Record<number, number | undefined>> = {
  time: { 6: CONVERTED.timeMicros },
  timestamp: { 3: CONVERTED.timestampMillis, 6: CONVERTED.timestampMicros },
};

const BOOLEAN: PhysicalType = { id: PHYSICAL.boolean, width: 1, findBounds: findBooleanBounds };
const INT32: PhysicalType = { id: PHYSICAL.int32, width: 4, findBounds: findInt32Bounds };
const INT64: PhysicalType = { id: PHYSICAL.int64, width: 8, findBounds: findInt64Bounds };
const INT128: PhysicalType = { id: PHYSICAL.fixedLenByteArray, width: 16, findBounds: findInt128Bounds };
const FLOAT: PhysicalType = { id: PHYSICAL.float, width: 4, findBounds: findFloatBounds };
const DOUBLE: PhysicalType = { id: PHYSICAL.double, width: 8, findBounds: findDoubleBounds };
const BYTE_ARRAY: PhysicalType = { id: PHYSICAL.byteArray, width: 0, findBounds: findByteArrayBounds };

/** The size of the value at `offset`, including its length. */
export function getValueBytes(width: number, { view }: ByteBuffer, offset: number): number {
  return width || LENGTH_BYTES + view.getInt32(offset, true);
}

/** Older readers, such as Presto, know only the converted type. */
function createAnnotations(logicalId: number, convertedId?: number, parameters = new ThriftStruct()): ThriftStruct {
  const element = new ThriftStruct().setStruct(
    ELEMENT.logicalType,
    new ThriftStruct().setStruct(logicalId, parameters),
  );
  return convertedId === undefined ? element : element.setInteger(ELEMENT.convertedType, 'i32', convertedId);
}

function createIntegerValueType(bits: number): StoredValueType {
  const physical = bits === 64 ? INT64 : INT32;
  const parameters = new ThriftStruct().setByte(INTEGER.bits, bits).setBoolean(INTEGER.isSigned, true);
  const annotations =
    bits < 32 ? createAnnotations(LOGICAL.integer, CONVERTED_INTEGERS[bits], parameters) : new ThriftStruct();
  return { physical, encode: createIntegerEncoder(physical.width, 0), annotations };
}

function createDecimalType(precision: number, scale: number): StoredValueType {
  const parameters = new ThriftStruct()
    .setInteger(DECIMAL.scale, 'i32', scale)
    .setInteger(DECIMAL.precision, 'i32', precision);
  const annotations = createAnnotations(LOGICAL.decimal, CONVERTED.decimal, parameters)
    .setInteger(ELEMENT.scale, 'i32', scale)
    .setInteger(ELEMENT.precision, 'i32', precision);
  if (precision > MAX_INT64_DIGITS) {
    annotations.setInteger(ELEMENT.typeLength, 'i32', INT128.width);
    return { physical: INT128, encode: createWideDecimalEncoder(scale), annotations };
  }
  const physical = precision > MAX_INT32_DIGITS ? INT64 : INT32;
  return { physical, encode: createIntegerEncoder(physical.width, scale), annotations };
}

function createTimeType(type: 'time' | 'timestamp', precision: number, isUtc: boolean): StoredValueType {
  // The units are numbered from milliseconds to nanoseconds.
  const unit = new ThriftStruct().setStruct(precision / 3, new ThriftStruct());
  const parameters = new ThriftStruct().setBoolean(TIME.isUtc, isUtc).setStruct(TIME.unit, unit);
  const annotations = createAnnotations(LOGICAL[type], CONVERTED_TIMES[type][precision], parameters);
  return { physical: INT64, encode: createTimeEncoder(precision, type === 'timestamp'), annotations };
}

export function createValueType({ type, bits = 64, precision, scale, isUtc = false }: StoredType): StoredValueType {
  const annotations = new ThriftStruct();
  switch (type) {
    case 'long':
      return createIntegerValueType(bits);
    case 'decimal':
      return createDecimalType(precision!, scale!);
    case 'double':
      return bits === 32
        ? { physical: FLOAT, encode: encodeFloat, annotations }
        : { physical: DOUBLE, encode: encodeDouble, annotations };
    case 'bool':
      return { physical: BOOLEAN, encode: encodeBool, annotations };
    case 'date':
      return { physical: INT32, encode: encodeDate, annotations: createAnnotations(LOGICAL.date, CONVERTED.date) };
    case 'time':
    case 'timestamp':
      return createTimeType(type, precision!, isUtc);
    case 'bytes':
      return { physical: BYTE_ARRAY, encode: encodeBase64, annotations };
    case 'string':
    case 'json':
      setTextType(annotations, type);
      return { physical: BYTE_ARRAY, encode: encodeText, annotations };
  }
}

export function createSchemaElement(column: StoredColumn): ThriftStruct {
  const { physical, annotations } = createValueType(column);
  return annotations
    .setInteger(ELEMENT.type, 'i32', physical.id)
    .setInteger(ELEMENT.repetition, 'i32', REPETITION.optional)
    .setBinary(ELEMENT.name, column.name);
}
