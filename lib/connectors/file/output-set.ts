/** The files that form a writer's output, and how a new file replaces them, on any storage. */
import {
  type FileStatus,
  isAlreadyExistsError,
  type PendingFile,
  type Storage,
  StorageError,
} from '../../storage/storage.js';
import { CommandError, formatCount, getErrorMessage, PostCommitError } from '../../util/errors.js';
import { checkOutputPath, DryRunFile } from './dry-run.js';
import type { OutputNamePattern } from './output-name-pattern.js';

export interface OutputSettings {
  pattern: OutputNamePattern;
  /** Other paths that count as old output, but to which nothing is written. */
  formerPatterns: readonly OutputNamePattern[];
  mode: 'overwrite' | 'append' | 'create';
  isDryRun: boolean;
}

export interface OutputFile extends Omit<PendingFile, 'realPath'> {
  /** The commit can change it. */
  path: string;
  /** Whether the commit removes data. */
  replaces: boolean;
  /** Only in a dry run. */
  planCommit?: () => string[];
}

function createExistsError(path: string, cause?: unknown): CommandError {
  return new CommandError(`${path} exists already; --mode overwrite replaces it`, { cause });
}

export class OutputSet {
  private readonly patterns: readonly OutputNamePattern[];

  constructor(
    private readonly storage: Storage,
    private readonly settings: OutputSettings,
  ) {
    this.patterns = [settings.pattern, ...settings.formerPatterns];
  }

  async createFile(warn: (message: string) => void): Promise<OutputFile> {
    const { pattern, mode } = this.settings;
    const { oldFiles, similarPaths } = await this.listFiles();
    if (similarPaths.length > 0) {
      const files = formatCount(similarPaths.length, 'file');
      warn(`not deleting ${files} with no generated id at the * of ${pattern.text}, such as ${similarPaths[0]}`);
    }
    // Reusing the path of an old file replaces it atomically, so that no reader sees both.
    const reusedPath = oldFiles.find(({ path }) => pattern.includes(path))?.path;
    const path = mode === 'append' ? pattern.createUniquePath() : (reusedPath ?? pattern.getFirstPath());
    if (this.settings.isDryRun) {
      await checkOutputPath(this.storage, path);
      return new DryRunFile(path, oldFiles);
    }
    const file = await this.storage.create(path, { noClobber: mode === 'create', cleanupScope: pattern });
    const output: OutputFile = {
      path,
      replaces: oldFiles.some(({ sizeBytes }) => sizeBytes > 0),
      write: (chunk) => file.write(chunk),
      commit: async () => void (output.path = await this.commitFile(file, path)),
      discard: () => file.discard(),
    };
    return output;
  }

  /** Returns the final path of `file`. */
  private async commitFile(file: PendingFile, path: string): Promise<string> {
    // `path` may be a link to another old file, which then contains the new data.
    const obsoletePaths = (await this.listFiles()).oldFiles
      .filter((old) => old.path !== path && (old.isSymbolicLink || old.realPath !== file.realPath))
      .map((old) => old.path);
    try {
      await file.commit();
    } catch (error) {
      throw isAlreadyExistsError(error) ? createExistsError(path, error) : error;
    }
    try {
      return await this.removeObsoleteFiles(path, obsoletePaths);
    } catch (cause) {
      const problem = `${path} is written, but old files remain: ${getErrorMessage(cause)}`;
      throw new PostCommitError(`${problem}; delete them, or repeat the overwrite`, { cause });
    }
  }

  /**
   * Of the paths that overwrites write to, a run deletes only those that sort after its own. No run can then delete
   * the first such path, so one complete output survives any interleaving. A path that sorts earlier has appeared
   * since this run started, and is replaced by a move. Returns the path that has the new data.
   */
  private async removeObsoleteFiles(path: string, obsoletePaths: readonly string[]): Promise<string> {
    const { storage, settings } = this;
    const finalPath = obsoletePaths.find((old) => old < path && settings.pattern.includes(old)) ?? path;
    if (finalPath !== path) {
      await storage.move(path, finalPath).catch((error: unknown) => {
        // A concurrent overwrite has already replaced this run's output.
        if (!(error instanceof StorageError) || error.reason !== 'missing') throw error;
      });
    }
    await storage.remove(obsoletePaths.filter((old) => old !== finalPath));
    return finalPath;
  }

  /** The old output, and the other files that a reader given the same pattern would read. Both are sorted by path. */
  private async listFiles(): Promise<{ oldFiles: FileStatus[]; similarPaths: string[] }> {
    const { pattern, mode } = this.settings;
    const filesByPath = new Map<string, FileStatus>();
    for (const candidate of mode === 'append' ? [] : this.patterns) {
      for (const file of await this.listCandidates(candidate)) filesByPath.set(file.path, file);
    }
    const files = [...filesByPath.values()].sort((first, second) => (first.path < second.path ? -1 : 1));
    const isOld = ({ path }: FileStatus): boolean => this.patterns.some((candidate) => candidate.includes(path));
    const oldFiles = files.filter(isOld);
    if (mode === 'create' && oldFiles.length > 0) throw createExistsError(oldFiles[0].path);
    const similarPaths = files.filter((file) => !isOld(file) && pattern.resembles(file.path)).map(({ path }) => path);
    return { oldFiles, similarPaths };
  }

  private async listCandidates({ prefix, hasWildcard }: OutputNamePattern): Promise<FileStatus[]> {
    const { storage } = this;
    if (!hasWildcard) {
      const status = await storage.getStatus(prefix);
      if (status?.type === 'directory' && prefix === this.settings.pattern.prefix) {
        throw new CommandError(`cannot write ${prefix}: it is a directory; add a file name, as in ${prefix}/data.csv`);
      }
      return status?.type === 'file' ? [status] : [];
    }
    return storage.list(prefix, {
      // An object store has no subdirectories to exclude, and a reader's pattern would match the keys in them.
      isRecursive: !storage.hasDirectories,
      onError(_path, error) {
        // A dangling link, or a file that a concurrent run has deleted.
        if (error.reason !== 'missing') throw error;
      },
    });
  }
}
