/** Stages rows as Parquet if the probe succeeds, and otherwise as SQL literals. */
import { markPromiseAsHandled } from 'node:util';
import type { Batch } from '../../../../records/batch.js';
import { CommandError } from '../../../../util/errors.js';
import { logVerbose } from '../../../../util/log.js';
import { buildStagingTable, type StagingTable } from '../../staging/kind.js';
import { ReplayableBatches } from '../../staging/replayable-batches.js';
import type { RowCounts, StagedLoad, StagingRequest, StagingWriter } from '../../warehouse.js';
import type { Schema } from '../schema.js';
import { countStaged } from '../staging.js';
import { encodeStagedFiles } from './encode-files.js';
import { buildStagingLayout, type StagingLayout } from './layout.js';
import { getPaddingBytes } from './padding.js';
import { ParquetStaging } from './parquet-staging.js';
import { ProbeError, probeStorage } from './probe.js';
import type { StorageAccess } from './storage-access.js';

/** From this size on, a load is noticeably slower as SQL. */
const LARGE_LOAD_BYTES = 8 * 1024 * 1024;

interface Fallback {
  writer: StagingWriter;
  reason: string;
}

function takesTypedFiles(route: ParquetStaging | Fallback): route is ParquetStaging {
  return route instanceof ParquetStaging && route.probe.readsTimestamps;
}

export class RoutedWriter implements StagingWriter {
  table: StagingTable | undefined;
  /** Set once the probe has succeeded. */
  parquet: ParquetStaging | undefined;
  private readonly layout: StagingLayout;
  private readonly route: Promise<ParquetStaging | Fallback>;

  /** Starts the probe. */
  constructor(
    private readonly schema: Schema,
    private readonly access: StorageAccess,
    private readonly request: StagingRequest,
    openFallback: () => Promise<StagingWriter>,
  ) {
    this.layout = buildStagingLayout(request, schema.client);
    this.route = this.selectRoute(request.runName, openFallback);
    markPromiseAsHandled(this.route);
  }

  /** Encodes typed files while the probe runs, and starts again if it rules them out. */
  async writeBatches(batches: AsyncIterable<Batch>): Promise<number> {
    using input = new ReplayableBatches(batches);
    const confirmation = this.route.then((route) => {
      if (takesTypedFiles(route)) return route;
      throw new Error('the probe has ruled out typed files');
    });
    markPromiseAsHandled(confirmation);
    try {
      return await this.writeFiles(input.recordUntil(confirmation), confirmation, true);
    } catch (error) {
      if (takesTypedFiles(await this.route)) throw error;
    }
    const route = await this.route;
    if (route instanceof ParquetStaging) return await this.writeFiles(input.replay(), Promise.resolve(route), false);
    return await route.writer.writeBatches(this.warnIfLarge(input.replay(), route.reason));
  }

  verifyRows(load: StagedLoad): Promise<RowCounts> {
    return this.parquet?.verifyRows(load) ?? countStaged(this.schema, load);
  }

  async waitForWrites(): Promise<void> {
    const route = await this.route.catch(() => undefined);
    if (route && !(route instanceof ParquetStaging)) await route.writer.waitForWrites();
  }

  private async selectRoute(
    runName: string,
    openFallback: () => Promise<StagingWriter>,
  ): Promise<ParquetStaging | Fallback> {
    const { schema, access, layout } = this;
    const { staging } = (this.table = buildStagingTable(runName, 'parquet'));
    try {
      const probe = await probeStorage(schema, access, staging, layout);
      this.parquet = new ParquetStaging(schema, await access.open(probe.probePath), staging, layout, probe);
      logVerbose(`taking the file route, through ${this.parquet.directory}`);
      return this.parquet;
    } catch (cause) {
      if (!(cause instanceof ProbeError)) throw cause;
      if (access.isRequired) throw new CommandError(`--route files: ${cause.message}`, { cause });
      logVerbose(`taking the SQL route: ${cause.message}`);
      await schema.dropTable(staging);
      const writer = await openFallback();
      this.table = writer.table;
      return { writer, reason: cause.message };
    }
  }

  /** No file is created, and so no row is sent, before `staging` resolves. */
  private async writeFiles(
    batches: AsyncIterable<Batch>,
    staging: Promise<ParquetStaging>,
    allowsTypedFiles: boolean,
  ): Promise<number> {
    const { table, partition: onlyPartition, isOverwrite } = this.request;
    const files = await encodeStagedFiles(batches, this.layout, this.schema.client, {
      allowsTypedFiles,
      createFile: async (kind, partition) => (await staging).createFile(kind, partition),
      getPaddingBytes: async (partition, sizeBytes) =>
        isOverwrite ? getPaddingBytes(await staging, table.name, (partition ?? onlyPartition)!, sizeBytes) : 0,
    });
    return (await staging).finishFiles(files);
  }

  private async *warnIfLarge(batches: AsyncIterable<Batch>, reason: string): AsyncGenerator<Batch> {
    let totalBytes = 0;
    for await (const batch of batches) {
      if (totalBytes < LARGE_LOAD_BYTES && (totalBytes += batch.length) >= LARGE_LOAD_BYTES) {
        this.access.context.warn(`sending the rows as SQL, which is slower than as files: ${reason}`);
      }
      yield batch;
    }
  }
}
