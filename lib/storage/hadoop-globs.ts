/** Hadoop's globs, in which no wildcard matches a slash. */
import { quoteValue, UsageError } from '../util/errors.js';
import { joinAroundStars } from './wildcards.js';

const MAX_ALTERNATIVE_COUNT = 1000;
/** The scheme and authority, an escaped character, a character class, or any other character. */
const TOKEN = /^\w+:\/\/[^/]*|\\.|\[[!^]?(?:\\.|[^\]\\])+\]|./gsu;

export interface GlobAlternative {
  /** The literal text with which every match starts. */
  prefix: string;
  /** Whether a path matches, or is inside a directory that does. */
  isMatch: (path: string) => boolean;
}

/** Braces are expanded, so that only the directories that they name need to be listed. */
export function parseGlob(glob: string): GlobAlternative[] {
  try {
    return expandBraces(glob.replace(/\/+$/, '').match(TOKEN) ?? []).map(compileAlternative);
  } catch (cause) {
    if (!(cause instanceof SyntaxError)) throw cause;
    throw new UsageError(
      `${quoteValue(glob, 200)} is not a valid glob; expected closed [a-z] and {a,b}, with at most ${MAX_ALTERNATIVE_COUNT} alternatives`,
      { cause },
    );
  }
}

function expandBraces(glob: string[]): string[][] {
  const alternatives = [glob];
  for (let index = 0; index < alternatives.length;) {
    const tokens = alternatives[index];
    // The last opening brace has no group inside it.
    const start = tokens.lastIndexOf('{');
    if (start < 0) {
      index++;
      continue;
    }
    const end = tokens.indexOf('}', start);
    const choices = splitTokens(tokens.slice(start + 1, end), ',');
    alternatives.splice(index, 1, ...choices.map((choice) => tokens.toSpliced(start, end + 1 - start, ...choice)));
    if (end < 0 || alternatives.length > MAX_ALTERNATIVE_COUNT) throw new SyntaxError('invalid braces');
  }
  return alternatives;
}

function splitTokens(tokens: readonly string[], separator: string): string[][] {
  const parts: string[][] = [[]];
  for (const token of tokens) {
    if (token === separator) parts.push([]);
    else parts.at(-1)!.push(token);
  }
  return parts;
}

const isWildcard = (token: string): boolean => /^[*?[]/.test(token);
const toLiteral = (token: string): string => token.replace(/^\\(?=.)/s, '');

function toExpression(token: string): string {
  if (!isWildcard(token)) return RegExp.escape(toLiteral(token));
  if (token === '?') return '[^/]';
  const [, negation, members] = /^\[([!^]?)(.+)\]$/s.exec(token) ?? [];
  if (members === undefined) throw new SyntaxError('unclosed character class');
  const escaped = members.replace(/\\.|[^-]/gsu, (member) => RegExp.escape(toLiteral(member)));
  return `(?!/)[${negation && '^'}${escaped}]`;
}

function compileAlternative(tokens: string[]): GlobAlternative {
  const wildcardIndex = tokens.findIndex(isWildcard);
  const prefix = (wildcardIndex < 0 ? tokens : tokens.slice(0, wildcardIndex)).map(toLiteral).join('');
  const pieces = splitTokens(tokens, '*').map((piece) => piece.map(toExpression).join(''));
  const expression = new RegExp(`^${joinAroundStars(pieces, '[^/]')}(?:/|$)`, 'su');
  return { prefix, isMatch: (path) => expression.test(path) };
}
