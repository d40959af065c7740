/** Where a database writer loads an increment. The state records it, for the next run to compare with its own. */
export interface Destination {
  table: string;
  partition?: string;
  /** The rule that derives each row's partition, as `COLUMN[:PATTERN]`. */
  partitionBy?: string;
}

export function describeDestination(destination: Destination | undefined): string {
  if (!destination) return 'a file';
  const { table, partition, partitionBy } = destination;
  if (partitionBy !== undefined) return `table ${table}, partitioned by ${partitionBy}`;
  return partition === undefined ? `table ${table}` : `table ${table}, partition ${partition}`;
}
