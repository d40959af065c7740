/** S3 as a storage of the file connector: its options, and the keys that a job gives it. */
import type { ConfigNode } from '../../job/config-node.js';
import type { Secrets } from '../../job/secret-names.js';
import { loadJobSecrets, secretOptions } from '../../job/secret-options.js';
import { defineOptions, type Values } from '../../options/table.js';
import type { StageContext } from '../../pipeline/context.js';
import { openS3Storage, s3Options } from '../../storage/s3/options.js';
import type { Storage } from '../../storage/storage.js';

export const s3StageOptions = defineOptions({ ...s3Options, ...secretOptions });

/** `accessKey` is the key's id in AE's parameters, and its secret in Addax's. */
export function hasAddaxKeys(parameter: ConfigNode): boolean {
  return parameter.get('accessId').isSet;
}

export function isS3FileSystem(parameter: ConfigNode): boolean {
  return /^\s*s3[an]?:/i.test(parameter.get('defaultFS').getText() ?? '');
}

/** A job without keys leaves them to the SDK's default provider chain. */
function getKeyPair(id: ConfigNode, secret: ConfigNode): Secrets {
  if (!id.getNonBlankText() && !secret.getNonBlankText()) return {};
  return { accessKey: id.requireValue().getNonBlankText(), secretKey: secret.requireValue().getNonBlankText() };
}

export function getS3Secrets(parameter: ConfigNode): Secrets {
  const [accessId, accessKey, secretKey] = ['accessId', 'accessKey', 'secretKey'].map((key) => parameter.get(key));
  if (accessId.isSet && secretKey.isSet) parameter.addError('has both accessId, as in Addax, and secretKey, as in AE');
  return hasAddaxKeys(parameter) ? getKeyPair(accessId, accessKey) : getKeyPair(accessKey, secretKey);
}

/** The keys in the `hadoopConfig` of an HDFS plugin. */
export function getS3aSecrets(parameter: ConfigNode): Secrets {
  if (!isS3FileSystem(parameter)) return {};
  const config = parameter.get('hadoopConfig');
  return getKeyPair(config.get('fs.s3a.access.key'), config.get('fs.s3a.secret.key'));
}

export async function connectToS3(options: Values<typeof s3StageOptions>, context: StageContext): Promise<Storage> {
  const extractors = {
    s3reader: getS3Secrets,
    s3writer: getS3Secrets,
    ossreader: getS3Secrets,
    osswriter: getS3Secrets,
    hdfsreader: getS3aSecrets,
    hdfswriter: getS3aSecrets,
  };
  const { accessKey, secretKey } = await loadJobSecrets(options, context, extractors);
  const credentials = accessKey && secretKey ? { accessKeyId: accessKey, secretAccessKey: secretKey } : undefined;
  return openS3Storage(options, context, credentials);
}
