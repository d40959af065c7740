/** Identifies content that is not delimited text, so that an error can name it. */
import { isUtf8 } from 'node:buffer';
import { CommandError } from '../util/errors.js';
import type { Codec } from './codec.js';
import { CODEC_NAMES, CODECS } from './codecs.js';

/** How many leading bytes `detectFormat` needs: tar has its magic number at offset 257. */
export const SIGNATURE_BYTES = 265;

export interface FileSignature {
  name: string;
  /** Matches the leading bytes, decoded as Latin-1. */
  magic?: RegExp;
  extension?: RegExp;
  /** Text can have this magic number or extension too, so the leading bytes must also be binary. */
  isWeak?: true;
  /** A command that prints the content of the file given after it. */
  command?: string;
  remedy?: string;
}

const CODEC_SIGNATURES = CODEC_NAMES.map((name): FileSignature => {
  const { magic, extension }: Codec = CODECS[name];
  return magic ? { name, magic } : { name, extension, isWeak: true };
});

/* eslint-disable no-control-regex -- magic numbers contain control characters */
const FORMATS: FileSignature[] = [
  ...CODEC_SIGNATURES.filter(({ magic }) => magic),
  { name: 'a tar archive', magic: /^.{257}ustar(?:\0| {2}\0)/s, command: 'tar -xOf' },
  { name: 'a 7z archive', magic: /^7z\xbc\xaf\x27\x1c/, command: '7z x -so' },
  { name: 'a RAR archive', magic: /^Rar!\x1a\x07/, command: 'unrar p -inul' },
  { name: 'xz', magic: /^\xfd7zXZ\0/, command: 'xz -dc' },
  { name: 'lz4', magic: /^\x04\x22\x4d\x18/, command: 'lz4 -dc' },
  { name: 'lzo', magic: /^\x89LZO/, command: 'lzop -dc' },
  { name: 'compress (.Z) data', magic: /^\x1f\x9d/, command: 'gzip -dc' },
  { name: 'Parquet', magic: /^PAR1\x15/, remedy: 'read it with --format parquet, and with --exec to decompress it' },
  { name: 'ORC', magic: /^ORC[^ -~]/, extension: /\.orc$/i, isWeak: true },
  { name: 'Avro', magic: /^Obj\x01.*avro\./s },
  { name: 'Arrow', magic: /^ARROW1\0/ },
  { name: 'a Hadoop SequenceFile', magic: /^SEQ\x06/, command: 'hadoop fs -text' },
  { name: 'an SQLite database', magic: /^SQLite format 3\0/ },
  { name: 'a pg_dump archive', magic: /^PGDMP\x01/ },
  { name: 'a PDF document', magic: /^%PDF-\d/ },
  { name: 'an Excel workbook', magic: /^\xd0\xcf\x11\xe0/, remedy: 'save it as CSV' },
  { name: 'UTF-32 text', magic: /^(?:\xff\xfe\0\0|\0\0\xfe\xff)/, command: 'iconv -f UTF-32 -t UTF-8' },
  { name: 'framed snappy', magic: /^\xff\x06\0\0sNaPpY/, command: 'snzip -dc' },
  ...CODEC_SIGNATURES.filter(({ magic }) => !magic),
  { name: 'deflate', magic: /^x[\x9c\xda]/, extension: /\.deflate$/i, isWeak: true, command: 'pigz -dcz <' },
  { name: 'lz4', extension: /\.lz4$/i, isWeak: true, command: 'hadoop fs -text' },
  { name: 'lzo', extension: /\.lzo(?:_deflate)?$/i, isWeak: true, command: 'hadoop fs -text' },
  { name: 'lzma', extension: /\.lzma$/i, isWeak: true, command: 'xz -dc' },
  { name: 'brotli', extension: /\.br$/i, isWeak: true, command: 'brotli -dc' },
];
/* eslint-enable no-control-regex */

/** Matches if any signature that is not weak does, so that text needs one test instead of one for each format. */
const ANY_STRONG_MAGIC = new RegExp(
  FORMATS.flatMap(({ magic, isWeak }) => (magic && !isWeak ? magic.source : [])).join('|'),
  's',
);

/** The format of the file `name` that starts with `head`, or undefined if it may be text. */
export function detectFormat(name: string, head: Buffer): FileSignature | undefined {
  const signature = head.subarray(0, SIGNATURE_BYTES);
  const text = signature.toString('latin1');
  const isBinary = signature.includes(0) || !isUtf8(signature);
  if (!isBinary && !ANY_STRONG_MAGIC.test(text)) return undefined;
  return FORMATS.find(
    ({ magic, extension, isWeak }) => (isBinary || !isWeak) && (magic?.test(text) || extension?.test(name)),
  );
}

/** `container` is the compression inside which `format` was found. */
export function createFormatError(name: string, format: FileSignature, container?: string): CommandError {
  const description = container ? `${format.name} inside ${container}` : format.name;
  // tar detects compression by itself.
  const command = container && !format.command?.startsWith('tar ') ? undefined : format.command;
  const conversion = `convert it to text with file-read --exec${command ? ` '${command} FILE'` : ''}`;
  return new CommandError(`${name} is ${description}, which is not read here; ${format.remedy ?? conversion}`);
}
