/** Selects the format of an output, by `--format` and by extension, and creates its writer. */
import { OUTPUT_COMPRESSIONS, type OutputCompression } from '../compression/codecs.js';
import type { OptionTable, Values } from '../options/table.js';
import { quoteValue, UsageError } from '../util/errors.js';
import { type FileTypeMatch, matchFileType } from './file-types.js';
import { createForeignOptionError, findForeignOption } from './foreign-options.js';
import type { Format, FormatWriter } from './format.js';
import { FORMATS, formatWriterOptions, listFormatNames } from './registry.js';

/** The options that an extension can contradict. */
interface OutputOptions {
  format?: string;
  delimiter?: string;
  compress?: OutputCompression;
}

export interface OutputDescription {
  role: 'writer' | 'printer';
  /** Absent for standard output. */
  path?: string;
  /** The command is a stage of a job. As in DataX, the extension of `path` is then ignored. */
  isJob: boolean;
  terminalWidth?: number;
  signal: AbortSignal;
  warn: (message: string) => void;
}

export interface SelectedWriter {
  writer: FormatWriter;
  /** What the caller must apply to the writer's bytes. */
  compression: OutputCompression;
}

/**
 * `options` are the values of `formatWriterOptions` or `formatPrinterOptions`, as the role requires. Throws a
 * `UsageError` if they conflict with each other or with the extension of `path`.
 */
export async function createFormatWriter(
  options: OutputOptions,
  { role, path, isJob, terminalWidth, signal, warn }: OutputDescription,
): Promise<SelectedWriter> {
  const match = matchFileType(path === undefined || isJob ? '' : path);
  const { fileType } = match;
  const { compress } = options;
  const impliedCompression = OUTPUT_COMPRESSIONS.find((name) => name === match.compression);
  if (match.compression && !impliedCompression) throw createUnsupportedTypeError(path!, match.compression, role);
  if (fileType && !match.format?.[role]) throw createUnsupportedTypeError(path!, fileType.description, role);
  const formatName =
    options.format ?? fileType?.formatName ?? (match.format?.[role]?.names ?? listFormatNames(role))[0];
  const format = FORMATS.find((candidate) => candidate[role]?.names.includes(formatName))!;
  const definition = format[role]!;

  if (format.isCompressed && match.compression) {
    throw new UsageError(
      `${path}: ${formatName} is compressed internally; remove the last extension, and give --compress`,
    );
  }
  // stream-write ignores the options of other formats, which scripts for release 0.1.0 may give.
  const foreignKey = role === 'writer' && findForeignOption(options, formatWriterOptions, definition.options);
  if (foreignKey) throw createForeignOptionError(foreignKey, formatName, options.format ? undefined : path);
  const conflict = findConflict(options, match, format);
  if (conflict) {
    throw new UsageError(
      `${path}: the extension means ${conflict.implied}, but ${conflict.option} was given; change one of them`,
    );
  }
  const request = { formatName, fileType, isStored: path !== undefined, isJob, terminalWidth, compress, signal, warn };
  return {
    writer: await definition.create(options as Values<OptionTable>, request),
    compression: format.isCompressed ? 'none' : (impliedCompression ?? compress ?? 'none'),
  };
}

function createUnsupportedTypeError(path: string, description: string, role: OutputDescription['role']): UsageError {
  const extensions = FORMATS.flatMap((format) => (format[role] ? (format.fileTypes[0]?.extensions[0] ?? []) : []));
  return new UsageError(
    `${path}: the extension means ${description}, which this command cannot write; use ${extensions.join(', ')} or .txt, and add .gz for gzip`,
  );
}

/** The first option that contradicts the extension, and what the extension implies instead. */
function findConflict(
  { format: formatName, delimiter, compress }: OutputOptions,
  { compression, fileType, format: impliedFormat }: FileTypeMatch,
  format: Format,
): { option: string; implied: string } | undefined {
  const compressOption = `--compress ${compress}`;
  if (compression && compress && compress !== compression) return { option: compressOption, implied: compression };
  if (!fileType) return undefined;
  const implied = fileType.description;
  if (format !== impliedFormat) return { option: `--format ${formatName}`, implied };
  if (!compression && !format.isCompressed && (compress ?? 'none') !== 'none') {
    return { option: compressOption, implied: `uncompressed ${implied}` };
  }
  if (delimiter === undefined || delimiter === fileType.delimiter || fileType.allowsOtherDelimiter) return undefined;
  return { option: `--delimiter ${quoteValue(delimiter)}`, implied };
}
