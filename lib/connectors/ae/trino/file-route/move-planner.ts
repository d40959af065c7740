/** Decides which partitions one move can publish, and prepares them. SQL publishes one that fails any check. */
import { getDirectory, type Storage } from '../../../../storage/storage.js';
import { mapConcurrently } from '../../../../util/concurrency.js';
import { CommandError, getErrorMessage, quoteValue } from '../../../../util/errors.js';
import { logVerbose } from '../../../../util/log.js';
import { quoteIdentifier, quoteLiteral } from '../../sql.js';
import { moveStagedFile } from '../../staging/move-file.js';
import { toStoragePath } from '../../staging/open-storage.js';
import { PARTITION_COLUMN, QUOTED_PARTITION_COLUMN, type TableDefinition } from '../../table.js';
import type { FileMove, PartitionSet } from '../../warehouse.js';
import { buildPartitionRows } from '../inspect.js';
import type { Schema } from '../schema.js';
import { readTableParameters } from '../table-properties.js';
import {
  getColumnSignature,
  getMovedFileName,
  getHivePartitionDirectory,
  listHiveFiles,
  removeChecksumFile,
} from './hive-files.js';
import { needsPadding } from './padding.js';
import type { ParquetStaging } from './parquet-staging.js';
import { hasColumns } from './partition-columns.js';

const CONCURRENCY = 8;
/** Trino limits the arguments of an array constructor. */
const MAX_ARRAY_LENGTH = 250;
/** The properties of a table whose files need more than the right format and directory. */
const SPECIAL_PROPERTIES = ['bucket_count', 'transactional', 'external_location', 'partition_projection_enabled'];

/** `properties` is undefined if the user may not read them. */
export function isPlainParquet(table: string, properties: ReadonlyMap<string, string> | undefined): boolean {
  const isUnset = (name: string): boolean => [undefined, '0', 'false'].includes(properties?.get(name));
  const isPlain = properties?.get('format') === 'PARQUET' && SPECIAL_PROPERTIES.every(isUnset);
  if (!isPlain) logVerbose(`the load is published by SQL: ${table} is not known to be a plain, managed Parquet table`);
  return isPlain;
}

/** The paths of the files that have rows, by partition. */
export async function queryFilePaths(schema: Schema, set: PartitionSet): Promise<Map<string, string[]>> {
  const sql = `SELECT DISTINCT "$path", ${QUOTED_PARTITION_COLUMN} FROM ${buildPartitionRows(schema, set)}`;
  const paths = new Map<string, string[]>();
  for (const [url, partition] of (await schema.queryRowsIfExists(set.table, sql)) ?? []) {
    paths.getOrInsert(partition!, []).push(toStoragePath(url!));
  }
  return paths;
}

export class MovePlanner {
  private readonly storage: Storage;
  private readonly tableDirectory: string;
  private readonly newFileName: string;
  private alteredCheck: Promise<boolean> | undefined;
  private directoryCheck: Promise<boolean> | undefined;

  constructor(
    private readonly schema: Schema,
    private readonly staging: ParquetStaging,
    private readonly table: TableDefinition,
    private readonly mode: 'append' | 'overwrite',
    /** This process created the table, so it is in the schema's directory. */
    private readonly isNewTable: boolean,
  ) {
    this.storage = staging.storage;
    this.tableDirectory = staging.getTableDirectory(table.name);
    this.newFileName = getMovedFileName(getColumnSignature(table.columns), staging.staging);
  }

  /** `serverPaths` is the result of `queryFilePaths` for `partitions`. */
  async planMoves(partitions: readonly string[], serverPaths: ReadonlyMap<string, string[]>): Promise<FileMove[]> {
    const planMove = (partition: string): Promise<FileMove | undefined> =>
      this.tryStep(`partition ${quoteValue(partition)}`, async () => {
        const paths = serverPaths.get(partition);
        const targetPath = await (paths ? this.prepareExisting(partition, paths) : this.prepareNew(partition));
        await this.storage.checkWritable(getDirectory(targetPath));
        const sourcePath = this.staging.getTypedFilePath(partition);
        return { partition, apply: (fence) => moveStagedFile(this.storage, sourcePath, targetPath, fence) };
      });
    const moves = (await Array.fromAsync(mapConcurrently(partitions, CONCURRENCY, planMove))).flatMap(
      (move) => move ?? [],
    );
    if (moves.length === 0 || (this.mode === 'append' && moves.length < partitions.length)) return [];
    return (await this.tryStep('the load', () => this.dropStatistics(moves).then(() => moves))) ?? [];
  }

