/** `--dry-run`: checks every row as a load would, and prints the load's DDL and effect. It creates no temporary table. */
import { createDryRunSink, formatPlannedRemark, formatPlannedStatement } from '../../../pipeline/dry-run.js';
import type { Sink } from '../../../pipeline/sink.js';
import type { Column } from '../../../records/columns.js';
import { formatCount } from '../../../util/errors.js';
import { buildAddColumn, buildTableClauses, buildWidenColumn } from '../ddl.js';
import { quoteIdentifier } from '../sql.js';
import type { RowCounts, Warehouse } from '../warehouse.js';
import type { LoadOptions } from './options.js';
import { describePartitions } from './outcome.js';
import { LoadPlan } from './plan.js';
import { groupUnfinishedRuns } from './recover.js';
import { listRuns } from './runs.js';
import { findTableChanges, type TableChanges } from './table-changes.js';

export async function openDryRun(
  warehouse: Warehouse,
  streamColumns: Column[],
  options: LoadOptions,
  isFromQuery = false,
): Promise<Sink> {
  const { table, qualifiedSchema } = options;
  await warehouse.prepareSession();
  const [plan, listing] = await Promise.all([LoadPlan.create(warehouse, streamColumns, options), listRuns(warehouse)]);
  const { existingTable, replaces, targets, sourceIndexes, validate, emptyInputRemedy } = plan;
  const { timeDigits } = warehouse;
  const qualifiedTable = `${qualifiedSchema}.${quoteIdentifier(table)}`;
  const findChanges = (): TableChanges =>
    existingTable
      ? findTableChanges(existingTable, plan.getRequiredTable().columns, options)
      : { added: [], widened: [] };

  function listStatements(): string[] {
    if (!existingTable) {
      const definition = plan.getRequiredTable();
      const format = warehouse.predictTableFormat?.(definition, !isFromQuery && options.mode !== 'upsert');
      return [`CREATE TABLE ${qualifiedTable} ${buildTableClauses(definition, timeDigits, format)}`];
    }
    const { added, widened } = findChanges();
    return [
      ...widened.map((column) => buildWidenColumn(qualifiedTable, column)),
      ...added.map((column) => buildAddColumn(qualifiedTable, column, timeDigits)),
    ];
  }

  async function listRemarks(rowCounts: RowCounts): Promise<string[]> {
    const partitions = [...rowCounts.keys()].sort();
    const oldCounts =
      existingTable && partitions.length > 0 ? await warehouse.countRows({ table, partitions }) : undefined;
    const remarks = partitions.map((partition) =>
      describeEffect(partition, oldCounts?.get(partition) ?? 0, rowCounts.get(partition)!, options),
    );
    if (groupUnfinishedRuns(listing, table).size === 0) return remarks;
    return [`${table} has an unfinished load, which may change these counts`, ...remarks];
  }

  const sink = createDryRunSink({
    replaces,
    createsTable: !existingTable,
    emptyInputRemedy,
    targets,
    sourceIndexes,
    validate,
    getSchemaDrift: () => plan.getSchemaDrift(findChanges()),
    planCommit: async (rowCount) => [
      ...listStatements().map(formatPlannedStatement),
      ...(await listRemarks(plan.getRowCounts(rowCount))).map(formatPlannedRemark),
    ],
  });
  return {
    ...sink,
    get description() {
      return plan.describeDestination();
    },
  };
}

function describeEffect(partition: string, oldCount: number, rowCount: number, options: LoadOptions): string {
  const { table, mode, keys } = options;
  const oldRows = `the ${formatCount(oldCount, 'row')} in ${describePartitions({ table, partitions: [partition] })}`;
  const newRows = formatCount(rowCount, 'row');
  if (mode === 'overwrite') return `would replace ${oldRows} with ${newRows}`;
  return mode === 'append'
    ? `would add ${newRows} to ${oldRows}`
    : `would merge ${newRows} by ${keys.join(', ')} into ${oldRows}`;
}
