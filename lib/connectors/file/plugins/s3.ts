import type { ConfigNode } from '../../../job/config-node.js';
import type { PipelineStage, Plugin } from '../../../job/plugin.js';
import { MAX_CHANNEL_COUNT } from '../options.js';
import { getS3Secrets, hasAddaxKeys } from '../s3.js';
import { buildTextReaderOptions } from './text-reader.js';
import {
  buildOutputStage,
  buildTextWriterOptions,
  getOutputName,
  OUTPUT_FORMATS,
  splitExtension,
  splitLastExtension,
} from './text-writer.js';

function buildS3Options(parameter: ConfigNode): PipelineStage['options'] {
  const [endpoint, region] = [parameter.get('endpoint'), parameter.get('region')];
  const isHttp = parameter.get('sslEnabled').getBoolean() === false && !endpoint.getText()?.includes('://');
  const isPathStyle =
    parameter.get('pathStyleAccessEnabled').getBoolean() ?? (hasAddaxKeys(parameter) ? false : undefined);
  return {
    endpoint: endpoint.getNonBlankText() && (isHttp ? `http://${endpoint.getText()}` : endpoint),
    region: region.getNonBlankText() && region,
    addressing: isPathStyle !== undefined && (isPathStyle ? 'path' : 'host'),
  };
}

export function getBucketUrl(parameter: ConfigNode): string {
  const bucket = parameter.get('bucket').requireValue();
  if (bucket.getText()?.includes('/')) bucket.addError('must be a bucket name without a slash; put the path in object');
  return `s3://${bucket.getText()}/`;
}

const s3Reader: Plugin = {
  getSecrets: getS3Secrets,
  buildStage(parameter, { channelCount }) {
    const bucket = getBucketUrl(parameter);
    const tempPath = parameter.get('tempPath').getNonBlankText();
    const fileType = parameter.get('fileType');
    const isText = (fileType.getChoice(['text', 'json', 'jsonl', 'parquet']) ?? 'text') === 'text';
    return {
      command: 's3-read',
      options: {
        ...buildS3Options(parameter),
        ...buildTextReaderOptions(parameter, hasAddaxKeys(parameter), isText ? undefined : fileType),
        // A job's default is one channel, so that keeps the command's default; the row order is the same with more.
        channels: channelCount > 1 && Math.min(channelCount, MAX_CHANNEL_COUNT),
        failedList: tempPath && `${tempPath.replace(/\/+$/, '')}/FailedFile.txt`,
        allowMissing: parameter.get('allowMissing').getBoolean(),
      },
      operands: parameter
        .get('object')
        .requireValue()
        .getItems()
        .map((object) => bucket + object.requireValue().getText()),
    };
  },
};

const s3Writer: Plugin = {
  getSecrets: getS3Secrets,
  buildStage(parameter) {
    parameter.ignore('maxFileSize');
    const [type, format] = ['fileType', 'fileFormat'].map((key) => parameter.get(key).getChoice(OUTPUT_FORMATS));
    const url = getBucketUrl(parameter) + getOutputName(parameter.get('object'));
    const options = buildTextWriterOptions(parameter, {
      format: format ?? type ?? 'text',
      nullText: '\\N',
      isAddax: true,
    });
    // Release 0.1.0 put the id before the first dot.
    const [name, formerName] = [splitLastExtension(url), splitExtension(url)].map((parts) => parts.join('_*'));
    return buildOutputStage('s3-write', { ...buildS3Options(parameter), ...options }, name, [formerName]);
  },
};

export const readers = { s3reader: s3Reader };
export const writers = { s3writer: s3Writer };
