/** Classifies the errors of S3 requests, and describes those that are final. */
import { getErrorCode, getErrorMessage } from '../../util/errors.js';
import { isConnectError, isTransferError } from '../../util/network-errors.js';
import { isTransientStatus } from '../retry-policy.js';
import { StorageError } from '../storage.js';

interface SdkError extends Error {
  $metadata?: { httpStatusCode?: number; clockSkewCorrected?: boolean };
}

const CREDENTIALS_HINT = "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the job's keys";
/** The errors of one object, unlike those of the credentials or the bucket. `Unknown` is a response without a body. */
const OBJECT_ERROR_NAMES = ['NoSuchKey', 'NotFound', 'AccessDenied', 'Unknown', 'PreconditionFailed'];
const REASONS_BY_STATUS: Record<number, StorageError['reason']> = { 403: 'forbidden', 404: 'missing', 412: 'changed' };

/** A request that is not retried any further. */
export class S3Error extends StorageError {
  readonly httpStatus: number | undefined;
  /** S3's error code, such as `NoSuchKey`. */
  readonly errorName: string;

  constructor(action: string, error: unknown, attemptCount: number) {
    const { name } = error as SdkError;
    const httpStatus = getHttpStatus(error);
    const attempts = attemptCount > 1 ? ` (tried ${attemptCount} times)` : '';
    super(`cannot ${action}: ${describeSdkError(error as SdkError)}${attempts}`, {
      cause: error,
      reason: OBJECT_ERROR_NAMES.includes(name) ? REASONS_BY_STATUS[httpStatus ?? 0] : undefined,
    });
    this.errorName = name;
    this.httpStatus = httpStatus;
  }
}

function getHttpStatus(error: unknown): number | undefined {
  return (error as SdkError).$metadata?.httpStatusCode;
}

export function isRetryableError(error: unknown): boolean {
  // An unknown host is a wrong endpoint, which no retry fixes.
  if (isTransferError(error) || (isConnectError(error) && getErrorCode(error) !== 'ENOTFOUND')) return true;
  const { name, $metadata } = error as SdkError;
  const status = getHttpStatus(error) ?? 0;
  // An error with status 200 is a response that could not be parsed.
  return (
    status === 200 || isTransientStatus(status) || name === 'RequestTimeout' || Boolean($metadata?.clockSkewCorrected)
  );
}

/** Whether the request that failed with the SDK's `error` was never sent, or was rejected by the server. */
export function hadNoEffect(error: unknown): boolean {
  const status = getHttpStatus(error) ?? 0;
  const lacksCredentials = (error as SdkError).name === 'CredentialsProviderError';
  return isConnectError(error) || lacksCredentials || (status >= 300 && status < 500);
}

/** Omits the server's message where it could contain a key. */
function describeSdkError(error: SdkError): string {
  const status = getHttpStatus(error);
  switch (error.name) {
    case 'CredentialsProviderError':
      return 'there are no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE';
    case 'InvalidAccessKeyId':
      return `the access key is unknown to the server; ${CREDENTIALS_HINT}`;
    case 'SignatureDoesNotMatch':
      return `the secret key is wrong; ${CREDENTIALS_HINT}`;
    case 'NoSuchBucket':
      return 'there is no such bucket';
    case 'NoSuchKey':
    case 'NotFound':
      return 'there is no such object';
    case 'PreconditionFailed':
      return 'it was replaced during the run';
  }
  if (status === undefined) return getErrorMessage(error);
  if (status === 200) return 'the response is not from S3; check the endpoint';
  if (error.name === 'Unknown' || error.name === 'Error') {
    return `the server returned ${status}${status === 403 ? `; ${CREDENTIALS_HINT}` : ''}`;
  }
  return `the server returned ${status} ${error.name}: ${error.message}`;
}
