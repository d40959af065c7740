import { createPostgresPlugin, TEXT_WRITER } from '../support/jobs.js';
import { EVENT_NAMES } from './datasets.js';
import { buildPsql, checkRecords, checkText, compareTables } from './peers.js';

const buildCopyOut = (table) => buildPsql(`copy ${table} to stdout`);
const buildCopyIn = (table) => buildPsql(`copy ${table} from stdin`);

export function listPostgresBenchmarks(bench) {
  const { events, shapes, database, saveJob } = bench;
  const reader = createPostgresPlugin('reader', database, { table: ['events'] });
  const loadJob = saveJob(reader, createPostgresPlugin('writer', database, { table: ['events_copy'] }));
  const read = 'pg-read --table events';
  const toText = [
    { name: 'pg-read | stream-write', ...checkText(`${read} | stream-write`), target: 1.4 },
    { name: 'pg-read | stream-write, as a job', ...checkText(saveJob(reader, TEXT_WRITER)), target: 1.4 },
  ];
  const variants = [
    { name: 'pg-read --cursor', ...checkRecords(`${read} --cursor`), target: 2 },
    { name: 'pg-read --incremental', ...checkRecords(`${read} --incremental id --state unsaved.state`), target: 1.3 },
  ];
  return [
    describeRead(events),
    ...toText.map((path) => ({ ...describeRead(events), ...path })),
    ...variants.map((path) => ({ ...describeRead(events), peerName: 'pg-read', peer: read, ...path })),
    describeLoad(events),
    { ...describeLoad(events), name: 'pg-read | pg-write, as a job', ours: loadJob },
    ...listModeBenchmarks(bench),
    ...shapes.flatMap((shape) => [describeRead(shape), describeLoad(shape)]),
  ];
}

function describeRead({ name, suffix, table, expected }) {
  return {
    name: `pg-read${suffix}`,
    setupSteps: [table],
    ...checkRecords(`pg-read --table ${name}`),
    expected,
    peerName: 'psql COPY',
    peer: buildCopyOut(name),
    target: 1.1,
  };
}

function describeLoad({ name, suffix, table }) {
  const copy = `${name}_copy`;
  return {
    name: `pg-read | pg-write${suffix}`,
    setupSteps: [table, buildPsql(`create table ${copy} (like ${name})`)],
    before: buildPsql(`truncate ${copy}`),
    ours: `pg-read --table ${name} | pg-write --table ${copy}`,
    ...compareTables(copy, name),
    peerName: 'psql COPY | psql COPY',
    peer: `${buildCopyOut(name)} | ${buildCopyIn(copy)}`,
    target: 1.3,
  };
}

/** The table has a primary key, and starts with outdated versions of half of the rows. */
function listModeBenchmarks({ sample, database, saveJob }) {
  const reader = createPostgresPlugin('reader', database, { table: ['sample'] });
  const buildLoad = (mode) => `pg-read --table sample | pg-write --table keyed --mode ${mode}`;
  const saveLoadJob = (parameter) =>
    saveJob(reader, createPostgresPlugin('writer', database, { table: ['keyed'], ...parameter }));
  const overwrite = {
    peerName: 'psql TRUNCATE and COPY',
    peer: `${buildCopyOut('sample')} | ${buildPsql('begin', 'truncate keyed', 'copy keyed from stdin', 'commit')}`,
  };
  const updates = EVENT_NAMES.slice(1).map((name) => `${name} = excluded.${name}`);
  const merge = buildPsql(
    'create temp table staged (like keyed)',
    'copy staged from stdin',
    `insert into keyed table staged on conflict (id) do update set ${updates}`,
  );
  const upsert = { peerName: 'psql COPY and ON CONFLICT', peer: `${buildCopyOut('sample')} | ${merge}` };
  return [
    { label: 'overwrite', ours: buildLoad('overwrite'), ...overwrite },
    { label: 'overwrite, as a job', ours: saveLoadJob({ preSql: ['truncate keyed'] }), ...overwrite },
    { label: 'upsert', ours: buildLoad('upsert'), ...upsert },
    { label: 'upsert, as a job', ours: saveLoadJob({ writeMode: 'update (id)' }), ...upsert },
  ].map(({ label, ...path }) => ({
    name: `pg-read | pg-write, ${label}${sample.suffix}`,
    setupSteps: [sample.table, buildPsql('create table keyed (like sample, primary key (id))')],
    before: buildPsql('truncate keyed; insert into keyed (id) select id from sample where id % 2 = 0'),
    ...compareTables('keyed', 'sample'),
    ...path,
  }));
}
