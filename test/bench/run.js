// Runs each path beside its peer, checks its output, and prints the ratio of their median times.
import { writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { createWarehouse, WAREHOUSE_CONFIGS } from '../ae/warehouses.js';
import { getService, installTools, startServices, stopServices } from '../services/index.js';
import { createHdfsDirectory } from '../support/hdfs.js';
import { createJob } from '../support/jobs.js';
import { createDatabase } from '../support/postgres.js';
import { createBucket } from '../support/s3.js';
import { createTempDirectory, getStdout, measurePeakMemory, quoteShellWord } from '../support/shell.js';
import { createDatasets } from './datasets.js';
import { groupByPeer, Runner } from './measure.js';
import { listBenchmarks } from './paths.js';
import { printHeading, printResult } from './report.js';

const ROWS = Number(process.env.ROWS || 2_000_000);
/** Unless RUNS is given, a slow script is repeated less. */
const REPETITION = process.env.RUNS
  ? { runCount: Number(process.env.RUNS), maxSeconds: Infinity }
  : { runCount: 3, maxSeconds: 4 };
/** A directory with another build's commands, which then replace every peer. */
const { BASELINE } = process.env;
const ONLY = new RegExp(process.env.ONLY ?? '');
const SCRIPT_TIMEOUT_MS = 3_600_000;

const withBaselinePeer = (path) => ({
  ...path,
  peerName: 'the baseline build',
  peer: `PATH=${quoteShellWord(BASELINE)}:$PATH; ${path.ours}`,
  peerScale: 1,
  target: 1.1,
});

/** What the lists of paths are built from. */
async function createBench(owner) {
  const cwd = createTempDirectory();
  const database = await createDatabase(owner);
  const bucket = await createBucket(owner);
  const hdfs = await createHdfsDirectory(owner);
  const warehouse = await createWarehouse(WAREHOUSE_CONFIGS.directory);
  const PSQL = join(getService('postgres').bin, 'psql');
  const env = { ...hdfs.env, ...database.env, ...bucket.env, ...warehouse.env, PSQL };
  const inBash = (start) => (script) =>
    start(['bash', '-eo', 'pipefail', '-c', script], { cwd, env, timeout: SCRIPT_TIMEOUT_MS });
  // Otherwise a scan of a large table starts where the previous one stopped.
  await database.sql(`alter database ${database.name} set synchronize_seqscans = off`);
  let jobCount = 0;
  return {
    ...owner,
    ...createDatasets(ROWS),
    rowCount: ROWS,
    cwd,
    database,
    bucket,
    hdfs,
    run: inBash(getStdout),
    runMeasured: inBash(measurePeakMemory),
    /** Saves a job, with the arguments of `createJob`, and returns the command that runs it. */
    saveJob(...definition) {
      const name = `job-${++jobCount}.json`;
      writeFileSync(join(cwd, name), JSON.stringify(createJob(...definition)));
      return `datax-run ${name}`;
    },
  };
}

installTools();
const started = await startServices(['postgres', 'minio', 'trino', 'hdfs'], { fullSpeed: true });
await using cleanup = new AsyncDisposableStack();
cleanup.defer(() => stopServices(started));
const bench = await createBench({ teardown: (step) => cleanup.defer(step) });
const paths = listBenchmarks(bench).filter(({ name }) => ONLY.test(name));
const runner = new Runner(bench, REPETITION);

console.log(`${ROWS} rows, Node ${process.version}, ${cpus().length} x ${cpus()[0].model}\n`);
printHeading();
for (const group of groupByPeer(BASELINE ? paths.map(withBaselinePeer) : paths)) {
  for (const result of await runner.measureGroup(group)) {
    printResult(result);
    if (result.error) process.exitCode = 1;
  }
}
