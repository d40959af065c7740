import { CommandError, quoteValue, UsageError } from '../../util/errors.js';

export const UTF_8 = 'utf-8';

/** The WHATWG name of an encoding. */
export function parseEncoding(name: string): string {
  try {
    return new TextDecoder(name).encoding;
  } catch (cause) {
    const message = `expected an encoding such as utf-8, gbk, utf-16le or windows-1252, got ${quoteValue(name)}`;
    throw new UsageError(message, { cause });
  }
}

/**
 * Fails if `text`, the decoded start of a file, is UTF-16 without a BOM that was decoded as something else. Neither
 * mistake gives invalid bytes: NUL is valid, and a line feed in the wrong byte order is U+0A00, which is unassigned.
 */
export function assertNotMisreadUtf16(name: string, text: string, encoding: string): void {
  const isUtf16 = encoding.startsWith('utf-16');
  if (isUtf16 ? !text.includes('\u0a00') : !/^(?:(?:[^\0]\0){3}|(?:\0[^\0]){3})/.test(text)) return;
  const isBigEndian = isUtf16 ? encoding === 'utf-16le' : text.startsWith('\0');
  const actual = isBigEndian ? 'utf-16be' : 'utf-16le';
  throw new CommandError(`${name} is UTF-16 without a byte-order mark, not ${encoding}; give --encoding ${actual}`);
}

export function createEncodingError(location: string, encoding: string, cause?: unknown): CommandError {
  const example = encoding === UTF_8 ? 'gbk' : UTF_8;
  const message = `${location}: the text is not ${encoding}; give its encoding with --encoding, such as ${example}`;
  return new CommandError(message, { cause });
}
