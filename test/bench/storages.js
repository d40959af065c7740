import { EVENT_HIVE_COLUMNS } from './datasets.js';

/**
 * The storages of the file connector. Each has the prefix of its commands, the URL of a directory, and the plugins of a
 * job that reads or writes `path` in that directory.
 */
export function listStorages({ bucket, hdfs }) {
  const toHdfsParameter = ({ fileFormat, ...parameter }, path) => ({
    defaultFS: hdfs.url.slice(0, -hdfs.path.length),
    path: `${hdfs.path}/${path}`,
    fileType: fileFormat,
    ...parameter,
  });
  return [
    {
      prefix: 'file',
      url: '.',
      createReader: (path, parameter) => ({ name: 'txtfilereader', parameter: { path, ...parameter } }),
      createWriter: (path, parameter) => ({
        name: 'txtfilewriter',
        parameter: { path, fileName: 'part', writeMode: 'truncate', ...parameter },
      }),
    },
    {
      prefix: 's3',
      url: bucket.url,
      createReader: (path, parameter) => ({
        name: 's3reader',
        parameter: { bucket: bucket.name, object: [path], ...parameter },
      }),
      createWriter: (path, parameter) => ({
        name: 's3writer',
        parameter: { bucket: bucket.name, object: `${path}/part`, writeMode: 'truncate', ...parameter },
      }),
    },
    {
      prefix: 'hdfs',
      url: hdfs.url,
      createReader: (path, parameter) => ({ name: 'hdfsreader', parameter: toHdfsParameter(parameter, path) }),
      createWriter: (path, parameter) => ({
        name: 'hdfswriter',
        parameter: {
          fileName: 'part',
          writeMode: 'truncate',
          column: EVENT_HIVE_COLUMNS,
          ...toHdfsParameter(parameter, path),
        },
      }),
    },
  ];
}

/** The `column` of a job that reads the events from a file. */
export const EVENT_READER_COLUMNS = 'long string string double double boolean date string'
  .split(' ')
  .map((type, index) => ({ type, index }));

/** A script that stores a dataset as `name`, in the format of that name's extension. */
export const buildStore = ({ prefix, url }, dataset, name, options = '') =>
  `${prefix}-write ${url}/${name} ${options} < ${dataset.name}.frame`;
