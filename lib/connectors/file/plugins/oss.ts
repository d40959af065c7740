/** Alibaba Cloud's OSS, through its S3 protocol. */
import type { ConfigNode } from '../../../job/config-node.js';
import type { PipelineStage, Plugin } from '../../../job/plugin.js';
import { quoteValue } from '../../../util/errors.js';
import { MAX_CHANNEL_COUNT } from '../options.js';
import { getS3Secrets } from '../s3.js';
import { getBucketUrl } from './s3.js';
import { buildTextReaderOptions } from './text-reader.js';
import { buildOutputStage, buildTextWriterOptions, getOutputName } from './text-writer.js';

function buildOssOptions(parameter: ConfigNode): PipelineStage['options'] {
  // The signature of the S3 protocol has its own version.
  parameter.ignore('signerVersion');
  parameter.rejectUnsupported({ cname: "give the region's endpoint, such as https://oss-cn-hangzhou.aliyuncs.com" });
  for (const key of ['accessId', 'accessKey']) parameter.get(key).requireValue();
  const endpoint = parameter.get('endpoint').requireValue();
  const endpointRegion = /\boss-([a-z\d-]+?)(?:-internal)?\.aliyuncs\.com/.exec(endpoint.getText() ?? '')?.[1];
  return { endpoint, region: parameter.get('regionId').getNonBlankText() ?? endpointRegion, addressing: 'host' };
}

/** DataX delegates these formats to other plugins, with other parameters. */
function rejectDelegatedFormats(parameter: ConfigNode): void {
  const node = parameter.get('fileFormat');
  const format = node.getText()?.trim() ?? '';
  if (/^binary$/i.test(format)) node.addError(`${quoteValue(format)} is not supported; copy the files with ossutil`);
  if (/^(?:orc|parquet)$/i.test(format)) {
    node.addError(
      `${quoteValue(format)} is not supported; use the HDFS plugin with fileType parquet and defaultFS s3a://BUCKET`,
    );
  }
}

const ossReader: Plugin = {
  getSecrets: getS3Secrets,
  buildStage(parameter, { channelCount }) {
    rejectDelegatedFormats(parameter);
    parameter.ignore('enableInnerSplit', 'balanceThreshold');
    const bucket = getBucketUrl(parameter);
    return {
      command: 's3-read',
      options: {
        ...buildOssOptions(parameter),
        ...buildTextReaderOptions(parameter, false),
        allowNoFiles: parameter.get('successOnNoObject').getBoolean(),
        channels: channelCount > 1 && Math.min(channelCount, MAX_CHANNEL_COUNT),
      },
      operands: parameter
        .get('object')
        .requireValue()
        .getItems()
        .map((object) => bucket + object.requireValue().getText()),
    };
  },
};

const ossWriter: Plugin = {
  getSecrets: getS3Secrets,
  buildStage(parameter) {
    rejectDelegatedFormats(parameter);
    parameter.ignore('maxFileSize', 'blockSizeInMB', 'generateEmptyFile', 'truncateMode');
    parameter.rejectUnsupported({
      compress: 'DataX rejects it too; use s3writer, or s3-write',
      encrypt: "set the bucket's default encryption instead",
      partition: 'put the partition in object',
      syncMode: 'copy the files with ossutil',
    });
    const format = parameter.get('fileFormat').getChoice(['text', 'csv', 'jsonl']) ?? 'text';
    const options = buildTextWriterOptions(parameter, { format, nullText: 'null', isAddax: false });
    const url = getBucketUrl(parameter) + getOutputName(parameter.get('object'));
    const isSingleObject = parameter.get('writeSingleObject').getBoolean();
    if (isSingleObject && options.mode === 'append') {
      parameter.get('writeSingleObject').addError('requires writeMode truncate or nonConflict, as in DataX');
    }
    const suffix = parameter.get('suffix').getText()?.trim() ?? '';
    if (/[*/]/.test(suffix)) parameter.get('suffix').addError('cannot contain a * or a slash');
    const names = [`${url}__*${suffix}`, `${url}__*`, ...(url.endsWith('/') ? [] : [url])];
    const name = isSingleObject ? url : names[0];
    return buildOutputStage('s3-write', { ...buildOssOptions(parameter), ...options }, name, names);
  },
};

export const readers = { ossreader: ossReader };
export const writers = { osswriter: ossWriter };
