/** The options of every relational writer. */
import { defineOptions, type Values } from '../options/table.js';
import { UsageError } from '../util/errors.js';

export const targetOptions = defineOptions({
  table: { value: 'NAME', required: true, help: 'The table to load.' },
  mode: {
    choices: ['append', 'overwrite', 'upsert'],
    default: 'append',
    help: 'Insert the rows, replace all existing rows, or update the rows with matching keys and insert the rest.',
  },
  key: { value: 'NAME', repeat: true, help: 'The columns on which an upsert matches, instead of the primary key.' },
  updateColumn: {
    value: 'NAME',
    repeat: true,
    minor: true,
    help: 'The columns that an upsert sets in an existing row, instead of all but the keys and identity columns.',
  },
  onConflict: {
    choices: ['update', 'ignore'],
    default: 'update',
    minor: true,
    help: 'What an upsert does with a row whose key exists.',
  },
  create: { help: "Create the table from the stream's columns if it does not exist." },
  column: { value: 'NAME', repeat: true, minor: true, help: "The table's columns to load, in the stream's order." },
  addColumns: { help: "Add the stream's columns that the table lacks, instead of failing." },
});

export const scriptOptions = defineOptions({
  preSql: {
    value: 'SQL',
    repeat: true,
    minor: true,
    help: 'Run this before the rows are loaded, in the same transaction.',
  },
  postSql: {
    value: 'SQL',
    repeat: true,
    minor: true,
    help: 'Run this after the rows are loaded, in the same transaction.',
  },
});

type WriteValues = Values<typeof targetOptions & typeof scriptOptions> & {
  byPosition: boolean;
  allowEmpty: boolean;
};

/** What a load does to its table. Each entry of a column list may itself be a comma-separated list. */
export interface LoadSpec<Mode extends string = WriteValues['mode']> {
  table: string;
  mode: Mode;
  create: boolean;
  addsColumns: boolean;
  /** The table's columns that the stream supplies, in the stream's order. */
  columns: string[];
  byPosition: boolean;
  keys: string[];
  /** An empty list means all but the keys and identity columns. */
  updateColumns: string[];
  onConflict: WriteValues['onConflict'];
  preSql: string[];
  postSql: string[];
  allowEmpty: boolean;
}

/** Validates the combination of options. */
export function resolveLoadSpec<Mode extends string>(
  options: Omit<WriteValues, 'mode'> & { mode: Mode },
): LoadSpec<Mode> {
  const { table, mode, create, byPosition, onConflict, preSql, postSql, allowEmpty } = options;
  const { column: columns, key: keys, updateColumn: updateColumns, addColumns: addsColumns } = options;
  if (addsColumns && (byPosition || columns.length > 0)) {
    throw new UsageError(
      '--add-columns matches columns by name, so it cannot be combined with --by-position or --column',
    );
  }
  if (keys.length > 0 && mode !== 'upsert' && !create) {
    throw new UsageError(`--key requires --mode upsert or --create, got --mode ${mode}`);
  }
  if (mode !== 'upsert' && (updateColumns.length > 0 || onConflict === 'ignore')) {
    throw new UsageError(`--update-column and --on-conflict require --mode upsert, got --mode ${mode}`);
  }
  if (updateColumns.length > 0 && onConflict === 'ignore') {
    throw new UsageError('--update-column cannot be combined with --on-conflict ignore, which updates nothing');
  }
  return {
    table,
    mode,
    create,
    addsColumns,
    columns,
    byPosition,
    keys,
    updateColumns,
    onConflict,
    preSql,
    postSql,
    allowEmpty,
  };
}
