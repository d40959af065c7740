import { UsageError } from '../../util/errors.js';
import { quoteUrl } from '../../util/redact-url.js';

export interface S3Location {
  bucket: string;
  key: string;
}

/** The key is literal: it is not percent-decoded. */
export function parseS3Url(text: string): S3Location {
  const match = /^s3[an]?:\/\/([\w.-]+)(?:\/(.*))?$/s.exec(text);
  if (!match) throw new UsageError(`expected an S3 URL such as s3://bucket/key, got ${quoteUrl(text)}`);
  return { bucket: match[1], key: match[2] ?? '' };
}

/** The s3:// form of an s3://, s3a:// or s3n:// URL. */
export function normalizeS3Url(text: string): string {
  const { bucket, key } = parseS3Url(text);
  return `s3://${bucket}/${key}`;
}

/** A bare host means HTTPS. */
export function parseEndpoint(text: string): string {
  const url = URL.parse(text.includes('://') ? text : `https://${text}`);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new UsageError(
      'invalid S3 endpoint (not shown: it may contain keys); expected https://host or http://host:port',
    );
  }
  return url.href.replace(/\/$/, '');
}

/** The members by which a request names the object at `url`. */
export function toRequestInput(url: string): { Bucket: string; Key: string } {
  const { bucket, key } = parseS3Url(url);
  return { Bucket: bucket, Key: key };
}
