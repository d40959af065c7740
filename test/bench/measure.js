/*
 * Times and checks paths. A path has:
 * - `name`, and `ours`, the script that is timed;
 * - `peerName` and `peer`, whose time is multiplied by `peerScale` if it processes only a part of the rows;
 * - `target`, the highest acceptable ratio, if there is one;
 * - `check`, a script that runs after the first run of `ours`, and must print what the script `expected` prints;
 * - `setupSteps`, the scripts or functions that create its inputs, in nested arrays. Each runs once per benchmark;
 * - `warmupCount`, the number of untimed runs of `ours` before the first timed one;
 * - `minRunCount`, for a script so short that its time varies widely;
 * - `before`, a script that precedes each run of either side.
 */

const getSum = (values) => values.reduce((sum, value) => sum + value, 0);
const getMedian = (values) => values.toSorted((a, b) => a - b)[(values.length - 1) >> 1];

/** Consecutive paths with the same peer form a group, whose runs alternate with one series of the peer's. */
export function groupByPeer(paths) {
  const groups = [];
  for (const path of paths) {
    const previous = groups.at(-1)?.[0];
    if (previous?.peer === path.peer && previous.before === path.before) groups.at(-1).push(path);
    else groups.push([path]);
  }
  return groups;
}

export class Runner {
  /** The promised output of each setup step and `expected` script that has been started. */
  #outputs = new Map();
  #bench;
  #repetition;

  /** A script runs `runCount` times, or until its runs have taken `maxSeconds`. */
  constructor(bench, repetition) {
    this.#bench = bench;
    this.#repetition = repetition;
  }

  /** Returns a result for each path. One that fails has an `error`, and does not stop the others. */
  async measureGroup(paths) {
    const { runCount, maxSeconds } = this.#repetition;
    const [{ peer, before, minRunCount = 0 }] = paths;
    const series = paths.map((path) => ({ path, script: path.ours, times: [] }));
    const peerSeries = { script: peer, times: [] };
    for (let runIndex = 0; runIndex < Math.max(runCount, minRunCount); runIndex++) {
      for (const current of [...series, peerSeries]) {
        if (current.error || getSum(current.times) >= maxSeconds) continue;
        const run = runIndex === 0 && current.path ? this.#runAndCheck(current) : this.#runTimed(current, before);
        await run.catch((error) => (current.error = error));
      }
    }
    return series.map(({ path, times, megabytes, error = peerSeries.error }) => ({
      ...path,
      error,
      megabytes,
      runCount: times.length,
      ourSeconds: getMedian(times),
      peerSeconds: getMedian(peerSeries.times) * (path.peerScale ?? 1),
    }));
  }

  async #runAndCheck(series) {
    const { setupSteps = [], warmupCount = 0, before, check, expected } = series.path;
    const { run, runMeasured } = this.#bench;
    for (const step of setupSteps.flat(Infinity)) await this.#runOnce(step);
    for (let index = 0; index < warmupCount; index++) await this.#runTimed({ ...series, times: [] }, before);
    const { status, stderr, megabytes } = await this.#runTimed(series, before, runMeasured);
    if (status !== 0) throw new Error(`status ${status} from: ${series.script}\n${stderr}`);
    series.megabytes = megabytes;
    if ((await run(check)) !== (await this.#runOnce(expected))) throw new Error(`wrong output from: ${check}`);
  }

  async #runTimed({ script, times }, before, run = this.#bench.run) {
    if (before) await this.#bench.run(before);
    const startMs = performance.now();
    const result = await run(`{ ${script}\n} > /dev/null`);
    times.push((performance.now() - startMs) / 1000);
    return result;
  }

  #runOnce(step) {
    return this.#outputs.getOrInsertComputed(step, () => (typeof step === 'string' ? this.#bench.run(step) : step()));
  }
}
