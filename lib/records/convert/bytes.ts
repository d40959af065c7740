/** Bytes as text. On the wire they are base64; files and string columns also contain hex and UTF-8. */
import { isUtf8 } from 'node:buffer';
import { InvalidValueError } from '../../util/errors.js';
import type { BytesFormat, Column } from '../columns.js';

/** psql prints `\x00ff`, and stream-write prints `0x00FF`. */
const PREFIXED_HEX = /^[\\0]x[\da-fA-F]*$/;
const HEX = /^(?:[\\0]x)?([\da-fA-F]*)$/;
const FORMAT_REMEDY = 'give the encoding in --columns: bytes(base64), bytes(hex) or bytes(utf8)';

const isBase64 = (text: string): boolean => Buffer.from(text, 'base64').toString('base64') === text;
const isPrefixedHex = (text: string): boolean => text.length % 2 === 0 && PREFIXED_HEX.test(text);
/** Whether `text` could be an encoding of bytes other than its own UTF-8. */
const isEncoded = (text: string): boolean =>
  text !== '' && (isBase64(text) || (text.length % 2 === 0 && HEX.test(text)));

function validateBase64(text: string): string {
  if (!isBase64(text)) throw new InvalidValueError(text, `is not base64; ${FORMAT_REMEDY}`);
  return text;
}

function convertHex(text: string): string {
  const digits = HEX.exec(text)?.[1];
  if (digits === undefined || digits.length % 2 !== 0) {
    throw new InvalidValueError(text, 'is not pairs of hexadecimal digits');
  }
  return Buffer.from(digits, 'hex').toString('base64');
}

function convertUtf8(text: string): string {
  return Buffer.from(text).toString('base64');
}

function convertBase64OrHex(text: string): string {
  if (!isPrefixedHex(text)) return validateBase64(text);
  if (isBase64(text)) throw new InvalidValueError(text, `is valid as both hex and base64; ${FORMAT_REMEDY}`);
  return convertHex(text);
}

/** Converts a string that is not declared as bytes. It is UTF-8, unless it could be an encoding. */
export function convertUndeclaredText(text: string): string {
  if (isPrefixedHex(text)) return convertBase64OrHex(text);
  if (isEncoded(text.replaceAll(/\r?\n/g, ''))) {
    throw new InvalidValueError(text, `could be text or encoded bytes; ${FORMAT_REMEDY}`);
  }
  return convertUtf8(text);
}

const CONVERTERS: Record<BytesFormat, (text: string) => string> = {
  base64: validateBase64,
  hex: convertHex,
  utf8: convertUtf8,
  text: (text) => (text.startsWith('0x') && isPrefixedHex(text) ? convertHex(text) : convertUtf8(text)),
};

/** Returns the function that converts the text of a `bytes` column to base64. */
export function getBytesConverter({
  format,
  isFreeText,
}: Pick<Column, 'format' | 'isFreeText'>): (text: string) => string {
  if (format !== undefined) return CONVERTERS[format as BytesFormat];
  return isFreeText ? convertBase64OrHex : validateBase64;
}

/** Formats bytes as UTF-8 where they are valid, and otherwise as hex. `bytes(text)` inverts the reversible form. */
export function formatBinaryValue(base64: string, isReversible = false): string {
  const bytes = Buffer.from(base64, 'base64');
  const text = isUtf8(bytes) ? bytes.toString() : undefined;
  // Readers trim unquoted fields.
  const isMisleading = isReversible && text && (text !== text.trim() || isEncoded(text));
  return text === undefined || isMisleading ? `0x${bytes.toString('hex').toUpperCase()}` : text;
}
