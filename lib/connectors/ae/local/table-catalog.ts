import { mkdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { syncDirectory } from '../../../storage/local/atomic-file.js';
import { withStorageError } from '../../../storage/local/errors.js';
import type { Lease } from '../load/lease.js';
import type { TableCatalog } from '../maintenance/table-catalog.js';
import { buildStagingTable } from '../staging/kind.js';
import type { PartitionSet } from '../warehouse.js';
import {
  checkWarehouseExists,
  getPartitionDirectory,
  listDataFiles,
  listPartitionValues,
  listTables,
} from './file-layout.js';

export class LocalTableCatalog implements TableCatalog {
  constructor(private readonly schemaDirectory: string) {}

  async listTables(): Promise<string[]> {
    checkWarehouseExists(dirname(this.schemaDirectory));
    return Promise.resolve(listTables(this.schemaDirectory));
  }

  async listPartitions(table: string): Promise<string[]> {
    const directory = join(this.schemaDirectory, table);
    return Promise.resolve(
      listPartitionValues(directory).filter((value) => listDataFiles(directory, value).length > 0),
    );
  }

  dropPartitions({ table, partitions }: PartitionSet, lease: Lease): Promise<void> {
    const directories = partitions.map((value) => getPartitionDirectory(join(this.schemaDirectory, table), value));
    return this.removeDirectories(directories, lease);
  }

  dropTable(table: string, lease: Lease): Promise<void> {
    return this.removeDirectories([join(this.schemaDirectory, table)], lease);
  }

  /**
   * Each of the sibling `directories` is renamed into a staging directory, so it disappears atomically. A successor
   * removes that staging directory, which cleans up after a kill and makes the rename of a paused run fail.
   */
  private async removeDirectories(directories: readonly string[], lease: Lease): Promise<void> {
    const stagingDirectory = join(this.schemaDirectory, buildStagingTable(lease.runName, 'query').staging);
    await withStorageError(`create ${stagingDirectory}`, () => mkdir(stagingDirectory));
    try {
      lease.checkClaim();
      for (const [index, directory] of directories.entries()) {
        await withStorageError(`remove ${directory}`, () => rename(directory, join(stagingDirectory, String(index))));
      }
      await syncDirectory(dirname(directories[0]));
    } finally {
      await withStorageError(`delete ${stagingDirectory}`, () =>
        rm(stagingDirectory, { recursive: true, force: true }),
      );
    }
  }
}
