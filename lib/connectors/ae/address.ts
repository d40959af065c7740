import { UsageError } from '../../util/errors.js';

/** A cluster's URL. If `hasScheme` is false, the user gave none, and `url` has `http:` provisionally. */
export interface ClusterAddress {
  url: URL;
  hasScheme: boolean;
}

/** A cluster, or the directory of an embedded warehouse. */
export type ServerAddress = ClusterAddress | { directory: string };

export const ADDRESS_FORMS = "a cluster's host:port or URL, or local:DIR for the embedded warehouse";

export function parseServerAddress(text: string): ServerAddress {
  if (/^local:./s.test(text)) return { directory: text.slice('local:'.length) };
  const url = URL.parse(text.includes('://') ? text : `http://${text}`);
  // `URL` drops the port 80, which a change to `https:` would then turn into 443.
  const hasScheme = text.includes('://') || /^[^/]*:80(?:\/|$)/.test(text);
  if (!url || !/^https?:$/.test(url.protocol) || url.search || url.hash || text === 'local:') {
    throw new UsageError(`invalid address (not shown: it may contain a password); expected ${ADDRESS_FORMS}`);
  }
  if (url.username || url.password) throw new UsageError('put the user in AE_USER and the password in AE_PASSWORD');
  return { url, hasScheme };
}

export function formatServerAddress(address: ServerAddress): string {
  if ('directory' in address) return `local:${address.directory}`;
  const { href, protocol } = address.url;
  return href.slice(address.hasScheme ? 0 : `${protocol}//`.length).replace(/\/$/, '');
}
