import type { ConfigNode } from '../../../job/config-node.js';
import type { PipelineStage, Plugin } from '../../../job/plugin.js';
import { type ColumnEntry, formatColumnEntries, parseColumnEntries } from '../../../records/column-list.js';
import { parseGlob } from '../../../storage/hadoop-globs.js';
import { maskMacros } from '../../../time/macros.js';
import { quoteValue, UsageError } from '../../../util/errors.js';
import { toHiveColumn } from '../hive-columns.js';
import { getS3aSecrets } from '../s3.js';
import { getAbsolutePath, getFileSystem } from './hadoop-file-system.js';
import { buildTextReaderOptions } from './text-reader.js';
import { buildOutputStage, getOutputName } from './text-writer.js';

const FILE_TYPES = ['text', 'csv', 'parquet'] as const;
type FileType = (typeof FILE_TYPES)[number];

/** Hive selects the codec of a text file by its extension. */
const COMPRESSION_EXTENSIONS = { none: '', gzip: '.gz', zstd: '.zst', snappy: '.snappy' };
/** What earlier runs may have appended to the id, with other settings or in DataX. */
const FORMER_EXTENSIONS = ['', '.gz', '.bz2', '.zst', '.snappy', '.lz4', '.deflate', '.parquet'];

/** `remedy` is the working form of a job on a table in one of Hive's other formats. */
function getFileType(parameter: ConfigNode, remedy: string): FileType {
  const node = parameter.get('fileType').requireValue();
  const text = node.getText()?.trim() ?? '';
  if (/^(?:orc|rc|seq)$/i.test(text)) node.addError(`${quoteValue(text)} is not supported; ${remedy}`);
  return node.getChoice(FILE_TYPES) ?? 'text';
}

/** Validates a glob when the job is compiled. As in DataX, only a path with `*` or `?` is one. */
function getInputPath(node: ConfigNode): string {
  const path = getAbsolutePath(node);
  if (/[*?]/.test(maskMacros(path))) node.parseWith(() => parseGlob(maskMacros(path)));
  return path;
}

/** S3 has no directories, so a path selects a prefix only if it ends in a slash or is a glob. */
function toS3Pattern(url: string): string {
  return /[*?]|\/$|\.[^/]*$/.test(maskMacros(url)) ? url : `${url}/`;
}

/** Hive's text has no quotes and no padding, although DataX parses it as CSV. `csvReaderConfig` takes precedence. */
function buildHiveTextOptions(parameter: ConfigNode, options: PipelineStage['options']): PipelineStage['options'] {
  const config = parameter.get('csvReaderConfig');
  const hasQuotes = config.get('useTextQualifier').isSet || config.get('textQualifier').isSet;
  const indexes = parameter
    .get('column')
    .getItems()
    .map((column) => (column.kind === 'map' ? column.get('index').getInteger(0) : undefined));
  // In a table of one column, a blank line is an empty string.
  const isSingleColumn = indexes.includes(0) && indexes.every((index) => !index);
  return {
    ...options,
    ...(!hasQuotes && { quote: false, noQuotes: true }),
    ...(!config.get('trimWhitespace').isSet && { noTrim: true }),
    ...(!config.get('skipEmptyRecords').isSet && { keepBlankLines: isSingleColumn }),
  };
}

const hdfsReader: Plugin = {
  getSecrets: getS3aSecrets,
  buildStage(parameter, job) {
    const { kind, root, options } = getFileSystem(parameter, job);
    const fileType = getFileType(parameter, 'read the table through Trino with ae-read, or copy it to a Parquet table');
    parameter.ignore('skipEmptyOrcFile', 'orcFileEmptySize', 'parquetSchema');
    const partitionColumns = parameter.get('hivePartitionColumn');
    partitionColumns.ignore();
    if (partitionColumns.getItems().length > 0) {
      partitionColumns.addWarning(`adds no column, as in DataX; ${kind}-read --partition-columns does`);
    }
    const readerOptions = buildTextReaderOptions(parameter, job.isAddax, parameter.get('fileType'));
    return {
      command: `${kind}-read`,
      options: {
        ...options,
        hadoopGlobs: true,
        allowNoFiles: parameter.get('successOnNoFile').getBoolean(),
        ...(fileType === 'text' ? buildHiveTextOptions(parameter, readerOptions) : readerOptions),
      },
      operands: parameter
        .get('path')
        .requireValue()
        .getItems()
        .map((path) => root + getInputPath(path))
        .map((url) => (kind === 's3' ? toS3Pattern(url) : url)),
    };
  },
};

