// Writing CSV and JSON Lines, in each storage, compression and encoding.
import { createPostgresPlugin } from '../support/jobs.js';
import { buildDigestCommand, createDuckdbPeer } from './peers.js';
import { buildStore, listStorages } from './storages.js';

export function listTextWriteBenchmarks(bench) {
  const { events, shapes, database, saveJob } = bench;
  const storages = listStorages(bench);
  const [local] = storages;

  /** `path` selects the format and the compression. The peer converts JSON Lines to `peerPath`. */
  function describeWrite(label, storage, dataset, path, { options = '', peerPath = 'peer.csv' } = {}) {
    const isCsv = path.includes('.csv');
    const read = `${storage.prefix}-read '${storage.url}/${path}' ${options} ${isCsv ? dataset.csvOptions : ''}`;
    return {
      name: `${storage.prefix}-write, ${label}${dataset.suffix}`,
      setupSteps: [dataset.jsonl],
      ours: buildStore(storage, dataset, `'${path}'`, `${options} ${isCsv ? '--header' : ''}`),
      check: `${read} | stream-write | md5sum`,
      expected: dataset.expected,
      ...createDuckdbPeer(`JSON to ${peerPath.slice('peer'.length)}`, `'${dataset.name}.jsonl'`, `'${peerPath}'`),
    };
  }

  const utf8 = { peerName: 'file-write, UTF-8', peer: buildStore(local, events, 'peer.csv', '--header') };
  const reader = createPostgresPlugin('reader', database, { table: ['events'] });
  const idsAndNames = buildDigestCommand('select id, user_name, event from events order by id');

  /** A job formats numbers and times as DataX does, so only the first columns are compared. */
  function describeJob(label, { prefix, url, createWriter }, parameter, { extension = '', options = '' } = {}) {
    const directory = `job-${label}`;
    const writer = createWriter(directory, { fileFormat: 'text', fieldDelimiter: '\t', ...parameter });
    return {
      name: `pg-read | ${prefix}-write, ${label}, as a job`,
      setupSteps: [events.table],
      ours: saveJob(reader, writer),
      check: `${prefix}-read '${url}/${directory}/*' --delimiter '\\t' ${options} | stream-write | cut -f 1-3 | md5sum`,
      expected: idsAndNames,
      peerName: 'the same by hand',
      peer: `pg-read --table events | ${prefix}-write ${url}/peer.tsv${extension} --format text ${options}`,
    };
  }

  return [
    ...storages.map((storage) => describeWrite('CSV', storage, events, 'out.csv')),
    describeWrite('snappy', local, events, 'out.csv.snappy'),
    ...['append', 'create'].map((mode) => {
      const path = describeWrite(`--mode ${mode}`, local, events, `${mode}/out-*.csv`);
      return { ...path, before: 'rm -rf append create', ours: `${path.ours} --mode ${mode}` };
    }),
    { ...describeWrite('gzip', local, events, 'out.csv.gz', { peerPath: 'peer.csv.gz' }), target: 0.4 },
    describeWrite('zstd', local, events, 'out.csv.zst', { peerPath: 'peer.csv.zst' }),
    { ...describeWrite('GBK', local, events, 'out.csv', { options: '--encoding gbk' }), ...utf8, target: 1.5 },
    {
      ...describeWrite('JSON Lines', local, events, 'out.jsonl', { peerPath: 'peer.jsonl' }),
      check: 'cmp out.jsonl events.jsonl && echo same',
      expected: 'echo same',
    },
    ...shapes.map((shape) => describeWrite('CSV', local, shape, 'out.csv')),
    ...storages.map((storage) => describeJob('text', storage)),
    describeJob('gzip', local, { compress: 'gzip' }, { extension: '.gz' }),
    describeJob('GBK', local, { encoding: 'gbk' }, { options: '--encoding gbk' }),
  ];
}
