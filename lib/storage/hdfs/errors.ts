/** Classifies the errors of WebHDFS requests, and describes those that are final. */
import { getErrorCode, getErrorMessage } from '../../util/errors.js';
import { isConnectError, isTransferError } from '../../util/network-errors.js';
import { isTransientStatus } from '../retry-policy.js';
import { StorageError } from '../storage.js';

const MAX_MESSAGE_LENGTH = 400;
const KERBEROS_MESSAGE =
  'the cluster requires Kerberos, which is not supported; copy the files with hdfs dfs -get or -put, ' +
  'and use file-read or file-write';
const REASONS_BY_EXCEPTION: Record<string, StorageError['reason']> = {
  FileNotFoundException: 'missing',
  AccessControlException: 'forbidden',
};

/** A response with an error status. */
export class RemoteError extends Error {
  /** The simple name of the Java exception, or empty if the response has none. */
  readonly exception: string;

  constructor(
    readonly httpStatus: number,
    body: string,
    challenge = '',
  ) {
    const { exception = '', message = '' } = parseRemoteException(body);
    const [firstLine] = message.slice(0, MAX_MESSAGE_LENGTH).split('\n');
    const description = exception ? `${exception}: ${firstLine}` : `the server returned ${httpStatus}`;
    super(httpStatus === 401 && /negotiate/i.test(challenge) ? KERBEROS_MESSAGE : description);
    this.exception = exception;
  }
}

function parseRemoteException(body: string): { exception?: string; message?: string } {
  try {
    const { exception, message } = (JSON.parse(body) as { RemoteException: Record<string, string | null> })
      .RemoteException;
    return { exception: exception ?? undefined, message: message ?? undefined };
  } catch {
    return {};
  }
}

/** A data node to which a name node redirected cannot be reached. */
export class DataNodeError extends Error {
  constructor(host: string, cause: unknown) {
    const remedy = isConnectError(cause) ? '; this machine must be able to reach every data node by its name' : '';
    super(`the data node ${host}: ${getErrorMessage(cause)}${remedy}`, { cause });
  }
}

/** A request that is not retried any further. */
export class HdfsError extends StorageError {
  readonly exception: string;

  /** `detail` replaces the message of `error`. */
  constructor(action: string, error: unknown, detail = getErrorMessage(error)) {
    const exception = error instanceof RemoteError ? error.exception : '';
    const reason = REASONS_BY_EXCEPTION[exception];
    const remedy = reason === 'forbidden' ? '; HADOOP_USER_NAME chooses the user' : '';
    super(`cannot ${action}: ${detail}${remedy}`, { cause: error, reason });
    this.exception = exception;
  }
}

/** The name node is a standby, or is still starting. A data node forwards that inside another exception. */
export function isFailoverError(error: unknown): boolean {
  return (
    error instanceof RemoteError &&
    /^(?:Standby|Retriable|ObserverRetryOnActive)Exception|in state standby/.test(error.message)
  );
}

/** Whether another address may succeed where one failed with `error`. */
export function isAddressError(error: unknown): boolean {
  // Another service can listen on one of the default ports.
  const isOtherService = error instanceof RemoteError && error.httpStatus === 404 && !error.exception;
  return isOtherService || isConnectError(error) || isRetryableError(error);
}

export function isRetryableError(error: unknown): boolean {
  if (error instanceof DataNodeError) return isConnectError(error.cause) || isTransferError(error.cause);
  if (!(error instanceof RemoteError)) {
    // An unknown host is a wrong address, which no retry fixes.
    return isTransferError(error) || (isConnectError(error) && getErrorCode(error) !== 'ENOTFOUND');
  }
  const isNetworkException = /^(?:Connect|SocketTimeout|EOF)Exception$/.test(error.exception);
  return isNetworkException || isTransientStatus(error.httpStatus) || isFailoverError(error);
}

/** Whether the request that failed with `error` was never sent, or was rejected by the server. */
export function hadNoEffect(error: unknown): boolean {
  return isConnectError(error) || (error instanceof RemoteError && error.httpStatus < 500);
}
