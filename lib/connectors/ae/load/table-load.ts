/** One load, on any warehouse: stage, check, claim, publish, verify. */
import { markPromiseAsHandled } from 'node:util';
import type { Sink } from '../../../pipeline/sink.js';
import type { Batch } from '../../../records/batch.js';
import type { Column } from '../../../records/columns.js';
import type { TargetColumn } from '../../../records/convert/transforms.js';
import type { SchemaDrift } from '../../../records/counters.js';
import { getErrorMessage } from '../../../util/errors.js';
import { getPartitionSet, sumRowCounts } from '../staged-load.js';
import { buildStagingTable, type StagingTable } from '../staging/kind.js';
import type { TableDefinition } from '../table.js';
import type { RowCounts, StagedLoad, StagingWriter, Warehouse } from '../warehouse.js';
import { appendRows, checkInsertPartitionCount } from './append.js';
import { checkAppendAllowed, supersedeConflicts, waitForClaim } from './claim.js';
import { Lease } from './lease.js';
import type { LoadOptions } from './options.js';
import { checkStagedRowCounts, type PublishContext } from './outcome.js';
import { LoadPlan } from './plan.js';
import { recoverClaimedScope, recoverTable } from './recover.js';
import { replaceRows } from './replace.js';
import { stageInTableTypes, stageMergedRows } from './restage.js';
import { getScopeKey, listRuns, type LoadRun } from './runs.js';
import { PartialOverwriteError } from './sql-overwrite.js';
import { createOrChangeTable } from './table-changes.js';

/** What a load finds once it has its claim. */
interface Claim {
  otherRuns: LoadRun[];
  table: TableDefinition | undefined;
}

export class TableLoad implements Sink {
  readonly replaces: boolean;
  readonly createsTable: boolean;
  readonly emptyInputRemedy: string | undefined;
  readonly targets: TargetColumn[];
  readonly sourceIndexes: number[];
  private writer: StagingWriter | undefined;
  /** The names of the staging tables that this load is responsible for dropping. */
  private stagingNames: string[] = [];
  private staged: { load: StagedLoad; claim: Claim } | undefined;
  private schemaDrift: SchemaDrift = {};
  private isCommitted = false;

  private constructor(
    private readonly context: PublishContext,
    private readonly options: LoadOptions,
    readonly plan: LoadPlan,
  ) {
    this.replaces = plan.replaces;
    this.createsTable = !plan.existingTable;
    this.emptyInputRemedy = plan.emptyInputRemedy;
    this.targets = plan.targets;
    this.sourceIndexes = plan.sourceIndexes;
  }

  /** Fails if `streamColumns` do not match the table. Recovers or cleans up what earlier runs left. */
  static async open(warehouse: Warehouse, streamColumns: Column[], options: LoadOptions): Promise<TableLoad> {
    const { partition, mode, leaseSeconds, warn } = options;
    await warehouse.prepareSession();
    const [plan, listing] = await Promise.all([
      LoadPlan.create(warehouse, streamColumns, options),
      listRuns(warehouse),
      warehouse.checkPrivileges(),
    ]);
    const conflicts = await recoverTable(warehouse, listing, options);
    // A conflict within this load's scope is reported under its claim.
    if (partition !== undefined) {
      if (mode !== 'overwrite') checkAppendAllowed(conflicts, [partition]);
      for (const { partitions, message } of conflicts) if (!partitions.includes(partition)) warn(message);
    }
    const lease = new Lease(warehouse, getScopeKey(options), listing, leaseSeconds);
    return new TableLoad({ warehouse, lease, warn }, options, plan);
  }

  get description(): string {
    return this.plan.describeDestination(this.staged?.load.rowCounts);
  }

  readonly validate = (batch: Batch): void => {
    this.plan.validate(batch);
    // Text is published only by INSERT, so that limit is known before the rest of the input is staged.
    const kind = this.writer?.table?.kind;
    if (this.options.mode === 'append' && (kind === 'lines' || kind === 'files')) {
      checkInsertPartitionCount(this.plan.partitioner?.partitionCount ?? 1);
    }
  };

  async stage(batches: AsyncIterable<Batch>): Promise<void> {
    const { plan, targets } = this;
    const { warehouse, lease } = this.context;
    const columns = plan.fields.map(({ column }) => column);
    const writer = await warehouse.openStaging({
      runName: lease.runName,
      table: plan.getWidestTable(),
      partition: this.options.partition,
      isOverwrite: this.replaces,
      columns,
      targets,
    });
    this.writer = writer;
    const rowCount = await writer.writeBatches(batches).finally(() => {
      if (writer.table) this.stagingNames.push(writer.table.staging);
    });
    await this.prepareCommit(this.createStagedLoad(writer.table!, plan.getRowCounts(rowCount)));
  }

