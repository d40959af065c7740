// The embedded warehouse, and the write modes of both kinds of warehouse.
import { quoteShellWord } from '../support/shell.js';
import { saveLoadJob } from './ae-paths.js';
import { EVENT_NAMES } from './datasets.js';
import { compareInPostgres, createDuckdbPeer } from './peers.js';

/** For each warehouse, a script that selects it. Trino's tables are in a directory. */
const WAREHOUSES = {
  embedded: 'unset AE_CATALOG AE_ROUTE; export AE_SERVER=local:warehouse AE_SCHEMA=temp AE_TABLE_SCHEMA=temp',
  Trino: ':',
};
const DAY_COUNT = 365;

const buildWrite = (table, mode, options = '--partition p') =>
  `ae-table-write --table ${table} --mode ${mode} ${options}`;
const buildRead = (table) => `ae-read --sql 'select ${EVENT_NAMES} from ${table}'`;

export function listAeModeBenchmarks(bench) {
  const inWarehouse = (name, paths) => {
    const withSelection = (script) => script && `${WAREHOUSES[name]}; ${script}`;
    return paths.map(({ label, inputs, prepare, before, ours, check, peer, ...path }) => ({
      ...path,
      name: `${label}, ${name}${path.suffix ?? ''}`,
      setupSteps: [inputs, withSelection(prepare) ?? []],
      before: withSelection(before),
      ours: withSelection(ours),
      check: withSelection(check),
      peer: withSelection(peer),
    }));
  };
  return [
    ...inWarehouse('embedded', listEmbeddedPaths(bench)),
    ...Object.keys(WAREHOUSES).flatMap((name) => inWarehouse(name, listModePaths(bench))),
  ];
}

function listEmbeddedPaths({ events, database, saveJob }) {
  const load = `${buildWrite('events', 'overwrite')} < events.frame`;
  const common = { inputs: events.jsonl, ...compareInPostgres(buildRead('events')), target: 1.5 };
  const job = saveLoadJob(saveJob, database);
  return [
    {
      label: 'ae-table-write',
      ...common,
      ours: load,
      ...createDuckdbPeer('JSON to Parquet', "'events.jsonl'", "'peer.parquet'"),
    },
    {
      label: 'ae-read',
      ...common,
      prepare: load,
      ours: buildRead('events'),
      ...createDuckdbPeer('Parquet to JSON', "'warehouse/temp/events/*/*.parquet'"),
    },
    {
      label: 'pg-read | ae-table-write, as a job',
      inputs: events.table,
      ours: job,
      ...compareInPostgres(buildRead('by_job')),
      peerName: 'the same by hand',
      peer: `pg-read --table events | ${buildWrite('events', 'overwrite')}`,
    },
  ];
}

function listModePaths({ sample }) {
  const describeLoad = (label, table, ours) => ({
    label: `ae-table-write ${label}`,
    suffix: sample.suffix,
    inputs: sample.frame,
    ours,
    ...compareInPostgres(buildRead(table), 'sample'),
    peerName: '--mode overwrite',
    peer: `${buildWrite('overwritten', 'overwrite')} < sample.frame`,
  });
  const withDays = `select *, date '2026-01-01' + (id % ${DAY_COUNT})::int as day from sample`;
  const loadDays = `${buildWrite('daily', 'overwrite', '--partition-by day:yyyyMMdd')} < days.frame`;
  const days = [sample.frame, `pg-read --sql ${quoteShellWord(withDays)} > days.frame`];
  const upsert = `${buildWrite('merged', 'upsert --key id')} < sample.frame`;
  return [
    { ...describeLoad('--mode upsert', 'merged', upsert), prepare: upsert },
    { ...describeLoad(`into ${DAY_COUNT} partitions`, 'daily', loadDays), inputs: days },
    {
      ...describeLoad(
        '--from-sql',
        'derived',
        `${buildWrite('derived', 'overwrite')} --from-sql 'select ${EVENT_NAMES} from merged'`,
      ),
      prepare: upsert,
    },
    {
      ...describeLoad('--mode append', 'appended', `${buildWrite('appended', 'append')} < sample.frame`),
      before: 'ae-table drop appended --allow-missing',
    },
    {
      label: `ae-table partitions, ${DAY_COUNT} of them`,
      inputs: days,
      prepare: `ae-table describe daily || ${loadDays}`,
      ours: 'ae-table partitions daily',
      check: 'ae-table partitions daily --plain | wc -l',
      expected: `echo ${Math.min(DAY_COUNT, sample.rowCount)}`,
      peerName: 'ae-read, GROUP BY',
      peer: `ae-read --sql 'select "$pt", count(*) from daily group by 1'`,
    },
  ];
}
