/** Selects the files of `--incremental`: those that are new, or have changed since they were loaded. */
import { createHash, hash } from 'node:crypto';
import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { StageContext } from '../../pipeline/context.js';
import { type FieldTypes, SavedState } from '../../pipeline/incremental/state-file.js';
import type { Source } from '../../pipeline/source.js';
import { type Column, TYPES } from '../../records/columns.js';
import { isSameFile } from '../../storage/local/file-identity.js';
import type { FileStatus, Storage } from '../../storage/storage.js';
import { formatCount, UsageError } from '../../util/errors.js';

/** The limit of one run. Files that are no longer listed stay in the state, in case they return, up to this total. */
const MAX_FILE_COUNT = 100_000;
/** A local file that changes within this time is still being written. */
const MIN_FILE_AGE_MS = 1000;
/** 72 bits. Digests are short because each stage has several copies of the state in memory. */
const DIGEST_LENGTH = 12;

/** `version`, `content` and `identity` are digests. */
interface LoadedFile {
  path: string;
  sizeBytes: number;
  version: string;
  /** For a local file, whose version also changes with its owner or mode, and when it is copied. */
  content?: string;
  /** For a local file: its inode and modification time, which a rename keeps. */
  identity?: string;
}

type SavedColumn = Pick<Column, 'name' | 'type' | 'precision' | 'scale'>;

interface FileFields {
  /** Those of the last load, for a stream without files. */
  columns: SavedColumn[];
  /** The most recently listed first. */
  files: LoadedFile[];
}

const FILE_TYPES: FieldTypes<LoadedFile> = {
  path: 'string',
  sizeBytes: 'number',
  version: 'string',
  content: 'string?',
  identity: 'string?',
};
const COLUMN_TYPES: FieldTypes<SavedColumn> = {
  name: 'string',
  type: 'string',
  precision: 'number?',
  scale: 'number?',
};

export class FileIncrement {
  private readonly state: SavedState<FileFields>;
  private readonly savedColumns: SavedColumn[];
  private readonly loadedByPath = new Map<string, LoadedFile>();
  private readonly loadedByIdentity = new Map<string | undefined, LoadedFile>();
  /** The next state's entries for the listed files, by the path under which they were listed. */
  private readonly entries = new Map<string, LoadedFile>();
  /** The selected files of which an earlier version, not empty, was loaded. */
  private changedPaths: string[] = [];

  constructor(
    statePath: string,
    private readonly storage: Storage,
    private readonly context: StageContext,
  ) {
    this.state = new SavedState(statePath, context.name);
    this.savedColumns = this.state.getList<SavedColumn>('columns', COLUMN_TYPES);
    if (this.savedColumns.some(({ type }) => !TYPES.includes(type))) {
      throw this.state.createDamagedError('its list of columns is invalid');
    }
    for (const file of this.state.getList<LoadedFile>('files', FILE_TYPES)) {
      this.loadedByPath.set(file.path, file);
      this.loadedByIdentity.getOrInsert(file.identity, file);
    }
  }

  get isFirstLoad(): boolean {
    return !this.state.exists;
  }

