/**
 * The order of partition values for `--before`. Text order would put `2027-12-31` before `20270101`, `10` before `9` and
 * `01-02-2027` before `15-01-2027`, so values are compared by their numbers, and only within one format.
 */
import { quoteValue, UsageError } from '../../../util/errors.js';
import { parsePartition } from '../table.js';

const YEAR = String.raw`(?:19|20)\d\d`;
const MONTH = '(?:0[1-9]|1[0-2])';
const DAY = String.raw`(?:0[1-9]|[12]\d|3[01])`;
const TIME = String.raw`(?:[01]\d|2[0-4])(?:[0-5]\d){0,2}`;

/** Each has its most significant number first. Six or more digits that are not such a date may start with the day. */
const ORDERED_FORMATS = [
  // 202701, 20270131, 2027013108, 20270131_2
  String.raw`${YEAR}${MONTH}(?:${DAY}(?:${TIME})?)?(?!\d).*`,
  // 2027-01, 2027/1/31, 2027-01-31 08:00
  String.raw`${YEAR}\D(?:${MONTH}|[1-9])(?:\D(?:${DAY}|[1-9])(?!\d).*)?`,
  // 2027-W05, 2027Q1
  String.raw`${YEAR}\D?[wq]\d\d?`,
  // A year or a sequence number.
  String.raw`\d{1,5}`,
];
const ORDERED_VALUE = new RegExp(String.raw`^\D*(?:${ORDERED_FORMATS.join('|')})\D*$`, 'i');

export interface OrderedValue {
  text: string;
  /** Equal for values that can be compared. */
  format: string;
  numbers: bigint[];
}

function parseOrderedValue(text: string): OrderedValue | undefined {
  if (!ORDERED_VALUE.test(text)) return undefined;
  // A short number may lack its leading zeros. The length of any other determines its unit, as in 202701 and 20270131.
  const digitRuns = text.match(/\d+/g)!;
  const isSequenceNumber = digitRuns.length === 1 && digitRuns[0].length <= 5;
  const format = text.replace(/\d+/g, ({ length }) => String(isSequenceNumber || length <= 2 ? 0 : length));
  return { text, format, numbers: digitRuns.map(BigInt) };
}

export function parseCutoff(text: string): OrderedValue {
  const cutoff = parseOrderedValue(parsePartition(text));
  if (cutoff) return cutoff;
  throw new UsageError(
    `expected a date that starts with its year, such as 20270131 or 2027-01-31, or a number of up to 5 digits, got ${quoteValue(text)}; ` +
      'name other partitions as arguments',
  );
}

export function compareWithCutoff(partition: string, cutoff: OrderedValue): 'before' | 'notBefore' | 'otherFormat' {
  const value = parseOrderedValue(partition);
  if (value?.format !== cutoff.format) return 'otherFormat';
  const index = value.numbers.findIndex((number, index) => number !== cutoff.numbers[index]);
  return index >= 0 && value.numbers[index] < cutoff.numbers[index] ? 'before' : 'notBefore';
}
