/** Expands a reader's paths, directories and patterns to files, on any storage. */
import { basename, dirname } from 'node:path';
import { isBookkeeping } from '../../storage/bookkeeping.js';
import { parseGlob } from '../../storage/hadoop-globs.js';
import { type FileStatus, getDirectory, type Storage, StorageError } from '../../storage/storage.js';
import { createWildcardMatcher, getLiteralPrefix } from '../../storage/wildcards.js';
import { mapConcurrently } from '../../util/concurrency.js';

export interface SearchOptions {
  isRecursive: boolean;
  usesHadoopGlobs: boolean;
  /** How many patterns to expand at once. */
  concurrency: number;
}

export interface SearchResult {
  /** Each file once, in the order of the patterns and then of the names. */
  files: FileStatus[];
  /** The patterns that match no file. */
  unmatchedPatterns: string[];
  /** The paths to which access was denied. Without the permission to list a bucket, that includes missing keys. */
  forbidden: { path: string; error: StorageError }[];
  /** The uncommitted and bookkeeping files that would otherwise have been read. */
  skippedPaths: string[];
}

/** Whether `pattern` has no wildcard and no final slash. */
export function isExactPath(pattern: string): boolean {
  return /^[^*?]*[^*?/]$/.test(pattern);
}

export async function findFiles(
  storage: Storage,
  patterns: readonly string[],
  { isRecursive, usesHadoopGlobs, concurrency }: SearchOptions,
): Promise<SearchResult> {
  const dataDirectories = new Set(patterns.filter((path) => !isBookkeeping(basename(path))).map(dirname));

  async function expandPattern(pattern: string): Promise<Partial<SearchResult>> {
    let status;
    try {
      // An exact key needs no permission to list the bucket. In a file system, a name may contain a literal `*`.
      if (storage.hasDirectories || isExactPath(pattern)) status = await storage.getStatus(pattern);
    } catch (error) {
      if (!(error instanceof StorageError) || error.reason !== 'forbidden') throw error;
      return { forbidden: [{ path: pattern, error }] };
    }
    // A shell expands an unquoted `out/*` to `out/_temporary out/part-0`, which must mean the same as the pattern.
    const isSkipped =
      storage.hasDirectories && isBookkeeping(basename(pattern)) && dataDirectories.has(dirname(pattern));
    if (isSkipped) return { skippedPaths: await listSkippedPaths(pattern, status) };
    if (status && status.type !== 'directory') return { files: [status] };
    const result = await (status ? listMatches(toDirectory(pattern), () => true) : matchPattern(pattern));
    return result.files?.length ? result : { ...result, unmatchedPatterns: [pattern] };
  }

  async function listSkippedPaths(path: string, status: FileStatus | undefined): Promise<string[]> {
    if (status?.type !== 'directory') return [path];
    const { skippedPaths = [] } = await listMatches(toDirectory(path), () => true, 0);
    return isRecursive ? skippedPaths : [];
  }

  async function matchPattern(pattern: string): Promise<Partial<SearchResult>> {
    const prefix = getLiteralPrefix(pattern);
    if (storage.hasDirectories && prefix === pattern) {
      throw new StorageError(`cannot read ${pattern}: no such file or directory`, { reason: 'missing' });
    }
    if (isExactPath(pattern)) return {};
    if (usesHadoopGlobs && prefix !== pattern) return matchGlob(pattern);
    const isMatch = createWildcardMatcher(pattern);
    // A pattern that matches a directory selects the files in it.
    const matchesDirectories = storage.hasDirectories || pattern.endsWith('/');
    const isInMatch = matchesDirectories ? createWildcardMatcher(`${toDirectory(pattern)}*`) : undefined;
    return listMatches(prefix, (path) => isMatch(path) || Boolean(isInMatch?.(path)));
  }

  async function matchGlob(glob: string): Promise<Partial<SearchResult>> {
    const results = await Array.fromAsync(parseGlob(glob), ({ prefix, isMatch }) => listMatches(prefix, isMatch));
    return {
      files: results.flatMap(({ files = [] }) => files),
      skippedPaths: results.flatMap(({ skippedPaths = [] }) => skippedPaths),
    };
  }

  /** The first `explicitLength` characters of each path were named by the user, so they never cause a skip. */
  async function listMatches(
    prefix: string,
    isMatch: (path: string) => boolean,
    explicitLength = getDirectory(prefix).length,
  ): Promise<Partial<SearchResult>> {
    const skippedPaths: string[] = [];
    const isData = (path: string): boolean => !isBookkeeping(path.slice(explicitLength));
    const files = await storage.list(prefix, {
      isRecursive,
      filter(path) {
        if (!isMatch(path)) return false;
        if (isData(path)) return true;
        skippedPaths.push(path);
        return false;
      },
      onError(path, error) {
        if (isData(path)) throw error;
        // A staging directory that is private, or was just removed, counts as one entry.
        if (isMatch(path)) skippedPaths.push(path);
      },
    });
    return { files, skippedPaths };
  }

  const results = await Array.fromAsync(mapConcurrently(patterns, concurrency, expandPattern));
  const filesByRealPath = new Map<string, FileStatus>();
  for (const { files = [] } of results) for (const file of files) filesByRealPath.getOrInsert(file.realPath, file);
  return {
    files: [...filesByRealPath.values()],
    unmatchedPatterns: results.flatMap(({ unmatchedPatterns = [] }) => unmatchedPatterns),
    forbidden: results.flatMap(({ forbidden = [] }) => forbidden),
    skippedPaths: [...new Set(results.flatMap(({ skippedPaths = [] }) => skippedPaths))],
  };
}

function toDirectory(path: string): string {
  return path.replace(/\/*$/, '/');
}