  /** A failed step has changed no rows. If the error is the cluster's, the SQL that follows reports it. */
  private async tryStep<T>(subject: string, step: () => Promise<T>): Promise<T | undefined> {
    try {
      return await step();
    } catch (error) {
      if (!(error instanceof CommandError)) throw error;
      logVerbose(`${subject} is published by SQL: ${getErrorMessage(error)}`);
      return undefined;
    }
  }

  /** Returns the target of the move. */
  private async prepareExisting(partition: string, serverPaths: readonly string[]): Promise<string> {
    const directory = getHivePartitionDirectory(this.tableDirectory, partition);
    if (serverPaths.some((path) => getDirectory(path) !== directory)) {
      throw new CommandError(`it is not in ${directory}`);
    }
    const files = await listHiveFiles(this.storage, directory);
    if (this.mode === 'overwrite' && files.length > 1) throw new CommandError('it has several files');
    const readFiles = files.filter(({ path }) => serverPaths.includes(path));
    if (readFiles.length < serverPaths.length) throw new CommandError("the server's listing of its files is outdated");
    if (
      !(await hasColumns(this.storage, readFiles, this.table.columns, () => (this.alteredCheck ??= this.wasAltered())))
    ) {
      throw new CommandError("its columns may differ from the table's");
    }
    if (this.mode === 'append') return directory + this.newFileName;
    // The padding was chosen before the claim, so another load may have replaced the file since.
    const stagedFile = await this.storage.getStatus(this.staging.getTypedFilePath(partition));
    if (stagedFile && needsPadding(stagedFile.sizeBytes, files[0].sizeBytes)) {
      throw new CommandError('a running query could mistake the staged file for its current one');
    }
    await removeChecksumFile(this.storage, files[0].path);
    return files[0].path;
  }

  /** Registers an empty partition, and returns the target of the move. That fails for one that exists, whose location is unknown. */
  private async prepareNew(partition: string): Promise<string> {
    const directory = getHivePartitionDirectory(this.tableDirectory, partition);
    if ((await listHiveFiles(this.storage, directory)).length > 0) {
      throw new CommandError(`${directory} has unknown files`);
    }
    const [columns, values] = [PARTITION_COLUMN, partition].map((text) => `ARRAY[${quoteLiteral(text)}]`);
    await this.callProcedure('create_empty_partition', `${columns}, ${values}`);
    // Where there are directories, the server has just created this one, or else `checkWritable` fails.
    const isLocated =
      this.storage.hasDirectories ||
      this.isNewTable ||
      (await this.storage.list(directory)).length > 0 ||
      (await (this.directoryCheck ??= this.hasRowsInTableDirectory()));
    if (!isLocated) throw new CommandError(`the table may not be in ${this.tableDirectory}`);
    return directory + this.newFileName;
  }

  private async hasRowsInTableDirectory(): Promise<boolean> {
    const rows = await this.schema.queryRows(`SELECT "$path" FROM ${this.schema.qualifyName(this.table.name)} LIMIT 1`);
    return rows.some(([url]) => url!.startsWith(this.tableDirectory));
  }

  private async wasAltered(): Promise<boolean> {
    return 'last_modified_time' in (await readTableParameters(this.schema, this.table.name));
  }

  /** This precedes the moves, so that a partition's statistics are never wrong, even after a kill. */
  private async dropStatistics(moves: readonly FileMove[]): Promise<void> {
    const values = moves.map(({ partition }) => `ARRAY[${quoteLiteral(partition)}]`);
    while (values.length > 0) {
      await this.callProcedure('drop_stats', `ARRAY[${values.splice(0, MAX_ARRAY_LENGTH).join(', ')}]`);
    }
  }

  private async callProcedure(name: string, lastArguments: string): Promise<void> {
    const { schema } = this;
    const procedure = quoteIdentifier(schema.client.settings.catalog, 'system', name);
    await schema.queryRows(
      `CALL ${procedure}(${quoteLiteral(schema.name)}, ${quoteLiteral(this.table.name)}, ${lastArguments})`,
    );
  }
}
