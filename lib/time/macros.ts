import { quoteValue, UsageError } from '../util/errors.js';
import { type DateTimeFields, fromWallSeconds, type TimeUnit, toWallSeconds } from './date-time.js';
import { parseDateTime } from './parse-date-time.js';
import { DatePattern } from './pattern.js';
import { fromEpochSeconds, resolveOffset, toEpochSeconds, toZone, type Zone } from './zone.js';

const MACRO_START = '@[{';
// The second branch catches a macro that is mistyped, which must not become a partition's name.
const MACRO = /@\[\{((?:[^'}]|'[^']*')+)\}((?:\s*[+-]\s*\{[^{}]*\})*)\]|@\[\{/g;
const SHIFT = /([+-])\s*\{([^{}]*)\}/g;
const AMOUNT = /^\s*(\d{1,6})\s*(second|minute|hour|day|week|month|year)s?\s*$/i;
const MAX_YEAR = 9999;
/** Temporal's range ends in 275760, which leaves room for the longest shift in months. */
const MAX_TEMPORAL_YEAR = 100_000;

/** The base time of macros, and the zone in which they are formatted. */
export interface Clock {
  now: DateTimeFields;
  zone: Zone;
}

export function parseBaseDate(text: string): DateTimeFields {
  const fields = /^\d{4}/.test(text) ? parseDateTime(text) : undefined;
  if (!fields) {
    throw new UsageError(`expected a date such as 2027-01-31 or 2027-01-31T08:00:00, got ${quoteValue(text)}`);
  }
  return fields;
}

/** Whether `expandMacros` would change or reject `text`. */
export function hasMacros(text: string): boolean {
  return text.includes(MACRO_START);
}

export function startsWithMacro(text: string): boolean {
  return text.startsWith(MACRO_START);
}

/** Applies `replace` to each macro, for example to encode it for a parser that would split it. */
export function replaceMacros(text: string, replace: (macro: string) => string): string {
  return text.replace(MACRO, (macro, pattern?: string) => (pattern === undefined ? macro : replace(macro)));
}

/** Overwrites each macro with underscores, so that a search finds only the text outside macros, at its own index. */
export function maskMacros(text: string): string {
  return replaceMacros(text, (macro) => '_'.repeat(macro.length));
}

/** Applies `replace` to each run of text outside macros, for example to escape it. */
export function replaceOutsideMacros(text: string, replace: (literal: string) => string): string {
  let [result, literalStart] = ['', 0];
  for (const { 0: macro, 1: pattern, index } of text.matchAll(MACRO)) {
    if (pattern === undefined) continue;
    result += replace(text.slice(literalStart, index)) + macro;
    literalStart = index + macro.length;
  }
  return result + replace(text.slice(literalStart));
}

/** Replaces each `@[{pattern}±{n unit}…]`. Shifts apply from left to right, and clamp the day to the month's length. */
export function expandMacros(text: string, { now, zone }: Clock): string {
  return text.replace(MACRO, (macro, pattern: string | undefined, shifts: string, index: number) => {
    if (pattern === undefined) {
      throw new UsageError(
        `${quoteValue(text.slice(index), 30)} is not a time macro; expected a form such as @[{yyyyMMdd}-{1day}]`,
      );
    }
    let fields = toZone(now, zone);
    for (const [, sign, amount] of shifts.matchAll(SHIFT)) {
      const match = AMOUNT.exec(amount);
      if (!match) {
        throw new UsageError(
          `{${amount}} is not a shift; expected a form such as {1day}, with a unit from second to year`,
        );
      }
      const shifted = shiftDateTime(fields, Number(sign + match[1]), match[2].toLowerCase() as TimeUnit, zone);
      if (!shifted) throw new UsageError(`the time macro ${quoteValue(macro)} is outside the years 1 to ${MAX_YEAR}`);
      fields = shifted;
    }
    return parseMacroPattern(pattern).format({ ...fields, offset: resolveOffset(fields, zone) });
  });
}

/** Rejects a pattern that is valid only by accident: `day` would expand to 8PM2027, and `ds` to the day and the second. */
function parseMacroPattern(source: string): DatePattern {
  const pattern = new DatePattern(source);
  const { letters } = pattern;
  const isWord = /^[a-z]+[au][a-z]+$/i.test(source) && letters === source;
  const lacksHour = /[yuMd]/.test(letters) && /[as]/.test(letters) && !/[Hh]/.test(letters);
  if (!isWord) pattern.rejectAmbiguousHour();
  if (!isWord && !lacksHour) return pattern;
  const problem = isWord
    ? 'is a word, not a date pattern'
    : 'has a date and a second (s) or AM/PM (a) field, but no hour';
  throw new UsageError(
    `the time macro pattern ${quoteValue(source)} ${problem}; expected a pattern such as @[{yyyyMMdd}]`,
  );
}

/** Returns undefined if the result is outside the years 1 to 9999. */
function shiftDateTime(fields: DateTimeFields, count: number, unit: TimeUnit, zone: Zone): DateTimeFields | undefined {
  const duration = Temporal.Duration.from({ [`${unit}s`]: count });
  let shifted: DateTimeFields;
  if (unit === 'hour' || unit === 'minute' || unit === 'second') {
    // These units add elapsed time, and the others keep the wall-clock time. The two differ across a DST transition.
    shifted = fromEpochSeconds(zone, toEpochSeconds(fields, zone) + duration.total('seconds'), fields.fraction);
  } else {
    // Adding days turns 24:00:00 into midnight of the next day.
    const start = unit === 'day' || unit === 'week' ? fromWallSeconds(toWallSeconds(fields), fields.fraction) : fields;
    if (Math.abs(start.year) + Math.abs(duration.years) > MAX_TEMPORAL_YEAR) return undefined;
    const { year, month, day } = Temporal.PlainDate.from(start).add(duration);
    shifted = { ...start, year, month, day, offset: undefined };
  }
  return shifted.year >= 1 && shifted.year <= MAX_YEAR ? shifted : undefined;
}
