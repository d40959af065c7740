import { join } from 'node:path';
import { createPostgresPlugin, TEXT_WRITER } from '../support/jobs.js';
import { quoteShellWord } from '../support/shell.js';
import { EVENT_HIVE_COLUMNS, EVENT_NAMES } from './datasets.js';
import { buildCopy, compareInPostgres } from './peers.js';

const MAX_VALUES_ROW_COUNT = 2000;
/** A cluster's JVMs have long been running, and have compiled their hot code. */
const WARMUP_COUNT = 2;
/** Each storage, and the catalog whose tables are on it. */
const CATALOGS = { HDFS: 'hdfs', S3: 'lake', directory: 'hive' };

const buildPeer = (method, argument) =>
  `node ${quoteShellWord(join(import.meta.dirname, 'trino-peer.js'))} ${method} ${quoteShellWord(argument)}`;
const buildSelect = (table) => `select ${EVENT_NAMES} from ${table}`;
const buildWrite = (table, options = '--partition p') => `ae-table-write --table ${table} ${options} --mode overwrite`;
const buildLoad = (table, options) => `pg-read --table events | ${buildWrite(table, options)}`;

/** Times `load`, and compares every value of `table` with the source. */
const withCheck = (load, table, options = '') => ({
  ours: load,
  warmupCount: WARMUP_COUNT,
  ...compareInPostgres(`ae-read ${options} --sql ${quoteShellWord(buildSelect(table))}`),
});

/** Saves the job that loads the events into the table `by_job`, and returns its command. */
export function saveLoadJob(saveJob, database) {
  return saveJob(createPostgresPlugin('reader', database, { table: ['events'] }), {
    name: 'ta-custom-table-writer',
    parameter: {
      appid: 'bench',
      table: 'by_job',
      partitionValue: 'p',
      writeMode: 'overwrite',
      column: EVENT_HIVE_COLUMNS,
    },
  });
}

export function listAeBenchmarks(bench) {
  const loadEvents = buildLoad('events');
  return [
    ...listReadBenchmarks(bench, loadEvents),
    ...listFileRouteBenchmarks(bench),
    ...listInsertBenchmarks(bench, loadEvents),
  ];
}

function listReadBenchmarks({ events, saveJob, rowCount }, loadEvents) {
  const setupSteps = [events.table, loadEvents];
  const sql = buildSelect('events');
  const ours = `ae-read --sql ${quoteShellWord(sql)}`;
  const read = { setupSteps, ours, warmupCount: WARMUP_COUNT, ...compareInPostgres(ours) };
  const reader = { name: 'ta-custom-reader', parameter: { querySql: sql } };
  const readJob = saveJob(reader, TEXT_WRITER);
  return [
    {
      name: 'ae-read',
      ...read,
      peerName: 'the same pages, discarded',
      peer: buildPeer('pages', sql),
      target: 1.15,
    },
    {
      name: 'ae-read | stream-write, as a job',
      setupSteps,
      ours: readJob,
      check: `${readJob} | cut -f 1 | sort -n | md5sum`,
      expected: `seq ${rowCount} | md5sum`,
      peerName: 'the same pages, discarded',
      peer: buildPeer('pages', sql),
    },
    {
      name: 'ae-read, again',
      ...read,
      peerName: 'trino-client | ndjson',
      peer: buildPeer('client', sql),
      target: 0.33,
    },
  ];
}

function listFileRouteBenchmarks({ events, saveJob, database }) {
  const createSchemas = Object.values(CATALOGS).map(
    (catalog) => `${buildPeer('pages', `create schema if not exists ${catalog}.`)}$AE_SCHEMA`,
  );
  const types = EVENT_HIVE_COLUMNS.map(({ type }, index) => `c${index}: '${type}'`);
  const toParquet = `copy (from read_csv('/dev/stdin', auto_detect = false, quote = '"', escape = '"', columns = {${types}})) to 'peer.parquet'`;
  const common = {
    setupSteps: [events.table, createSchemas],
    peerName: 'psql | DuckDB, Parquet',
    peer: `${buildCopy('table events', '(format csv)')} | duckdb -c ${quoteShellWord(toParquet)}`,
    target: 1.4,
  };
  const job = saveLoadJob(saveJob, database);
  const toHdfs = '--catalog hdfs';
  return [
    ...Object.entries(CATALOGS).map(([storage, catalog]) => ({
      name: `pg-read | ae-table-write, ${storage}`,
      ...common,
      ...withCheck(buildLoad('by_hand', `--partition p --catalog ${catalog}`), 'by_hand', `--catalog ${catalog}`),
    })),
    {
      name: 'pg-read | ae-table-write, HDFS, as a job',
      ...common,
      ...withCheck(`AE_CATALOG=hdfs ${job}`, 'by_job', toHdfs),
    },
    {
      name: 'ae-table-write --partition-by, 30 days',
      ...common,
      ...withCheck(buildLoad('by_day', `--partition-by created_at:yyyyMMdd ${toHdfs}`), 'by_day', toHdfs),
      peerName: 'the same, one partition',
      peer: buildLoad('by_hand', `--partition p ${toHdfs}`),
      target: 1.5,
    },
  ];
}

function listInsertBenchmarks({ events, rowCount }, loadEvents) {
  const createOrcTable = (name) =>
    buildPeer(
      'pages',
      `create table ${name} with (format = 'ORC', partitioned_by = array['$pt']) as table events with no data`,
    );
  const valuesRowCount = Math.min(MAX_VALUES_ROW_COUNT, Math.ceil(rowCount / 100));
  const literals = `select concat_ws(',', id, quote_literal(user_name), quote_literal(event), amount, 'double ' || quote_literal(score),
    is_new::text, 'timestamp ' || quote_literal(created_at), quote_nullable(note)) from events limit ${valuesRowCount}`;
  const setupSteps = [events.table, loadEvents, ['orc_events', 'peer_events'].map(createOrcTable)];
  return [
    {
      name: 'pg-read | ae-table-write, an ORC table',
      setupSteps,
      ...withCheck(buildLoad('orc_events'), 'orc_events'),
      peerName: 'INSERT … SELECT',
      peer: buildPeer('pages', 'insert into peer_events table events'),
      target: 1.4,
    },
    {
      name: 'ae-table-write --route sql',
      setupSteps: [...setupSteps, `${buildCopy(literals)} > values.sql`],
      ...withCheck(buildLoad('by_sql', '--partition p --route sql'), 'by_sql'),
      peerName: 'INSERT … VALUES, scaled',
      peer: buildPeer('values', 'values.sql'),
      peerScale: rowCount / valuesRowCount,
      target: 0.0125,
    },
  ];
}
