/** The storage that an HDFS plugin's `defaultFS` and `hadoopConfig` select. */
import type { ConfigNode } from '../../../job/config-node.js';
import type { JobContext, PipelineStage } from '../../../job/plugin.js';
import { ADDRESS_PROPERTY, parseHadoopXml } from '../../../storage/hdfs/discovery.js';
import { parseHdfsUrl } from '../../../storage/hdfs/location.js';
import { parseS3Url } from '../../../storage/s3/location.js';
import { quoteValue, UsageError } from '../../../util/errors.js';
import { quoteUrl } from '../../../util/redact-url.js';
import { isS3FileSystem } from '../s3.js';

const KERBEROS_REMEDY =
  'Kerberos authentication is not implemented; use a defaultFS of file:///, and copy the files with hdfs dfs -put or -get';

export interface FileSystem {
  /** The start of the names of its commands. */
  kind: 'hdfs' | 'file' | 's3';
  /** What precedes an absolute path in an operand. */
  root: string;
  options: PipelineStage['options'];
}

function rejectKerberos(parameter: ConfigNode): void {
  parameter.rejectUnsupported({ haveKerberos: KERBEROS_REMEDY });
  parameter.ignore('kerberosKeytabFilePath', 'kerberosPrincipal', 'kerberosConfFilePath');
  const authentication = parameter.get('hadoopConfig').get('hadoop.security.authentication');
  if (/kerberos/i.test(authentication.getText() ?? '')) authentication.addError(`is not supported; ${KERBEROS_REMEDY}`);
}

function buildHdfsOptions(parameter: ConfigNode, { readFile }: JobContext): PipelineStage['options'] {
  const config = parameter.get('hadoopConfig');
  const siteProperties = parameter.get('hdfsSitePath').parseWith((path) => parseHadoopXml(readFile(path))) ?? [];
  const properties = new Map(siteProperties.filter(([name]) => ADDRESS_PROPERTY.test(name)));
  for (const name of config.keys()) {
    if (ADDRESS_PROPERTY.test(name)) properties.set(name, config.get(name).getNonBlankText() ?? '');
  }
  return {
    hadoopConfig: [...properties].filter(([, value]) => value !== '').map((property) => property.join('=')),
    user: config.get('HADOOP_USER_NAME').getNonBlankText(),
  };
}

function buildS3aOptions(config: ConfigNode): PipelineStage['options'] {
  const remedy = "set the bucket's default encryption instead";
  config.rejectUnsupported({
    'fs.s3a.server-side-encryption-algorithm': remedy,
    'fs.s3a.encryption.algorithm': remedy,
  });
  config.rejectUnsupported({ 'fs.s3a.session.token': 'omit the keys, and export them with AWS_SESSION_TOKEN' });
  for (const name of config.keys()) {
    if (name.startsWith('fs.s3a.bucket.')) config.get(name).addError('is not supported; omit bucket.NAME from the key');
  }
  const [endpoint, region] = [config.get('fs.s3a.endpoint'), config.get('fs.s3a.endpoint.region')];
  const isHttp =
    config.get('fs.s3a.connection.ssl.enabled').getBoolean() === false && !endpoint.getText()?.includes('://');
  const isPathStyle = config.get('fs.s3a.path.style.access').getBoolean();
  return {
    endpoint: endpoint.getNonBlankText() && (isHttp ? `http://${endpoint.getText()}` : endpoint),
    region: region.getNonBlankText() && region,
    addressing: isPathStyle ? 'path' : 'host',
  };
}

/** As in Hadoop, a path in `defaultFS` has no effect. */
function parseRoot(text: string): string {
  const url = text.trim().replace(/^\w+:/, (scheme) => scheme.toLowerCase());
  if (url.startsWith('file:')) return '';
  if (/^s3[an]?:/.test(url) && !url.includes('@')) return `s3://${parseS3Url(url).bucket}`;
  if (!/^(?:hdfs|s?webhdfs):/.test(url)) {
    throw new UsageError(`expected hdfs://HOST:PORT, file:/// or s3a://BUCKET, got ${quoteUrl(url)}`);
  }
  const { scheme, authority } = parseHdfsUrl(url);
  return `${scheme}://${authority}`;
}

export function getFileSystem(parameter: ConfigNode, job: JobContext): FileSystem {
  rejectKerberos(parameter);
  const config = parameter.get('hadoopConfig');
  // The other properties tune Hadoop's own client.
  config.ignore();
  const root = parameter.get('defaultFS').requireValue().parseWith(parseRoot) ?? '';
  if (isS3FileSystem(parameter)) return { kind: 's3', root, options: buildS3aOptions(config) };
  parameter.ignore('hdfsSitePath');
  return root ? { kind: 'hdfs', root, options: buildHdfsOptions(parameter, job) } : { kind: 'file', root, options: {} };
}

export function getAbsolutePath(node: ConfigNode): string {
  const path = node.requireValue().getText() ?? '';
  if (!path.startsWith('/')) node.addError(`expected an absolute path, got ${quoteValue(path)}`);
  return path.replace(/\/{2,}/g, '/');
}
