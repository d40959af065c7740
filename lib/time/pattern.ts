import { quoteValue, UsageError } from '../util/errors.js';
import {
  createEpochFields,
  type DateTimeFields,
  formatOffset,
  getWeekday,
  isValidDateTime,
  MONTH_NAMES,
  padNumber,
  parseMonthName,
} from './date-time.js';
import { findCaseMistake, findSyntaxMistake } from './pattern-mistakes.js';
import { assignOffset, findZone, type Zone, ZONE_EXPRESSION } from './zone.js';

/** The fields parsed so far, with the parts that apply only after all others are known. */
type ParseState = DateTimeFields & { isAfternoon?: boolean; zone?: Zone | null };

/** One run of a pattern letter. */
interface PatternField {
  expression: string;
  read(text: string, state: ParseState): void;
  write(fields: DateTimeFields): string;
}

const DAY_NAMES = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const NUMERIC_RUN = /^(?:[yuHhdmsS]+|MM?)$/;
const TOKEN = /([a-zA-Z])\1*|'(?:[^']|'')*'|[^a-zA-Z']+|'/g;
/** Two-digit years fall in 1969 to 2068, as in POSIX, whenever the job runs. */
const PIVOT_YEAR = 69;

/** `isFixedWidth` fields adjoin another number, so only their width delimits them. */
function createField(letter: string, width: number, isFixedWidth: boolean): PatternField | undefined {
  const createNumericField = (part: 'month' | 'day' | 'hour' | 'minute' | 'second'): PatternField => ({
    expression: isFixedWidth ? `\\d{${Math.max(width, 2)}}` : '\\d\\d?',
    read: (text, state) => (state[part] = Number(text)),
    write: (fields) => padNumber(fields[part], width),
  });
  const formatName = (name: string): string => (width > 3 ? name : name.slice(0, 3));

  switch (letter) {
    case 'y':
    case 'u':
      return {
        expression: width === 2 ? '\\d\\d' : '\\d{4}',
        read: (text, state) => (state.year = Number(text) + (width !== 2 ? 0 : +text < PIVOT_YEAR ? 2000 : 1900)),
        write: ({ year }) => padNumber(width === 2 ? year % 100 : year, width),
      };
    case 'M':
      if (width < 3) return createNumericField('month');
      return {
        expression: '[a-zA-Z]{3,9}',
        read: (text, state) => (state.month = parseMonthName(text)),
        write: ({ month }) => formatName(MONTH_NAMES[month - 1]),
      };
    case 'd':
      return createNumericField('day');
    case 'H':
      return createNumericField('hour');
    case 'h':
      return { ...createNumericField('hour'), write: ({ hour }) => padNumber(hour % 12 || 12, width) };
    case 'm':
      return createNumericField('minute');
    case 's':
      return createNumericField('second');
    case 'S':
      return {
        expression: isFixedWidth ? `\\d{${width}}` : '\\d{1,12}',
        read: (text, state) => (state.fraction = text),
        write: ({ fraction }) => fraction.padEnd(width, '0').slice(0, width),
      };
    case 'a':
      return {
        expression: '[aApP][mM]|[上下]午',
        read: (text, state) => (state.isAfternoon = /^[p下]/i.test(text)),
        write: ({ hour }) => (hour < 12 ? 'AM' : 'PM'),
      };
    case 'E':
      return {
        expression: '[a-zA-Z]{3,9}',
        // The weekday follows from the date.
        read: () => undefined,
        write: (fields) => formatName(DAY_NAMES[getWeekday(fields)]),
      };
    case 'X':
    case 'Z':
    case 'z':
      return {
        expression: ZONE_EXPRESSION,
        read: (text, state) => (state.zone = findZone(text) ?? null),
        write: ({ offset = 0 }) => formatOffset(offset).replace(':', letter === 'Z' || width < 3 ? '' : ':'),
      };
    default:
      return undefined;
  }
}

/** A Java date pattern, parsed strictly: the entire text must match, and the date must exist. */
export class DatePattern {
  /** The literal text and the runs of letters, in order. */
  readonly runs: (string | { letter: string; width: number })[];
  /** One letter for each field, in order, and the colons between them: `yMdH:m` for `yyyy-MM-dd HH:mm`. */
  readonly letters: string;
  private readonly parts: (PatternField | string)[];
  private readonly patternFields: PatternField[];
  private readonly expression: RegExp;

  constructor(readonly source: string) {
    const rejectMistake = (mistake: string | undefined): void => {
      if (mistake) throw new UsageError(`the date pattern ${quoteValue(source)} ${mistake}`);
    };
    rejectMistake(findSyntaxMistake(source));
    const tokens = source.match(TOKEN)!;
    this.parts = tokens.map((token, index) => {
      if (token === "'") rejectMistake('has an unclosed quote');
      if (token.startsWith("'")) return token.slice(1, -1).replaceAll("''", "'") || "'";
      if (!/^[a-zA-Z]/.test(token)) return token;
      const neighbors = [tokens[index - 1] ?? '', tokens[index + 1] ?? ''];
      const isFixedWidth = neighbors.some((neighbor) => NUMERIC_RUN.test(neighbor));
      return createField(token[0], token.length, isFixedWidth) ?? this.throwUnknownLetter(token);
    });
    this.runs = this.parts.map((part, index) =>
      typeof part === 'string' ? part : { letter: tokens[index][0], width: tokens[index].length },
    );
    this.letters = this.runs.map((run) => (typeof run !== 'string' ? run.letter : run === ':' ? run : '')).join('');
    rejectMistake(findCaseMistake(this.letters));
    this.patternFields = this.parts.filter((part) => typeof part !== 'string');
    const pieces = this.parts.map((part) => (typeof part === 'string' ? RegExp.escape(part) : `(${part.expression})`));
    this.expression = new RegExp(`^${pieces.join('')}$`);
  }

  /** For a pattern whose output identifies a period, as a partition value or a time macro does. */
  rejectAmbiguousHour(): void {
    if (!this.letters.includes('h') || this.letters.includes('a')) return;
    throw new UsageError(
      `the date pattern ${quoteValue(this.source)} gives the same text for 03:00 and 15:00; write the hour as HH`,
    );
  }

  parse(text: string): DateTimeFields | undefined {
    const match = this.expression.exec(text);
    if (!match) return undefined;
    const state: ParseState = createEpochFields();
    for (let i = 0; i < this.patternFields.length; i++) this.patternFields[i].read(match[i + 1], state);
    if (state.isAfternoon !== undefined && state.hour <= 12) {
      state.hour = (state.hour % 12) + (state.isAfternoon ? 12 : 0);
    }
    if (state.zone === null || state.year === 0 || !isValidDateTime(state)) return undefined;
    if (state.zone) assignOffset(state, state.zone);
    return state;
  }

  format(fields: DateTimeFields): string {
    let text = '';
    for (const part of this.parts) text += typeof part === 'string' ? part : part.write(fields);
    return text;
  }

  private throwUnknownLetter(token: string): never {
    const advice = /^[YD]/.test(token)
      ? `write ${token.toLowerCase()}`
      : "use y M d H h m s S a E X Z, and put other letters in 'quotes'";
    throw new UsageError(
      `the date pattern ${quoteValue(this.source)} contains the unsupported field ${token}; ${advice}`,
    );
  }
}
