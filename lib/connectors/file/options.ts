/** The options that the file commands have in common, whatever their storage. */
import { COMPRESSIONS, OUTPUT_COMPRESSIONS } from '../../compression/codecs.js';
import { formatReaderOptions, formatWriterOptions } from '../../formats/registry.js';
import { defineOptions } from '../../options/table.js';
import { createIntegerType } from '../../options/value-types.js';
import { readStateOptions } from '../../pipeline/incremental/options.js';
import { timeFormatOptions } from '../../records/convert/options.js';
import { hiveOptions } from './hive-columns.js';

export const MAX_CHANNEL_COUNT = 256;

export const sourceOptions = defineOptions({
  ...formatReaderOptions,
  compress: {
    choices: COMPRESSIONS,
    minor: true,
    help: "Require this compression. Default: detected from each file's first bytes.",
  },
  sourceColumn: { value: 'NAME', help: "Add a column with the path or URL of each row's file." },
  partitionColumns: { help: 'Add a column for each KEY=VALUE directory in the paths of the files.' },
  normalizeNames: { help: 'Convert column names to lower case with underscores: Spend (USD) becomes spend_usd.' },
  list: { help: 'Print the names of the files that would be read, and exit.' },
  hadoopGlobs: {
    minor: true,
    help: 'In a path with * or ?, those match no slash, and [a-z] and {a,b} are wildcards too, as in Hadoop.',
  },
  allowNoFiles: { minor: true, help: 'If nothing matches, write a stream without records instead of failing.' },
  incremental: { help: 'Skip the files that were loaded before, unless they have changed.' },
  ...readStateOptions,
  allowRepeats: { minor: true, help: 'Let a writer append a file that has grown, although its earlier rows repeat.' },
  ...timeFormatOptions,
});

/** For a storage that is reached over the network. */
export const fetchOptions = defineOptions({
  channels: {
    value: 'N',
    ...createIntegerType(1, MAX_CHANNEL_COUNT),
    default: '16',
    help: 'How many objects to fetch concurrently.',
  },
  allowMissing: { minor: true, help: 'Skip objects that are missing or forbidden, unless all are.' },
  failedList: {
    value: 'FILE',
    minor: true,
    help: 'Append the key of each object that cannot be fetched to this file.',
  },
});

export const sinkOptions = defineOptions({
  mode: {
    choices: ['overwrite', 'append', 'create'],
    default: 'overwrite',
    help: 'Replace the old output, add a file beside it, or fail if there is any.',
  },
  alsoReplace: {
    value: 'PATTERN',
    repeat: true,
    minor: true,
    help: 'Another name, in the same directory, that counts as old output.',
  },
  replaceAll: {
    minor: true,
    help: 'Count every file in the directory as old output, except names that start with . or _.',
  },
  ...hiveOptions,
  ...formatWriterOptions,
  compress: {
    choices: OUTPUT_COMPRESSIONS,
    minor: true,
    help: 'The compression of the file. Default: gzip for a name that ends in .gz, zstd for .zst, snappy for .snappy.',
  },
});
