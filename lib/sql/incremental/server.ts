import type { Column } from '../../records/columns.js';
import type { SqlDialect } from '../dialect.js';
import type { FromItem } from '../select.js';
import type { TimeType } from './cursor-values.js';

/** `ServerClock.nearbyOffsets` are those at this distance before and after the current time. */
export const TRANSITION_MARGIN_SECONDS = 2 * 3600;

export interface ServerClock {
  epochSeconds: number;
  /** Seconds east of UTC, in the session's zone. */
  offset: number;
  nearbyOffsets: [before: number, after: number];
}

export interface OpenTransaction {
  id: string;
  /** Undefined if the server does not show it to this user. */
  ageSeconds: number | undefined;
  /** It may have uncommitted changes in the tables that the connection has queried. */
  isWriting: boolean;
}

/** The connection on which an increment is planned. Its rows are read afterwards, from a later snapshot. */
export interface CursorServer {
  readonly dialect: SqlDialect;
  /** The address and database, without credentials. */
  readonly name: string;
  /** The settings that determine which table a name denotes. */
  readonly namespace: string;
  /** The session's zone, if the text of zoneless timestamps depends on it. */
  readonly zoneName?: string;
  resolveFromItem(name: string): Promise<FromItem>;
  /** Does not run `sql`. */
  describeColumns(sql: string): Promise<Column[]>;
  queryRow(sql: string): Promise<(string | null)[]>;
  readClock(): Promise<ServerClock>;
  /** By default a string literal, which the server converts to the type of the column. */
  formatTimeLiteral?(text: string, type: TimeType): string;
  /** A date or timestamp column can contain zero dates, which are read as null. */
  readonly hasZeroDates?: boolean;
  /** Returns undefined if the server cannot list them at the moment. */
  listOpenTransactions?(): Promise<OpenTransaction[] | undefined>;
}
