import { userInfo } from 'node:os';
import { defineOptions, type Values } from '../../options/table.js';
import { secondsType } from '../../options/value-types.js';
import type { StageContext } from '../../pipeline/context.js';
import { quoteValue, UsageError } from '../../util/errors.js';
import type { Storage } from '../storage.js';
import { WebHdfsClient } from './client.js';
import { ADDRESS_PROPERTY, discoverWebHdfsUrls } from './discovery.js';
import { HdfsStorage } from './hdfs-storage.js';
import { parseHdfsUrl, parseWebHdfsUrls } from './location.js';

function parseProperty(text: string): [name: string, value: string] {
  const [, name, value] = /^([^=]*)=?(.*)$/s.exec(text)!;
  if (ADDRESS_PROPERTY.test(name) && value) return [name, value];
  throw new UsageError(
    `expected an address property such as dfs.namenode.http-address=HOST:PORT, got ${quoteValue(name)}`,
  );
}

export const hdfsOptions = defineOptions({
  webhdfsUrl: {
    value: 'URL,…',
    parse: parseWebHdfsUrls,
    env: 'WEBHDFS_URL',
    help: "The HTTP address of each name node. Default: from HADOOP_CONF_DIR, or the URL's host on port 9870 or 50070.",
  },
  hadoopConfig: {
    value: 'NAME=VALUE',
    parse: parseProperty,
    repeat: true,
    minor: true,
    help: 'A property of hdfs-site.xml that locates the name nodes, such as dfs.namenode.http-address.',
  },
  user: { value: 'NAME', env: 'HADOOP_USER_NAME', help: 'The HDFS user. Default: the login name.' },
  timeout: {
    value: 'SECONDS',
    ...secondsType,
    default: '30',
    minor: true,
    help: 'How long to wait for data from a name node or data node before a request is retried.',
  },
});

function getLoginName(): string {
  try {
    return userInfo().username;
  } catch (cause) {
    throw new UsageError('this process has no login name; give --user, or set HADOOP_USER_NAME', { cause });
  }
}

/** The cluster that all of `urls` name. Sends no request. */
export function openHdfsStorage(
  urls: readonly string[],
  { webhdfsUrl, hadoopConfig, user, timeout, maxRetryCount }: Values<typeof hdfsOptions> & { maxRetryCount?: number },
  { env, signal }: Pick<StageContext, 'env' | 'signal'>,
): Storage {
  const [location, ...others] = urls.map(parseHdfsUrl);
  const otherIndex = others.findIndex(({ authority }) => authority !== location.authority);
  if (otherIndex >= 0) {
    throw new UsageError(`${urls[0]} and ${urls[otherIndex + 1]} name different clusters; read each in its own run`);
  }
  const baseUrls = webhdfsUrl ?? discoverWebHdfsUrls(location, env, new Map(hadoopConfig));
  return new HdfsStorage(
    WebHdfsClient.create({ baseUrls, user: user || getLoginName(), timeoutSeconds: timeout, maxRetryCount }, signal),
  );
}
