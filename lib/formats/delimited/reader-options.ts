import { defineOptions, type Values } from '../../options/table.js';
import { createIntegerType, delimiterType } from '../../options/value-types.js';
import type { StageContext } from '../../pipeline/context.js';
import { UsageError } from '../../util/errors.js';
import { columnsOption } from '../common-options.js';
import { isByName, parseColumnSelector } from './column-selector.js';
import { parseSpecialChar } from './dialect.js';
import { parseEncoding, UTF_8 } from './encoding.js';
import { NUMBER_STYLES } from './number-style.js';
import type { ReaderSettings } from './reader.js';

const specialCharOption = {
  value: 'CHAR',
  ...delimiterType,
  parse: (text: string) => parseSpecialChar(delimiterType.parse(text)),
  minor: true,
} as const;

export const readerOptions = defineOptions({
  header: { help: 'Read the column names from the first row of each file.' },
  columns: columnsOption,
  inferTypes: { help: 'Infer the types of the columns that --columns does not name, from all of the input.' },
  pick: {
    value: 'NAME:TYPE[@INDEX|=VALUE]',
    parse: parseColumnSelector,
    repeat: true,
    minor: true,
    help: 'Select a column: a header field by name, the field at INDEX from 0, or a constant.',
  },
  delimiter: {
    value: 'TEXT',
    ...delimiterType,
    help: 'The field delimiter. Default: a comma, tab, semicolon or bar, detected from the first file.',
  },
  encoding: {
    value: 'NAME',
    parse: parseEncoding,
    default: UTF_8,
    help: 'The encoding of files without a BOM, such as gbk.',
  },
  null: { value: 'TEXT', default: '\\N', help: 'The text that represents null.' },
  numberStyle: { choices: NUMBER_STYLES, minor: true, help: 'Read numbers as a spreadsheet shows them in this style.' },
  skipHeader: { minor: true, help: 'Skip the first row of each file without reading names from it.' },
  skipLines: {
    value: 'N',
    ...createIntegerType(0),
    minor: true,
    help: 'Skip this many lines at the start of each file.',
  },
  quote: {
    ...specialCharOption,
    help: 'The quote character. Default: the double quote, unless the file is detected as unquoted.',
  },
  noQuotes: { minor: true, help: 'Read quotes as plain text.' },
  backslashEscapes: { minor: true, help: 'A backslash escapes inside quotes, or with --no-quotes everywhere.' },
  noTrim: { minor: true, help: 'Keep the spaces and tabs around unquoted fields.' },
  lineEnd: { value: 'TEXT', ...delimiterType, minor: true, help: 'The row terminator. Default: LF, CRLF or CR.' },
  comment: { ...specialCharOption, help: 'Skip the lines that start with this character.' },
  keepBlankLines: { minor: true, help: 'Read a blank line as a row of one empty field.' },
  safetySwitch: { minor: true, help: 'Fail at a field of over 100,000 characters.' },
  asDatax: {
    minor: true,
    help: 'Follow DataX on rows of bare delimiters, quoted empty fields and unmatched patterns, as jobs do.',
  },
});

export function getReaderSettings(options: Values<typeof readerOptions>, { warn }: StageContext): ReaderSettings {
  const { header, skipHeader, columns, pick, inferTypes, asDatax } = options;
  if (header && skipHeader) throw new UsageError('give --header or --skip-header, not both');
  if (columns && pick.length > 0) throw new UsageError('give --columns or --pick, not both');
  if (inferTypes && (pick.length > 0 || (columns && !header))) {
    const option = columns ? '--columns without --header' : '--pick';
    throw new UsageError(`give --infer-types or ${option}, not both: that already gives the type of every column`);
  }
  if (inferTypes && options.numberStyle) {
    throw new UsageError('give --infer-types or --number-style, not both; name the numeric columns with --columns');
  }
  const namedSelector = pick.find(isByName);
  if (namedSelector && !header) {
    throw new UsageError(`--pick ${namedSelector.column.name} needs --header, @INDEX or =VALUE`);
  }
  return {
    dialect: {
      delimiter: options.delimiter,
      lineEnd: options.lineEnd,
      quote: options.noQuotes ? undefined : (options.quote ?? '"'),
      comment: options.comment,
      hasBackslashEscapes: options.backslashEscapes,
      trimsBlanks: !options.noTrim,
    },
    encoding: options.encoding,
    header: header ? 'names' : skipHeader ? 'skip' : undefined,
    skipLines: options.skipLines,
    columns,
    selectors: pick.length > 0 ? pick : undefined,
    inferTypes,
    nulls: { text: options.null, matchesQuotedEmpty: asDatax },
    numberStyle: options.numberStyle,
    keepBlankLines: options.keepBlankLines,
    keepEmptyRows: asDatax,
    safetySwitch: options.safetySwitch,
    isQuoteExplicit: options.quote !== undefined,
    warn,
  };
}
