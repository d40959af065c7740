import type { RequestBody } from '../../../util/http-client.js';
import { quoteIdentifier, quoteLiteral } from '../sql.js';
import type { ClusterClient, RunOptions, StatementResult } from './client.js';
import { QueryError } from './errors.js';

const NOT_FOUND_ERRORS = ['TABLE_NOT_FOUND', 'SCHEMA_NOT_FOUND'];

export type WriteOptions = Omit<RunOptions, 'isRepeatable'>;

/** Runs statements on the schema of custom tables. The method determines whether a statement may be retried. */
export class Schema {
  readonly client: ClusterClient;
  readonly name: string;

  constructor(client: ClusterClient, name: string) {
    this.client = client;
    this.name = name;
  }

  qualifyName(table: string): string {
    return quoteIdentifier(this.client.settings.catalog, this.name, table);
  }

  /** Runs a query, or any idempotent statement. */
  async queryRows(sql: string): Promise<StatementResult['rows']> {
    return (await this.client.run(sql, { isRepeatable: true })).rows;
  }

  async queryNumber(sql: string): Promise<number> {
    return Number((await this.queryRows(sql))[0][0]);
  }

  /** Runs a statement that must not be repeated, and returns the number of rows that it wrote. */
  async executeWrite(sql: RequestBody, options?: WriteOptions): Promise<number> {
    return (await this.client.run(sql, { ...options, isRepeatable: false })).updateCount;
  }

  /** `definition` is the SQL that follows the table's name. */
  async createTable(table: string, definition: string): Promise<void> {
    try {
      await this.queryRows(`CREATE TABLE IF NOT EXISTS ${this.qualifyName(table)} ${definition}`);
    } catch (error) {
      // If the check itself fails, the original error is reported without advice.
      if (error instanceof QueryError && !(await this.hasSchema().catch(() => true))) {
        error.message += `; create the schema ${this.name}, or name another with --table-schema`;
      }
      throw error;
    }
  }

  async dropTable(table: string): Promise<void> {
    // IF EXISTS does not cover a table that another run drops concurrently.
    await this.queryRowsIfExists(table, `DROP TABLE IF EXISTS ${this.qualifyName(table)}`);
  }

  /** Runs a repeatable statement on `table`. Returns `undefined` if the table or its schema does not exist. */
  async queryRowsIfExists(table: string, sql: string): Promise<StatementResult['rows'] | undefined> {
    try {
      return await this.queryRows(sql);
    } catch (error) {
      // The catalog hides a table from a user who is denied access to it, so that error is final.
      if (!(error instanceof QueryError) || error.errorName === 'PERMISSION_DENIED') throw error;
      if (NOT_FOUND_ERRORS.includes(error.errorName)) return undefined;
      // Presto reports a missing table as SYNTAX_ERROR. If it is listed now, another run may have just created it.
      return (await this.hasTable(table)) ? this.queryRows(sql) : undefined;
    }
  }

  private hasTable(table: string): Promise<boolean> {
    return this.isListed('tables', `table_schema = ${quoteLiteral(this.name)} AND table_name = ${quoteLiteral(table)}`);
  }

  hasSchema(): Promise<boolean> {
    return this.isListed('schemata', `schema_name = ${quoteLiteral(this.name)}`);
  }

  private async isListed(view: string, condition: string): Promise<boolean> {
    const from = quoteIdentifier(this.client.settings.catalog, 'information_schema', view);
    return (await this.queryNumber(`SELECT count(*) FROM ${from} WHERE ${condition}`)) > 0;
  }
}