function parseHiveColumn(name: string, type: string): ColumnEntry {
  if (type.includes('<')) throw new UsageError(`${quoteValue(type)} is not supported; declare the column as string`);
  const entries = parseColumnEntries(`c:${type}`);
  if (entries.length > 1) throw new UsageError(`expected a Hive type, got ${quoteValue(type)}`);
  const entry = { ...entries[0], name };
  toHiveColumn(entry);
  return entry;
}

function buildHiveColumns(list: ConfigNode): string | undefined {
  const entries = list
    .requireValue()
    .getItems()
    .flatMap((column) => {
      const name = column.get('name').requireValue().getText() ?? '';
      return (
        column
          .get('type')
          .requireValue()
          .parseWith((type) => parseHiveColumn(name, type)) ?? []
      );
    });
  return entries.length > 0 ? formatColumnEntries(entries) : undefined;
}

function getOutputCompression(node: ConfigNode): keyof typeof COMPRESSION_EXTENSIONS | undefined {
  const text = node.getText()?.trim() ?? '';
  if (/^(?:bzip2|lz4|lzo|deflate|zlib)$/i.test(text)) {
    return node.addError(`${quoteValue(text)} is not supported; use gzip, which the same table reads without a change`);
  }
  return node.getChoice(['none', 'gzip', 'zstd', 'snappy']);
}

function buildHiveTextWriterOptions(parameter: ConfigNode): PipelineStage['options'] {
  const [delimiter, nullFormat, encoding] = ['fieldDelimiter', 'nullFormat', 'encoding'].map((key) =>
    parameter.get(key),
  );
  if (!delimiter.getText()) delimiter.addError("is required; Hive's default is \\u0001");
  // DataX rejects it too. Written as it is, it would put each row in the table's first column.
  if (/^\\./.test(delimiter.getText() ?? '')) {
    delimiter.addError('starts with a literal backslash; write "\\t" or "\\u0001" with one backslash');
  }
  if (!nullFormat.isSet) {
    nullFormat.addWarning(
      `is not set, so null is written as Hive's \\N; for DataX's empty field, as a table with NULL DEFINED AS '' needs, set it to ""`,
    );
  }
  return {
    delimiter: delimiter.getText() ? { parsed: delimiter.getText() } : undefined,
    null: nullFormat,
    encoding: encoding.getNonBlankText() && encoding,
  };
}

const hdfsWriter: Plugin = {
  getSecrets: getS3aSecrets,
  buildStage(parameter, job) {
    const { kind, root, options } = getFileSystem(parameter, job);
    const fileType = getFileType(
      parameter,
      'write parquet into a table that is STORED AS PARQUET, or load the table through Trino with ae-table-write',
    );
    parameter.ignore('createPath', 'skipTrash', 'batchSize', 'dateFormat', 'ignoreError', 'bloomColumns', 'bloomFpp');
    parameter.rejectUnsupported({
      preShell: 'run the command before the job',
      postShell: 'run the command after the job',
      parquetSchema: 'give the names and types in column',
    });
    const directory = getAbsolutePath(parameter.get('path'));
    if (/[*?]/.test(directory)) parameter.get('path').addError('cannot contain * or ?');
    const fileName = getOutputName(parameter.get('fileName'));
    if (fileName.includes('/')) parameter.get('fileName').addError('cannot contain a slash; put directories in path');
    const isParquet = fileType === 'parquet';
    if (isParquet) parameter.ignore('fieldDelimiter', 'nullFormat', 'encoding');
    const compression = getOutputCompression(parameter.get('compress'));
    const writeMode = parameter
      .get('writeMode')
      .requireValue()
      .getChoice(['truncate', 'overwrite', 'append', 'nonConflict']);
    const mode = writeMode === 'nonConflict' ? 'create' : writeMode === 'truncate' ? 'overwrite' : writeMode;
    const writerOptions = {
      ...options,
      mode,
      replaceAll: job.isAddax && mode !== 'append',
      format: fileType,
      compress: compression,
      ...(!isParquet && buildHiveTextWriterOptions(parameter)),
      hiveColumns: buildHiveColumns(parameter.get('column')),
      byPosition: true,
      asDatax: true,
    };
    const stem = `${root}${directory.replace(/\/?$/, '/')}${fileName}__*`;
    const extension = isParquet ? '.parquet' : COMPRESSION_EXTENSIONS[compression ?? 'none'];
    const formerNames = FORMER_EXTENSIONS.map((former) => stem + former);
    return buildOutputStage(`${kind}-write`, writerOptions, stem + extension, formerNames);
  },
};

export const readers = { hdfsreader: hdfsReader };
export const writers = { hdfswriter: hdfsWriter };