  async selectFiles(listedFiles: readonly FileStatus[]): Promise<FileStatus[]> {
    if (listedFiles.length > MAX_FILE_COUNT) {
      throw new UsageError(
        `--incremental: ${formatCount(listedFiles.length, 'file')} match, over the limit of ${MAX_FILE_COUNT}; narrow the pattern, as with a time macro, or archive the loaded files`,
      );
    }
    const stream = listedFiles.find(({ type }) => type === 'stream');
    if (stream) throw new UsageError(`--incremental requires regular files, but ${stream.path} is a pipe or a device`);
    const candidates = listedFiles.filter(({ path, realPath, version }) => {
      const loaded = this.loadedByPath.get(realPath);
      if (loaded?.version !== digestText(version)) return true;
      this.entries.set(path, loaded);
      return false;
    });
    const isLocal = candidates.length > 0 && this.storage.open(candidates[0]).local !== undefined;
    const selected: FileStatus[] = [];
    for (const file of isLocal ? await this.omitUnfinishedFiles(candidates) : candidates) {
      const entry: LoadedFile = {
        path: file.realPath,
        sizeBytes: file.sizeBytes,
        version: digestText(file.version),
        identity: isLocal ? digestIdentity(file.path) : undefined,
        content: isLocal ? await digestContent(this.storage.open(file).chunks) : undefined,
      };
      this.entries.set(file.path, entry);
      if (!isLocal || this.hasNewContent(entry)) selected.push(file);
    }
    this.changedPaths = selected
      .filter(({ realPath }) => this.loadedByPath.get(realPath)?.sizeBytes)
      .map(({ path }) => path);
    return selected;
  }

  /** `source` reads the selected files, if there are any. `isSkipped` tells afterwards which ones it did not read. */
  attachState(source: Source | undefined, allowsRepeats: boolean, isSkipped: (path: string) => boolean): Source {
    const { changedPaths } = this;
    const repeats =
      changedPaths.length === 0 || allowsRepeats
        ? undefined
        : `${formatCount(changedPaths.length, 'file')} changed after being loaded, such as ${changedPaths[0]}; load with --mode upsert on a unique key, or if the rows are all new, give the reader --allow-repeats`;
    const columns = source?.columns.length ? source.columns : this.savedColumns;
    return this.state.attachTo(source ?? { columns, batches: [] }, repeats, () => {
      const listed = [...this.entries].flatMap(([path, entry]) => (isSkipped(path) ? [] : entry));
      const listedPaths = new Set(listed.map(({ path }) => path));
      const unlisted = this.loadedByPath.values().filter(({ path }) => !listedPaths.has(path));
      return {
        fields: {
          columns: columns.map(({ name, type, precision, scale }) => ({ name, type, precision, scale })),
          files: [...listed, ...unlisted.take(MAX_FILE_COUNT - listed.length)],
        },
      };
    });
  }

  /** The wait also ensures that any later change gets a later timestamp, and so another version. */
  private async omitUnfinishedFiles(files: readonly FileStatus[]): Promise<FileStatus[]> {
    const { signal, warn } = this.context;
    const candidates = files.filter(({ path }) => !isSameFile(path, this.state.path));
    const lastChangeMs = candidates.reduce(
      (latest, { path }) => Math.max(latest, statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0),
      0,
    );
    await sleep(Math.max(0, MIN_FILE_AGE_MS - Math.max(0, Date.now() - lastChangeMs)), undefined, { signal });
    const finished: FileStatus[] = [];
    for (const file of candidates) {
      if ((await this.storage.getStatus(file.path))?.version === file.version) finished.push(file);
      else warn(`${file.path} is still changing, so it is left for a later run`);
    }
    return finished;
  }

  /** Compares a local file with what was loaded under its name or before a rename. */
  private hasNewContent({ path, content, identity }: LoadedFile): boolean {
    if (this.loadedByPath.get(path)?.content === content) return false;
    const former = this.loadedByIdentity.get(identity);
    // A second link to a file that still exists is another input, such as an unchanged file in a new day's directory.
    return !former || former.content !== content || isSameFile(former.path, path);
  }
}

function digestText(text: string): string {
  return hash('sha256', text, 'base64url').slice(0, DIGEST_LENGTH);
}

function digestIdentity(path: string): string {
  const { ino, mtimeNs } = statSync(path, { bigint: true });
  return digestText(`${ino} ${mtimeNs}`);
}

async function digestContent(chunks: AsyncIterable<Buffer>): Promise<string> {
  const sha256 = createHash('sha256');
  for await (const chunk of chunks) sha256.update(chunk);
  return sha256.digest('base64url').slice(0, DIGEST_LENGTH);
}
