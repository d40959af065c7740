/** Publishes a staged file in a partition directory. Each function needs the claim on the partition. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Storage, StorageError } from '../../../storage/storage.js';
import { moveStagedFile } from '../staging/move-file.js';
import type { FileMove } from '../warehouse.js';
import {
  BASE_FILE,
  type DataFile,
  getAppendedFileName,
  getPartitionDirectory,
  getReplacementFileName,
  isAppendedFile,
  isReplacementFile,
  listDirectory,
} from './file-layout.js';

export interface MoveOptions {
  storage: Storage;
  tableDirectory: string;
  /** Unique to the load. */
  loadId: string;
  mode: 'append' | 'overwrite';
  /** The file may be removed again by its name, so it is never the base file. */
  mayRollBack: boolean;
}

export async function prepareMove({ partition, path }: DataFile, options: MoveOptions): Promise<FileMove> {
  const { storage } = options;
  const directory = getPartitionDirectory(options.tableDirectory, partition);
  await finishReplacement(storage, directory);
  const name = selectFileName(listDirectory(directory), options);
  return {
    partition,
    async apply(fence) {
      await moveStagedFile(storage, path, join(directory, name), fence);
      if (isReplacementFile(name)) await finishReplacement(storage, directory);
    },
  };
}

function selectFileName(existingNames: readonly string[], { loadId, mode, mayRollBack }: MoveOptions): string {
  const hasAppendedFiles = existingNames.some(isAppendedFile);
  if (mode === 'overwrite') return hasAppendedFiles ? getReplacementFileName(loadId) : BASE_FILE;
  return hasAppendedFiles || existingNames.includes(BASE_FILE) || mayRollBack ? getAppendedFileName(loadId) : BASE_FILE;
}

/**
 * Deletes the files that a replacement file supersedes, and makes it the base file. Queries see the same rows at every
 * step. A paused run may resume at any step too, because no name of an appended or replacement file is ever reused.
 */
async function finishReplacement(storage: Storage, directory: string): Promise<void> {
  const names = listDirectory(directory);
  const replacementName = names.find(isReplacementFile);
  // If it still exists after the listing, no file in the listing was appended after it.
  if (!replacementName || !existsSync(join(directory, replacementName))) return;
  await storage.remove(names.filter(isAppendedFile).map((name) => join(directory, name)));
  await storage.move(join(directory, replacementName), join(directory, BASE_FILE)).catch((error: unknown) => {
    // Another run has finished it meanwhile.
    if (!(error instanceof StorageError && error.reason === 'missing')) throw error;
  });
}
