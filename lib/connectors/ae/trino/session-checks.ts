/** Checks of the catalog's settings and the user's privileges, which precede a load's first change. */
import { CommandError } from '../../../util/errors.js';
import { buildWidenColumn } from '../ddl.js';
import { type TableDefinition, TEMP_TABLE_PREFIX } from '../table.js';
import { hasErrorName, QueryError } from './errors.js';
import type { Schema } from './schema.js';
import { rollBackTransaction, startTransaction } from './transaction.js';

export const INSERT_BEHAVIOR_PROPERTY = 'insert_existing_partitions_behavior';

/**
 * Makes an INSERT add to existing rows if the session may set that property, and returns the resulting behavior: APPEND,
 * OVERWRITE or ERROR.
 */
export async function selectInsertBehavior(schema: Schema): Promise<string> {
  const { catalog, properties } = schema.client.settings;
  const name = `${catalog}.${INSERT_BEHAVIOR_PROPERTY}`;
  properties[name] = 'APPEND';
  try {
    await schema.queryRows('SELECT 1');
    return 'APPEND';
  } catch (error) {
    if (!hasErrorName(error, 'PERMISSION_DENIED', 'INVALID_SESSION_PROPERTY')) throw error;
  }
  delete properties[name];
  // This is the last resort because planning its hundreds of rows costs the server more than a small load does.
  return (await schema.queryRows('SHOW SESSION')).find((row) => row[0] === name)?.[1] ?? 'APPEND';
}

/** Tests the privilege inside a transaction, since a committed probe table could not be removed if DROP is denied. */
export async function checkDropPrivilege(schema: Schema): Promise<void> {
  const { owner, settings } = schema.client;
  const transaction = await startTransaction(schema);
  if (!transaction) return;
  const table = schema.qualifyName(`${TEMP_TABLE_PREFIX}probe_${owner}`);
  let privilege = 'CREATE TABLE';
  try {
    await schema.client.run(`CREATE TABLE ${table} (note varchar)`, { isRepeatable: true, transaction });
    privilege = 'DROP TABLE';
    await schema.client.run(`DROP TABLE ${table}`, { isRepeatable: true, transaction });
  } catch (cause) {
    // Hive cannot drop a table in the transaction that created it, but access control is checked first.
    if (!(cause instanceof QueryError)) throw cause;
    if (cause.errorName !== 'PERMISSION_DENIED') return;
    throw new CommandError(
      `user ${settings.user} lacks the ${privilege} privilege in ${settings.catalog}.${schema.name}, which a load needs for its staging ` +
        `tables, so nothing was changed; grant it, or with legacy security set hive.allow-drop-table=true: ${cause.message}`,
      { cause },
    );
  } finally {
    // An error here must not replace the check's result. The server expires an idle transaction.
    await rollBackTransaction(schema, transaction).catch(() => undefined);
  }
}

/** Tests a change of type that changes nothing, in a transaction that is rolled back. */
export async function canChangeColumnTypes(schema: Schema, { name, columns }: TableDefinition): Promise<boolean> {
  const transaction = await startTransaction(schema);
  if (!transaction) return false;
  try {
    await schema.client.run(buildWidenColumn(schema.qualifyName(name), columns[0]), {
      isRepeatable: true,
      transaction,
    });
    return true;
  } catch (error) {
    if (error instanceof QueryError) return false;
    throw error;
  } finally {
    // The server expires an idle transaction.
    await rollBackTransaction(schema, transaction).catch(() => undefined);
  }
}
