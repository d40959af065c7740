// What is measured; measure.js describes a path. "(1/10)" in a name is the share of ROWS that both sides process.
import { createStreamReader, TEXT_WRITER } from '../support/jobs.js';
import { listAeModeBenchmarks } from './ae-mode-paths.js';
import { listAeBenchmarks } from './ae-paths.js';
import { listCsvReadBenchmarks } from './csv-read-paths.js';
import { listJsonLinesBenchmarks } from './jsonl-paths.js';
import { listMysqlBenchmarks } from './mysql-paths.js';
import { listParquetBenchmarks } from './parquet-paths.js';
import { checkRecords, checkText } from './peers.js';
import { listPostgresBenchmarks } from './postgres-paths.js';
import { listStreamBenchmarks } from './stream-paths.js';
import { listTextWriteBenchmarks } from './text-write-paths.js';

export function listBenchmarks(bench) {
  return [
    listStartBenchmarks,
    listPostgresBenchmarks,
    listMysqlBenchmarks,
    listCsvReadBenchmarks,
    listJsonLinesBenchmarks,
    listTextWriteBenchmarks,
    listParquetBenchmarks,
    listStreamBenchmarks,
    listAeBenchmarks,
    listAeModeBenchmarks,
  ].flatMap((listPaths) => listPaths(bench));
}

function listStartBenchmarks({ saveJob }) {
  const generate = 'stream-read --column n:long+1';
  const job = saveJob(createStreamReader([{ type: 'long', incr: '1' }], 10), TEXT_WRITER);
  const compile = job.replace('datax-run', 'datax-compile');
  return [
    { name: 'stream-read, ten rows', ...checkRecords(generate), target: 1.6 },
    { name: 'stream-write, ten rows', ...checkText('stream-write < ten.frame'), target: 1.6 },
    { name: 'file-read, ten rows', ...checkRecords('file-read ten.csv'), target: 1.6 },
    { name: 'datax-compile', ours: compile, check: `${compile} | sh | md5sum` },
    { name: 'datax-run, ten rows', ...checkText(job), target: 4 },
  ].map((path) => ({
    setupSteps: [`${generate} > ten.frame; seq 10 > ten.csv`],
    // The first run of a command writes its compile cache.
    warmupCount: 1,
    minRunCount: 21,
    expected: 'seq 10 | md5sum',
    peerName: 'an empty Node script',
    peer: 'node /dev/null',
    ...path,
  }));
}
