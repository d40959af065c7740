/** What a file format provides. Storage and compression are outside it: a format sees only uncompressed bytes. */
import type { OutputCompression } from '../compression/codecs.js';
import type { DecompressedFile } from '../compression/decompress.js';
import type { OptionTable, Values } from '../options/table.js';
import type { StageContext } from '../pipeline/context.js';
import type { Sink } from '../pipeline/sink.js';
import type { Source } from '../pipeline/source.js';
import type { Batch } from '../records/batch.js';
import type { Column } from '../records/columns.js';
import type { FileStatus, Storage } from '../storage/storage.js';
import { CommandError } from '../util/errors.js';

export interface Format {
  /** The extensions that select this format. */
  fileTypes: readonly FileType[];
  /** Selects this format for input without a known extension. Matches the leading bytes, decoded as Latin-1. */
  magic?: RegExp;
  /** The format compresses its own content, so no codec is applied to its files. */
  isCompressed?: true;
  /** Serves the commands that read files. */
  reader?: ReaderDefinition;
  /** Serves the commands that store files. */
  writer?: WriterDefinition;
  /** Serves `stream-write`, whose options and defaults differ from those of the other writers. */
  printer?: WriterDefinition;
}

export interface FileType {
  /** What error messages call it. */
  description: string;
  /** In lower case, with the dot. */
  extensions: readonly string[];
  /** The `--format` value that the extension implies. By default, the first of the format's `names`. */
  formatName?: string;
  /** The `--delimiter` value that the extension implies. */
  delimiter?: string;
  /** Whether `--delimiter` may choose another, as it must for CSV in locales with a decimal comma. */
  allowsOtherDelimiter?: boolean;
}

export interface ReaderDefinition<Table extends OptionTable = OptionTable> {
  /** The values of `--format` that select it. */
  names: readonly string[];
  options: Table;
  /** Throws a `UsageError` if `options` conflict. It reads nothing. */
  create(options: Values<Table>, context: StageContext, formatName: string): FormatReader;
}

/** Every file is empty, so none has the header or schema that defines the columns. */
export class EmptyFilesError extends CommandError {}

export interface FormatReader {
  /** Each batch has rows of one file, which its locator names as the `source`. */
  open(input: FormatInput): Promise<Source>;
}

/** The files that together form one table. */
export interface FormatInput {
  /** Starts the last pass over the files. Each file must be consumed before the next is requested. */
  openFiles(): AsyncGenerator<DecompressedFile>;
  /** Starts an earlier pass, which need not be finished. It spools each stream to a temporary file. */
  previewFiles(): AsyncGenerator<DecompressedFile>;
  /** For random access. Absent if any input is a stream. */
  stored?: { storage: Storage; files: readonly FileStatus[] };
  /** The stored size of all the files, if known. */
  totalBytes?: number;
}

export interface WriterDefinition<Table extends OptionTable = OptionTable> {
  /** The values of `--format` that select it. */
  names: readonly string[];
  options: Table;
  /** Throws a `UsageError` if `options` conflict. */
  create(options: Values<Table>, request: WriterRequest): FormatWriter | Promise<FormatWriter>;
}

export interface WriterRequest {
  /** One of the definition's `names`. */
  formatName: string;
  /** The type that the extension of the output selects. */
  fileType?: FileType;
  /** False for standard output. */
  isStored: boolean;
  /** The command is a stage of a job, and writes what DataX would. */
  isJob: boolean;
  /** Set if the output is a terminal. */
  terminalWidth?: number;
  /** The value of `--compress`, which a format with `isCompressed` applies itself. */
  compress?: OutputCompression;
  signal: AbortSignal;
  warn: (message: string) => void;
}

export interface FormatWriter {
  /** `columns` are those of the record stream, before conversion to the targets. */
  open(columns: readonly Column[]): FormatOutput;
}

/** One output file. A sink exposes `targets` and `validate` as its own, and stores what `encode` yields. */
export interface FormatOutput extends Pick<Sink, 'targets' | 'validate'> {
  /** The bytes of the file. Each chunk is valid only until the next is requested. */
  encode(batches: AsyncIterable<Batch>): AsyncIterable<Uint8Array>;
}

/** Infers the type of `create`'s options from the option table. */
export function defineReader<const Table extends OptionTable>(
  definition: ReaderDefinition<Table>,
): ReaderDefinition<Table> {
  return definition;
}

/** Infers the type of `create`'s options from the option table. */
export function defineWriter<const Table extends OptionTable>(
  definition: WriterDefinition<Table>,
): WriterDefinition<Table> {
  return definition;
}
