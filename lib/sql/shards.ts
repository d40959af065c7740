import type { ValueType } from '../options/value-types.js';
import type { Batch } from '../records/batch.js';
import { UsageError } from '../util/errors.js';
import type { SqlDialect } from './dialect.js';
import { expandTables } from './table-list.js';

/** Some rows of a table or FROM item. */
export interface TableRange {
  table: string;
  /** The name of `table` in error messages. */
  label: string;
  /** Replaces `--where`. */
  where: string;
  /** Receives each batch of the range, and may drop rows. */
  filter?: (batch: Batch) => void;
}

/** One database, and what to read from it. */
export interface Shard<Config> {
  /** Alternatives, of which the first that accepts a connection is used. */
  configs: Config[];
  tables: string[];
  queries: string[];
  ranges?: TableRange[];
}

/** The value type of `--shard`. */
export function createShardType<Config>(dialect: SqlDialect, urlType: ValueType<Config>): ValueType<Shard<Config>> {
  return {
    parse(json) {
      try {
        const { url, table = [], sql = [], ...unknown } = JSON.parse(json) as Partial<Record<string, string[]>>;
        if (Object.keys(unknown).length > 0) throw new TypeError('unknown key');
        if (table.length + sql.length === 0) throw new TypeError('nothing to read');
        return {
          configs: url!.map((text) => urlType.parse(text)),
          tables: table.flatMap((list) => expandTables(dialect, list)),
          queries: sql.map(String),
        };
      } catch (error) {
        if (error instanceof UsageError) throw error;
        // No cause: the message of a SyntaxError quotes the text.
        throw new UsageError(
          'invalid shard (not shown: it may contain a password); expected {"url":["…"],"table":["…"]} or {"url":["…"],"sql":["…"]}',
        );
      }
    },
    format: ({ configs, tables, queries }) =>
      JSON.stringify({ url: configs.map((config) => urlType.format(config)), table: tables, sql: queries }),
  };
}
