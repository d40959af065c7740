import { hash } from 'node:crypto';
import { HeadObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { CLEANUP_TIMEOUT_MS } from '../../util/limits.js';
import { logVerbose } from '../../util/log.js';
import { InvalidResponseError } from '../../util/network-errors.js';
import { retry } from '../../util/retry.js';
import { RETRY_DELAYS_MS } from '../retry-policy.js';
import { isDirectoryBucket } from './directory-bucket.js';
import { isRetryableError, S3Error } from './errors.js';
import { toRequestInput } from './location.js';

export interface S3Credentials {
  accessKeyId: string;
  secretAccessKey: string;
}

export interface S3Settings {
  endpoint?: string;
  region?: string;
  /** Whether the bucket goes in the path or in the host name. By default, in the path of a custom endpoint. */
  addressing?: 'path' | 'host';
  /** Without these, the SDK uses its default provider chain. */
  credentials?: S3Credentials;
  /** How long to wait for a response, or for the next chunk of one. */
  timeoutSeconds: number;
  /** Lowers the number of retries after a transient error. */
  maxRetryCount?: number;
}

interface ObjectHead {
  sizeBytes: number;
  etag: string;
  metadata: Record<string, string>;
}

interface SignedRequest {
  method: string;
  protocol: string;
  path: string;
  query: Record<string, string>;
  headers: Partial<Record<string, string>>;
}

/** One attempt at a request. It may run again, so it must be idempotent. */
type Attempt<T> = (client: S3Client, options: { abortSignal: AbortSignal }) => Promise<T>;

/** Copying a large object, or joining its parts, can take minutes. */
export const SLOW_REQUEST_TIMEOUT_MULTIPLIER = 10;

const FALLBACK_REGION = 'us-east-1';
const MAX_TIMER_MS = 2 ** 31 - 1;

/** A bucket with Object Lock rejects a body without a checksum. Every store accepts MD5, except a directory bucket. */
function withContentMd5<Input extends object>(input: Input): Input {
  const { Bucket, Body } = input as { Bucket: string; Body?: unknown };
  if (!(Body instanceof Uint8Array) || isDirectoryBucket(Bucket)) return input;
  return { ...input, ContentMD5: hash('md5', Body, 'base64') };
}

/** The credentials and the signature are in other headers than the one shown. */
function formatRequest({ method, protocol, headers, path, query }: SignedRequest): string {
  const queryText = new URLSearchParams(query).toString();
  const range = headers.range ? ` (${headers.range})` : '';
  return `S3: ${method} ${protocol}//${headers.host}${path}${queryText && `?${queryText}`}${range}`;
}

/** An S3 client on which every request has a deadline, and transient errors are retried. */
export class S3Connection {
  private constructor(
    private readonly client: S3Client,
    private readonly settings: S3Settings,
    readonly signal: AbortSignal,
  ) {}

  static async open(settings: S3Settings, signal: AbortSignal): Promise<S3Connection> {
    const { endpoint, region, addressing, credentials } = settings;
    const client = new S3Client({
      endpoint,
      // The SDK's lookup rejects if no region is configured.
      region: region ?? (await new S3Client({ endpoint }).config.region().catch(() => FALLBACK_REGION)),
      credentials: credentials && { ...credentials },
      forcePathStyle: addressing ? addressing === 'path' : endpoint !== undefined,
      followRegionRedirects: endpoint === undefined,
      // The SDK's retries cover neither a stall nor an invalid response, so `request` does all of them.
      maxAttempts: 1,
      // Compatible stores reject the newer checksums, or send that of the entire object with a range of it.
      requestChecksumCalculation: 'WHEN_REQUIRED',
      responseChecksumValidation: 'WHEN_REQUIRED',
      expectContinueHeader: false,
      cacheMiddleware: true,
      requestHandler: { httpAgent: { maxSockets: Infinity }, httpsAgent: { maxSockets: Infinity } },
    });
    client.middlewareStack.add((next) => (args) => next({ ...args, input: withContentMd5(args.input) }), {
      step: 'initialize',
    });
    client.middlewareStack.add(
      (next) => (args) => {
        logVerbose(formatRequest(args.request as SignedRequest));
        return next(args);
      },
      { step: 'deserialize' },
    );
    return new S3Connection(client, settings, signal);
  }

  get config(): S3Client['config'] {
    return this.client.config;
  }

  /** The same client, with requests that `signal` aborts instead of this connection's signal. */
  withSignal(signal: AbortSignal): S3Connection {
    return new S3Connection(this.client, this.settings, signal);
  }

  /** The same client for cleanup: it works after the run was aborted, but only for a few seconds. */
  withCleanupDeadline(): S3Connection {
    return this.withSignal(AbortSignal.timeout(CLEANUP_TIMEOUT_MS));
  }

  /**
   * Runs `attempt`, retrying transient errors up to 5 times. Errors read `cannot ${action}: …`. Each attempt times out
   * after `timeoutSeconds * timeoutMultiplier`.
   */
  request<T>(action: string, attempt: Attempt<T>, timeoutMultiplier = 1): Promise<T> {
    const { maxRetryCount = RETRY_DELAYS_MS.length } = this.settings;
    const runAttempt = async (): Promise<T> => {
      const controller = new AbortController();
      try {
        return await this.withTimeout(attempt(this.client, { abortSignal: controller.signal }), timeoutMultiplier);
      } catch (error) {
        controller.abort();
        throw error;
      }
    };
    return retry(runAttempt, {
      signal: this.signal,
      getDelayMs(error, attemptCount) {
        if (!isRetryableError(error) || attemptCount > maxRetryCount) {
          throw new S3Error(action, error, attemptCount);
        }
        return RETRY_DELAYS_MS[attemptCount - 1] * (0.5 + Math.random());
      },
    });
  }

  /** Settles as `response` does, unless the timeout expires or the signal aborts first. */
  withTimeout<T>(response: Promise<T>, timeoutMultiplier = 1): Promise<T> {
    const { signal } = this;
    const seconds = this.settings.timeoutSeconds * timeoutMultiplier;
    return new Promise((resolve, reject) => {
      const onAbort = (): void => reject(signal.reason as Error);
      const onTimeout = (): void => reject(new InvalidResponseError(`no response within ${+seconds.toFixed(1)} s`));
      const timer = setTimeout(onTimeout, Math.min(1000 * seconds, MAX_TIMER_MS));
      signal.addEventListener('abort', onAbort);
      void response.then(resolve, reject).finally(() => {
        clearTimeout(timer);
        signal.removeEventListener('abort', onAbort);
      });
    });
  }

  /** Undefined if there is no object at `url`. */
  async headObject(url: string): Promise<ObjectHead | undefined> {
    try {
      return await this.request(`read ${url}`, async (client, options) => {
        const response = await client.send(new HeadObjectCommand(toRequestInput(url)), options);
        const { ContentLength: sizeBytes, ETag: etag, Metadata: metadata = {} } = response;
        if (sizeBytes === undefined || !etag) {
          throw new InvalidResponseError('the response describes no object; check the endpoint');
        }
        return { sizeBytes, etag, metadata };
      });
    } catch (error) {
      if (error instanceof S3Error && error.httpStatus === 404) return undefined;
      throw error;
    }
  }
}
