/** Enforces the inferred types on the records after the sample, so that "007" never becomes 7. */
import { LOWER_F, LOWER_T, QUOTE } from '../../bytes/ascii.js';
import { InvalidValueError } from '../../util/errors.js';
import { NULL } from '../batch.js';
import { type Column, isNumeric, isTemporal } from '../columns.js';
import type { Cast } from '../convert/casts.js';
import { EXACT_DIGITS, isProvablyExactAsDouble } from '../convert/exact-double.js';
import { createFastPath } from '../convert/fast-paths.js';
import { isExactAsDouble } from '../convert/numbers.js';
import {
  type BatchTransform,
  composeTransforms,
  type ConversionOptions,
  createColumnTransform,
  createValidator,
} from '../convert/transforms.js';
import type { FastPath } from '../convert/types.js';
import { needsQuotes } from './encoder.js';
import { type ColumnHints, createWireStringTest } from './infer.js';

const TYPE_ADVICE = '; --columns sets the type';

/** The decoder leaves each value in place, so a string's opening quote precedes it. */
const isBare: FastPath = ({ bytes, fieldOffsets }, slot) => bytes[fieldOffsets[slot] - 1] !== QUOTE;

const REQUIRE_BOOLEAN: Cast = {
  fastPath(batch, slot) {
    const first = batch.bytes[batch.fieldOffsets[slot]];
    return isBare(batch, slot) && (first === LOWER_T || first === LOWER_F);
  },
  rewrite(text) {
    throw new InvalidValueError(text, 'is not a JSON boolean, as the first records have');
  },
};

const REQUIRE_EXACT_DOUBLE: Cast = {
  fastPath: ({ bytes, view, fieldOffsets }, slot) =>
    fieldOffsets[slot + 1] - fieldOffsets[slot] <= EXACT_DIGITS ||
    isProvablyExactAsDouble(view, fieldOffsets[slot], fieldOffsets[slot + 1]) ||
    isExactAsDouble(bytes.toString('latin1', fieldOffsets[slot], fieldOffsets[slot + 1])),
  rewrite(text) {
    throw new InvalidValueError(text, 'does not fit the double inferred from the first records without losing digits');
  },
};

/** A `json` value is JSON text, so a string among arrays and objects keeps its quotes. */
const QUOTE_STRINGS: Cast = { fastPath: isBare, rewrite: (text) => JSON.stringify(text) };

/** Accepts only the strings that the encoder writes for `column`, and bare values if the column is numeric. */
function requireWireForm(column: Column): Cast {
  const isCanonical = createFastPath(column);
  const isWireString = createWireStringTest(column);
  return {
    fastPath: isNumeric(column.type)
      ? (batch, slot) =>
          isBare(batch, slot) ||
          (needsQuotes(column, batch.bytes, batch.fieldOffsets[slot], batch.fieldOffsets[slot + 1]) &&
            isCanonical(batch, slot))
      : (batch, slot) => !isBare(batch, slot) && isCanonical(batch, slot),
    rewrite(text) {
      if (isWireString(text)) return text;
      const problem = isNumeric(column.type) ? 'is a string, not' : 'is not';
      throw new InvalidValueError(text, `${problem} the ${column.type} inferred from the first records`);
    },
  };
}

/** Runs `transform` only on a batch in which column `index` has a quoted value, which is rare in a numeric column. */
function skipUnlessQuoted(index: number, transform: BatchTransform): BatchTransform {
  return (batch) => {
    const { bytes, fieldOffsets } = batch;
    const stride = 2 * batch.columnCount;
    for (let slot = 2 * index, end = stride * batch.rowCount; slot < end; slot += stride) {
      if (fieldOffsets[slot] !== NULL && bytes[fieldOffsets[slot] - 1] === QUOTE) return transform(batch);
    }
  };
}

/** The transforms of an undeclared column that must precede validation. */
function createTypeChecks(column: Column, index: number, isInherited: boolean): BatchTransform[] {
  const createCheck = (cast: Cast): BatchTransform => createColumnTransform(index, column.name, cast, TYPE_ADVICE);
  if (isNumeric(column.type)) {
    const checkQuoted = skipUnlessQuoted(index, createCheck(requireWireForm(column)));
    return column.type === 'double' && !isInherited ? [checkQuoted, createCheck(REQUIRE_EXACT_DOUBLE)] : [checkQuoted];
  }
  if (column.type === 'bool') return [createCheck(REQUIRE_BOOLEAN)];
  if (column.type === 'json') return isInherited ? [] : [createCheck(QUOTE_STRINGS)];
  return column.type === 'string' ? [] : [createCheck(requireWireForm(column))];
}

/** Validates plain records, strictly in the columns that `hints` does not declare. It must run first on a batch. */
export function createPlainValidator(
  columns: readonly Column[],
  hints: ColumnHints,
  conversionOptions: ConversionOptions,
  onChange: () => void,
): BatchTransform {
  const declared = new Set(hints.declared?.map(({ name }) => name));
  const inherited = new Set(hints.inherited);
  const typeChecks = columns.flatMap((column, index) =>
    declared.has(column.name) ? [] : createTypeChecks(column, index, inherited.has(column)),
  );
  const remainingColumns = columns.map((column): Column => {
    if (!isTemporal(column.type)) return column;
    // `requireWireForm` accepts only canonical times, so the validator can skip them, as it does strings.
    return declared.has(column.name) ? { ...column, isFreeText: true } : { name: column.name, type: 'string' };
  });
  return composeTransforms([
    ...typeChecks,
    createValidator(remainingColumns, conversionOptions, onChange, TYPE_ADVICE),
  ]);
}
