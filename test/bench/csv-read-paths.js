import { TEXT_WRITER } from '../support/jobs.js';
import { quoteShellWord } from '../support/shell.js';
import { buildCopy, buildDigestCommand, checkRecords, checkText, createCsvPeer, createMillerPeer } from './peers.js';
import { buildStore, EVENT_READER_COLUMNS, listStorages } from './storages.js';

const MAX_TINY_FILE_COUNT = 5000;

/** Other forms of `events.csv`: the file, the script that creates it, and what a reader needs to be told. */
const VARIANTS = {
  gzip: { path: 'events.csv.gz', prepare: 'file-write events.csv.gz --header < events.frame', job: {} },
  GBK: {
    path: 'gbk.csv',
    prepare: 'iconv -f utf-8 -t gbk events.csv > gbk.csv',
    options: '--encoding gbk',
    job: { encoding: 'gbk' },
  },
  zstd: { path: 'events.csv.zst', prepare: 'file-write events.csv.zst --header < events.frame' },
  snappy: { path: 'events.csv.snappy', prepare: 'file-write events.csv.snappy --header < events.frame' },
  zip: { path: 'events.zip', prepare: 'zip -q -1 events.zip events.csv' },
};

const describeRead = ({ name, suffix, csv, csvOptions, expected }) => ({
  name: `file-read, CSV${suffix}`,
  setupSteps: [csv],
  ...checkRecords(`file-read ${name}.csv ${csvOptions}`),
  expected,
  ...createCsvPeer(`${name}.csv`),
  target: 0.7,
});

export function listCsvReadBenchmarks(bench) {
  return [
    ...listEventBenchmarks(bench).map((path) => ({ ...describeRead(bench.events), ...path })),
    ...bench.shapes.map(describeRead),
    ...listFieldBenchmarks(bench),
    ...listTinyFileBenchmarks(bench),
  ];
}

function listEventBenchmarks(bench) {
  const { events, saveJob } = bench;
  const [local, ...remotes] = listStorages(bench);
  const reader = { fileFormat: 'csv', skipHeader: true, nullFormat: '\\N', column: EVENT_READER_COLUMNS };
  const checkJob = ({ createReader }, path, parameter) =>
    checkText(saveJob(createReader(path, { ...reader, ...parameter }), TEXT_WRITER));
  const checkPipeline = (args) => checkText(`file-read ${args} ${events.csvOptions} | stream-write`);
  const quarterCount = Math.ceil(events.rowCount / 4);
  return [
    {},
    { name: 'file-read | stream-write', ...checkPipeline('events.csv'), target: 1 },
    { name: 'file-read | stream-write, as a job', ...checkJob(local, 'events.csv'), target: 1 },
    ...Object.entries(VARIANTS).flatMap(([label, { path, prepare, options = '', job }]) => {
      const name = `file-read | stream-write, ${label}`;
      const common = { setupSteps: [events.csv, events.frame, prepare], target: 1.3 };
      const byHand = { name, ...common, ...checkPipeline(`${path} ${options}`) };
      return job ? [byHand, { name: `${name}, as a job`, ...common, ...checkJob(local, path, job) }] : [byHand];
    }),
    ...remotes.flatMap((storage) => {
      const read = `${storage.prefix}-read`;
      const setupSteps = [events.csv, events.frame, buildStore(storage, events, 'events.csv', '--header')];
      return [
        {
          name: `${read}, CSV`,
          setupSteps,
          ...checkRecords(`${read} ${storage.url}/events.csv ${events.csvOptions}`),
          target: 1,
        },
        { name: `${read} | stream-write, as a job`, setupSteps, ...checkJob(storage, 'events.csv'), target: undefined },
      ];
    }),
    { name: 'file-read --infer-types', ...checkRecords('file-read events.csv --header --infer-types'), target: 1.5 },
    {
      name: 'file-read, bzip2 (1/4)',
      setupSteps: [events.csv, `head -n ${quarterCount + 1} events.csv | bzip2 > events.csv.bz2`],
      ...checkRecords(`file-read events.csv.bz2 ${events.csvOptions}`),
      expected: buildDigestCommand(events.selectText(`id <= ${quarterCount}`)),
      peerName: 'bzip2 -dc',
      peer: 'bzip2 -dc events.csv.bz2',
      target: 1.5,
    },
  ];
}

