/** The wildcards in a reader's patterns. */

/** The part before the first wildcard, which is all of a pattern that has none. */
export function getLiteralPrefix(pattern: string): string {
  return /^[^*?]*/.exec(pattern)![0];
}

/** `*` matches any text, slashes included, and `?` one character. Nothing else is special. */
export function createWildcardMatcher(pattern: string): (name: string) => boolean {
  const pieces = pattern.split('*').map((piece) =>
    piece
      .split('?')
      .map((text) => RegExp.escape(text))
      .join('.'),
  );
  const expression = new RegExp(`^${joinAroundStars(pieces, '.')}$`, 'su');
  return (name) => expression.test(name);
}

/** Joins regular expressions of fixed length, with any number of `character` between them. */
export function joinAroundStars([first, ...rest]: readonly string[], character: string): string {
  const last = rest.pop();
  // A lookahead never backtracks, so each middle piece matches at its first offset, and time is linear in the stars.
  const middle = rest.map((piece, index) => `(?=(?<p${index}>${character}*?${piece}))\\k<p${index}>`).join('');
  return `${first}${middle}${last === undefined ? '' : `${character}*${last}`}`;
}
