/** The only list of formats. The options of the commands and the values of `--format` are derived from it. */
import { delimitedFormat } from './delimited/format.js';
import type { Format } from './format.js';
import { jsonLinesFormat } from './jsonl/format.js';
import { noneFormat } from './none/format.js';
import { parquetFormat } from './parquet/format.js';
import { tableFormat } from './table/format.js';

/** The first name of the first format is the default. */
const FORMAT_TABLE = [delimitedFormat, jsonLinesFormat, parquetFormat, tableFormat, noneFormat] as const;

export const FORMATS: readonly Format[] = FORMAT_TABLE;

export type FormatRole = 'reader' | 'writer' | 'printer';

type RoleOptions<Role extends FormatRole, Entry = (typeof FORMAT_TABLE)[number]> =
  Entry extends Record<Role, { options: infer Table }> ? Table : never;
type Intersection<Union> = (Union extends unknown ? (member: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

/** The values of `--format` for `role`, starting with the default. */
export function listFormatNames(role: FormatRole): string[] {
  return FORMATS.flatMap((format) => format[role]?.names ?? []);
}

function mergeOptions<Role extends FormatRole>(role: Role): Intersection<RoleOptions<Role>> {
  const entries = FORMATS.flatMap((format) => Object.entries(format[role]?.options ?? {}));
  return Object.fromEntries(entries) as Intersection<RoleOptions<Role>>;
}

export const formatReaderOptions = {
  format: {
    choices: listFormatNames('reader'),
    help: "The format of the files. Default: from their extensions or Parquet's magic bytes, or else csv.",
  },
  ...mergeOptions('reader'),
};

export const formatWriterOptions = {
  format: {
    choices: listFormatNames('writer'),
    help: 'The format of the file; text is never quoted. Default: from its extension, or else csv.',
  },
  ...mergeOptions('writer'),
};

export const formatPrinterOptions = {
  format: {
    choices: listFormatNames('printer'),
    help: "DataX's plain text, CSV with a header, CSV for Excel, one JSON object per line, aligned columns, one field per line, or nothing. Default: the extension of --output, or text.",
  },
  ...mergeOptions('printer'),
};