  /** Stages the result of `select`, which has the plan's fields, inside the warehouse. `prepareCommit` must follow. */
  async stageQuery(select: string): Promise<{ load: StagedLoad; rowCount: number }> {
    const load = this.createStagedLoad(this.reserveQueryStaging(), new Map());
    const rowCount = await this.context.warehouse.stageQuery(load.staging, select, load.columns);
    return { load: { ...load, rowCounts: this.plan.getRowCounts(rowCount) }, rowCount };
  }

  /** Checks the staged rows and acquires the claim. That precedes `commit`, so that a signal can interrupt the wait. */
  async prepareCommit(load: StagedLoad): Promise<void> {
    const controller = new AbortController();
    const claim = this.acquireClaim(AbortSignal.any([this.options.signal, controller.signal]));
    markPromiseAsHandled(claim);
    try {
      checkStagedRowCounts(load, await (this.writer?.verifyRows?.(load) ?? this.context.warehouse.countStaged(load)));
    } catch (error) {
      controller.abort();
      // The lease cannot be released while the claim is still being written.
      await Promise.allSettled([claim]);
      throw error;
    }
    this.staged = { load, claim: await claim };
  }

  async commit(): Promise<void> {
    const { context, options, plan, replaces } = this;
    const { load, claim } = this.staged!;
    const conflicts = await recoverClaimedScope(context, claim.otherRuns);
    if (!replaces) checkAppendAllowed(conflicts, getPartitionSet(load).partitions);
    await supersedeConflicts(conflicts, (partition) => replaces && load.rowCounts.has(partition), options.warn);
    const { table, changes } = await createOrChangeTable(
      context.warehouse,
      plan.getRequiredTable(),
      claim.table,
      options,
    );
    this.schemaDrift = plan.getSchemaDrift(changes);
    try {
      const hasEffect = replaces ? load.rowCounts.size > 0 : sumRowCounts(load.rowCounts) > 0;
      if (hasEffect) await this.publish(load, table);
    } catch (error) {
      if (error instanceof PartialOverwriteError) this.stagingNames = [];
      throw error;
    }
    this.isCommitted = true;
    await this.dropTempTables().catch((error: unknown) => {
      options.warn(`the load is complete, and a later one will remove its staging: ${getErrorMessage(error)}`);
    });
  }

  getSchemaDrift(): SchemaDrift {
    return this.schemaDrift;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.isCommitted) return;
    await this.writer?.waitForWrites();
    this.context.warehouse.startCleanupDeadline();
    await this.dropTempTables();
  }

  private async acquireClaim(signal: AbortSignal): Promise<Claim> {
    const { warehouse, lease } = this.context;
    const otherRuns = await waitForClaim(lease, { ...this.options, signal });
    // The table may have been created, changed or dropped while the rows were staged.
    return { otherRuns, table: await warehouse.describeTable(this.options.table) };
  }

  private async publish(staged: StagedLoad, table: TableDefinition): Promise<void> {
    const { context } = this;
    const { warehouse } = context;
    const { mode, keys, finishCommand } = this.options;
    const reserveStaging = (): StagingTable => this.reserveQueryStaging('derived');
    if (mode === 'upsert') {
      // Recovery publishes the merged rows only over the files that they were derived from.
      const oldStates = await warehouse.sqlPublisher?.getPartitionStates(getPartitionSet(staged));
      const mergeColumns = { keyNames: keys, keptNames: this.plan.listAbsentNames(table.columns) };
      const merged = await stageMergedRows(warehouse, staged, table, mergeColumns, reserveStaging());
      return replaceRows(context, merged, table, finishCommand, oldStates);
    }
    const load = await stageInTableTypes(warehouse, staged, table, reserveStaging);
    return (mode === 'append' ? appendRows : replaceRows)(context, load, table, finishCommand);
  }

  private reserveQueryStaging(suffix?: string): StagingTable {
    const table = buildStagingTable(this.context.lease.runName, 'query', suffix);
    this.stagingNames.push(table.staging);
    return table;
  }

  private createStagedLoad(stagingTable: StagingTable, rowCounts: RowCounts): StagedLoad {
    const columns = this.plan.fields.map(({ column }) => column);
    return { ...stagingTable, table: this.options.table, columns, rowCounts };
  }

  private async dropTempTables(): Promise<void> {
    const { warehouse, lease } = this.context;
    await Promise.all([...this.stagingNames.map((name) => warehouse.dropTempTable(name)), lease.release()]);
  }
}