/** Fields that leave the reader's fastest path. */
function listFieldBenchmarks({ events }) {
  const { table, csvOptions, rowCount } = events;
  const describeTimes = (label, path, written, type, expected) => ({
    name: `file-read, ${label}`,
    setupSteps: [table, `${buildCopy(`select id, ${written} as at from events`, '(format csv, header)')} > ${path}`],
    ...checkRecords(`file-read ${path} --header --columns ${quoteShellWord(`id:long,at:${type}`)}`),
    expected: buildDigestCommand(`select id, ${expected} from events`),
    ...createCsvPeer(path),
  });
  return [
    {
      ...describeRead(events),
      name: 'file-read, every field quoted',
      setupSteps: [table, `${events.buildCsvCopy(', force_quote *')} > quoted.csv`],
      ...checkRecords(`file-read quoted.csv ${csvOptions}`),
      ...createCsvPeer('quoted.csv'),
    },
    {
      name: 'file-read, 1% bad rows',
      setupSteps: [events.csv, `awk -F, -v OFS=, 'NR > 1 && $1 % 100 == 0 { $1 = "x" } 1' events.csv > bad.csv`],
      ...checkRecords(`file-read bad.csv ${csvOptions} --max-errors 2% --rejects rejected`),
      expected: buildDigestCommand(events.selectText('id % 100 > 0')),
      ...createMillerPeer("--icsv --ojsonl filter 'is_int($id)'", 'bad.csv', rowCount),
    },
    describeTimes(
      'dates with a pattern',
      'pattern.csv',
      "to_char(created_at, 'DD/MM/YYYY HH24:MI:SS')",
      'timestamp(dd/MM/yyyy HH:mm:ss)',
      "date_trunc('second', created_at)",
    ),
    describeTimes('zoned timestamps', 'zoned.csv', 'created_at::timestamptz', 'timestamptz', 'created_at'),
  ];
}

function listTinyFileBenchmarks({ rowCount, bucket, hdfs }) {
  const fileCount = Math.min(MAX_TINY_FILE_COUNT, rowCount);
  // HDFS takes ten times as long to create a file.
  const hdfsFileCount = Math.ceil(fileCount / 10);
  const createFiles = (count) =>
    Object.fromEntries(Array.from({ length: count }, (_, index) => [`tiny/${10_001 + index}`, `${index + 1}\n`]));
  const describeFiles = (read, url, count, setupStep) => ({
    name: `${read}, ${count} tiny files`,
    setupSteps: [setupStep],
    ...checkRecords(`${read} '${url}/tiny/*'`),
    expected: `seq ${count} | md5sum`,
    peerName: 'curl, one at a time',
  });
  return [
    {
      ...describeFiles('file-read', '.', fileCount, `mkdir tiny; seq ${fileCount} | split -l 1 -a 4 -d - tiny/`),
      peerName: 'Miller',
      peer: 'mlr --icsv --implicit-csv-header --ojsonl cat tiny/*',
      target: 1,
    },
    {
      ...describeFiles('s3-read', bucket.url, fileCount, () => bucket.put(createFiles(fileCount))),
      peer: `curl -fsS --aws-sigv4 "aws:amz:$AWS_REGION:s3" -K <(echo "user = $AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY") \\
        -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$AWS_ENDPOINT_URL/${bucket.name}/tiny/[10001-${10_000 + fileCount}]"`,
    },
    {
      ...describeFiles('hdfs-read', hdfs.url, hdfsFileCount, () => hdfs.put(createFiles(hdfsFileCount))),
      peer: `curl -fsSL "$WEBHDFS_URL/webhdfs/v1${hdfs.path}/tiny/[10001-${10_000 + hdfsFileCount}]?op=OPEN&user.name=$HADOOP_USER_NAME"`,
    },
  ];
}
