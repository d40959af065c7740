/** Files as a source of records: storage, then compression, then format. */
import { type DecompressedFile, decompressFiles } from '../../compression/decompress.js';
import { createFormatReader, validateReaderOptions } from '../../formats/select-reader.js';
import type { Values } from '../../options/table.js';
import type { StageContext } from '../../pipeline/context.js';
import type { Source } from '../../pipeline/source.js';
import { getConversionOptions } from '../../records/convert/options.js';
import { normalizeNames } from '../../records/normalize-names.js';
import { withUniqueNames } from '../../records/unique-names.js';
import { reportSkippedFiles } from '../../storage/bookkeeping.js';
import type { FileStatus, InputFile, Storage } from '../../storage/storage.js';
import { ignoreDisposalErrors } from '../../util/dispose.js';
import { CommandError } from '../../util/errors.js';
import { quoteShellWord } from '../../util/shell-quote.js';
import { findFiles, isExactPath } from './find-files.js';
import { MissingFilePolicy } from './missing-files.js';
import type { fetchOptions, sourceOptions } from './options.js';
import { PathColumns } from './path-columns.js';
import { pickColumns } from './pick-columns.js';
import { prefetchFiles } from './prefetch.js';
import { createStoredInput, createStreamInput, type RawInput } from './raw-input.js';

export type FileSourceOptions = Values<typeof sourceOptions> &
  Partial<Values<typeof fetchOptions>> & { noSubfolders?: boolean };

/** In an object store a path is one exact key, but the user may have meant the keys that start with it. */
async function suggestPrefix(storage: Storage, path: string): Promise<string> {
  for (const [prefix, pattern] of [
    [`${path}/`, `${path}/`],
    [path, `${path}*`],
  ]) {
    // The hint is optional, and the credentials may not allow listing.
    const files = await storage.list(prefix, { maxCount: 1 }).catch(() => []);
    if (files.length > 0) return `; for the objects under this prefix, use ${quoteShellWord(pattern)}`;
  }
  return '';
}

export class FileReader {
  private readonly missingFilePolicy: MissingFilePolicy;

  /** Throws a `UsageError` if `options` conflict. */
  constructor(
    private readonly options: FileSourceOptions,
    private readonly context: StageContext,
  ) {
    validateReaderOptions(options, context);
    this.missingFilePolicy = new MissingFilePolicy(options, context.warn);
  }

  /** The files that `patterns` match. Reports those that are skipped or missing. */
  async listFiles(storage: Storage, patterns: readonly string[], allowsNoMatch = false): Promise<FileStatus[]> {
    const { options, missingFilePolicy } = this;
    const { warn } = this.context;
    const { files, unmatchedPatterns, forbidden, skippedPaths } = await findFiles(storage, patterns, {
      isRecursive: !options.noSubfolders,
      usesHadoopGlobs: options.hadoopGlobs,
      concurrency: options.channels ?? 1,
    });
    reportSkippedFiles(skippedPaths, warn);
    // In a file system, an unmatched exact path is an empty directory.
    const missingPaths = storage.hasDirectories ? [] : unmatchedPatterns.filter(isExactPath);
    missingFilePolicy.recordFailures([...missingPaths, ...forbidden.map(({ path }) => path)]);
    for (const { error } of forbidden) {
      if (files.length === 0) throw error;
      missingFilePolicy.skipOrThrow(error);
    }
    if (unmatchedPatterns.length > 0) {
      const hint = missingPaths.length > 0 ? await suggestPrefix(storage, missingPaths[0]) : '';
      const message = `nothing matches ${unmatchedPatterns.join(' or ')}${hint}`;
      // DataX accepts an unmatched pattern if another one matches.
      const isAllowed = options.allowMissing || (options.asDatax && missingPaths.length === 0);
      if (!allowsNoMatch && !options.allowNoFiles && (files.length === 0 || !isAllowed)) {
        throw new CommandError(message);
      }
      warn(message);
    }
    return files;
  }

  async openFiles(storage: Storage, files: readonly FileStatus[]): Promise<Source> {
    const { options, context, missingFilePolicy } = this;
    const { channels, pick, columns = [] } = options;
    if (files.length === 0) {
      return { columns: pick.length > 0 ? withUniqueNames(pick.map(({ column }) => column)) : columns, batches: [] };
    }
    const unproven = files.some(({ type }) => type === 'stream');
    const fetchFiles = (): AsyncIterable<InputFile> | Iterable<InputFile> =>
      channels === undefined
        ? files.values().map((file) => storage.open(file))
        : prefetchFiles(storage, files, channels, missingFilePolicy);
    const input = unproven
      ? createStreamInput(
          files.map((file) => storage.open(file)),
          context.signal,
        )
      : createStoredInput(storage, files, fetchFiles);
    return Object.assign(await this.openSource(input), { unproven });
  }

  /** After the last batch: whether `--allow-missing` skipped the file. */
  hasSkipped(path: string): boolean {
    return this.missingFilePolicy.hasFailed(path);
  }

  /** Reads a stream that no storage lists, such as standard input. */
  openStream(stream: InputFile, totalBytes?: number): Promise<Source> {
    return this.openSource({ ...createStreamInput([stream], this.context.signal), totalBytes });
  }

  private async openSource(input: RawInput): Promise<Source> {
    const { options, context } = this;
    const { names, stored, totalBytes } = input;
    const pathColumns = new PathColumns(names, options);
    const readerOptions = { ...options, columns: pathColumns.declaredFileColumns };
    const { reader, isCompressed, appliesPick } = await createFormatReader(readerOptions, context, input);
    if (isCompressed) input.cancelFetch?.();
    const openPass = (isLast: boolean): AsyncGenerator<DecompressedFile> =>
      decompressFiles(
        input.open(isLast),
        isCompressed ? 'none' : options.compress,
        isLast ? context.warn : () => undefined,
      );
    const source = await reader.open({
      openFiles: () => openPass(true),
      previewFiles: () => openPass(false),
      stored,
      totalBytes,
    });
    await using stack = new AsyncDisposableStack();
    stack.use(ignoreDisposalErrors(source));
    const picked =
      appliesPick || options.pick.length === 0
        ? source
        : pickColumns(source, options.pick, getConversionOptions(options, context));
    const extended = pathColumns.appendTo(picked, context.warn);
    const cleanup = stack.move();
    return {
      columns: options.normalizeNames ? normalizeNames(extended.columns) : extended.columns,
      batches: extended.batches,
      expected: extended.expected,
      isValidated: extended.isValidated,
      getCounters: () => extended.getCounters?.() ?? {},
      [Symbol.asyncDispose]: () => cleanup.disposeAsync(),
    };
  }
}
