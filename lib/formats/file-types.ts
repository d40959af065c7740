/** What the extension of a file name says about its content. */
import { extname } from 'node:path';
import { CODEC_NAMES, type CodecName, CODECS } from '../compression/codecs.js';
import type { FileType, Format } from './format.js';
import { FORMATS } from './registry.js';

export interface FileTypeMatch {
  /** What the last extension implies, as in `a.csv.gz`. */
  compression?: CodecName;
  /** Absent for an unknown extension, which allows any format. */
  fileType?: FileType;
  /** Absent if no format implements `fileType`. */
  format?: Format;
}

/** Known types that no format implements, so that nothing else is stored under their extensions. */
const UNSUPPORTED_TYPES: FileType[] = Object.entries({
  ORC: '.orc',
  Avro: '.avro',
  Arrow: '.arrow .feather',
  'a spreadsheet': '.xlsx .xlsm .xls .ods',
  'a database': '.sqlite .sqlite3 .duckdb',
  SQL: '.sql',
  XML: '.xml',
  HTML: '.html .htm',
  YAML: '.yaml .yml',
  PDF: '.pdf',
  'an archive': '.tar .tgz .7z .rar',
  'another compression': '.xz .lzma .lz4 .lzo .deflate .zlib .br .z',
}).map(([description, extensions]) => ({ description, extensions: extensions.split(' ') }));

export function matchFileType(path: string): FileTypeMatch {
  const name = path.replace(/\.gzip$/i, '.gz');
  const compression = CODEC_NAMES.find((codec) => CODECS[codec].extension.test(name));
  const extension = extname(compression ? name.replace(CODECS[compression].extension, '') : name).toLowerCase();
  const hasExtension = ({ extensions }: FileType): boolean => extensions.includes(extension);
  const format = FORMATS.find(({ fileTypes }) => fileTypes.some(hasExtension));
  return { compression, fileType: (format?.fileTypes ?? UNSUPPORTED_TYPES).find(hasExtension), format };
}
