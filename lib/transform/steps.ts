/** DataX's and Addax's built-in transformers. Positions and lengths count code points. */
import { isJson } from '../bytes/json.js';
import { createIntegerType } from '../options/value-types.js';
import { isTextual } from '../records/columns.js';
import { createNormalizer } from '../records/convert/normalize.js';
import { InvalidValueError, quoteValue, UsageError } from '../util/errors.js';
import { createArithmeticEdit } from './arithmetic.js';
import { createFilter } from './filter.js';
import { translateJavaPattern } from './java-pattern.js';
import { compileRegex, parseReplacement } from './regex.js';
import type { BoundStep, StepContext, Transform } from './types.js';

interface StepDefinition {
  /** The arguments after the column, for each form of the step. A last name that ends in `…` may repeat. */
  signatures: string[][];
  create(args: string[]): Transform;
}

const MAX_PAD_LENGTH = 1024 * 1024;

const parseCount = (text: string, max?: number): number => createIntegerType(0, max).parse(text);

function parseChoice(text: string, choices: string[]): string {
  const choice = choices.find((known) => known.toLowerCase() === text.toLowerCase());
  if (!choice) throw new UsageError(`expected ${choices.join(' or ')}, got ${quoteValue(text)}`);
  return choice;
}

/** The UTF-16 index `codePointCount` code points after `start`, or the length of `text`. */
function skipCodePoints(text: string, start: number, codePointCount: number): number {
  let index = start;
  for (let i = 0; i < codePointCount && index < text.length; i++) index += text.codePointAt(index)! > 0xffff ? 2 : 1;
  return index;
}

function createSpanFinder(start: string, length: string): (text: string) => [number, number] {
  const [startIndex, codePointCount] = [parseCount(start), parseCount(length)];
  return (text) => {
    const from = skipCodePoints(text, 0, startIndex);
    if (from === text.length && [...text].length < startIndex) {
      throw new InvalidValueError(text, `ends before position ${start}`);
    }
    return [from, skipCodePoints(text, from, codePointCount)];
  };
}

/** A step that rewrites a value's text. A null stays null, unless `nullText` is given as its substitute. */
function editText(edit: (text: string) => string, nullText?: string): (context: StepContext) => BoundStep {
  return ({ readText, write }) => ({
    writesText: true,
    run(batch, row) {
      const text = readText(batch, row) ?? nullText;
      if (text !== undefined) write(batch, row, edit(text));
    },
  });
}

function changeCase(edit: (text: string) => string): Transform {
  return (context) => (isTextual(context.column.type) ? editText(edit)(context) : { run: () => false });
}

function replaceSpan([start, length, replacement]: string[]): Transform {
  const findSpan = createSpanFinder(start, length);
  return editText((text) => {
    const [from, to] = findSpan(text);
    return text.slice(0, from) + replacement + text.slice(to);
  });
}

function replaceLiteral([search, replacement]: string[]): Transform {
  return editText((text) => (search === '' ? text : text.replaceAll(search, () => replacement)));
}

function replaceMatches([patternText, replacementText]: string[]): Transform {
  if (patternText === '') throw new UsageError('the pattern cannot be empty');
  const pattern = translateJavaPattern(patternText, false);
  const replacement = parseReplacement(replacementText, pattern);
  return async (context) => {
    const regex = await compileRegex(pattern);
    return { ...editText((text) => regex.replaceAll(text, replacement))(context), needsTimeout: true };
  };
}

function concatenateTokens(tokens: string[]): Transform {
  return ({ createTextReader, write }) => {
    const readers = tokens.map((token) => {
      const reference = /^@(?!@)(.*)$/s.exec(token)?.[1];
      if (reference !== undefined) return createTextReader(/^\d+$/.test(reference) ? Number(reference) : reference);
      const literal = token.replace(/^@/, '');
      return () => literal;
    });
    return {
      writesText: true,
      run: (batch, row) => write(batch, row, readers.map((read) => read(batch, row) ?? '').join('')),
    };
  };
}

/** `text` as a value of the column, or undefined if its type has no such value. */
function convertDefault(text: string, { column, conversionOptions }: StepContext): string | undefined {
  if (column.type === 'json' && !isJson(text)) return undefined;
  if (column.type === 'bytes') return Buffer.from(text).toString('base64');
  try {
    return createNormalizer(column, conversionOptions)(text) ?? undefined;
  } catch (error) {
    if (error instanceof InvalidValueError) return undefined;
    throw error;
  }
}

function replaceNull([defaultText]: string[]): Transform {
  return (context) => {
    const { readValue, write } = context;
    const value = convertDefault(defaultText, context);
    if (value === undefined) return editText((text) => text, defaultText)(context);
    return { run: (batch, row) => void (readValue(batch, row) ?? write(batch, row, value)) };
  };
}

export const TRANSFORMS = new Map<string, StepDefinition>(
  Object.entries({
    substr: {
      signatures: [['START', 'LENGTH']],
      create([start, length]) {
        const findSpan = createSpanFinder(start, length);
        return editText((text) => text.slice(...findSpan(text)));
      },
    },
    replace: {
      signatures: [
        ['START', 'LENGTH', 'TEXT'],
        ['SEARCH', 'TEXT'],
      ],
      create: (args) => (args.length === 2 ? replaceLiteral(args) : replaceSpan(args)),
    },
    regex_replace: { signatures: [['PATTERN', 'REPLACEMENT']], create: replaceMatches },
    pad: {
      signatures: [['l|r', 'LENGTH', 'TEXT']],
      create([side, length, filler]) {
        const [isLeft, width] = [parseChoice(side, ['l', 'r']) === 'l', parseCount(length, MAX_PAD_LENGTH)];
        if (filler === '') throw new UsageError('the padding cannot be empty');
        const padding = filler.repeat(Math.ceil(width / [...filler].length));
        return editText((text) => {
          const kept = text.slice(0, skipCodePoints(text, 0, width));
          const added = padding.slice(0, skipCodePoints(padding, 0, width - [...kept].length));
          return isLeft ? added + kept : kept + added;
        }, '');
      },
    },
    upper_case: { signatures: [[]], create: () => changeCase((text) => text.toUpperCase()) },
    lower_case: { signatures: [[]], create: () => changeCase((text) => text.toLowerCase()) },
    concat: { signatures: [['TOKEN…']], create: concatenateTokens },
    null_to_default: { signatures: [['VALUE']], create: replaceNull },
    digest: {
      signatures: [['md5|sha1', 'toLowerCase|toUpperCase']],
      create([name, letterCase]) {
        const algorithm = parseChoice(name, ['md5', 'sha1']);
        const isUpper = parseChoice(letterCase, ['toLowerCase', 'toUpperCase']) === 'toUpperCase';
        // An import would load it for every job.
        const { hash } = process.getBuiltinModule('node:crypto');
        return editText((text) => (isUpper ? hash(algorithm, text).toUpperCase() : hash(algorithm, text)), '');
      },
    },
    map: {
      signatures: [['OPERATOR', 'NUMBER']],
      create: ([operator, number]) => editText(createArithmeticEdit(operator, number)),
    },
    filter: { signatures: [['OPERATOR', 'VALUE']], create: ([operator, value]) => createFilter(operator, value) },
  } satisfies Record<string, StepDefinition>),
);
