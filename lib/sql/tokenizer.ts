/** Lexical analysis of SQL, for every dialect. */

/** A dialect's extensions to the standard lexical syntax. */
export interface SqlSyntax {
  /** Block comments nest, and an unterminated one extends to the end of the text. */
  hasNestedComments?: boolean;
  /** `E'…'` is a string with backslash escapes. */
  hasEscapeStrings?: boolean;
  /** `$tag$…$tag$` is a string. */
  hasDollarQuotes?: boolean;
  /** An unquoted identifier may contain `$` and any non-ASCII character. */
  hasExtendedIdentifiers?: boolean;
  /** A function body in `BEGIN ATOMIC … END` contains semicolons. */
  hasAtomicBlocks?: boolean;
  /** Every string has backslash escapes. */
  hasBackslashEscapes?: boolean;
  /** Backticks quote an identifier. */
  hasBackticks?: boolean;
  /** `#` starts a line comment, `--` does so only before a space, and a block comment that starts with `!` is code. */
  hasMysqlComments?: boolean;
}

export interface Token {
  /** In lowercase. */
  text: string;
  start: number;
  end: number;
}

const UNICODE_SPACE = /[\u00a0\u3000]/g;

/** The alternatives are in order of precedence. */
function buildTokenPattern(syntax: SqlSyntax): RegExp {
  const alternatives = [
    // As on the servers, a line comment ends at CR or LF; `.` would also stop at U+2028 and U+2029.
    syntax.hasMysqlComments ? /(?:#|--(?![^\0- ]))[^\n]*/u : /--[^\r\n]*/u,
    syntax.hasNestedComments ? /\/\*/u : /\/\*[^]*?\*\//u,
    syntax.hasEscapeStrings && /[eE]'(?:[^'\\]|\\[^]|'')*'/u,
    syntax.hasBackslashEscapes ? /'(?:[^'\\]|\\[^])*'|"(?:[^"\\]|\\[^])*"/u : /'[^']*'|"[^"]*"/u,
    syntax.hasBackticks && /(?:`[^`]*`)+/u,
    syntax.hasDollarQuotes && /\$(?<tag>[A-Za-z_\P{ASCII}][\w\P{ASCII}]*)?\$[^]*?\$\k<tag>\$/u,
    syntax.hasExtendedIdentifiers ? /(?!\s)[A-Za-z_\P{ASCII}][\w$\P{ASCII}]*/u : /\w+/u,
    /\S/u,
  ];
  return new RegExp(alternatives.flatMap((pattern) => (pattern ? pattern.source : [])).join('|'), 'gu');
}

/** `start` is the offset after the comment's opening delimiter. */
function findNestedCommentEnd(sql: string, start: number): number {
  const delimiters = /\/\*|\*\//g;
  delimiters.lastIndex = start;
  for (let depth = 1, match; (match = delimiters.exec(sql));) {
    depth += match[0] === '/*' ? 1 : -1;
    if (depth === 0) return delimiters.lastIndex;
  }
  return sql.length;
}

/** Without flags, the syntax is that of Trino and Presto, which DuckDB also accepts. */
export class SqlTokenizer {
  private readonly syntax: SqlSyntax;
  private readonly pattern: RegExp;

  constructor(syntax: SqlSyntax = {}) {
    this.syntax = syntax;
    this.pattern = buildTokenPattern(syntax);
  }

  /** Yields the tokens of `sql`, without its comments. */
  *scanTokens(sql: string): Generator<Token> {
    const comment = this.syntax.hasMysqlComments ? /^(?:#|--|\/\*(?!m?!))/ : /^(?:--|\/\*)/;
    for (const token of this.scanWithComments(sql)) if (!comment.test(token.text)) yield token;
  }

  /** The lowercase text of the first `maxCount` tokens. */
  listWords(sql: string, maxCount = Infinity): string[] {
    return Array.from(this.scanTokens(sql).take(maxCount), ({ text }) => text);
  }

  /** Splits at each `separator` outside quotes, comments and brackets. Parts are trimmed of comments and not empty. */
  splitSql(sql: string, separator: ';' | ','): string[] {
    const parts: string[] = [];
    let [start, end, bracketDepth, blockDepth, previousText] = [-1, 0, 0, 0, ''];
    for (const token of this.scanTokens(sql)) {
      const { text } = token;
      if (text === '(' || text === '[') bracketDepth++;
      if (text === ')' || text === ']') bracketDepth--;
      const opensBlock = this.syntax.hasAtomicBlocks && previousText === 'begin' && text === 'atomic';
      if (opensBlock || (blockDepth > 0 && text === 'case')) blockDepth++;
      if (blockDepth > 0 && text === 'end') blockDepth--;
      previousText = text;
      if (text !== separator || bracketDepth > 0 || blockDepth > 0) {
        if (start < 0) start = token.start;
        end = token.end;
      } else if (start >= 0) {
        parts.push(sql.slice(start, end));
        start = -1;
      }
    }
    return start < 0 ? parts : [...parts, sql.slice(start, end)];
  }

  /** Replaces each no-break or ideographic space between tokens with an ASCII space. Offsets do not change. */
  normalizeSpaces(sql: string): string {
    let normalized = '';
    for (const { start, end } of this.scanWithComments(sql)) {
      normalized += sql.slice(normalized.length, start).replace(UNICODE_SPACE, ' ') + sql.slice(start, end);
    }
    return normalized + sql.slice(normalized.length).replace(UNICODE_SPACE, ' ');
  }

  private *scanWithComments(sql: string): Generator<Token> {
    const pattern = new RegExp(this.pattern);
    for (let match; (match = pattern.exec(sql));) {
      const [text] = match;
      if (text === '/*') pattern.lastIndex = findNestedCommentEnd(sql, pattern.lastIndex);
      yield { text: text.toLowerCase(), start: match.index, end: pattern.lastIndex };
    }
  }
}
