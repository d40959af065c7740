import { LF } from '../../bytes/ascii.js';
import { ByteBuffer } from '../../bytes/byte-buffer.js';
import { isJson, JsonError, skipValue } from '../../bytes/json.js';
import { parseAt, readMembers, skipBlanks } from '../../bytes/json-members.js';
import { getLineAt } from '../../bytes/lines.js';
import { hostZone } from '../../time/zone.js';
import { CommandError, InvalidValueError } from '../../util/errors.js';
import { MAX_COLUMNS } from '../../util/limits.js';
import { type Column, type ColumnType, isNumeric } from '../columns.js';
import { isReinterpretation } from '../convert/casts.js';
import { isProvablyExactAsDouble } from '../convert/exact-double.js';
import { createNormalizer } from '../convert/normalize.js';
import { isExactAsDouble } from '../convert/numbers.js';
import { createMalformedLineError } from './decoder.js';
import { needsQuotes } from './encoder.js';

/** The size of the sample from which the columns of plain input are inferred. */
export const SAMPLE_BYTES = 1024 * 1024;

interface SampleValue {
  kind: string;
  text: string;
}

/**
 * The non-null values of each key. A key that early records lack is ordered before the known key that follows it.
 * All fractions that are exact as doubles imply the same type, so only the first is kept, except for `typedKeys`.
 */
function collectSampleValues(sample: Buffer, typedKeys: ReadonlySet<string>): Map<string, SampleValue[]> {
  const buffer = ByteBuffer.of(sample);
  const { bytes, view } = buffer;
  const keysWithFraction = new Set<string>();
  const valuesByKey = new Map<string, SampleValue[]>();
  const orderedKeys: string[] = [];
  for (let start = 0, line = 1; start < sample.length; start = sample.indexOf(LF, start) + 1, line++) {
    if (bytes[skipBlanks(bytes, start)] === LF) continue;
    const newKeys: string[] = [];
    try {
      for (const { key, valueStart } of readMembers(buffer, start)) {
        const valueEnd = skipValue(buffer, valueStart);
        const value = parseAt(bytes, valueStart, valueEnd);
        if (!valuesByKey.has(key)) {
          valuesByKey.set(key, []);
          newKeys.push(key);
        } else if (newKeys.length > 0 && orderedKeys.includes(key)) {
          orderedKeys.splice(orderedKeys.indexOf(key), 0, ...newKeys.splice(0));
        }
        if (valuesByKey.size > MAX_COLUMNS) {
          throw new CommandError(`line ${line}: over the limit of ${MAX_COLUMNS} columns`);
        }
        const isFraction = typeof value === 'number' && !Number.isInteger(value);
        if (isFraction && !typedKeys.has(key) && isProvablyExactAsDouble(view, valueStart, valueEnd)) {
          if (keysWithFraction.has(key)) continue;
          keysWithFraction.add(key);
        }
        const text = typeof value === 'string' ? value : bytes.toString('utf8', valueStart, valueEnd);
        if (value !== null) valuesByKey.get(key)!.push({ kind: typeof value, text });
      }
    } catch (error) {
      throw error instanceof JsonError ? createMalformedLineError(line, getLineAt(sample, start), error) : error;
    }
    orderedKeys.push(...newKeys);
  }
  return new Map(orderedKeys.map((key) => [key, valuesByKey.get(key)!]));
}

/** Returns the canonical form of a value of `column`, or undefined if the value is invalid. */
function createLenientNormalizer(column: Column): (text: string) => string | null | undefined {
  const normalize = createNormalizer(column, { zone: hostZone });
  return (text) => {
    try {
      return normalize(text);
    } catch (error) {
      if (error instanceof InvalidValueError) return undefined;
      throw error;
    }
  };
}

/** Returns a test of whether the encoder could have written a JSON string as a value of `column`. */
export function createWireStringTest(column: Column): (text: string) => boolean {
  const normalize = createLenientNormalizer(column);
  return (text) =>
    normalize(text) === text && (!isNumeric(column.type) || needsQuotes(column, Buffer.from(text), 0, text.length));
}

/** Whether the values are ones that a column of this type could have put on the wire. */
function fitsColumn(column: Column, values: readonly SampleValue[]): boolean {
  const { type } = column;
  if (type === 'json') return values.every(({ kind, text }) => kind !== 'string' || isJson(text));
  if (type === 'string') return values.length === 0 || values.some(({ kind }) => kind === 'string');
  if (type === 'bool') return values.every(({ kind }) => kind === 'boolean');
  const normalize = createLenientNormalizer(column);
  const isWireString = createWireStringTest(column);
  return values.every(({ kind, text }) =>
    kind === 'number' ? isNumeric(type) && normalize(text) !== undefined : kind === 'string' && isWireString(text),
  );
}

function inferType(name: string, values: readonly SampleValue[]): ColumnType {
  if (values.some(({ kind }) => kind === 'object')) return 'json';
  if (values.some(({ kind }) => kind === 'number')) {
    // jq writes a large integer as 1e+17.
    const isInteger = values.every(({ text }) => /^-?\d+(?:e\+\d+)?$/.test(text));
    const candidates: ColumnType[] = isInteger ? ['long', 'decimal', 'double'] : ['double', 'decimal'];
    const isExact = (type: ColumnType): boolean =>
      type !== 'double' || values.every(({ text }) => isExactAsDouble(text));
    return candidates.find((type) => isExact(type) && fitsColumn({ name, type }, values)) ?? 'string';
  }
  return values.length > 0 && values.every(({ kind }) => kind === 'boolean') ? 'bool' : 'string';
}

/** What is known about the columns of records that come without a frame. */
export interface ColumnHints {
  /** The user's own types, which apply regardless of the values. */
  declared?: readonly Column[];
  /** The columns that went into a filter, which keep their types while their values fit. */
  inherited?: readonly Column[];
}

/** Whether the values are integers which `column` is declared to reinterpret, as a time or a bool. */
function isDeclaredOverLong(column: Column, values: readonly SampleValue[]): boolean {
  const isInteger = ({ kind, text }: SampleValue): boolean => kind === 'number' && /^-?\d+$/.test(text);
  const isReinterpreted = isReinterpretation('long', column.type) && column.type !== 'time' && !column.format;
  return isReinterpreted && values.length > 0 && values.every(isInteger);
}

/** The columns to decode. A declared time or bool column that contains integers is decoded as `long`. */
export function inferColumns(sample: Buffer, hints: ColumnHints): Column[] {
  const { inherited = [] } = hints;
  const typedKeys = new Set([...inherited, ...(hints.declared ?? [])].map(({ name }) => name));
  const valuesByKey = collectSampleValues(sample, typedKeys);
  const declared = (hints.declared ?? []).map((column): Column =>
    isDeclaredOverLong(column, valuesByKey.get(column.name) ?? []) ? { name: column.name, type: 'long' } : column,
  );
  const indexByName = (columns: readonly Column[]): Map<string, Column> =>
    new Map(columns.map((column) => [column.name, column]));
  const [declaredByName, inheritedByName] = [indexByName(declared), indexByName(inherited)];
  if (valuesByKey.size === 0 && inherited.length > 0) return [...indexByName([...inherited, ...declared]).values()];
  if (valuesByKey.keys().every((name) => declaredByName.has(name))) return [...declared];

  const sampled = [...valuesByKey].map(([name, values]): Column => {
    const known = inheritedByName.get(name);
    return (
      declaredByName.get(name) ?? (known && fitsColumn(known, values) ? known : { name, type: inferType(name, values) })
    );
  });
  return [...sampled, ...declared.filter(({ name }) => !valuesByKey.has(name))];
}
