import { TEXT_WRITER } from '../support/jobs.js';
import { quoteShellWord } from '../support/shell.js';
import { EVENT_NAMES } from './datasets.js';
import { buildDigestCommand, checkRecords, checkText, createJsonPeer } from './peers.js';
import { buildStore, EVENT_READER_COLUMNS, listStorages } from './storages.js';

const COLUMNS = 'id:long,user_name,event,amount:decimal(12,2),score:double,is_new:bool,created_at:timestamp,note';

/** Other inputs, made from `sample.jsonl`. The first key of each record is `id`. */
const VARIANTS = {
  gzip: { path: 'sample.jsonl.gz', prepare: 'gzip -1 -k sample.jsonl' },
  'small files': {
    path: 'parts/*.jsonl',
    prepare: 'mkdir parts && split -l 40 -a 6 --additional-suffix=.jsonl sample.jsonl parts/',
  },
  'changing keys': {
    path: 'sparse.jsonl',
    prepare: String.raw`jq -c '{id, "a\(.id * .id % 23)": .event, "b\(.id % 19)": .amount, note}' sample.jsonl > sparse.jsonl`,
  },
  '--flatten': {
    path: 'nested.jsonl',
    options: '--flatten',
    prepare:
      "jq -c '{id, user: {user_name, is_new}, data: {event, a: {b: {amount, note}}}}' sample.jsonl > nested.jsonl",
  },
};

export function listJsonLinesBenchmarks(bench) {
  const { events, sample, shapes, saveJob } = bench;
  const storages = listStorages(bench);
  const describeRead = ({ name, suffix, jsonl, expected }) => ({
    name: `file-read, JSON Lines${suffix}`,
    setupSteps: [jsonl],
    ...checkRecords(`file-read ${name}.jsonl`),
    expected,
    ...createJsonPeer(`${name}.jsonl`),
    target: 1.2,
  });
  const column = EVENT_READER_COLUMNS.map(({ type, index }) => ({ type, jsonPath: `$.${EVENT_NAMES[index]}` }));
  const job = saveJob(storages[0].createReader('events.jsonl', { fileFormat: 'jsonl', column }), TEXT_WRITER);
  return [
    {
      ...describeRead(events),
      // Inference gives `amount` and `created_at` other types, and so other text.
      check: 'file-read events.jsonl | stream-write -q | cut -f 1-3,5,6 | md5sum',
      expected: buildDigestCommand('select id, user_name, event, score, is_new::text from events order by id'),
    },
    ...storages.map((storage) => ({
      ...describeRead(events),
      name: `${storage.prefix}-read, JSON Lines with --columns`,
      setupSteps: [events.jsonl, buildStore(storage, events, 'stored.jsonl')],
      ...checkRecords(`${storage.prefix}-read ${storage.url}/stored.jsonl --columns ${quoteShellWord(COLUMNS)}`),
      target: 0.8,
    })),
    {
      ...describeRead(events),
      name: 'file-read | stream-write, JSON Lines, as a job',
      ...checkText(job),
      target: undefined,
    },
    ...shapes.map(describeRead),
    ...Object.entries(VARIANTS).map(([label, { prepare, path, options = '' }]) => ({
      name: `file-read, JSON Lines, ${label}${sample.suffix}`,
      setupSteps: [sample.jsonl, prepare],
      ours: `file-read '${path}' ${options}`,
      check: `file-read '${path}' ${options} | stream-write -q | cut -f 1 | sort -n | md5sum`,
      expected: `seq ${sample.rowCount} | md5sum`,
      ...createJsonPeer(path),
    })),
  ];
}
