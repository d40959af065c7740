/** Custom tables in the Hive catalog of Trino or Presto. */
import { CommandError } from '../../../util/errors.js';
import { CLEANUP_TIMEOUT_MS } from '../../../util/limits.js';
import {
  buildAddColumn,
  buildTableClauses,
  buildWidenColumn,
  parseAppidComment,
  parseTimeZoneComment,
  type TableFormat,
} from '../ddl.js';
import { quoteIdentifier, quoteLiteral } from '../sql.js';
import { getStagingDirectory } from '../staging/files.js';
import { parseStagingName } from '../staging/kind.js';
import type { StorageFormat } from '../storage-format.js';
import { PARTITION_COLUMN, QUOTED_PARTITION_COLUMN, type TableDefinition, TEMP_TABLE_PREFIX } from '../table.js';
import { normalizeType, type SqlColumn } from '../types.js';
import type {
  FileMove,
  PartitionSet,
  QueryResult,
  RowCounts,
  StagedLoad,
  StagingRequest,
  StagingWriter,
  Warehouse,
} from '../warehouse.js';
import type { ClusterClient } from './client.js';
import { getStorageId } from './file-staging.js';
import { buildPartitionRows, countRows } from './inspect.js';
import { LoadRoute, type RouteOptions } from './load-route.js';
import { Publisher } from './publisher.js';
import { Schema } from './schema.js';
import { canChangeColumnTypes, checkDropPrivilege, selectInsertBehavior } from './session-checks.js';
import { buildStagedQuery, countStaged } from './staging.js';
import { ClusterTableCatalog } from './table-catalog.js';
import { checkNameWritable } from './table-format.js';
import { readStorageFormat } from './table-properties.js';
import { WriteTracker } from './write-tracker.js';

export class ClusterWarehouse implements Warehouse {
  readonly owner: string;
  readonly sqlPublisher: Publisher;
  readonly tableCatalog: ClusterTableCatalog;
  private readonly schema: Schema;
  private readonly writeTracker: WriteTracker;
  private readonly route: LoadRoute;
  private isCleaningUp = false;

  constructor(
    private readonly client: ClusterClient,
    schema: string,
    private readonly options: RouteOptions,
  ) {
    this.owner = client.owner;
    this.schema = new Schema(client, schema);
    this.writeTracker = new WriteTracker(this.schema);
    this.sqlPublisher = new Publisher(this.schema, this.writeTracker);
    this.tableCatalog = new ClusterTableCatalog(this.schema, this.sqlPublisher);
    this.route = new LoadRoute(this.schema, this.sqlPublisher, options);
  }

  get timeDigits(): number {
    return this.client.timeDigits;
  }

  read(sql: string): Promise<QueryResult> {
    return this.client.read(sql);
  }

  async prepareSession(): Promise<void> {
    this.sqlPublisher.insertBehavior = await selectInsertBehavior(this.schema);
  }

  checkPrivileges(): Promise<void> {
    return checkDropPrivilege(this.schema);
  }

  async describeTable(name: string): Promise<TableDefinition | undefined> {
    const rows = await this.schema.queryRowsIfExists(name, `SHOW COLUMNS FROM ${this.schema.qualifyName(name)}`);
    if (!rows) return undefined;
    const allColumns = rows.map(([column, type, extra, comment]) => ({
      name: column!,
      type: normalizeType(type!),
      extra,
      comment,
    }));
    const partitionKeys = allColumns.filter(({ extra }) => extra === 'partition key');
    if (
      partitionKeys.length !== 1 ||
      partitionKeys[0].name !== PARTITION_COLUMN ||
      partitionKeys[0].type !== 'varchar'
    ) {
      throw new CommandError(
        `${name} is not a custom table: expected a varchar ${QUOTED_PARTITION_COLUMN} as its only partition key; use another name`,
      );
    }
    return {
      name,
      appid: parseAppidComment(partitionKeys[0].comment),
      columns: allColumns
        .filter((column) => column !== partitionKeys[0])
        .map(({ name, type, comment }) => ({ name, type, timeZone: parseTimeZoneComment(comment) })),
    };
  }

  getStorageFormat(table: string): Promise<StorageFormat | undefined> {
    return readStorageFormat(this.schema, table);
  }

