import { DeleteObjectCommand, ListObjectsV2Command } from '@aws-sdk/client-s3';
import { mapConcurrently } from '../../util/concurrency.js';
import { CommandError, quoteValue } from '../../util/errors.js';
import { InvalidResponseError } from '../../util/network-errors.js';
import {
  type CreateOptions,
  type FileStatus,
  type InputFile,
  type ListOptions,
  type PendingFile,
  type Storage,
  writeFile,
} from '../storage.js';
import { S3Connection, type S3Settings } from './connection.js';
import { copyObject } from './copy.js';
import { getListingPrefix, isDirectoryBucket } from './directory-bucket.js';
import { assertReadable, downloadObject } from './download.js';
import { S3Error } from './errors.js';
import { parseS3Url, toRequestInput } from './location.js';
import { abortStaleUploads } from './stale-uploads.js';

const DELETE_CONCURRENCY = 16;
/** Hive ignores names that start with an underscore. */
const DIRECTORY_MARKER = '_started';

function createFileStatus(path: string, sizeBytes: number, etag: string): FileStatus {
  return { path, type: 'file', sizeBytes, version: etag, realPath: path };
}

/** Every bucket of one endpoint. Paths are s3://, s3a:// or s3n:// URLs, and keep the scheme that they were given. */
export class S3Storage implements Storage {
  readonly hasDirectories = false;

  private constructor(private readonly connection: S3Connection) {}

  static async connect(settings: S3Settings, signal: AbortSignal): Promise<S3Storage> {
    return new S3Storage(await S3Connection.open(settings, signal));
  }

  /** Needs no permission to list the bucket. Without that permission, S3 reports a missing key as forbidden. */
  async getStatus(path: string): Promise<FileStatus | undefined> {
    try {
      const object = await this.connection.headObject(path);
      return object && createFileStatus(path, object.sizeBytes, object.etag);
    } catch (error) {
      if (!(error instanceof S3Error) || error.httpStatus !== 403) throw error;
      await assertReadable(this.connection, path);
      throw new CommandError(error.message, { cause: error });
    }
  }

  async list(prefix: string, { isRecursive = true, filter, maxCount }: ListOptions = {}): Promise<FileStatus[]> {
    // A key that ends in a slash is a directory marker.
    const isFile = (path: string): boolean =>
      !path.endsWith('/') && (isRecursive || !path.includes('/', prefix.length));
    return this.listObjects(prefix, (path) => isFile(path) && filter?.(path) !== false, maxCount);
  }

  open(file: FileStatus): InputFile {
    return { name: file.path, chunks: downloadObject(this.connection, file) };
  }

  async readRange(file: FileStatus, offset: number, byteCount: number): Promise<Buffer> {
    const endOffset = Math.min(offset + byteCount, file.sizeBytes);
    const chunks = downloadObject(this.connection, file, offset, endOffset);
    return Buffer.concat(await Array.fromAsync(chunks, (chunk) => Buffer.from(chunk)));
  }

  async create(path: string, { cleanupScope, ...options }: CreateOptions = {}): Promise<PendingFile> {
    const { connection } = this;
    // Credentials without the permission to list uploads can still write.
    if (cleanupScope) await abortStaleUploads(connection.withCleanupDeadline(), cleanupScope).catch(() => undefined);
    const { PendingObject } = await import('./upload.js');
    return new PendingObject(connection, path, options);
  }

  async move(sourcePath: string, targetPath: string): Promise<void> {
    await copyObject(this.connection, sourcePath, targetPath);
    await this.remove([sourcePath]);
  }

  /** One request for each object, because stores disagree on the checksum that DeleteObjects requires. */
  async remove(paths: readonly string[]): Promise<void> {
    const deleteObject = (path: string): Promise<void> =>
      this.connection.request(`delete ${path}`, async (client, options) => {
        const { $metadata } = await client.send(new DeleteObjectCommand(toRequestInput(path)), options);
        if ($metadata.httpStatusCode !== 204 && !$metadata.requestId) {
          throw new InvalidResponseError('the response is not from S3; check the endpoint');
        }
      });
    await Array.fromAsync(mapConcurrently(paths, DELETE_CONCURRENCY, deleteObject));
  }

  /** Only a write shows what a bucket's policy allows. */
  async checkWritable(directory: string): Promise<void> {
    await this.createDirectory(directory);
    await this.remove([directory + DIRECTORY_MARKER]);
  }

  createDirectory(directory: string): Promise<void> {
    return writeFile(this, directory + DIRECTORY_MARKER, Buffer.alloc(0), { isTemporary: true });
  }

  async removeDirectory(directory: string): Promise<void> {
    const { connection } = this;
    const storage = connection.signal.aborted ? new S3Storage(connection.withCleanupDeadline()) : this;
    // Without the slash, the prefix would also match the directory's siblings.
    const objects = await storage.listObjects(directory.replace(/\/?$/, '/'), () => true);
    await storage.remove(objects.map(({ path }) => path));
  }

  private async listObjects(
    prefix: string,
    filter: (path: string) => boolean,
    maxCount = Infinity,
  ): Promise<FileStatus[]> {
    const location = parseS3Url(prefix);
    const bucketUrl = prefix.slice(0, prefix.length - location.key.length).replace(/\/?$/, '/');
    // XML cannot contain every character that a key can, hence the encoding.
    const query = { Bucket: location.bucket, Prefix: getListingPrefix(location), EncodingType: 'url' } as const;
    const files: FileStatus[] = [];
    let token: string | undefined;
    do {
      const page = await this.connection.request(`list ${prefix}`, async (client, options) => {
        const response = await client.send(new ListObjectsV2Command({ ...query, ContinuationToken: token }), options);
        const { IsTruncated, NextContinuationToken: nextToken, Contents = [] } = response;
        // The SDK parses an empty response, or a web page, as an empty bucket.
        const isProgress = IsTruncated === false || (IsTruncated && nextToken && nextToken !== token);
        // An object without a size would be read as empty.
        if (!isProgress || Contents.some(({ Size }) => Size === undefined)) {
          throw new InvalidResponseError('the response is not a listing; check the endpoint');
        }
        return response;
      });
      for (const { Key = '', Size = 0, ETag = '' } of page.Contents ?? []) {
        const key = page.EncodingType === 'url' ? decodeURIComponent(Key.replaceAll('+', ' ')) : Key;
        // Some stores encode their keys without declaring it, and a pattern would then skip those silently.
        if (!key.startsWith(query.Prefix)) throw new CommandError(`the store lists ${quoteValue(key)} under ${prefix}`);
        const path = bucketUrl + key;
        if (key.startsWith(location.key) && filter(path)) files.push(createFileStatus(path, Size, ETag));
      }
      token = page.IsTruncated ? page.NextContinuationToken : undefined;
    } while (token && files.length < maxCount);
    if (!isDirectoryBucket(location.bucket)) return files;
    return files.sort((first, second) => Buffer.from(first.path).compare(Buffer.from(second.path)));
  }
}
