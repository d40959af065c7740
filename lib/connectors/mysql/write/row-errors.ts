/** Distinguishes the errors that one row caused from those of the statement or the server. */
import { WIDEN_REMEDY } from '../../../pipeline/projection.js';
import type { RangeRejection } from '../../../sql/bisect.js';
import { ServerError } from '../connection/errors.js';

/** The SQLSTATE classes of a truncation, a data exception, a constraint violation and a trigger's SIGNAL. */
const ROW_ERROR_STATE = /^(?:01|22|23|45)/;
/** Errors in one row that have a general SQLSTATE, such as an invalid string, a failed check or a missing partition. */
const ROW_ERROR_NUMBERS = new Set([1118, 1300, 1301, 1366, 1526, 1591, 3157, 3643, 3819, 3854, 3988]);
/** A number out of range, and a string too long or, under IGNORE, truncated. */
const OVERFLOW_CODES = new Set([1264, 1265, 1406]);

export function isRowError(error: unknown): error is ServerError {
  return (
    error instanceof ServerError && (ROW_ERROR_STATE.test(error.sqlState) || ROW_ERROR_NUMBERS.has(error.errorNumber))
  );
}

/** The server's row number counts within one statement, so it is removed from the reason. */
export function toRejection(message: string, code: number): RangeRejection {
  const [position = '', rowNumber] = / at row (\d+)(?=\.? \(\w+ \d+\)$)/.exec(message) ?? [];
  return {
    reason: `${message.replace(position, '')}${OVERFLOW_CODES.has(code) ? `; ${WIDEN_REMEDY}` : ''}`,
    column: /column '([^']+)'/i.exec(message)?.[1],
    rowIndex: rowNumber ? Math.max(0, Number(rowNumber) - 1) : undefined,
  };
}
