// The commands that need no storage: generators, filters and output formats.
import { createPostgresPlugin, TEXT_WRITER } from '../support/jobs.js';
import {
  buildDigestCommand,
  checkRecords,
  checkText,
  createDuckdbPeer,
  createJsonPeer,
  createMillerPeer,
} from './peers.js';

/** For each output format, a command that prints its `id` column. */
const EXTRACT_IDS = {
  table: "awk 'NR > 2 { print $1 }'",
  vertical: `awk '$1 == "id" { print $2 }'`,
  csv: "awk -F, 'NR > 1 { print $1 }'",
  excel: "awk -F, 'NR > 1 { print $1 }'",
  json: "awk -F '[:,]' '{ print $2 }'",
};
const STEPS = "'filter(event,=,pay)' 'substr(user_name,5,3)'";
const TRANSFORMERS = [
  { name: 'dx_filter', parameter: { columnIndex: 2, paras: ['=', 'pay'] } },
  { name: 'dx_substr', parameter: { columnIndex: 1, paras: ['5', '3'] } },
];

export function listStreamBenchmarks({ events, sample, rowCount, database, saveJob }) {
  const jq = { peerName: 'that jq alone', peer: 'jq -c . events.jsonl' };
  const transformed = buildDigestCommand(
    events.selectText("event <> 'pay'").replace('user_name', 'substr(user_name, 6, 3)'),
  );
  const reader = createPostgresPlugin('reader', database, { table: ['events'] });
  const millerSteps = `filter '$event != "pay"' then put '$user_name = substr($user_name, 5, 7)'`;
  const generate = `stream-read --count ${rowCount} --column id:long+1 --column city=Oslo --column score:long~0,100`;
  return [
    {
      name: 'stream-read',
      setupSteps: [],
      ours: generate,
      check: `${generate} | stream-write | cut -f 1 | md5sum`,
      expected: `seq ${rowCount} | md5sum`,
      ...createDuckdbPeer('range to JSON', `range(${rowCount}) select range, 'Oslo', (100 * random())::int`),
    },
    { name: 'rec-filter jq', ...checkRecords('rec-filter jq -c . < events.frame'), ...jq, target: 1.15 },
    {
      name: 'rec-filter --jobs 2 jq',
      ...checkRecords('rec-filter --jobs 2 jq -c . < events.frame'),
      ...jq,
      target: 0.7,
    },
    {
      name: 'rec-frame',
      ours: 'rec-frame cat events.jsonl',
      check: 'rec-frame cat events.jsonl | stream-write | cut -f 1 | md5sum',
      expected: `seq ${rowCount} | md5sum`,
      ...createJsonPeer('events.jsonl'),
    },
    {
      name: 'rec-cat',
      ...checkRecords('rec-cat events.frame'),
      peerName: 'rec-filter cat',
      peer: 'rec-filter cat < events.frame',
      target: 1,
    },
    {
      name: 'rec-transform, two steps',
      ...checkRecords(`rec-transform ${STEPS} < events.frame`),
      expected: transformed,
      ...createMillerPeer(`--jsonl ${millerSteps}`, 'events.jsonl', rowCount),
    },
    {
      name: 'rec-transform, two steps, as a job',
      ...checkText(saveJob(reader, TEXT_WRITER, { transformer: TRANSFORMERS })),
      expected: transformed,
      peerName: 'the same by hand',
      peer: `pg-read --table events | rec-transform ${STEPS} | stream-write`,
    },
    {
      name: `stream-write, keys reordered by jq${sample.suffix}`,
      setupSteps: [
        sample.jsonl,
        '{ head -n 1 sample.frame; jq -cS . sample.jsonl | tee sorted.jsonl; tail -n 1 sample.frame; } > sorted.frame',
      ],
      ...checkText('stream-write < sorted.frame'),
      expected: sample.expected,
      peerName: 'Miller',
      peer: 'mlr --ijsonl --otsv cat sorted.jsonl',
      target: 1,
    },
    ...Object.entries(EXTRACT_IDS).map(([format, extractIds]) => ({
      name: `stream-write --format ${format}`,
      ours: `stream-write -q --format ${format} < events.frame`,
      check: `stream-write -q --format ${format} < events.frame | ${extractIds} | md5sum`,
      expected: `seq ${rowCount} | md5sum`,
      peerName: '--format text',
      peer: 'stream-write -q < events.frame',
      target: 3,
    })),
  ].map((path) => ({ setupSteps: [events.jsonl], expected: events.expected, ...path }));
}
