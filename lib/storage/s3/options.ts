import { defineOptions, type Values } from '../../options/table.js';
import { secondsType } from '../../options/value-types.js';
import type { StageContext } from '../../pipeline/context.js';
import type { Storage } from '../storage.js';
import type { S3Credentials } from './connection.js';
import { parseEndpoint } from './location.js';

export const s3Options = defineOptions({
  endpoint: {
    value: 'URL',
    parse: parseEndpoint,
    help: "The store's address. Default: AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL, or Amazon's.",
  },
  region: { value: 'NAME', env: 'AWS_REGION', minor: true, help: "The bucket's region." },
  addressing: {
    choices: ['path', 'host'],
    minor: true,
    help: "Where the bucket's name goes in a request. Default: path for a custom endpoint, host for Amazon's.",
  },
  timeout: {
    value: 'SECONDS',
    ...secondsType,
    default: '30',
    minor: true,
    help: 'How long to wait for data from the store before a request is retried.',
  },
});

/** Loads the SDK and creates a client. Without `credentials`, the SDK uses its default provider chain. */
export async function openS3Storage(
  { endpoint, region, addressing, timeout, maxRetryCount }: Values<typeof s3Options> & { maxRetryCount?: number },
  { env, signal }: StageContext,
  credentials?: S3Credentials,
): Promise<Storage> {
  const inheritedEndpoint = env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL;
  endpoint ??= inheritedEndpoint ? parseEndpoint(inheritedEndpoint) : undefined;
  const { S3Storage } = await import('./s3-storage.js');
  return S3Storage.connect(
    { endpoint, region, addressing, credentials, timeoutSeconds: timeout, maxRetryCount },
    signal,
  );
}
