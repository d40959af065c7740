/** The embedded warehouse: Hive-partitioned Parquet in a directory, which DuckDB queries. */
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { LocalStorage } from '../../../storage/local/local-storage.js';
import { type Storage, writeFile } from '../../../storage/storage.js';
import { CommandError } from '../../../util/errors.js';
import { buildStagingTable, parseStagingName } from '../staging/kind.js';
import { PARTITION_COLUMN, type TableDefinition, TEMP_TABLE_PREFIX } from '../table.js';
import type { SqlColumn } from '../types.js';
import type {
  FileMove,
  PartitionSet,
  QueryResult,
  RowCounts,
  StagedLoad,
  StagingRequest,
  StagingWriter,
  Warehouse,
  WarehouseSettings,
} from '../warehouse.js';
import { appendColumnLine, readDefinition, writeDefinition } from './definition.js';
import {
  type DataFile,
  getAppendedFileName,
  getPartitionDirectory,
  listDataFiles,
  listDirectory,
} from './file-layout.js';
import { prepareMove } from './publish.js';
import { LocalQueryReader } from './query-reader.js';
import { countFileRows } from './row-counts.js';
import { Snapshot } from './snapshot.js';
import { LocalStaging, TIME_DIGITS } from './staging.js';
import { LocalTableCatalog } from './table-catalog.js';

/** The rest of a staging table's name starts with the time of its run, so appended files sort in the order of loading. */
const getLoadId = ({ staging }: StagedLoad): string =>
  staging.slice(TEMP_TABLE_PREFIX.length).split('_').slice(2, 4).join('_');

export class LocalWarehouse implements Warehouse {
  readonly owner = randomBytes(6).toString('hex');
  readonly timeDigits = TIME_DIGITS;
  readonly tableCatalog: LocalTableCatalog;
  private readonly schemaDirectory: string;
  private readonly storage: Storage;
  private readonly queryReader: LocalQueryReader;
  private readonly staging: LocalStaging;

  constructor(root: string, tableSchema: string, settings: WarehouseSettings) {
    this.schemaDirectory = resolve(root, tableSchema);
    this.tableCatalog = new LocalTableCatalog(this.schemaDirectory);
    this.storage = new LocalStorage(settings.signal);
    this.queryReader = new LocalQueryReader(root, settings);
    this.staging = new LocalStaging(this.storage, this.schemaDirectory, this.queryReader, settings);
  }

  read(sql: string): Promise<QueryResult> {
    return this.queryReader.read(sql);
  }

  prepareSession(): Promise<void> {
    return Promise.resolve();
  }

  checkPrivileges(): Promise<void> {
    return Promise.resolve();
  }

  describeTable(table: string): Promise<TableDefinition | undefined> {
    return readDefinition(this.schemaDirectory, table);
  }

  getStorageFormat(): Promise<undefined> {
    return Promise.resolve(undefined);
  }

  createTable(table: TableDefinition): Promise<void> {
    return writeDefinition(this.storage, this.schemaDirectory, table);
  }

  addColumn(table: string, column: SqlColumn): Promise<void> {
    return appendColumnLine(this.schemaDirectory, table, column);
  }

  /** Existing files keep their type, and queries convert their values. */
  async widenColumn(table: string, column: SqlColumn): Promise<void> {
    const { columns } = await this.getDefinition(table);
    const previousType = columns.find(({ name }) => name === column.name)?.type;
    await appendColumnLine(this.schemaDirectory, table, { ...column, previousType });
  }

  async countRows({ table, partitions }: PartitionSet): Promise<RowCounts> {
    const rowCounts = new Map<string, number>();
    for (const partition of partitions) {
      // `ae-table partitions` counts without a claim.
      using snapshot = new Snapshot();
      rowCounts.set(
        partition,
        await countFileRows(snapshot.addPartition(join(this.schemaDirectory, table), partition)),
      );
      snapshot.checkUnchanged();
    }
    return rowCounts;
  }

  async buildPartitionQuery({ table, partitions }: PartitionSet): Promise<string> {
    const files = partitions.flatMap((partition) => listDataFiles(join(this.schemaDirectory, table), partition));
    return this.queryReader.buildFileQuery((await this.getDefinition(table)).columns, files);
  }

  listTempTables(): Promise<{ names: string[]; nowMs: number }> {
    return Promise.try(() => ({
      nowMs: Date.now(),
      names: listDirectory(this.schemaDirectory).filter((name) => name.startsWith(TEMP_TABLE_PREFIX)),
    }));
  }

  createMarkerTable(name: string, text = ''): Promise<void> {
    return writeFile(this.storage, join(this.schemaDirectory, name), Buffer.from(text), { isTemporary: text === '' });
  }

  readMarkerTable(name: string): Promise<string> {
    return readFile(join(this.schemaDirectory, name), 'utf8');
  }

  dropTempTable(name: string): Promise<void> {
    const path = join(this.schemaDirectory, name);
    return parseStagingName(name) ? this.storage.removeDirectory(`${path}/`) : this.storage.remove([path]);
  }

  /** Every write is a move, which dropping its staging table stops. */
  stopWrites(): Promise<void> {
    return Promise.resolve();
  }

  openStaging({ runName, columns }: StagingRequest): Promise<StagingWriter> {
    const table = buildStagingTable(runName, 'parquet');
    return Promise.resolve({
      table,
      writeBatches: (batches) => this.staging.writeBatches(table.staging, columns, batches),
      waitForWrites: () => Promise.resolve(),
    });
  }

  stageQuery(staging: string, select: string, columns: readonly SqlColumn[]): Promise<number> {
    return this.staging.writeQuery(staging, columns, select);
  }

  async countStaged(load: StagedLoad): Promise<RowCounts> {
    const rowCounts = new Map<string, number>();
    for (const file of await this.staging.listFiles(load)) rowCounts.set(file.partition, await countFileRows([file]));
    return rowCounts;
  }

  async buildStagedQuery(load: StagedLoad): Promise<string> {
    const columns = load.columns.filter(({ name }) => name !== PARTITION_COLUMN);
    return this.queryReader.buildFileQuery(columns, await this.listFilesToPublish(load));
  }

  async prepareMoves(load: StagedLoad, _table: TableDefinition, mode: 'append' | 'overwrite'): Promise<FileMove[]> {
    const options = {
      storage: this.storage,
      tableDirectory: join(this.schemaDirectory, load.table),
      loadId: getLoadId(load),
      mode,
      mayRollBack: load.rowCounts.size > 1,
    };
    const files = await this.listFilesToPublish(load);
    if (files.length < load.rowCounts.size) throw new CommandError(`the staged files in ${load.staging} were removed`);
    return Array.fromAsync(files, (file) => prepareMove(file, options));
  }

  removeAppendedFiles(load: StagedLoad): Promise<void> {
    const tableDirectory = join(this.schemaDirectory, load.table);
    const paths = Array.from(load.rowCounts.keys(), (partition) =>
      join(getPartitionDirectory(tableDirectory, partition), getAppendedFileName(getLoadId(load))),
    );
    return this.storage.remove(paths.filter(existsSync));
  }

  /** Cleaning up here needs no statement, so an abort does not stop it. */
  startCleanupDeadline(): void {
    return;
  }

  private async getDefinition(table: string): Promise<TableDefinition> {
    const definition = await this.describeTable(table);
    if (!definition) throw new CommandError(`table ${table} was dropped during the load`);
    return definition;
  }

  private async listFilesToPublish(load: StagedLoad): Promise<DataFile[]> {
    return (await this.staging.listFiles(load)).filter(({ partition }) => load.rowCounts.has(partition));
  }
}
