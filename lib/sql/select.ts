/** Builds the SELECT statements that read a table. */
import { quoteValue, UsageError } from '../util/errors.js';
import { hideLiterals } from '../util/log.js';
import { findColumn, requireColumn, splitColumnLists } from './column-names.js';
import type { SqlDialect } from './dialect.js';
import { buildKeyRanges } from './key-ranges.js';

/** Where a split would not reduce the cost of one range below this share of the total, the key has no usable index. */
const MAX_RANGE_COST_RATIO = 0.75;

export interface Selection {
  /** Names or SQL expressions. An empty list selects all columns. */
  columns: string[];
  excludedColumns: string[];
  where: string | undefined;
  splitKey: string | undefined;
  /** Without `splitKey`, split by a single-column unique key. */
  autoKey: boolean;
  channelCount: number;
  alwaysSplit: boolean;
}

export interface ReadStatement {
  sql: string;
  /** The statement's name in error messages. */
  source: string;
}

export interface FromItem {
  sql: string;
  /** False for a subquery or an aliased table. */
  isTable: boolean;
}

export interface QueryEstimate {
  rowCount: number;
  /** In the planner's own unit. */
  cost: number;
}

/** The rows to divide into ranges. `key` and `conditions` are SQL. */
export interface KeyScan {
  from: FromItem;
  key: string;
  conditions: string[];
  estimatedRowCount: number;
}

/** The catalog of one database. */
export interface TableCatalog {
  readonly dialect: SqlDialect;
  /** Throws if `name` is neither a table nor a FROM item. */
  resolveFromItem(name: string): Promise<FromItem>;
  /** Does not run `sql`, and throws if it contains more than one statement. */
  listColumnNames(sql: string): Promise<string[]>;
}

/** The additional queries with which a table is split. */
export interface TablePlanner extends TableCatalog {
  findSingleColumnKey(table: string): Promise<string | undefined>;
  estimateQuery(sql: string): Promise<QueryEstimate>;
  /** Whether the server would be slower than this process, so that more channels can help. */
  isServerBound(estimate: QueryEstimate): boolean;
  /** Distinct ascending key values, as SQL, that divide the rows into at most `rangeCount` similar ranges. */
  findKeyBounds(scan: KeyScan, rangeCount: number): Promise<string[]>;
}

export interface TableSelect {
  from: FromItem;
  conditions: string[];
  /** The column that `splitKey` names. */
  splitColumn: string | undefined;
  /** `ranges` are additional conditions. */
  buildSelect: (...ranges: string[]) => string;
}

/** Resolves `selection` against the columns of `table`. */
export async function resolveSelect(catalog: TableCatalog, table: string, selection: Selection): Promise<TableSelect> {
  const { dialect } = catalog;
  const { columns, excludedColumns, splitKey } = selection;
  const from = await catalog.resolveFromItem(table);
  const needsNames = columns.length + excludedColumns.length > 0 || splitKey !== undefined;
  const columnNames = needsNames ? await catalog.listColumnNames(`select * from ${from.sql}`) : [];
  const selectList = buildSelectList(dialect, selection, columnNames, table);
  const conditions = parseWhere(dialect, selection.where);
  const buildSelect = (...ranges: string[]): string => {
    const predicate = [...conditions, ...ranges].join(' and ');
    return `select ${selectList} from ${from.sql}${predicate && ` where ${predicate}`}`;
  };
  const splitColumn = splitKey === undefined ? undefined : requireColumn(dialect, splitKey, columnNames, table);
  return { from, conditions, splitColumn, buildSelect };
}

/** Returns one statement for the table, or several whose results partition its rows. */
export async function buildTableStatements(
  planner: TablePlanner,
  table: string,
  selection: Selection,
): Promise<ReadStatement[]> {
  const { dialect } = planner;
  const { autoKey, channelCount, alwaysSplit } = selection;
  const { from, conditions, splitColumn, buildSelect } = await resolveSelect(planner, table, selection);
  const unsplit = [{ sql: buildSelect(), source: table }];

  let keyName = splitColumn;
  if (channelCount === 1) return unsplit;
  if (autoKey && from.isTable) keyName ??= await planner.findSingleColumnKey(from.sql);
  if (keyName === undefined) return unsplit;

  // This rejects a second statement before the user's SQL is embedded in further queries.
  await planner.listColumnNames(buildSelect());
  const total = await planner.estimateQuery(buildSelect());
  if (!alwaysSplit && !planner.isServerBound(total)) return unsplit;
  const key = dialect.quoteIdentifier(keyName);
  const bounds = await planner.findKeyBounds(
    { from, key, conditions, estimatedRowCount: total.rowCount },
    channelCount,
  );
  if (bounds.length === 0) return unsplit;
  hideLiterals(bounds);
  const ranges = buildKeyRanges(key, bounds);
  if (!alwaysSplit) {
    const { cost } = await planner.estimateQuery(buildSelect(ranges[0]));
    if (cost >= MAX_RANGE_COST_RATIO * total.cost) return unsplit;
  }
  return ranges.map((range) => ({ sql: buildSelect(range), source: `${table} where ${range}` }));
}

/** Returns no condition or one. The line break ends a trailing line comment. */
export function parseWhere({ tokenizer }: SqlDialect, where = ''): string[] {
  const conditions = tokenizer.splitSql(where, ';');
  if (conditions.length > 1) {
    throw new UsageError(`--where: expected one condition without a semicolon, got ${quoteValue(where)}`);
  }
  return conditions.map((condition) => `(${condition}\n)`);
}

/** Quotes each entry that names a column, since a bare `user` or `order` would be a keyword. */
function buildSelectList(dialect: SqlDialect, selection: Selection, columnNames: string[], table: string): string {
  const entries = splitColumnLists(dialect, selection.columns, columnNames);
  const excludedNames = selection.excludedColumns
    .flatMap((list) => list.split(','))
    .map((name) => requireColumn(dialect, name.trim(), columnNames, table));
  return (entries.length === 0 ? ['*'] : entries)
    .flatMap((entry) => (entry === '*' && excludedNames.length > 0 ? columnNames : entry))
    .flatMap((entry) => {
      const name = findColumn(dialect, entry, columnNames);
      if (name === undefined) return entry;
      return excludedNames.includes(name) ? [] : dialect.quoteIdentifier(name);
    })
    .join(', ');
}
