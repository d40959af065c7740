/** Chooses how a cluster takes the rows of one load, and what follows from that for publishing them. */
import type { TableFormat } from '../ddl.js';
import { filterPartitions, getPartitionSet } from '../staged-load.js';
import type { StagingRoot } from '../staging/files.js';
import type { TableDefinition } from '../table.js';
import type { FileMove, StagedLoad, StagingRequest, StagingWriter } from '../warehouse.js';
import type { ThrottleOptions } from './coordinator-throttle.js';
import { getColumnSignature, getMovedFileSuffix } from './file-route/hive-files.js';
import { isPlainParquet, MovePlanner, queryFilePaths } from './file-route/move-planner.js';
import type { ParquetStaging } from './file-route/parquet-staging.js';
import { RoutedWriter } from './file-route/routed-writer.js';
import type { StorageAccess } from './file-route/storage-access.js';
import { openFileStaging } from './file-staging.js';
import { openLiteralStaging } from './literal-staging.js';
import type { Publisher } from './publisher.js';
import type { Schema } from './schema.js';
import { mayShiftInParquet, selectTableFormat } from './table-format.js';
import { readTableProperties } from './table-properties.js';
import { checkTimestampsStorable } from './timestamp-check.js';

export interface RouteOptions extends ThrottleOptions {
  route?: 'auto' | 'files' | 'sql';
  /** The location of `--stage`. */
  stagingRoot: StagingRoot | undefined;
  storageAccess: StorageAccess;
}

export class LoadRoute {
  private routedWriter: RoutedWriter | undefined;
  private createdTable: string | undefined;

  constructor(
    private readonly schema: Schema,
    private readonly publisher: Publisher,
    private readonly options: RouteOptions,
  ) {}

  async openStaging(request: StagingRequest): Promise<StagingWriter> {
    const { schema, options } = this;
    const { runName, targets } = request;
    const openLiterals = (): Promise<StagingWriter> =>
      openLiteralStaging(schema, runName, targets, { ...options, canAppend: this.canAppend });
    if (options.route === 'sql') return openLiterals();
    if (options.stagingRoot) return openFileStaging(schema, options.stagingRoot, runName, targets);
    return (this.routedWriter = new RoutedWriter(schema, options.storageAccess, request, openLiterals));
  }

  /** Returns the format of a table that this load is about to create. */
  prepareNewTable(table: TableDefinition): TableFormat {
    this.createdTable = table.name;
    return selectTableFormat(table.columns, this.schema.client, this.getMovableStaging(table) !== undefined);
  }

  predictTableFormat({ columns }: TableDefinition, mayMove: boolean): TableFormat {
    const { route, stagingRoot } = this.options;
    return selectTableFormat(
      columns,
      this.schema.client,
      mayMove && route !== 'sql' && !stagingRoot && this.allowsMoves,
    );
  }

  /** Also fails if an INSERT would change a value in a partition that gets no move. */
  async prepareMoves(load: StagedLoad, table: TableDefinition, mode: 'append' | 'overwrite'): Promise<FileMove[]> {
    const { schema } = this;
    const filled = filterPartitions(load, (partition) => load.rowCounts.get(partition)! > 0);
    const staging = load.kind === 'parquet' ? this.getMovableStaging(table) : undefined;
    const mayShift = load.columns.some((column) => mayShiftInParquet(column, schema.client));
    if (filled.rowCounts.size === 0 || !(staging || mayShift)) return [];

    const set = getPartitionSet(filled);
    const [properties, serverPaths] = await Promise.all([
      readTableProperties(schema, table.name),
      staging && queryFilePaths(schema, set),
    ]);
    const planner = staging && new MovePlanner(schema, staging, table, mode, this.createdTable === table.name);
    const moves =
      planner && isPlainParquet(table.name, properties) ? await planner.planMoves(set.partitions, serverPaths!) : [];
    const inserted = filterPartitions(filled, (partition) => !moves.some((move) => move.partition === partition));
    const mayBeParquet = !properties || properties.get('format') === 'PARQUET';
    if (mayShift && mayBeParquet && inserted.rowCounts.size > 0) await checkTimestampsStorable(schema, inserted);
    return moves;
  }

  /** If another run dropped the staging table `name` as expired, this one may have created its directory again. */
  async removeOrphanedFiles(name: string): Promise<void> {
    const staging = this.routedWriter?.parquet;
    if (staging?.staging === name) await staging.storage.removeDirectory(staging.directory);
  }

  async removeAppendedFiles(load: StagedLoad): Promise<void> {
    const suffix = getMovedFileSuffix(load.staging);
    const serverPaths = await queryFilePaths(this.schema, getPartitionSet(load));
    const paths = [...serverPaths.values()].flat().filter((path) => path.endsWith(suffix));
    if (paths.length > 0) await (await this.options.storageAccess.open(paths[0])).remove(paths);
  }

  private get canAppend(): boolean {
    return this.publisher.insertBehavior === 'APPEND';
  }

  /**
   * Presto cannot drop a partition's statistics, and may answer queries from them. A move would also bypass the setting
   * that makes partitions immutable.
   */
  private get allowsMoves(): boolean {
    return !this.schema.client.isPresto && this.canAppend;
  }

  /** The staged files, if they are valid files of a Parquet table with this definition. */
  private getMovableStaging({ columns }: TableDefinition): ParquetStaging | undefined {
    const staging = this.routedWriter?.parquet;
    if (!staging || staging.hasTextFiles || !this.allowsMoves) return undefined;
    return getColumnSignature(staging.layout.columns.typed) === getColumnSignature(columns) ? staging : undefined;
  }
}
