/**
 * A table's definition file: one line for the table as it was created, then one for each column that was added or
 * widened. Loads of different partitions share no lock, so they only append to it.
 */
import { appendFile, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { toStorageError, withStorageError } from '../../../storage/local/errors.js';
import { type Storage, writeFile } from '../../../storage/storage.js';
import { CommandError, getErrorMessage } from '../../../util/errors.js';
import type { TableDefinition } from '../table.js';
import type { SqlColumn } from '../types.js';
import { DEFINITION_FILE, isMissingFileError } from './file-layout.js';

/** Version 1 recorded no version, had one file for each partition, and widened no column. */
const LAYOUT_VERSION = 2;

type TableLine = Omit<TableDefinition, 'name'> & { version?: number };
/** Adds the column. With `previousType` it changes the type instead, unless another load has changed it first. */
type ColumnLine = SqlColumn & { previousType?: string };

export async function readDefinition(schemaDirectory: string, name: string): Promise<TableDefinition | undefined> {
  const path = join(schemaDirectory, name, DEFINITION_FILE);
  const lines = await readLines(path);
  if (!lines) return undefined;
  const [{ version = 1, ...table }, ...columnLines] = lines;
  if (version > LAYOUT_VERSION) {
    throw new CommandError(`${path} has version ${version}, expected at most ${LAYOUT_VERSION}; upgrade datax-pipes`);
  }
  const columns = new Map(table.columns.map((column) => [column.name, column]));
  for (const { previousType, ...column } of columnLines) {
    if (columns.get(column.name)?.type === previousType) columns.set(column.name, column);
  }
  return { ...table, name, columns: [...columns.values()] };
}

async function readLines(path: string): Promise<[TableLine, ...ColumnLine[]] | undefined> {
  try {
    const lines = (await readFile(path, 'utf8')).trimEnd().split('\n');
    return lines.map((line): unknown => JSON.parse(line)) as [TableLine, ...ColumnLine[]];
  } catch (cause) {
    if (isMissingFileError(cause)) return undefined;
    if (!(cause instanceof SyntaxError)) throw toStorageError(`read ${path}`, cause);
    throw new CommandError(`${path} is not a table definition: ${getErrorMessage(cause)}; restore the file`, { cause });
  }
}

/** Fails if another load has created the table. */
export function writeDefinition(
  storage: Storage,
  schemaDirectory: string,
  { name, ...table }: TableDefinition,
): Promise<void> {
  const line: TableLine = { version: LAYOUT_VERSION, ...table };
  const content = Buffer.from(`${JSON.stringify(line)}\n`);
  return writeFile(storage, join(schemaDirectory, name, DEFINITION_FILE), content, { noClobber: true });
}

export function appendColumnLine(schemaDirectory: string, table: string, line: ColumnLine): Promise<void> {
  const path = join(schemaDirectory, table, DEFINITION_FILE);
  return withStorageError(`write ${path}`, () => appendFile(path, `${JSON.stringify(line)}\n`, { flush: true }));
}
