import { defineOptions, type Values } from '../../options/table.js';
import { delimiterType } from '../../options/value-types.js';
import type { WriterRequest } from '../format.js';
import { parseEncoding, UTF_8 } from './encoding.js';
import type { OutputDialect } from './output-dialect.js';
import type { WriterSettings } from './writer.js';

export const outputDialectOptions = defineOptions({
  delimiter: {
    value: 'TEXT',
    ...delimiterType,
    help: 'The field delimiter. Default: a tab in text, a comma in CSV.',
  },
  null: { value: 'TEXT', help: 'The text that represents null. Default: null in text, empty in CSV.' },
  lineEnd: { value: 'TEXT', ...delimiterType, default: '\\n', minor: true, help: 'The row terminator.' },
  guardFormulas: { minor: true, help: 'Prefix an apostrophe to text that a spreadsheet would evaluate as a formula.' },
});

export const writerOptions = defineOptions({
  header: { help: 'Start the file with the column names.' },
  headerName: { value: 'NAME', repeat: true, minor: true, help: 'Start the file with these names instead.' },
  ...outputDialectOptions,
  null: { value: 'TEXT', default: '\\N', help: 'The text that represents null.' },
  encoding: {
    value: 'NAME',
    // WHATWG's name is not always the same character set: it maps latin1 to windows-1252.
    parse: (name: string) => (parseEncoding(name) === UTF_8 ? UTF_8 : name),
    default: UTF_8,
    minor: true,
    help: 'The encoding of the file, such as gbk.',
  },
  bytesAsText: { minor: true, help: 'Write bytes as the text that they contain, as DataX does, instead of as base64.' },
  localTimes: { minor: true, help: 'Write zoned times in --time-zone with no offset, as DataX does.' },
});

export const printerOptions = defineOptions({
  ...outputDialectOptions,
  header: { minor: true, help: 'Start text with the column names.' },
  noHeader: { minor: true, help: 'Omit the column names from CSV.' },
});

export function getWriterSettings(options: Values<typeof writerOptions>, request: WriterRequest): WriterSettings {
  return {
    dialect: { ...resolveDialect(options, request), quotesEmptyRow: request.isJob },
    header: options.headerName.length > 0 ? options.headerName : options.header,
    encoding: options.encoding,
    checksRoundTrip: true,
    keepsOffsets: !options.localTimes,
    bytesForm: options.bytesAsText ? 'text' : 'base64',
  };
}

export function getPrinterSettings(options: Values<typeof printerOptions>, request: WriterRequest): WriterSettings {
  const isExcel = request.formatName === 'excel';
  const dialect = resolveDialect(isExcel ? { ...options, lineEnd: '\r\n', guardFormulas: true } : options, request);
  const isCsv = dialect.format === 'csv';
  return {
    dialect,
    excel: isExcel ? { warn: request.warn } : undefined,
    header: isCsv ? !options.noHeader : options.header,
    encoding: UTF_8,
    checksRoundTrip: request.isStored && !request.isJob,
    keepsOffsets: isCsv,
    bytesForm: request.isJob ? 'text' : 'reversible-text',
  };
}

function resolveDialect(
  options: Values<typeof outputDialectOptions>,
  { formatName, fileType }: WriterRequest,
): OutputDialect {
  const isCsv = formatName !== 'text';
  return {
    format: isCsv ? 'csv' : 'text',
    delimiter: options.delimiter ?? fileType?.delimiter ?? (isCsv ? ',' : '\t'),
    nullText: options.null ?? (isCsv ? '' : 'null'),
    lineEnd: options.lineEnd,
    guardFormulas: options.guardFormulas,
  };
}
