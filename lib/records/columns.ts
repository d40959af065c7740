/** The type model. */

export const TYPES = [
  'long',
  'decimal',
  'double',
  'string',
  'json',
  'bool',
  'date',
  'time',
  'timestamp',
  'timestamptz',
  'bytes',
] as const;
export type ColumnType = (typeof TYPES)[number];

export const BYTES_FORMATS = ['base64', 'hex', 'utf8', 'text'] as const;
export type BytesFormat = (typeof BYTES_FORMATS)[number];

/** Unknown fields of a control line, which middle stages forward unchanged. */
export type Extensions = Readonly<Record<string, unknown>>;

export interface Column {
  name: string;
  type: ColumnType;
  /** A decimal's total digits, or the maximum fractional digits of a time. */
  precision?: number;
  scale?: number;
  /** How a source represents the values: a Java date pattern, or an encoding of bytes. It never reaches the wire. */
  format?: string;
  /** The type as the source names it, for `--describe`. It never reaches the wire. */
  sourceType?: string;
  /** The values are free-form text, such as CSV fields, so ambiguous numbers, times and bytes are rejected. */
  isFreeText?: boolean;
  /** The fields of its `begin` entry that this release does not know. */
  extensions?: Extensions;
}

export const isNumeric = (type: ColumnType): boolean => type === 'long' || type === 'decimal' || type === 'double';
export const isTextual = (type: ColumnType): boolean => type === 'string' || type === 'json';
export const isTemporal = (type: ColumnType): boolean => type === 'date' || type.startsWith('time');
