import type pg from 'pg';
import { StatementError } from '../../../sql/errors.js';

/** Not-null, check and view check option violations, whose detail lists every value of the row. */
const DETAIL_CONTAINS_ROW = ['23502', '23514', '44000'];

/** A `StatementError` with the fields of PostgreSQL's error response. */
export class ServerError extends StatementError {
  readonly response: pg.DatabaseError;

  constructor(response: pg.DatabaseError) {
    const { message, hint, code = '' } = response;
    const detail = DETAIL_CONTAINS_ROW.includes(code) ? undefined : response.detail;
    super(`${[message, detail, hint].filter(Boolean).join('; ')} (SQLSTATE ${code})`, code, { cause: response });
    this.response = response;
  }
}
