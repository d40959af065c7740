/** Uploads through lib-storage, whose requests are routed here to add deadlines, retries and response checks. */
import { randomUUID } from 'node:crypto';
import { PassThrough } from 'node:stream';
import { markPromiseAsHandled } from 'node:util';
import {
  AbortMultipartUploadCommand,
  type CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  type PutObjectCommand,
  UploadPartCommand,
} from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { CommandError, getErrorMessage, PostCommitError } from '../../util/errors.js';
import { InvalidResponseError } from '../../util/network-errors.js';
import type { CreateOptions, PendingFile } from '../storage.js';
import { type S3Connection, SLOW_REQUEST_TIMEOUT_MULTIPLIER } from './connection.js';
import { hadNoEffect, S3Error } from './errors.js';
import { toRequestInput } from './location.js';
import { PART_BYTES, UploadBuffers } from './upload-buffers.js';

const PART_CONCURRENCY = 2;
const MAX_PART_COUNT = 10_000;
/** Each time this many bytes are sent, a request gets one more timeout. */
const BYTES_PER_TIMEOUT = 2 * 1024 * 1024;
/**
 * How long a canceled upload still waits for requests in flight. Without its id it cannot be aborted, and a part that
 * completes after the abort stays in the store.
 */
const IN_FLIGHT_GRACE_MS = 4000;
/** The metadata that identifies our object when the response to its commit is lost. */
const TOKEN_METADATA_KEY = 'datax-pipes-upload';

type CommitCommand = PutObjectCommand | CompleteMultipartUploadCommand;
type UploadCommand = CommitCommand | CreateMultipartUploadCommand | UploadPartCommand | AbortMultipartUploadCommand;

function isNotImplemented(error: unknown): boolean {
  return error instanceof S3Error && (error.httpStatus === 501 || error.errorName === 'NotImplemented');
}

function requireMember<Response>(response: Response, member: keyof Response): Response {
  if (!response[member]) throw new InvalidResponseError('the response does not confirm the upload; check the endpoint');
  return response;
}

function getTimeoutMultiplier(body: unknown): number {
  return body instanceof Uint8Array ? 1 + body.length / BYTES_PER_TIMEOUT : SLOW_REQUEST_TIMEOUT_MULTIPLIER;
}

/** A signal that aborts `delayMs` after `signal` does. */
function delaySignal(signal: AbortSignal, delayMs: number): AbortSignal {
  const controller = new AbortController();
  signal.addEventListener('abort', () => setTimeout(() => controller.abort(signal.reason), delayMs).unref());
  return controller.signal;
}

/** An object that is uploaded as it is written. lib-storage publishes it when the body ends, which only `commit` does. */
export class PendingObject implements PendingFile {
  private readonly token = randomUUID();
  private readonly action: string;
  private readonly body = new PassThrough({ objectMode: true, highWaterMark: 1 });
  /** Aborted by the first error, or by `discard`. */
  private readonly cancellation = new AbortController();
  private readonly connection: S3Connection;
  /** Aborts its requests `IN_FLIGHT_GRACE_MS` later than `connection` does. */
  private readonly graceConnection: S3Connection;
  /** Settles when lib-storage has completed or aborted the upload. */
  private readonly completion: Promise<unknown>;
  /** Absent if the chunks are the caller's, which must not be freed. */
  private readonly buffers: UploadBuffers | undefined;
  private abortRequest: Promise<unknown> | undefined;
  /** How many commit requests were sent and not rejected by the server, so that they may have taken effect. */
  private unresolvedCommitCount = 0;

  constructor(
    connection: S3Connection,
    readonly realPath: string,
    private readonly options: CreateOptions,
  ) {
    this.buffers = options.hasStableChunks ? undefined : new UploadBuffers();
    this.action = `write ${realPath}`;
    this.connection = connection.withSignal(AbortSignal.any([connection.signal, this.cancellation.signal]));
    this.graceConnection = connection.withSignal(delaySignal(this.connection.signal, IN_FLIGHT_GRACE_MS));
    const client = { config: connection.config, send: (command: UploadCommand) => this.send(command) };
    this.completion = new Upload({
      client,
      params: { ...toRequestInput(realPath), Metadata: { [TOKEN_METADATA_KEY]: this.token }, Body: this.body },
      partSize: PART_BYTES,
      queueSize: PART_CONCURRENCY,
    }).done();
    markPromiseAsHandled(this.completion);
  }

  async write(chunk: Uint8Array): Promise<void> {
    for (const slice of this.buffers?.copySlices(chunk) ?? [chunk]) {
      if (this.body.destroyed) break;
      if (!this.body.write(slice)) await this.waitForDrain();
    }
    this.connection.signal.throwIfAborted();
  }

