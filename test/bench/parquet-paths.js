import { createPostgresPlugin, TEXT_WRITER } from '../support/jobs.js';
import { buildDigestCommand, compareInPostgres, createDuckdbPeer } from './peers.js';
import { buildStore, EVENT_READER_COLUMNS, listStorages } from './storages.js';

const TARGET = 1.5;

export function listParquetBenchmarks(bench) {
  const { events, shapes, database, saveJob } = bench;
  const storages = listStorages(bench);
  const [local, , hdfs] = storages;
  const getFileName = ({ name }) => `${name}.parquet`;
  const buildRead = ({ prefix, url }, dataset) => `${prefix}-read ${url}/${getFileName(dataset)}`;
  const buildWrite = (storage, dataset) => buildStore(storage, dataset, getFileName(dataset));

  const describeWrite = (storage, dataset) => ({
    name: `${storage.prefix}-write, Parquet${dataset.suffix}`,
    setupSteps: [dataset.jsonl],
    ours: buildWrite(storage, dataset),
    ...compareInPostgres(buildRead(storage, dataset), dataset.name),
    ...createDuckdbPeer('JSON to Parquet', `'${dataset.name}.jsonl'`, "'peer.parquet'"),
    target: TARGET,
  });
  const describeRead = (storage, dataset) => ({
    name: `${storage.prefix}-read, Parquet${dataset.suffix}`,
    setupSteps: [dataset.frame, buildWrite(local, dataset), buildWrite(storage, dataset)],
    ours: buildRead(storage, dataset),
    ...compareInPostgres(buildRead(storage, dataset), dataset.name),
    ...createDuckdbPeer('Parquet to JSON', `'${getFileName(dataset)}'`),
    target: TARGET,
  });

  // A job formats numbers and times as DataX does, so only the first columns are compared.
  const expected = buildDigestCommand('select id, user_name, event from events order by id');
  const reader = hdfs.createReader('events.parquet', { fileFormat: 'parquet', column: EVENT_READER_COLUMNS });
  const readJob = saveJob(reader, TEXT_WRITER);
  return [
    ...storages.map((storage) => describeWrite(storage, events)),
    ...storages.map((storage) => describeRead(storage, events)),
    {
      ...describeRead(hdfs, events),
      name: 'hdfs-read | stream-write, Parquet, as a job',
      ours: readJob,
      check: `${readJob} | cut -f 1-3 | md5sum`,
      expected,
      target: undefined,
    },
    {
      name: 'pg-read | hdfs-write, Parquet, as a job',
      setupSteps: [events.table],
      ours: saveJob(
        createPostgresPlugin('reader', database, { table: ['events'] }),
        hdfs.createWriter('job-parquet', { fileFormat: 'parquet', fieldDelimiter: '\t' }),
      ),
      check: `hdfs-read '${hdfs.url}/job-parquet/*' | stream-write | cut -f 1-3 | md5sum`,
      expected,
      peerName: 'the same by hand',
      peer: `pg-read --table events | hdfs-write ${hdfs.url}/peer.parquet`,
    },
    ...shapes.flatMap((shape) => [describeWrite(local, shape), describeRead(local, shape)]),
  ];
}
