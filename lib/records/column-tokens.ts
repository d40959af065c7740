/** The lexical rules of `--columns` and its relatives: text with punctuation is written as a JSON string. */
import { UsageError } from '../util/errors.js';

/** Regular expression source for a quoted token. */
export const QUOTED_TOKEN = String.raw`"(?:[^"\\]|\\.)*"`;

/** The same for a token without quotes or `excluded` characters. It starts and ends in no space, which bounds backtracking. */
export function buildBareToken(excluded = ''): string {
  return String.raw`[^\s,"${excluded}]+(?:\s+[^\s,"${excluded}]+)*`;
}

export function unquoteToken(token: string): string {
  try {
    return token.startsWith('"') ? (JSON.parse(token) as string) : token;
  } catch (cause) {
    throw new UsageError(`${token} is not a valid JSON string; write a backslash as \\\\ and a tab as \\t`, { cause });
  }
}

export interface OperatorSplit {
  head: string;
  /** Absent if there is none, and `tail` is then empty. */
  operator?: string;
  tail: string;
}

/** Splits at the first of the `operators` characters outside quotes and parentheses. Undefined if `head` is malformed. */
export function splitAtOperator(text: string, operators: string): OperatorSplit | undefined {
  const escaped = RegExp.escape(operators);
  const group = String.raw`\([^()"]*\)`;
  const pattern = String.raw`^((?:${QUOTED_TOKEN}|${group}|(?!${group})[^"${escaped}])+)(?:([${escaped}])(.*))?$`;
  const match = new RegExp(pattern, 's').exec(text);
  return match ? { head: match[1], operator: match[2], tail: match[3] ?? '' } : undefined;
}

/** Splits a comma-separated list into trimmed tokens, which keep their quotes. Undefined if a quote is misplaced. */
export function splitTokens(list: string): string[] | undefined {
  const pattern = new RegExp(String.raw`\s*(${QUOTED_TOKEN}|${buildBareToken()}|)\s*(,|$)`, 'y');
  const tokens: string[] = [];
  for (let hasNext = list !== ''; hasNext;) {
    const match = pattern.exec(list);
    if (!match) return undefined;
    tokens.push(match[1]);
    hasNext = match[2] === ',';
  }
  return tokens;
}

/** Splits `decimal(12,2)` into the lowercase type `decimal` and the argument `12,2`. */
export function splitTypeArgument(text: string): { type: string; argument?: string } {
  const [, type, argument] = /^(.*?)(?:\((.*)\))?$/s.exec(text.trim())!;
  return { type: type.trimEnd().toLowerCase(), argument };
}
