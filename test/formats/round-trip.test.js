// Every format, compression and storage preserves every record type.
import t from 'tap';
import { OUTPUT_COMPRESSIONS } from '#lib/compression/codecs.js';
import { listFormatNames } from '#lib/formats/registry.js';
import { parseColumns } from '#lib/records/column-list.js';
import { TYPES } from '#lib/records/columns.js';
import { skipUnlessRunning } from '../services/index.js';
import { createHdfsDirectory } from '../support/hdfs.js';
import { formatStream, parseStream } from '../support/records.js';
import { createBucket } from '../support/s3.js';
import { createTempDirectory, getStdout } from '../support/shell.js';

const VALUES = {
  long: ['-9223372036854775808', 7],
  'decimal(30,10)': ['12345678901234567890.0123456789', -0.25],
  double: [0.30000000000000004, 'NaN'],
  string: ['商店 "a", \\ 😀', ''],
  json: ['{"a":[1.10,12345678901234567890]}', '"text"'],
  bool: [true, false],
  date: ['2027-01-31', '1582-10-10'],
  time: ['23:59:59.123456', '00:00:00'],
  timestamp: ['2027-03-14T02:30:00.123456', '1969-12-31T23:59:59'],
  timestamptz: ['2027-01-31T08:30:00.5+00:00', '1970-01-01T00:00:00+00:00'],
  bytes: ['AP8KDQ==', ''],
};
const COLUMNS = Object.keys(VALUES)
  .map((type, index) => `c${index}:${type}`)
  .join();
const RECORDS = [0, 1, 2].map((row) =>
  Object.fromEntries(Object.values(VALUES).map((values, index) => [`c${index}`, values[row] ?? null])),
);

/** `readArgs` supplies what a file of the format does not record. */
const FORMATS = {
  csv: { extension: '.csv', readArgs: `--columns '${COLUMNS}'` },
  text: { extension: '.tsv', readArgs: `--format text --columns '${COLUMNS}'` },
  jsonl: { extension: '.jsonl', readArgs: `--columns '${COLUMNS}'` },
  parquet: { extension: '.parquet', isCompressed: true },
};
const SUFFIXES = { none: '', gzip: '.gz', zstd: '.zst', snappy: '.snappy' };

/** By the prefix of their commands. */
const STORAGES = {
  file: { testOptions: {}, open: () => ({ url: createTempDirectory() }) },
  s3: { testOptions: skipUnlessRunning('minio'), open: (t) => createBucket(t) },
  hdfs: { testOptions: skipUnlessRunning('hdfs'), open: (t) => createHdfsDirectory(t) },
};

t.test('the round-trip table has every record type', async (t) => {
  t.strictSame(
    parseColumns(COLUMNS).map(({ type }) => type),
    [...TYPES],
  );
});

for (const [storage, { testOptions, open }] of Object.entries(STORAGES)) {
  t.test(
    `${storage}-read returns what ${storage}-write stored, in each format and compression`,
    { ...testOptions },
    async (t) => {
      const { url, env } = await open(t);
      for (const format of listFormatNames('writer')) {
        const { extension, readArgs = '', isCompressed } = FORMATS[format];
        for (const compression of OUTPUT_COMPRESSIONS) {
          const path = `${url}/${compression}${extension}${isCompressed ? '' : SUFFIXES[compression]}`;
          const script = `${storage}-write ${path} --format ${format} --compress ${compression} &&
          ${storage}-read ${path} --time-zone UTC ${readArgs}`;
          const { records } = parseStream(await getStdout(script, { env, input: formatStream(COLUMNS, RECORDS) }));
          t.strictSame(records, RECORDS, `${format}, ${compression}`);
        }
      }
    },
  );
}