  createTable(table: TableDefinition): Promise<void> {
    return this.schema.createTable(
      table.name,
      buildTableClauses(table, this.timeDigits, this.route.prepareNewTable(table)),
    );
  }

  predictTableFormat(table: TableDefinition, mayMove: boolean): TableFormat {
    return this.route.predictTableFormat(table, mayMove);
  }

  async addColumn(table: string, column: SqlColumn): Promise<void> {
    await checkNameWritable(this.schema, table, column.name);
    await this.schema.executeWrite(buildAddColumn(this.schema.qualifyName(table), column, this.timeDigits));
  }

  canWidenColumns(table: TableDefinition): Promise<boolean> {
    return canChangeColumnTypes(this.schema, table);
  }

  async widenColumn(table: string, column: SqlColumn): Promise<void> {
    await this.schema.executeWrite(buildWidenColumn(this.schema.qualifyName(table), column));
  }

  countRows(set: PartitionSet): Promise<RowCounts> {
    return countRows(this.schema, set);
  }

  buildPartitionQuery(set: PartitionSet): Promise<string> {
    return Promise.resolve(`SELECT * FROM ${buildPartitionRows(this.schema, set)}`);
  }

  async listTempTables(): Promise<{ names: string[]; nowMs: number }> {
    const tables = quoteIdentifier(this.client.settings.catalog, 'information_schema', 'tables');
    // Aggregating the names into one row would double the time that the server takes.
    const rows = await this.schema.queryRows(
      `SELECT to_unixtime(now()), table_name FROM ${tables} WHERE table_schema = ${quoteLiteral(this.schema.name)}`,
    );
    const nowSeconds = rows[0]?.[0] ?? (await this.schema.queryNumber('SELECT to_unixtime(now())'));
    const names = rows.map(([, name]) => name!).filter((name) => name.startsWith(TEMP_TABLE_PREFIX));
    return { names, nowMs: 1000 * Number(nowSeconds) };
  }

  createMarkerTable(name: string, text?: string): Promise<void> {
    const content = text === undefined ? '(note varchar)' : `AS SELECT CAST(${quoteLiteral(text)} AS varchar) AS note`;
    return this.schema.createTable(name, content);
  }

  async readMarkerTable(name: string): Promise<string> {
    return (await this.schema.queryRows(`SELECT max(note) FROM ${this.schema.qualifyName(name)}`))[0][0] ?? '';
  }

  async dropTempTable(name: string): Promise<void> {
    const { stagingRoot } = this.options;
    const staging = parseStagingName(name);
    if (staging?.kind === 'files') {
      if (!stagingRoot || staging.storageId !== getStorageId(stagingRoot)) return;
      await stagingRoot.storage.removeDirectory(getStagingDirectory(stagingRoot, name));
    }
    await this.schema.dropTable(name);
    if (this.isCleaningUp) await this.route.removeOrphanedFiles(name);
  }

  stopWrites(owner: string, transactions: readonly string[] = []): Promise<void> {
    return this.writeTracker.stopWrites(owner, transactions);
  }

  openStaging(request: StagingRequest): Promise<StagingWriter> {
    return this.route.openStaging(request);
  }

  stageQuery(staging: string, select: string): Promise<number> {
    return this.schema.executeWrite(
      `CREATE TABLE ${this.schema.qualifyName(staging)} WITH (format = 'ORC') AS ${select}`,
    );
  }

  countStaged(load: StagedLoad): Promise<RowCounts> {
    return countStaged(this.schema, load);
  }

  buildStagedQuery(load: StagedLoad): Promise<string> {
    return Promise.resolve(buildStagedQuery(this.schema, load));
  }

  prepareMoves(load: StagedLoad, table: TableDefinition, mode: 'append' | 'overwrite'): Promise<FileMove[]> {
    return this.route.prepareMoves(load, table, mode);
  }

  removeAppendedFiles(load: StagedLoad): Promise<void> {
    return this.route.removeAppendedFiles(load);
  }

  startCleanupDeadline(): void {
    this.isCleaningUp = true;
    this.client.signal = AbortSignal.timeout(CLEANUP_TIMEOUT_MS);
  }
}
