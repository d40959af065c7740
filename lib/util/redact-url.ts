import { quoteValue } from './errors.js';

const HTTP_HOST_AND_PATH = /^https?:\/\/[\w.-]+(?::\d+)?\//i;
/** The scheme may be missing or mistyped. `@[{` starts a time macro. */
const CREDENTIALS_WITHOUT_SCHEME = /^[^\s:]*:\S*@(?!\[\{)/;

/** `text` without the parts of a URL that may be secrets: the user and password, and the query of an HTTP URL. */
export function redactUrl(text: string): string {
  if (!text.includes('://')) return text.replace(CREDENTIALS_WITHOUT_SCHEME, '***@');
  const [beforeQuery] = /^https?:\/\//i.test(text) ? text.split(/[?#]/) : [text];
  // The ? or # may be an unescaped character of a password.
  const isAmbiguous = text.includes('@', beforeQuery.length) && !HTTP_HOST_AND_PATH.test(beforeQuery);
  return isAmbiguous ? text.replace(/:\/\/.*/s, '://***') : beforeQuery.replace(/:\/\/.*@/s, '://***@');
}

export function quoteUrl(text: string): string {
  return quoteValue(redactUrl(text));
}
