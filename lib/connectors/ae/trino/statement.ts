/** One statement, from its submission to its last page or its cancellation. */
import { ByteBuffer } from '../../../bytes/byte-buffer.js';
import { CommandError } from '../../../util/errors.js';
import type { RequestBody } from '../../../util/http-client.js';
import { logStatement, logVerbose } from '../../../util/log.js';
import type { JsonRows } from '../json-rows.js';
import { type LibraryPage, type PageRequest, type SessionSettings, submitQuery } from './adapter.js';
import { HttpError, QueryError, ResponseLostError } from './errors.js';
import { type Page, type PageColumn, parsePage } from './page.js';
import type { CoordinatorRequest, ResendOptions, Transport } from './transport.js';

export interface Submission extends ResendOptions {
  sql: RequestBody;
  session: SessionSettings;
  signal: AbortSignal;
  /** Called with the query id once a coordinator has accepted the statement. */
  onAccepted?: (queryId: string) => void;
  /** If this returns true for the result's columns, no further page is fetched. */
  shouldStop?: (columns: PageColumn[]) => boolean;
}

const TARGET_PAGE_SIZE = '4MB';
/** A server cancels a query that is not polled for `query.client.timeout`, which can be as short as 5 s. */
const HEARTBEAT_INTERVAL_MS = 1500;
const CANCEL_TIMEOUT_MS = 3000;

export class Statement implements AsyncDisposable {
  columns: PageColumn[] | undefined;
  updateCount: number | undefined;
  /** The id of the transaction that this statement started. */
  transaction: string | undefined;

  private readonly transport: Transport;
  private readonly submission: Submission;
  private pages: AsyncIterator<LibraryPage> | undefined;
  /** The last page received, and the request for it. */
  private latest: { page: Page; request: CoordinatorRequest } | undefined;
  /** The next page is received into the first buffer while the rows of the previous one are read from the second. */
  private readonly buffers = [new ByteBuffer(), new ByteBuffer()];
  private readonly controller = new AbortController();
  private readonly forwardAbort = (): void => this.controller.abort(this.submission.signal.reason);
  private heartbeatTimer: NodeJS.Timeout | undefined;

  constructor(transport: Transport, submission: Submission) {
    this.transport = transport;
    this.submission = submission;
    submission.signal.throwIfAborted();
    submission.signal.addEventListener('abort', this.forwardAbort);
  }

  get id(): string | undefined {
    return this.latest?.page.id;
  }

  /** Returns the rows of the next page that has any, or `undefined` at the end. They stay valid for one more call. */
  async fetchRows(): Promise<JsonRows | undefined> {
    clearInterval(this.heartbeatTimer);
    let rows: JsonRows | undefined;
    if (!this.pages) {
      const { sql, session } = this.submission;
      // A part that is bytes is row data.
      logStatement(
        session.headerFamily,
        [sql]
          .flat()
          .map((part) => (typeof part === 'string' ? part : '…'))
          .join(''),
      );
      this.pages = await submitQuery(sql, session, (request) => this.fetchPage(request));
      logVerbose(`${session.headerFamily}: accepted as query ${this.id}`);
      // The iterator skips the response to the submission.
      rows = this.latest!.page.rows;
    }
    if (!rows) {
      const result = await this.pages.next();
      if (!result.done) [rows] = result.value.data;
    }
    if (this.latest!.page.nextUri) {
      this.heartbeatTimer = setInterval(() => this.sendHeartbeat(), HEARTBEAT_INTERVAL_MS).unref();
    }
    return rows;
  }

  /** Cancels the statement unless it has ended. trino-client's `cancel` does not use `nextUri`, as the protocol asks. */
  async close(): Promise<void> {
    clearInterval(this.heartbeatTimer);
    this.submission.signal.removeEventListener('abort', this.forwardAbort);
    this.controller.abort();
    const nextUri = this.latest?.page.nextUri;
    if (nextUri) await this.sendOnce('DELETE', this.resolvePageUrl(nextUri), AbortSignal.timeout(CANCEL_TIMEOUT_MS));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  private async fetchPage({ method, uri, headers, body }: PageRequest): Promise<Page> {
    const url = method === 'POST' ? this.transport.resolveUrl(uri) : this.resolvePageUrl(uri);
    const request = { method, url, headers, body, responseBody: this.buffers[0], signal: this.controller.signal };
    const page = await this.requestPage(request);
    if (!this.latest) this.submission.onAccepted?.(page.id);
    this.latest = { page, request };
    this.columns ??= page.columns;
    this.updateCount = page.updateCount ?? this.updateCount;
    // trino-client would yield a failed page as if it were the end of the result.
    if (page.error) throw new QueryError(page.id, page.error.errorName ?? 'ERROR', page.error.message);
    if (page.rows) this.buffers.reverse();
    return this.columns && this.submission.shouldStop?.(this.columns) ? { ...page, nextUri: undefined } : page;
  }

  private async requestPage(request: CoordinatorRequest): Promise<Page> {
    // The server retains its last page, so requesting it again neither skips nor repeats rows.
    const resendOptions = request.method === 'POST' ? this.submission : { isRepeatable: true };
    try {
      return await this.transport.sendWithRetry(request, resendOptions, (headers) => {
        const transaction = headers['x-trino-started-transaction-id'] ?? headers['x-presto-started-transaction-id'];
        this.transaction ??= transaction?.toString();
        return parsePage(request.responseBody);
      });
    } catch (cause) {
      if (!this.latest || !(cause instanceof CommandError) || request.signal.aborted) throw cause;
      const ErrorClass = cause instanceof HttpError ? CommandError : ResponseLostError;
      throw new ErrorClass(`query ${this.id}: ${cause.message}`, { cause });
    }
  }

  /** With credentials or TLS, requests go to the configured origin, whichever one `uri` names. */
  private resolvePageUrl(uri: string): URL {
    const { url: endpointUrl, authorization } = this.transport.endpoint;
    let url = new URL(uri, endpointUrl);
    if (authorization !== undefined || endpointUrl.protocol === 'https:') {
      url = Object.assign(new URL(endpointUrl), { pathname: url.pathname, search: url.search });
    }
    if (!url.searchParams.has('targetResultSize')) url.searchParams.append('targetResultSize', TARGET_PAGE_SIZE);
    return url;
  }

  /** Keeps the query alive while the consumer is blocked: every version counts a request for the last page as a poll. */
  private sendHeartbeat(): void {
    const { method, url, signal } = this.latest!.request;
    if (method === 'GET') void this.sendOnce('HEAD', url, signal);
  }

  private async sendOnce(method: 'HEAD' | 'DELETE', url: URL, signal: AbortSignal): Promise<void> {
    const { headers } = this.latest!.request;
    try {
      await this.transport.send({ method, url, headers, responseBody: new ByteBuffer(), signal });
    } catch {
      // If either request is lost, the server times the query out. The next request for a page reports that.
    }
  }
}
