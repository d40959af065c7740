/** The one path from batches to a delimited file, for every command that writes one. */
import type { Column } from '../../records/columns.js';
import { CommandError, formatCount } from '../../util/errors.js';
import type { FormatOutput, FormatWriter } from '../format.js';
import { getTextTargets, type TextConversion } from '../text-targets.js';
import type { CharsetEncoder } from './charset-encoder.js';
import { DelimitedEncoder } from './encoder.js';
import { UTF_8 } from './encoding.js';
import { createExcelLimitCheck } from './excel-limits.js';
import { formatLines } from './format-lines.js';
import { guardFormula } from './formula-guard.js';
import type { OutputDialect } from './output-dialect.js';
import { createRoundTripCheck, findRoundTripError, validateOutputDialect } from './round-trip-check.js';

export interface WriterSettings extends TextConversion {
  dialect: OutputDialect;
  /** True for the column names, or else the names to write. */
  header: boolean | readonly string[];
  encoding: string;
  /** False to write every row, including one that would read back as something else. */
  checksRoundTrip: boolean;
  /** Adds the BOM by which Excel recognizes UTF-8, and warns about values that Excel would change. */
  excel?: { warn: (message: string) => void };
}

export async function createDelimitedWriter(settings: WriterSettings): Promise<FormatWriter> {
  const { dialect, encoding, checksRoundTrip } = settings;
  if (checksRoundTrip) validateOutputDialect(dialect);
  const charset = encoding === UTF_8 ? undefined : new (await import('./charset-encoder.js')).CharsetEncoder(encoding);
  return { open: (columns) => openOutput(columns, settings, charset) };
}

function openOutput(columns: readonly Column[], settings: WriterSettings, charset?: CharsetEncoder): FormatOutput {
  const { dialect, checksRoundTrip, excel } = settings;
  const headerLine = formatHeaderLine(columns, settings);
  if (charset) {
    assertEncodable(charset, 'the header', headerLine);
    assertEncodable(charset, 'the delimiter, null or line end', dialect.delimiter + dialect.nullText + dialect.lineEnd);
  }
  const checkRoundTrip = checksRoundTrip ? createRoundTripCheck(columns, dialect) : undefined;
  const checkExcelLimits = excel && createExcelLimitCheck(columns, excel.warn);
  const byteOrderMark = excel ? Buffer.from('\ufeff') : charset?.byteOrderMark;
  const transcode = (utf8: Buffer): Buffer => charset?.encodeBytes(utf8) ?? utf8;
  return {
    targets: getTextTargets(columns, settings),
    validate(batch) {
      checkRoundTrip?.(batch);
      charset?.validate(batch, columns);
      checkExcelLimits?.(batch);
    },
    async *encode(batches) {
      if (byteOrderMark) yield byteOrderMark;
      if (headerLine) yield transcode(Buffer.from(headerLine));
      const encoder = new DelimitedEncoder(columns, dialect);
      for await (const batch of batches) yield transcode(encoder.encode(batch));
    },
  };
}

/** The empty string if the file has no header. */
function formatHeaderLine(columns: readonly Column[], { header, dialect, checksRoundTrip }: WriterSettings): string {
  if (header === false) return '';
  const names = header === true ? columns.map(({ name }) => name) : header;
  if (names.length !== columns.length && columns.length > 0) {
    throw new CommandError(
      `the header has ${formatCount(names.length, 'name')} for ${formatCount(columns.length, 'column')}`,
    );
  }
  const reason = names.map((name) => findRoundTripError(name, { ...dialect, nullText: '' })).find(Boolean);
  if (reason && checksRoundTrip) throw new CommandError(`the header: ${reason}`);
  return formatLines([dialect.guardFormulas ? names.map(guardFormula) : names], dialect);
}

function assertEncodable(charset: CharsetEncoder, subject: string, text: string): void {
  if (!charset.canEncode(text)) throw new CommandError(charset.describeUnencodable(subject));
}
