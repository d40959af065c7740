/** The WebHDFS protocol: requests, redirects, retries, and the choice among name nodes. */
import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { getErrorMessage } from '../../util/errors.js';
import { HttpClient, type HttpUpload } from '../../util/http-client.js';
import { CLEANUP_TIMEOUT_MS } from '../../util/limits.js';
import { logVerbose } from '../../util/log.js';
import { InvalidResponseError } from '../../util/network-errors.js';
import { retry } from '../../util/retry.js';
import { RETRY_DELAYS_MS } from '../retry-policy.js';
import { StorageError } from '../storage.js';
import { DataNodeError, HdfsError, isAddressError, isFailoverError, isRetryableError, RemoteError } from './errors.js';
import { parseHdfsUrl } from './location.js';

const REDIRECT_STATUS = 307;
export const BINARY_TYPE = 'application/octet-stream';

export interface HdfsSettings {
  /** The name nodes of one cluster, as `parseWebHdfsUrls` returns them. */
  baseUrls: readonly string[];
  user: string;
  timeoutSeconds: number;
  /** Lowers the number of retries after a transient error. */
  maxRetryCount?: number;
}

export interface Operation {
  method: 'GET' | 'PUT' | 'DELETE';
  op: string;
  /** The HDFS URL of the file or directory. */
  path: string;
  parameters?: Record<string, string | number | boolean | undefined>;
}

/** What all the clients of one storage share. */
interface Cluster {
  settings: HdfsSettings;
  http: HttpClient;
  /** The index of the base URL that last served a request. */
  activeIndex: number;
}

export function createProtocolError(): InvalidResponseError {
  return new InvalidResponseError('the response is not from WebHDFS');
}

export class WebHdfsClient {
  private constructor(
    private readonly cluster: Cluster,
    readonly signal: AbortSignal,
  ) {}

  static create(settings: HdfsSettings, signal: AbortSignal): WebHdfsClient {
    const http = new HttpClient({ inactivityTimeoutMs: Math.ceil(settings.timeoutSeconds * 1000) });
    return new WebHdfsClient({ settings, http, activeIndex: 0 }, signal);
  }

  /** A client that works after the run was aborted, for a limited time. */
  withCleanupDeadline(): WebHdfsClient {
    return new WebHdfsClient(this.cluster, AbortSignal.timeout(CLEANUP_TIMEOUT_MS));
  }

  /** Runs `attempt` on each name node, and retries transient errors. `action` completes "cannot …" in an error. */
  execute<T>(action: string, attempt: (node: NameNode) => Promise<T>): Promise<T> {
    const { cluster, signal } = this;
    const { baseUrls, timeoutSeconds, maxRetryCount = RETRY_DELAYS_MS.length } = cluster.settings;
    const failoverDeadline = performance.now() + timeoutSeconds * 1000;

    async function tryEachAddress(): Promise<T> {
      const errors: unknown[] = [];
      const firstIndex = cluster.activeIndex;
      for (let step = 0; step < baseUrls.length; step++) {
        const index = (firstIndex + step) % baseUrls.length;
        try {
          const result = await attempt(new NameNode(cluster, baseUrls[index], signal));
          cluster.activeIndex = index;
          return result;
        } catch (error) {
          signal.throwIfAborted();
          if (error instanceof StorageError) throw error;
          if (!isAddressError(error)) throw new HdfsError(action, error);
          logVerbose(`cannot ${action} at ${baseUrls[index]}: ${getErrorMessage(error)}`);
          errors[index] = error;
        }
      }
      throw new AggregateError(errors);
    }

    function getDelayMs(error: unknown, attemptCount: number): number {
      if (!(error instanceof AggregateError)) throw error;
      const errors = error.errors as unknown[];
      if (errors.some(isRetryableError) && attemptCount <= maxRetryCount) {
        return RETRY_DELAYS_MS[attemptCount - 1];
      }
      if (errors.some(isFailoverError) && performance.now() < failoverDeadline) return RETRY_DELAYS_MS.at(-1)!;
      const details = errors.map((cause, index) => `${baseUrls[index]}: ${getErrorMessage(cause)}`).join('; ');
      const attempts = attemptCount > 1 ? ` (tried ${attemptCount} times)` : '';
      const isAddressKnown = errors.some((cause) => cause instanceof DataNodeError || isFailoverError(cause));
      const remedy = isAddressKnown ? '' : "; --webhdfs-url or WEBHDFS_URL gives the name node's HTTP address";
      throw new HdfsError(action, error, details + attempts + remedy);
    }

    return retry(tryEachAddress, { getDelayMs, signal });
  }
}

