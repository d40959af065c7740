/** The properties of a Hive table, as the server reports them. */
import { CommandError } from '../../../util/errors.js';
import { isRestrictive, type StorageFormat } from '../storage-format.js';
import { QueryError } from './errors.js';
import type { Schema } from './schema.js';

const STRING_LITERAL = String.raw`(?:U&)?'(?:[^']|'')*'`;
/** Matches strings and quoted names too, so that no property is read from inside a comment. */
const PROPERTY = new RegExp(String.raw`(\w+) = (${STRING_LITERAL}|\w+)|${STRING_LITERAL}|"[^"]*"`, 'g');

/** Hive's names for the server's table properties. */
const SERDE_PROPERTY_NAMES: Record<string, string> = {
  textfile_field_separator: 'field.delim',
  textfile_field_separator_escape: 'escape.delim',
  null_format: 'serialization.null.format',
  csv_quote: 'quotechar',
  csv_escape: 'escapechar',
};

/** The value of an SQL literal. The server writes control and non-ASCII characters as `U&'\0009'`. */
function parseLiteral(text: string): string {
  if (!text.endsWith("'")) return text;
  const content = text.slice(text.indexOf("'") + 1, -1).replaceAll("''", "'");
  if (!text.startsWith('U&')) return content;
  return content.replace(/\\(\\|\+\w{6}|\w{4})/g, (_, code: string) =>
    code === '\\' ? code : String.fromCodePoint(parseInt(code, 16)),
  );
}

/**
 * The scalar properties in the WITH clause of `SHOW CREATE TABLE`. An array property has the value `ARRAY`.
 * Undefined if the user may not read them.
 */
export async function readTableProperties(schema: Schema, table: string): Promise<Map<string, string> | undefined> {
  const rows = await schema.queryRows(`SHOW CREATE TABLE ${schema.qualifyName(table)}`).catch(ignorePermissionDenied);
  if (!rows) return undefined;
  const matches = [...rows[0][0]!.matchAll(PROPERTY)].filter(([, name]) => name);
  return new Map(matches.map(([, name, value]) => [name, parseLiteral(value)]));
}

/** The metastore's table parameters by their lowercase names. They include SerDe settings that `SHOW CREATE TABLE` omits. */
export async function readTableParameters(schema: Schema, table: string): Promise<Record<string, string | null>> {
  const sql = `SELECT * FROM ${schema.qualifyName(`${table}$properties`)}`;
  const { columnNames, rows } = await schema.client.run(sql, { isRepeatable: true });
  return Object.fromEntries(columnNames.map((name, index) => [name.toLowerCase(), rows[0][index]]));
}

/** The privilege to insert into a table does not include reading its definition or its system tables. */
function ignorePermissionDenied(error: unknown): undefined {
  if (!(error instanceof QueryError) || error.errorName !== 'PERMISSION_DENIED') throw error;
}

/** The format of a table, or `undefined` if it stores every value that a new table does. */
export async function readStorageFormat(schema: Schema, table: string): Promise<StorageFormat | undefined> {
  const tableProperties = await readTableProperties(schema, table);
  const name = tableProperties ? (tableProperties.get('format') ?? '') : 'TEXTFILE';
  if (name === 'REGEX') {
    throw new CommandError(`${table} has the format REGEX, which is read-only; load into a new table`);
  }
  if (!isRestrictive(name)) return undefined;
  const parameters = await readTableParameters(schema, table).catch(ignorePermissionDenied);
  const properties = new Map(Object.entries(parameters ?? {}).map(([key, value]) => [key, value ?? '']));
  for (const [key, value] of tableProperties ?? []) properties.set(SERDE_PROPERTY_NAMES[key] ?? key, value);
  const { isPresto, timeDigits } = schema.client;
  return { name, properties, isAssumed: !tableProperties, isPresto, timeDigits };
}