  async commit(): Promise<void> {
    this.connection.signal.throwIfAborted();
    this.body.end();
    try {
      await this.completion;
    } catch (error) {
      // If the abort fails too, lib-storage reports that instead of the first error.
      const cause: unknown = this.cancellation.signal.reason ?? error;
      if (this.options.isTemporary) throw cause;
      await this.verifyCommit(cause);
      this.abortRequest = undefined;
    }
  }

  async discard(): Promise<void> {
    this.cancel(new CommandError(`cannot ${this.action}: the upload was discarded`));
    await Promise.allSettled([this.completion]);
    await this.abortRequest;
  }

  /** Destroying the body stops lib-storage, which then aborts the multipart upload. */
  private cancel(reason: unknown): void {
    this.cancellation.abort(reason);
    this.body.destroy();
  }

  private waitForDrain(): Promise<void> {
    const { body } = this;
    return new Promise((resolve) => {
      const finish = (): void => {
        body.off('drain', finish).off('close', finish);
        resolve();
      };
      body.on('drain', finish).on('close', finish);
    });
  }

  private async send(command: UploadCommand): Promise<unknown> {
    try {
      if (command instanceof CreateMultipartUploadCommand) return await this.createUpload(command);
      if (command instanceof UploadPartCommand) return await this.uploadPart(command);
      if (command instanceof AbortMultipartUploadCommand) return await (this.abortRequest = this.abortUpload(command));
      return await this.publish(command);
    } catch (error) {
      this.cancel(error);
      throw error;
    }
  }

  private createUpload(command: CreateMultipartUploadCommand): Promise<unknown> {
    this.connection.signal.throwIfAborted();
    return this.graceConnection.request(this.action, async (client, options) =>
      requireMember(await client.send(command, options), 'UploadId'),
    );
  }

  private async uploadPart(command: UploadPartCommand): Promise<unknown> {
    const { PartNumber: partNumber = 0, Body: part } = command.input;
    if (partNumber > MAX_PART_COUNT) {
      const maxGib = Math.floor((MAX_PART_COUNT * PART_BYTES) / 2 ** 30);
      throw new CommandError(`cannot ${this.action}: it exceeds ${maxGib} GiB; compress it, or write several objects`);
    }
    this.connection.signal.throwIfAborted();
    const finishPart = this.buffers?.startPart(partNumber, part as Uint8Array);
    const response = await this.graceConnection.request(
      this.action,
      async (client, options) => requireMember(await client.send(command, options), 'ETag'),
      getTimeoutMultiplier(part),
    );
    finishPart?.();
    return response;
  }

  private abortUpload(command: AbortMultipartUploadCommand): Promise<unknown> {
    return this.connection
      .withCleanupDeadline()
      .request(this.action, (client, options) => client.send(command, options));
  }

  private async publish(command: CommitCommand): Promise<unknown> {
    if (!this.options.noClobber) return this.sendCommit(command);
    try {
      command.input.IfNoneMatch = '*';
      return await this.sendCommit(command);
    } catch (error) {
      if (!isNotImplemented(error)) throw error;
      // A store without conditional writes has only the caller's earlier check for the key.
      command.input.IfNoneMatch = undefined;
      return this.sendCommit(command);
    }
  }

  private sendCommit(command: CommitCommand): Promise<unknown> {
    // Both commands have an ETag in their response, and `send` has no overload for a union.
    const putCommand = command as PutObjectCommand;
    return this.connection.request(
      this.action,
      async (client, options) => {
        this.unresolvedCommitCount++;
        try {
          return requireMember(await client.send(putCommand, options), 'ETag');
        } catch (error) {
          if (hadNoEffect(error)) this.unresolvedCommitCount--;
          throw error;
        }
      },
      getTimeoutMultiplier(putCommand.input.Body),
    );
  }

  /** Returns if the commit that failed with `cause` took effect, and only its response was lost. */
  private async verifyCommit(cause: unknown): Promise<void> {
    const object = await this.connection
      .withCleanupDeadline()
      .headObject(this.realPath)
      .catch(() => {
        if (this.unresolvedCommitCount === 0) throw cause;
        const outcome = 'the outcome is unknown: the key has either its old content or all the new data';
        throw new PostCommitError(`${getErrorMessage(cause)}; ${outcome}`, { cause });
      });
    if (object?.metadata[TOKEN_METADATA_KEY] === this.token) return;
    if (!object || !this.options.noClobber) throw cause;
    const conflict = Object.assign(new Error('the key exists', { cause }), { code: 'EEXIST' });
    throw new CommandError(`cannot ${this.action}: ${conflict.message}`, { cause: conflict });
  }
}
