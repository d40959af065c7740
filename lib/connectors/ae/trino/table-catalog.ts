import { CommandError } from '../../../util/errors.js';
import type { Lease } from '../load/lease.js';
import type { TableCatalog } from '../maintenance/table-catalog.js';
import { quoteIdentifier, quoteLiteral } from '../sql.js';
import { PARTITION_COLUMN } from '../table.js';
import { type PartitionSet, WriteRejectedError } from '../warehouse.js';
import type { Publisher } from './publisher.js';
import type { Schema } from './schema.js';
import { readTableParameters } from './table-properties.js';

export class ClusterTableCatalog implements TableCatalog {
  constructor(
    private readonly schema: Schema,
    private readonly publisher: Publisher,
  ) {}

  async listTables(): Promise<string[]> {
    const { schema } = this;
    if (!(await schema.hasSchema())) {
      throw new CommandError(
        `the schema ${schema.client.settings.catalog}.${schema.name} does not exist; name another with --table-schema`,
      );
    }
    const rows = await schema.queryRows(
      `SELECT table_name FROM ${quoteIdentifier(schema.client.settings.catalog, 'information_schema', 'columns')} ` +
        `WHERE table_schema = ${quoteLiteral(schema.name)} AND extra_info = 'partition key' GROUP BY 1 ` +
        `HAVING every(column_name = ${quoteLiteral(PARTITION_COLUMN)} AND data_type = 'varchar') ORDER BY 1`,
    );
    return rows.map(([name]) => name!);
  }

  async listPartitions(table: string): Promise<string[]> {
    const rows = await this.schema.queryRows(`SELECT * FROM ${this.schema.qualifyName(`${table}$partitions`)}`);
    // Another writer may have created Hive's null partition, which no value names.
    return rows.flatMap(([partition]) => partition ?? []);
  }

  async dropPartitions(set: PartitionSet, lease: Lease): Promise<void> {
    const { external } = await readTableParameters(this.schema, set.table);
    if (external?.toUpperCase() === 'TRUE') {
      throw new WriteRejectedError(
        `${set.table} is an external table, whose files would stay and reappear with the next load; delete them in their storage`,
      );
    }
    await this.publisher.deleteRows(set, lease.fence);
  }

  /** A DROP cannot carry a deadline. A delayed one is equivalent to a later `ae-table drop`. */
  async dropTable(table: string, lease: Lease): Promise<void> {
    lease.checkClaim();
    await this.schema.executeWrite(`DROP TABLE ${this.schema.qualifyName(table)}`);
  }
}
