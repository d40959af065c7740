/** Finds the WebHDFS addresses of the name nodes that an HDFS URL means. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { getErrorMessage, UsageError } from '../../util/errors.js';
import { readTextFile } from '../../util/text-file.js';
import { type HdfsLocation, parseWebHdfsUrls } from './location.js';

/** The properties that determine an address. */
export const ADDRESS_PROPERTY = /^dfs\.(?:ha\.namenodes\.|namenode\.(?:rpc|https?)-address|http\.policy$)/;

type HadoopProperties = ReadonlyMap<string, string>;

/** The HTTP ports of a name node in Hadoop 3 and in Hadoop 2. */
const DEFAULT_PORTS = [9870, 50070];
const DEFAULT_HTTPS_ADDRESS = '0.0.0.0:9871';

/** The properties of one Hadoop configuration file. XInclude is not followed. */
export function parseHadoopXml(xml: string): [name: string, value: string][] {
  const elements = xml.replace(/<!--.*?-->/gs, '').matchAll(/<property\b[^>]*>(.*?)<\/property>/gs);
  return Array.from(elements, ([, body]) => {
    const getText = (tag: string): string => new RegExp(`<${tag}>([^<]*)</${tag}>`).exec(body)?.[1].trim() ?? '';
    return [getText('name'), getText('value')];
  });
}

function readHadoopProperties(directory: string | undefined): HadoopProperties {
  const paths = directory ? ['core-site.xml', 'hdfs-site.xml'].map((name) => join(directory, name)) : [];
  return new Map(paths.filter((path) => existsSync(path)).flatMap((path) => parseHadoopXml(readTextFile(path))));
}

function getProperty(properties: HadoopProperties, name: string): string | undefined {
  const value = properties.get(name)?.trim();
  return value?.replace(/\$\{([^}]+)\}/g, (reference, key: string) => properties.get(key) ?? reference) || undefined;
}

const getHost = (address: string): string => address.replace(/^\w+:\/\//, '').replace(/(?::\d+)?\/*$/, '');
const listDefaultUrls = (host: string): string[] => DEFAULT_PORTS.map((port) => `http://${host}:${port}`);

/** The addresses that `properties` give for `authority`. Empty if they describe only other clusters. */
function findConfiguredUrls(authority: string, properties: HadoopProperties): string[] {
  const get = (name: string): string | undefined => getProperty(properties, name);
  const host = getHost(authority);
  const scheme = get('dfs.http.policy')?.toUpperCase() === 'HTTPS_ONLY' ? 'https' : 'http';

  /** `suffix` selects one name node in the property names. */
  function listNodeUrls(suffix: string, nodeHost: string): string[] {
    const name = `dfs.namenode.${scheme}-address${suffix}`;
    const address = get(name) ?? (scheme === 'https' && DEFAULT_HTTPS_ADDRESS);
    if (!address) return listDefaultUrls(nodeHost);
    try {
      return parseWebHdfsUrls(`${scheme}://${address.replace(/^0\.0\.0\.0(?=:)/, nodeHost)}`);
    } catch (cause) {
      throw new UsageError(`the Hadoop property ${name}: ${getErrorMessage(cause)}`, { cause });
    }
  }
  const getNodeHost = (suffix: string): string | undefined => {
    const address = get(`dfs.namenode.rpc-address${suffix}`) ?? get(`dfs.namenode.${scheme}-address${suffix}`);
    return address && getHost(address);
  };

  const nodeIds = get(`dfs.ha.namenodes.${host}`)?.split(',');
  const suffixes = nodeIds?.map((id) => `.${host}.${id.trim()}`) ?? [`.${host}`];
  const serviceUrls = suffixes.flatMap((suffix) => {
    const nodeHost = getNodeHost(suffix);
    return nodeHost ? listNodeUrls(suffix, nodeHost) : [];
  });
  if (serviceUrls.length > 0) return serviceUrls;

  // Without name services, the properties describe the default file system, or else whichever cluster they come with.
  const defaultUrl = get('fs.defaultFS');
  const isDescribed = defaultUrl === undefined || getHost(defaultUrl) === host || getNodeHost('') === host;
  const hasAddress = scheme === 'https' || get('dfs.namenode.http-address') !== undefined;
  return isDescribed && hasAddress ? listNodeUrls('', host) : [];
}

/** The base URLs to try, in order, where the user gave none. `overrides` take precedence over the configuration files. */
export function discoverWebHdfsUrls(
  { scheme, authority }: HdfsLocation,
  env: NodeJS.ProcessEnv,
  overrides: HadoopProperties,
): string[] {
  if (scheme !== 'hdfs' && /:\d+$/.test(authority)) {
    return parseWebHdfsUrls(`${scheme === 'swebhdfs' ? 'https' : 'http'}://${authority}`);
  }
  const properties = new Map([...readHadoopProperties(env.HADOOP_CONF_DIR), ...overrides]);
  if (scheme === 'swebhdfs') properties.set('dfs.http.policy', 'HTTPS_ONLY');
  const name = authority || /^hdfs:\/\/([^/]+)/.exec(getProperty(properties, 'fs.defaultFS') ?? '')?.[1];
  if (!name) {
    throw new UsageError(
      'the URL names no name node; write hdfs://HOST:PORT/PATH, give --webhdfs-url, or set HADOOP_CONF_DIR',
    );
  }
  // An address in `overrides` is that of the URL's cluster, whichever one the files describe.
  if (overrides.has('dfs.namenode.http-address') || overrides.has('dfs.namenode.https-address')) {
    properties.delete('fs.defaultFS');
  }
  const urls = findConfiguredUrls(name, properties);
  return urls.length > 0 ? urls : listDefaultUrls(getHost(name));
}
