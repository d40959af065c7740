import type { ConversionOptions } from '../../../records/convert/transforms.js';
import type { ClaimOptions } from './claim.js';
import type { ColumnOptions } from './columns.js';
import type { PartitionRule } from './partition-by.js';

/** Exactly one of `partition` and `partitionBy` is set. */
export interface LoadOptions extends ClaimOptions, ColumnOptions {
  partitionBy?: PartitionRule;
  mode: 'append' | 'overwrite' | 'upsert';
  /** The names of the columns by which an upsert merges. */
  keys: readonly string[];
  comment: string | undefined;
  conversionOptions: ConversionOptions;
  /** The schema of custom tables, quoted and qualified. */
  qualifiedSchema: string;
  /** The warehouse and schema, as the summary names them. */
  warehouseLabel: string;
  /** The command line that recovers an interrupted load. */
  finishCommand: string;
}
