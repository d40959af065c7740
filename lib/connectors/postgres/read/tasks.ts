/** Turns tables and queries into statements with known result columns. */
import type { FieldDef } from 'pg';
import { type BatchTransform, composeTransforms, createColumnTransform } from '../../../records/convert/transforms.js';
import { withUniqueNames } from '../../../records/unique-names.js';
import type { ResultColumns } from '../../../sql/common-columns.js';
import { withLocation } from '../../../sql/errors.js';
import { buildTableStatements, type ReadStatement, type Selection } from '../../../sql/select.js';
import type { Zone } from '../../../time/zone.js';
import { UsageError } from '../../../util/errors.js';
import { ServerError } from '../connection/errors.js';
import type { Session } from '../connection/session.js';
import { tokenizer } from '../dialect.js';
import { isMoney, toPostgresColumn } from '../types.js';
import { runSetupStatement, validateStatement } from './read-only.js';
import { createTablePlanner } from './table-planner.js';
import { createZoneOffsetCast, isSameZone } from './zone-offset.js';

export interface TaskOptions extends Selection {
  /** The zone at whose offset `timestamptz` values are written. */
  outputZone: Zone;
  /** Sets the `sourceType` of each column, which takes a query. */
  describesTypes: boolean;
}

export interface ReadTask extends ReadStatement, ResultColumns {
  /** Converts the server's text to the wire representation, for the types in which the two differ. */
  castFromServer: BatchTransform;
}

export async function planTasks(
  session: Session,
  tables: readonly string[],
  queries: readonly string[],
  options: TaskOptions,
): Promise<ReadTask[]> {
  const tasks: ReadTask[] = [];
  const addTask = async (statement: ReadStatement, precedingText?: string): Promise<void> => {
    const fields = await describeStatement(session, statement, precedingText);
    tasks.push(await createTask(session, statement, fields, options));
  };
  const planner = createTablePlanner(session);
  for (const table of tables) {
    for (const statement of await buildTableStatements(planner, table, options)) await addTask(statement);
  }
  for (const [index, query] of queries.entries()) {
    const source = queries.length > 1 ? `query ${index + 1}` : 'the query';
    const sql = await prepareQuery(session, { sql: query, source }, queries.length === 1);
    await addTask({ sql, source }, query.slice(0, query.lastIndexOf(sql)));
  }
  return tasks;
}

/** Runs every statement of a query but the last, and returns the last. */
async function prepareQuery(session: Session, { sql, source }: ReadStatement, isOnlyQuery: boolean): Promise<string> {
  const statements = tokenizer.splitSql(sql, ';');
  for (const statement of statements) validateStatement(statement, source);
  const lastStatement = statements.pop();
  if (lastStatement === undefined) throw new UsageError(`${source} is empty`);
  for (const statement of statements) {
    // Its rows would be discarded.
    if ((await session.describe(statement)).length > 0 && !/\bset_config\b/i.test(statement)) {
      throw new UsageError(`${source} contains several statements that return rows; give each its own --sql`);
    }
    // Its effect would extend to the other queries.
    if (!isOnlyQuery) {
      throw new UsageError(`${source} contains several statements, which is allowed only if it is the only query`);
    }
    await runSetupStatement(session, statement);
  }
  return lastStatement;
}

/** `precedingText` is the user's text before the statement. If it is given, an error states its line and column. */
async function describeStatement(
  session: Session,
  { sql, source }: ReadStatement,
  precedingText: string | undefined,
): Promise<FieldDef[]> {
  const fields = await session.describe(sql).catch((error: unknown) => {
    const position = error instanceof ServerError && error.response.position;
    if (!position || precedingText === undefined) throw withLocation(error, source);
    // The position counts code points.
    const lines = (precedingText + [...sql].slice(0, Number(position)).join('')).split('\n');
    throw withLocation(error, `${source}, line ${lines.length}:${lines.at(-1)!.length}`);
  });
  if (fields.length === 0) throw new UsageError(`${source} returns no columns`);
  return fields;
}

async function listSourceTypes(session: Session, fields: readonly FieldDef[]): Promise<string[]> {
  const calls = fields.map(({ dataTypeID, dataTypeModifier }) => `format_type(${dataTypeID}, ${dataTypeModifier})`);
  return (await session.query(`select unnest(array[${calls.join(', ')}])`)).flat() as string[];
}

async function createTask(
  session: Session,
  statement: ReadStatement,
  fields: readonly FieldDef[],
  { outputZone, describesTypes }: TaskOptions,
): Promise<ReadTask> {
  const moneyScale = fields.some(isMoney)
    ? Number(await session.queryValue('select scale(0::money::numeric)'))
    : undefined;
  const serverColumns = fields.map((field) => toPostgresColumn(field, moneyScale));
  const sourceTypes = describesTypes ? await listSourceTypes(session, fields) : [];
  const columns = withUniqueNames(
    serverColumns.map(({ name, type, precision, scale }, index) => ({
      name: name === '?column?' ? '' : name,
      type,
      precision,
      scale,
      sourceType: sourceTypes[index],
    })),
  );
  const needsZoneCast =
    session.options.timeZone === undefined &&
    serverColumns.some(({ type }) => type === 'timestamptz') &&
    !isSameZone((await session.queryValue('show timezone'))!, outputZone);
  const zoneCast = needsZoneCast ? createZoneOffsetCast(outputZone) : undefined;
  const transforms = serverColumns.map(({ type, fromServer }, index) => {
    const cast = type === 'timestamptz' ? zoneCast : fromServer;
    return cast && createColumnTransform(index, columns[index].name, cast);
  });
  return { ...statement, columns, castFromServer: composeTransforms(transforms) };
}