/** Single attempts at one address. A response with an error status is thrown as a `RemoteError`. */
export class NameNode {
  constructor(
    private readonly cluster: Cluster,
    private readonly baseUrl: string,
    private readonly signal: AbortSignal,
  ) {}

  /** The members of the JSON response. An empty response has none. */
  async call<Body>(operation: Operation): Promise<Partial<Body>> {
    const response = await this.send(operation);
    const body = await text(response);
    if (response.statusCode !== 200) throw createProtocolError();
    try {
      return (JSON.parse(body || '{}') ?? {}) as Partial<Body>;
    } catch {
      throw createProtocolError();
    }
  }

  /** The response of the data node, or of a gateway that serves the content itself. */
  async openDownload(operation: Operation): Promise<IncomingMessage> {
    const response = await this.send(operation);
    if (response.statusCode !== REDIRECT_STATUS) return response;
    const url = await this.readRedirect(response);
    const { signal } = this;
    return awaitDataNode(url, this.cluster.http.openResponse({ method: 'GET', url, headers: {}, signal }));
  }

  /** `finish` resolves only if the data node has stored the file. */
  async startUpload(operation: Operation): Promise<HttpUpload> {
    const url = await this.readRedirect(await this.send(operation));
    const headers = { 'Content-Type': BINARY_TYPE };
    const upload = this.cluster.http.startUpload({ method: 'PUT', url, headers, signal: this.signal });
    return {
      ...upload,
      async finish() {
        const response = await awaitDataNode(url, upload.finish());
        await text(response);
        if (response.statusCode !== 201) throw createProtocolError();
        return response;
      },
    };
  }

  private async send({ method, op, path, parameters }: Operation): Promise<IncomingMessage> {
    const { settings, http } = this.cluster;
    const query = Object.entries({ op, 'user.name': settings.user, ...parameters })
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
    const encodedPath = parseHdfsUrl(path).path.split('/').map(encodeURIComponent).join('/');
    const url = new URL(`${this.baseUrl}/webhdfs/v1${encodedPath}?${query.join('&')}`);
    logVerbose(`WebHDFS: ${method} ${url.href}`);
    // A cluster with CSRF protection requires this header, with any value.
    const headers = { 'X-XSRF-HEADER': 'true' };
    return assertSuccess(await http.openResponse({ method, url, headers, signal: this.signal }));
  }

  private async readRedirect(response: IncomingMessage): Promise<URL> {
    await text(response);
    const url = URL.parse(response.headers.location ?? '');
    if (response.statusCode !== REDIRECT_STATUS || !url || !/^https?:$/.test(url.protocol)) throw createProtocolError();
    if (url.protocol === 'http:' && this.baseUrl.startsWith('https:')) {
      throw new Error(`${this.baseUrl} redirects to ${url.origin}, which is not encrypted; check dfs.http.policy`);
    }
    // The query of a redirect may contain a delegation token.
    logVerbose(`WebHDFS: redirected to ${url.origin}${url.pathname}`);
    return url;
  }
}

async function awaitDataNode(url: URL, pendingResponse: Promise<IncomingMessage>): Promise<IncomingMessage> {
  const response = await pendingResponse.catch((error: unknown) => {
    throw new DataNodeError(url.host, error);
  });
  return assertSuccess(response);
}

async function assertSuccess(response: IncomingMessage): Promise<IncomingMessage> {
  // An error reaches the reader through the iterator. Without a listener, one between two reads would end the process.
  response.on('error', () => undefined);
  const { statusCode = 0, headers } = response;
  if (statusCode < 400) return response;
  throw new RemoteError(statusCode, await text(response), headers['www-authenticate']);
}
