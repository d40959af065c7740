/** `--mode upsert`: rows are copied to a temporary table, and merged into the target from there. */
import type { LoadSpec } from '../../../sql/write-options.js';
import type { Session } from '../connection/session.js';
import { buildOid, buildTextArray, quoteIdentifier } from '../dialect.js';
import { resolveTableName } from './identifiers.js';
import { excludeOtherLoads } from './locks.js';
import type { TargetTable } from './target.js';
import { type ConflictKey, type KeyColumn, resolveUpsertKey } from './upsert-key.js';

export const STAGING_TABLE = 'pg_temp.datax_pipes_upsert';
const ORDINAL = '"datax-pipes order"';

export class Upsert {
  private constructor(
    private readonly session: Session,
    private readonly table: TargetTable,
    private readonly key: ConflictKey,
    /** The columns to set in an existing row, as SQL. */
    private readonly updatedColumns: string[],
    /** Matches existing rows before the INSERT, instead of relying on ON CONFLICT alone. */
    private readonly matchesFirst: boolean,
  ) {}

  /** Creates the staging table. */
  static async prepare(session: Session, table: TargetTable, options: LoadSpec): Promise<Upsert> {
    const loadedNames = table.columns.map(({ name }) => name);
    const { key, updatedColumns } = await resolveUpsertKey(session, table, options);
    // Without ON CONFLICT, two concurrent loads would both insert a new key.
    if (!key.supportsOnConflict) await excludeOtherLoads(session, await resolveTableName(session, table.name));
    const matchesFirst = !key.supportsOnConflict || (await constrainsOtherColumns(session, table.name, loadedNames));
    await session.query(
      `create temporary table ${STAGING_TABLE} on commit drop
         as select ${loadedNames.map(quoteIdentifier).join(', ')} from ${table.name} with no data;
       alter table ${STAGING_TABLE} add ${ORDINAL} bigint generated always as identity`,
    );
    return new Upsert(session, table, key, updatedColumns.map(quoteIdentifier), matchesFirst);
  }

  get skipsExistingRows(): boolean {
    return this.updatedColumns.length === 0;
  }

  /** Moves the staged rows to the table. Returns how many were stored, or superseded by a later row with their key. */
  async mergeStagedRows(): Promise<number> {
    const { session, table, key, updatedColumns, matchesFirst } = this;
    const columnList = table.columns.map(({ name }) => quoteIdentifier(name)).join(', ');
    const isMatch = key.columns.map(buildComparison).join(' and ');
    const duplicateCount = await this.collapseDuplicates();
    let storedCount = this.skipsExistingRows ? 0 : duplicateCount;

    if (matchesFirst) await session.query(`analyze ${STAGING_TABLE}`);
    if (matchesFirst && updatedColumns.length > 0) {
      storedCount += await session.modifyRows(
        `update ${table.name} as existing set ${this.buildAssignments('staged')}
         from ${STAGING_TABLE} as staged where ${isMatch}`,
      );
    }
    const action = updatedColumns.length > 0 ? `update set ${this.buildAssignments('excluded')}` : 'nothing';
    storedCount += await session.modifyRows(
      `insert into ${table.name} (${columnList}) overriding system value select ${columnList} from ${STAGING_TABLE} as staged
       ${matchesFirst ? `where not exists (select from ${table.name} as existing where ${isMatch})` : ''}
       ${key.supportsOnConflict ? `on conflict (${key.columns.map(({ name }) => name).join(', ')}) do ${action}` : ''}`,
    );
    await session.query(`truncate ${STAGING_TABLE}`);
    return storedCount;
  }

  /**
   * Leaves one staged row for each key, with the result that upserting the rows in sequence would have: the last
   * row's values in the updated columns, and the first row's in the others. Returns the number of rows removed.
   */
  private async collapseDuplicates(): Promise<number> {
    const { table, key, updatedColumns } = this;
    const distinctIfNull = key.columns.filter(({ nullsAreEqual }) => !nullsAreEqual);
    const groups = `(select ${ORDINAL} as ordinal, min(${ORDINAL}) over same_key as first, max(${ORDINAL}) over same_key as last
      from ${STAGING_TABLE} where num_nulls(${['0', ...distinctIfNull.map(({ name }) => name)].join(', ')}) = 0
      window same_key as (partition by ${key.columns.map(({ name, collation }) => name + collation).join(', ')})) as groups`;
    const replacesRow = table.columns
      .map(({ name }) => quoteIdentifier(name))
      .every((name) => updatedColumns.includes(name) || key.columns.some((column) => column.name === name));
    if (!replacesRow && updatedColumns.length > 0) {
      await this.session.query(
        `update ${STAGING_TABLE} as staged set ${this.buildAssignments('latest')} from ${groups}, ${STAGING_TABLE} as latest
         where groups.ordinal = groups.first and groups.first < groups.last
           and staged.${ORDINAL} = groups.first and latest.${ORDINAL} = groups.last`,
      );
    }
    return this.session.modifyRows(
      `delete from ${STAGING_TABLE} where ${ORDINAL} in (select ordinal from ${groups} where ordinal <> ${replacesRow ? 'last' : 'first'})`,
    );
  }

  private buildAssignments(source: string): string {
    return this.updatedColumns.map((name) => `${name} = ${source}.${name}`).join(', ');
  }
}

function buildComparison({ name, collation, equals, nullsAreEqual }: KeyColumn): string {
  const isEqual = `existing.${name} ${equals} staged.${name}${collation}`;
  return nullsAreEqual ? `(${isEqual} or (existing.${name} is null and staged.${name} is null))` : isEqual;
}

/**
 * Whether a row that has only the `loadedNames` columns may violate a constraint. ON CONFLICT checks such a row before
 * it looks for the key, and so would reject an update that is valid.
 */
async function constrainsOtherColumns(
  session: Session,
  table: string,
  loadedNames: readonly string[],
): Promise<boolean> {
  const result = await session.queryValue(
    `select exists (
       select from pg_attribute join pg_type on pg_type.oid = atttypid
       where attrelid = ${buildOid(table)} and attnum > 0 and attname::text <> all (${buildTextArray(loadedNames)})
         and (((attnotnull or typtype = 'd') and not atthasdef and attidentity = '') or row_security_active(attrelid)
              or exists (select from pg_constraint where conrelid = attrelid and contype = 'c' and attnum = any (conkey))))`,
  );
  return result === 't';
}
