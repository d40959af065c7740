/** Copies an object inside the store. The target changes atomically, whatever the size. */
import {
  AbortMultipartUploadCommand,
  CompleteMultipartUploadCommand,
  type CompletedPart,
  CopyObjectCommand,
  CreateMultipartUploadCommand,
  UploadPartCopyCommand,
} from '@aws-sdk/client-s3';
import { mapConcurrently } from '../../util/concurrency.js';
import { InvalidResponseError } from '../../util/network-errors.js';
import { type S3Connection, SLOW_REQUEST_TIMEOUT_MULTIPLIER } from './connection.js';
import { parseS3Url, toRequestInput } from './location.js';

/** One request copies at most 5 GiB, but may exceed its timeout well below that. */
const DEFAULT_PART_BYTES = 2 ** 30;
const PART_CONCURRENCY = 4;

function requireConfirmation(value: string | undefined): string {
  if (!value) throw new InvalidResponseError('the response does not confirm the copy; check the endpoint');
  return value;
}

export async function copyObject(
  connection: S3Connection,
  sourcePath: string,
  targetPath: string,
  partBytes = DEFAULT_PART_BYTES,
): Promise<void> {
  const request: S3Connection['request'] = (action, attempt) =>
    connection.request(action, attempt, SLOW_REQUEST_TIMEOUT_MULTIPLIER);
  const action = `move ${sourcePath} to ${targetPath}`;
  const { bucket, key } = parseS3Url(sourcePath);
  const CopySource = `${bucket}/${key.split('/').map(encodeURIComponent).join('/')}`;
  const target = toRequestInput(targetPath);
  // The copy itself reports a missing source.
  const sizeBytes = (await connection.headObject(sourcePath))?.sizeBytes ?? 0;
  if (sizeBytes <= partBytes) {
    const command = new CopyObjectCommand({ ...target, CopySource });
    await request(action, async (client, options) =>
      requireConfirmation((await client.send(command, options)).CopyObjectResult?.ETag),
    );
    return;
  }

  const UploadId = await request(action, async (client, options) =>
    requireConfirmation((await client.send(new CreateMultipartUploadCommand(target), options)).UploadId),
  );
  const upload = { ...target, UploadId };
  function copyPart(PartNumber: number): Promise<CompletedPart> {
    const CopySourceRange = `bytes=${(PartNumber - 1) * partBytes}-${Math.min(PartNumber * partBytes, sizeBytes) - 1}`;
    const command = new UploadPartCopyCommand({ ...upload, PartNumber, CopySource, CopySourceRange });
    return request(action, async (client, options) => ({
      PartNumber,
      ETag: requireConfirmation((await client.send(command, options)).CopyPartResult?.ETag),
    }));
  }
  try {
    const partNumbers = Array.from({ length: Math.ceil(sizeBytes / partBytes) }, (_, index) => index + 1);
    const Parts = await Array.fromAsync(mapConcurrently(partNumbers, PART_CONCURRENCY, copyPart));
    // Removing the source cancels a move, and the last request does not read it.
    requireConfirmation((await connection.headObject(sourcePath))?.etag);
    const command = new CompleteMultipartUploadCommand({ ...upload, MultipartUpload: { Parts } });
    await request(action, async (client, options) => requireConfirmation((await client.send(command, options)).ETag));
  } catch (error) {
    // The first error is the one to report. The parts of an upload that cannot be aborted are never visible.
    await connection
      .withCleanupDeadline()
      .request(action, (client, options) => client.send(new AbortMultipartUploadCommand(upload), options))
      .catch(() => undefined);
    throw error;
  }
}
