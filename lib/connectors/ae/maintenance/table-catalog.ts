import type { Lease } from '../load/lease.js';
import type { PartitionSet } from '../warehouse.js';

/** What `ae-table` needs of a warehouse, beyond what a load needs. Each drop requires a claim on the table. */
export interface TableCatalog {
  /** The sorted names of the custom tables. */
  listTables(): Promise<string[]>;
  /** Reads no data file. */
  listPartitions(table: string): Promise<string[]>;
  dropPartitions(set: PartitionSet, lease: Lease): Promise<void>;
  dropTable(table: string, lease: Lease): Promise<void>;
}
