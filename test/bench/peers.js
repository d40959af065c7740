// The scripts of the peers, and of the checks.
import { quoteShellWord } from '../support/shell.js';

const DISCARD_JSON = "'/dev/null' (format json, use_tmp_file false)";
const EVENTS_CHECKSUM = 'select count(*), sum(hashtextextended(events::text, 0))';

export const buildPsql = (...statements) =>
  `$PSQL -qAtX -v ON_ERROR_STOP=1 ${statements.map((sql) => `-c ${quoteShellWord(sql)}`).join(' ')}`;
export const buildCopy = (query, options = '') => buildPsql(`copy (${query}) to stdout ${options}`);
/** The digest of the rows of `query`, as `stream-write` prints them. */
export const buildDigestCommand = (query) => `${buildCopy(query, "(null 'null')")} | md5sum`;

/** DuckDB copies `source` to `destination`, or else to JSON that is discarded. */
export const createDuckdbPeer = (label, source, destination = DISCARD_JSON) => ({
  peerName: `DuckDB, ${label}`,
  peer: `duckdb -c ${quoteShellWord(`copy (from ${source}) to ${destination}`)}`,
});
export const createCsvPeer = (path) => createDuckdbPeer('CSV to JSON', `read_csv('${path}', nullstr = '\\N')`);
export const createJsonPeer = (path) => createDuckdbPeer('JSON to JSON', `read_json('${path}')`);

/** Miller is slow enough to be timed on the first tenth of the lines of `path`. */
export const createMillerPeer = (args, path, lineCount) => ({
  peerName: 'Miller, 1/10 of the rows × 10',
  peer: `head -n ${Math.ceil(lineCount / 10) + 1} ${path} | mlr ${args}`,
  peerScale: 10,
  target: 1,
});

/** For a script that prints records, and for one that prints text. */
export const checkRecords = (ours) => ({ ours, check: `${ours} | stream-write -q | md5sum` });
export const checkText = (ours) => ({ ours, check: `${ours} | md5sum` });

/** Compares a PostgreSQL table with `source`, in any order. */
export const compareTables = (table, source) => ({
  check: buildPsql(`${EVENTS_CHECKSUM} from ${table} as events`),
  expected: buildPsql(`${EVENTS_CHECKSUM} from ${source} as events`),
});

/** Parquet and warehouses format doubles and order rows in their own ways, so what `read` gives is compared in PostgreSQL. */
export function compareInPostgres(read, source = 'events') {
  const { check, expected } = compareTables('compared', source);
  const create = buildPsql(`drop table if exists compared; create unlogged table compared (like ${source})`);
  return { check: `${create}; ${read} | pg-write --table compared; ${check}`, expected };
}
