import { InvalidValueError } from '../../util/errors.js';

/** A number as exact digits: `integer` has no leading zero unless it is 0, and `fraction` keeps its trailing ones. */
export interface Digits {
  negative: boolean;
  integer: string;
  fraction: string;
}

const NUMBER = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;
const NON_FINITE = /^(?:nan|([+-]?)inf(?:inity)?)$/i;
const MAX_EXPONENT = 1000;

function stripLeadingZeros(digits: string): string {
  return digits.replace(/^0+/, '') || '0';
}

export function stripTrailingZeros(digits: string): string {
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return digits.slice(0, end);
}

/** `NaN`, `Infinity` or `-Infinity`, if the text is one of them in any accepted form. */
export function parseNonFinite(text: string): string | undefined {
  const match = NON_FINITE.exec(text);
  if (!match) return undefined;
  return match[1] === undefined ? 'NaN' : match[1] === '-' ? '-Infinity' : 'Infinity';
}

function matchNumber(text: string, expected: string): RegExpExecArray {
  const match = NUMBER.exec(text);
  if (match) return match;
  const isStyled = /^[+−(-]?[\d０-９][\d０-９.．, '\u00a0\u202f]*[)-]?$/.test(text);
  const hint = isStyled ? '; numbers take a decimal point and no thousands separator, or in a file --number-style' : '';
  throw new InvalidValueError(text, `is not ${expected}${hint}`);
}

export function parseDigits(text: string, expected = 'a number'): Digits {
  const [, sign, integer, fraction = '', exponentText = '0'] = matchNumber(text, expected);
  const exponent = Number(exponentText);
  if (Math.abs(exponent) > MAX_EXPONENT) throw new InvalidValueError(text, `is out of range for ${expected}`);
  const point = integer.length + exponent;
  const digits = ('0'.repeat(Math.max(0, -point)) + integer + fraction).padEnd(point, '0');
  const splitIndex = Math.max(0, point);
  return {
    negative: sign === '-',
    integer: stripLeadingZeros(digits.slice(0, splitIndex)),
    fraction: digits.slice(splitIndex),
  };
}

export function formatDigits({ negative, integer, fraction }: Digits): string {
  const magnitude = fraction ? `${integer}.${fraction}` : integer;
  return negative && /[1-9]/.test(magnitude) ? `-${magnitude}` : magnitude;
}

/** The digits of `units` divided by ten to the power of `scale`. */
export function fromScaledInteger(units: bigint, scale: number): Digits {
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
  const point = digits.length - scale;
  return { negative: units < 0n, integer: digits.slice(0, point), fraction: digits.slice(point) };
}

/** Rounds half away from zero, as the databases do: truncated, the double 19.989999999999998 would lose a cent. */
export function roundDigits(digits: Digits, scale: number): Digits {
  const fraction = digits.fraction.slice(0, scale).padEnd(scale, '0');
  if ((digits.fraction[scale] ?? '0') < '5') return { ...digits, fraction };
  return { ...fromScaledInteger(BigInt(digits.integer + fraction) + 1n, scale), negative: digits.negative };
}

/** Each remedy is appended to its error: for a value that is out of range, or that has a fraction. */
export function normalizeLong(text: string, bits = 64, rangeRemedy = '', fractionRemedy = ''): string {
  const digits = parseDigits(text, 'a long');
  if (/[1-9]/.test(digits.fraction)) {
    throw new InvalidValueError(text, `is not a long: it has a fraction${fractionRemedy}`);
  }
  const canonical = formatDigits({ ...digits, fraction: '' });
  if (digits.integer.length > 19 || BigInt.asIntN(bits, BigInt(canonical)) !== BigInt(canonical)) {
    throw new InvalidValueError(text, `is out of range for an integer of ${bits} bits${rangeRemedy}`);
  }
  return canonical;
}

/** The source's own digits, in JSON's grammar. */
export function normalizeDouble(text: string): string {
  const nonFinite = parseNonFinite(text);
  if (nonFinite) return nonFinite;
  const [, sign, integer, fraction] = matchNumber(text, 'a double');
  const magnitude = Math.abs(Number(text));
  if (magnitude === Infinity || (magnitude === 0 && /[1-9]/.test(integer + (fraction ?? '')))) {
    throw new InvalidValueError(text, 'is out of range for a double');
  }
  const exponent = /e.*/i.exec(text)?.[0] ?? '';
  return `${sign === '-' ? '-' : ''}${stripLeadingZeros(integer)}${fraction ? `.${fraction}` : ''}${exponent}`;
}

function toCanonicalDecimal(text: string): string {
  const digits = parseDigits(text);
  return formatDigits({ ...digits, fraction: stripTrailingZeros(digits.fraction) });
}

/** Whether a double prints as the same number as `text`. It is true for text that is not a finite number. */
export function isExactAsDouble(text: string): boolean {
  const match = String(Number(text)) !== text && NUMBER.exec(text);
  if (!match) return true;
  const isInRange = Number.isFinite(Number(text)) && Math.abs(Number(match[4] ?? 0)) <= MAX_EXPONENT;
  return isInRange && isExactAsFloat(text, 64);
}

/**
 * Rejects an integer that a spreadsheet abbreviated, such as 1.23457E+15, in which zeros stand for the lost digits.
 * Excel does so from 12 digits, and at any size in its Scientific format. 1e3 and 2.5e6 are accepted.
 */
export function rejectAbbreviatedInteger(text: string): void {
  const [, integer, fraction = '', plus, exponent] = /^[+-]?(\d+)(?:\.(\d*))?e(\+?)(\d+)$/i.exec(text) ?? [];
  if (!exponent || Number(exponent) <= fraction.length || Number(text) === 0) return;
  const isAbbreviated =
    integer.length + Number(exponent) >= 12 ? plus || fraction : plus && fraction && exponent.length > 1;
  if (isAbbreviated) {
    throw new InvalidValueError(
      text,
      'is in scientific notation, which has lost digits; export the column as text, or read it as double',
    );
  }
}

/** Whether a finite number, stored as a binary float of this many bits, prints as the same number again. */
export function isExactAsFloat(text: string, bits: number, rangeRemedy = ''): boolean {
  if (bits === 64) return toCanonicalDecimal(String(Number(text))) === toCanonicalDecimal(text);
  const stored = Math.fround(Number(text));
  if (!Number.isFinite(stored)) {
    throw new InvalidValueError(text, `is out of range for a float of 32 bits${rangeRemedy}`);
  }
  let digitCount = 1;
  while (Math.fround(Number(stored.toPrecision(digitCount))) !== stored) digitCount++;
  return Number(stored.toPrecision(digitCount)) === Number(text);
}
