/** Opens the storage of a location that the user or the cluster names. */
import type { StageContext } from '../../../pipeline/context.js';
import { openHdfsStorage } from '../../../storage/hdfs/options.js';
import { LocalStorage } from '../../../storage/local/local-storage.js';
import { openS3Storage } from '../../../storage/s3/options.js';
import type { Storage } from '../../../storage/storage.js';
import { CommandError } from '../../../util/errors.js';

export interface StorageSettings {
  endpoint: string | undefined;
  region: string | undefined;
  addressing: 'path' | 'host' | undefined;
  webhdfsUrl: string[] | undefined;
  /** In seconds. */
  timeout: number;
  maxRetryCount?: number;
}

export const isS3Url = (location: string): boolean => /^s3[an]?:\/\//.test(location);
export const isHdfsUrl = (location: string): boolean => /^(?:hdfs|s?webhdfs):\/\//.test(location);

/** The path by which `Storage` knows a URL of the cluster. Presto writes `file:/a`, and Trino `file:///a`. */
export function toStoragePath(url: string): string {
  return url.replace(/^file:(?:\/\/)?(?=\/)/, '');
}

/** `path` is absolute, or a URL. Sends no request. */
export async function openStorage(path: string, settings: StorageSettings, context: StageContext): Promise<Storage> {
  const { endpoint, region, addressing, webhdfsUrl, timeout, maxRetryCount } = settings;
  if (path.startsWith('/')) return new LocalStorage(context.signal);
  if (isS3Url(path)) return openS3Storage({ endpoint, region, addressing, timeout, maxRetryCount }, context);
  if (!isHdfsUrl(path)) {
    throw new CommandError(`the tables are on ${path.split(':')[0]}:, and only a directory, S3 and HDFS are supported`);
  }
  const user = context.env.HADOOP_USER_NAME;
  return openHdfsStorage([path], { webhdfsUrl, hadoopConfig: [], user, timeout, maxRetryCount }, context);
}
