import { quoteValue, UsageError } from '../../util/errors.js';
import { quoteUrl } from '../../util/redact-url.js';

export interface HdfsLocation {
  scheme: string;
  /** A host with an optional port, a name service, or empty for the default file system. */
  authority: string;
  /** Absolute, with no repeated slash. */
  path: string;
}

/** The path is literal: it is not percent-decoded. */
export function parseHdfsUrl(text: string): HdfsLocation {
  const match = /^(hdfs|s?webhdfs):\/\/((?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?)?(\/.*)?$/s.exec(text);
  if (!match) throw new UsageError(`expected an HDFS URL such as hdfs://namenode:8020/path, got ${quoteUrl(text)}`);
  const [, scheme, authority = '', path = '/'] = match;
  if (/\/\.\.?(?:\/|$)/.test(path)) {
    throw new UsageError(`expected an HDFS path without . or .. components, got ${quoteValue(text, 200)}`);
  }
  return { scheme, authority, path: path.replace(/\/{2,}/g, '/') };
}

export function normalizeHdfsUrl(text: string): string {
  const { scheme, authority, path } = parseHdfsUrl(text);
  return `${scheme}://${authority}${path}`;
}

/** A comma-separated list of base URLs, without `/webhdfs/v1`. A bare `host:port` means HTTP. */
export function parseWebHdfsUrls(list: string): string[] {
  return list.split(',').map((text) => {
    const url = URL.parse(text.includes('://') ? text.trim() : `http://${text.trim()}`);
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
      throw new UsageError('invalid WebHDFS address (not shown: it may contain a password); expected http://host:port');
    }
    return url.href.replace(/(?:\/webhdfs\/v1)?\/*$/, '');
  });
}
