// Interrupts a load at each of its steps, and runs a second one meanwhile, on a fake coordinator and a fake clock.
import { syncBuiltinESMExports } from 'node:module';
import { mock } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import t from 'tap';
import { TableLoad } from '#lib/connectors/ae/load/table-load.js';
import { ResponseLostError } from '#lib/connectors/ae/trino/errors.js';
import { createFakeWarehouse, FakeCoordinator } from './fake-coordinator.js';

const LEASE_SECONDS = 4;
const TICK_MS = 500;
const MAX_TICKS = 1000;
const OLD_CONTENTS = { d: [1, 2, 3], e: [1], f: [] };
const SQL_CATALOGS = { 'with transactions': { isOnS3: false }, 'on S3': { isOnS3: true } };
const CATALOGS = { ...SQL_CATALOGS, 'with moves': { isOnS3: true, hasMoves: true } };
/** The privilege probe is always rolled back. */
const CHANGE_PATTERN = /^(?:CREATE|DROP|INSERT|DELETE|COMMIT|MOVE|REMOVE)(?!.*_probe_)/;

/** A load of `ids` into each of `partitions`. `status` is its exit status, once it has ended. */
class FakeProcess {
  warnings = [];
  /** The step at which it is stopped, if it has reached `stopAt`. */
  stop;
  #resumption;
  #stepCount = 0;

  /** `stopAt` counts the steps that `isStep` accepts. With `onStop`, that is called instead of stopping. */
  constructor(coordinator, { mode, ids, partitions = ['d'], stopAt = -1, isStep = isDistinctStep, onStop }) {
    Object.assign(this, { mode, ids, partitions });
    const warehouse = createFakeWarehouse(coordinator, async (phase, sql, query) => {
      if (!this.#resumption && isStep(phase, sql) && this.#stepCount++ === stopAt) {
        this.stop = {
          query,
          label: `${phase} ${sql.replaceAll(/"hive"."temp".|datax_pipes_\w{34}/g, '').slice(0, 50)}`,
        };
        if (onStop) return onStop(query);
        this.#resumption = Promise.withResolvers();
      }
      await this.#resumption?.promise;
    });
    this.#runLoad(warehouse).then(
      () => (this.status = 0),
      (error) => Object.assign(this, { status: error.status ?? error, message: error.message }),
    );
  }

  async #runLoad(warehouse) {
    const { mode, ids, partitions } = this;
    const hasPartitionField = partitions.length > 1;
    const columns = [{ name: 'id', type: 'long' }, ...(hasPartitionField ? [{ name: '$pt', type: 'string' }] : [])];
    await using sink = await TableLoad.open(warehouse, columns, {
      table: 't',
      ...(hasPartitionField ? { partitionBy: { columnName: '$pt' } } : { partition: partitions[0] }),
      mode,
      keys: mode === 'upsert' ? ['id'] : [],
      conversionOptions: {},
      leaseSeconds: LEASE_SECONDS,
      waitSeconds: 3600,
      signal: new AbortController().signal,
      warn: (message) => this.warnings.push(message),
      onWait() {},
    });
    const { load } = await sink.stageQuery(`VALUES ${JSON.stringify(partitions.map((partition) => [partition, ids]))}`);
    await sink.prepareCommit({ ...load, rowCounts: new Map(partitions.map((partition) => [partition, ids.length])) });
    await sink.commit();
  }

  /** Advances the clock until the process has ended or is stopped. */
  async runUntilBlocked() {
    for (let tickCount = 0; tickCount < MAX_TICKS; tickCount++) {
      await setImmediate();
      if (this.status !== undefined || this.#resumption) return this;
      mock.timers.tick(TICK_MS);
    }
    throw new Error(`the load did not end within ${MAX_TICKS} ticks`);
  }

  resume() {
    this.#resumption?.resolve();
    this.#resumption = undefined;
    return this.runUntilBlocked();
  }

  /** It is never resumed, but a write that it has started completes. */
  kill() {
    this.stop?.query?.finish();
  }
}

/** A delayed read is equivalent to a stop after the statement before it. */
function isDistinctStep(phase, sql) {
  return phase !== 'sent' || CHANGE_PATTERN.test(sql);
}

function isBeforeChange(phase, sql) {
  return phase !== 'done' && CHANGE_PATTERN.test(sql);
}

const runLoad = (coordinator, options) => new FakeProcess(coordinator, options).runUntilBlocked();

async function expireLeases() {
  for (let elapsedMs = 0; elapsedMs <= 1000 * LEASE_SECONDS; elapsedMs += 2 * TICK_MS) {
    mock.timers.tick(2 * TICK_MS);
    await setImmediate();
  }
}

/** A load of another partition recovers whatever it can. */
const loadOtherPartition = (coordinator) => runLoad(coordinator, { mode: 'append', ids: [9], partitions: ['other'] });

/** Calls `runCase(coordinator, stopAt)` for each step, until it returns false because there is no such step. */
async function forEachStep(catalog, runCase) {
  for (let stopAt = 0; ; stopAt++) {
    mock.timers.enable({ apis: ['Date', 'setInterval', 'setTimeout'], now: 1_800_000_000_000 });
    syncBuiltinESMExports();
    try {
      if (!(await runCase(new FakeCoordinator(catalog), stopAt))) return stopAt;
    } finally {
      mock.timers.reset();
      syncBuiltinESMExports();
    }
  }
}

const formatContents = (getIds) =>
  Object.keys(OLD_CONTENTS)
    .map((partition) => `${partition}: [${getIds(partition).toSorted()}]`)
    .join(', ');

/** The possible results of a load. Unless it exited 0, one that is safe to repeat may have reached only some partitions. */
function listResults({ mode, ids, partitions, status }, contents) {
  const getKeptIds = (oldIds) => oldIds.filter((id) => mode === 'append' || (mode === 'upsert' && !ids.includes(id)));
  const isAllOrNothing = mode === 'append' || status === 0;
  return partitions.reduce(
    (results, partition) => [
      ...(isAllOrNothing ? [] : results),
      ...results.map((result) => ({ ...result, [partition]: [...getKeptIds(result[partition]), ...ids] })),
    ],
    [contents],
  );
}

/** The contents after each serial order of the loads. A load that exited 0 is in every order, and one that exited 1 in none. */
function listAllowedContents(loads, contents = OLD_CONTENTS) {
  const allowed = loads.some(({ status }) => status === 0) ? [] : [formatContents((partition) => contents[partition])];
  for (const load of loads.filter(({ status }) => status !== 1)) {
    const remaining = loads.filter((other) => other !== load);
    for (const result of listResults(load, contents)) allowed.push(...listAllowedContents(remaining, result));
  }
  return allowed;
}

/** Lets recovery run, and describes the result unless it is allowed. */
async function findViolations(coordinator, loads) {
  await expireLeases();
  const recovery = await loadOtherPartition(coordinator);
  const contents = formatContents((partition) => coordinator.getIds(partition));
  const hasCrashed = loads.some(({ status }) => status instanceof Error);
  const isClean = recovery.status === 0 && !hasCrashed && coordinator.tempTables.size === 0;
  if (isClean && listAllowedContents(loads).includes(contents)) return [];
  const history = loads.map(
    ({ mode, stop, status, message }) => `${mode} at [${stop?.label}] exited ${status} (${message})`,
  );
  return [`${contents} and ${coordinator.tempTables.size} temporary tables after ${history.join(', ')}`];
}

function assertNoViolations(t, violations) {
  t.strictSame(violations.toSorted().slice(-3), [], `${violations.length} violations`);
}

/** Each case has the mode and the partitions, one letter each, of two loads. */
const SINGLE_PARTITION_CASES = [
  ['overwrite d', 'overwrite d'],
  ['overwrite d', 'append d'],
  ['append d', 'overwrite d'],
];
const CASES = {
  'with transactions': [...SINGLE_PARTITION_CASES, ['upsert de', 'append d']],
  'on S3': [...SINGLE_PARTITION_CASES, ['upsert def', 'append d'], ['append d', 'upsert de']],
  'with moves': [...SINGLE_PARTITION_CASES, ['append df', 'upsert d'], ['overwrite de', 'append de']],
};

function parseLoad(text, ids) {
  const [mode, [...partitions]] = text.split(' ');
  return { mode, ids, partitions };
}

for (const [name, catalog] of Object.entries(CATALOGS)) {
  for (const [firstText, secondText] of CASES[name]) {
    t.test(
      `${name}: an interrupted "${firstText}" and a later "${secondText}" end as if run in sequence`,
      async (t) => {
        const firstLoad = parseLoad(firstText, [3, 4]);
        const secondLoad = parseLoad(secondText, [6, 7]);
        const violations = [];
        const stepCount = await forEachStep(catalog, async (coordinator, stopAt) => {
          const first = await runLoad(coordinator, { ...firstLoad, stopAt });
          if (!first.stop) return false;
          // The first load is killed, and the second starts within its lease.
          const second = await runLoad(coordinator, secondLoad);
          first.kill();
          violations.push(...(await findViolations(coordinator, [first, second])));
          return true;
        });
        // The first load is paused past its lease, and resumes at each step of the second, which then resumes or is killed.
        for (let stopAt = 0; stopAt < stepCount; stopAt++) {
          for (const secondEnd of ['resume', 'kill']) {
            await forEachStep(catalog, async (coordinator, secondStopAt) => {
              const first = await runLoad(coordinator, { ...firstLoad, stopAt });
              await expireLeases();
              const second = await runLoad(coordinator, {
                ...secondLoad,
                stopAt: secondStopAt,
                isStep: isBeforeChange,
              });
              await first.resume();
              await second[secondEnd]();
              violations.push(...(await findViolations(coordinator, [first, second])));
              return second.stop;
            });
          }
        }
        t.ok(stepCount > 15, `the first load was interrupted at ${stepCount} steps`);
        assertNoViolations(t, violations);
      },
    );
  }
}

for (const [name, catalog] of Object.entries(SQL_CATALOGS)) {
  for (const [change, applyChange] of Object.entries({
    'a row that was inserted by hand': (coordinator) => coordinator.insert('d', [99]),
    'a table that was dropped and created again': (coordinator) => coordinator.recreateTable(),
  })) {
    t.test(`${name}: recovery of a killed overwrite does not touch ${change}`, async (t) => {
      const violations = [];
      let reportCount = 0;
      await forEachStep(catalog, async (coordinator, stopAt) => {
        const killed = await runLoad(coordinator, { mode: 'overwrite', ids: [4, 5], stopAt });
        killed.kill();
        applyChange(coordinator);
        const expected = String(coordinator.getIds('d'));
        await expireLeases();
        const { warnings } = await loadOtherPartition(coordinator);
        if (warnings.some((warning) => warning.includes('is not published'))) reportCount++;
        const ids = String(coordinator.getIds('d'));
        if (ids !== expected) violations.push(`rows [${ids}] instead of [${expected}] at [${killed.stop?.label}]`);
        return killed.stop;
      });
      assertNoViolations(t, violations);
      t.ok(reportCount > 0, 'the interrupted load was reported');
    });
  }

  for (const mode of ['overwrite', 'append']) {
    t.test(
      `${name}: an ${mode} whose write runs on another coordinator never exits 1 and then changes rows`,
      async (t) => {
        const violations = [];
        const writeCount = await forEachStep(catalog, async (coordinator, stopAt) => {
          const onStop = (query) => {
            coordinator.queries.delete(query.id);
            throw new ResponseLostError('connection reset');
          };
          const load = await runLoad(coordinator, {
            mode,
            ids: [4, 5],
            stopAt,
            isStep: (phase) => phase === 'running',
            onStop,
          });
          load.stop?.query.finish();
          violations.push(...(await findViolations(coordinator, [load])));
          return load.stop;
        });
        t.ok(writeCount > 0, 'a write was misrouted');
        assertNoViolations(t, violations);
      },
    );
  }
}

t.test('on S3: a load warns of a partition that a killed overwrite left empty, within its lease', async (t) => {
  const warningCounts = [];
  await forEachStep(CATALOGS['on S3'], async (coordinator, stopAt) => {
    const killed = await runLoad(coordinator, { mode: 'overwrite', ids: [4, 5], stopAt });
    killed.kill();
    if (coordinator.getIds('d').length === 0) {
      const { warnings } = await loadOtherPartition(coordinator);
      warningCounts.push(warnings.filter((warning) => warning.includes('partition "d" of t is unfinished')).length);
    }
    return killed.stop;
  });
  t.strictSame([...new Set(warningCounts)], [1]);
});

t.test('with moves: an append to several partitions that fails or is killed can be run again', async (t) => {
  const load = { mode: 'append', ids: [4], partitions: ['d', 'e', 'f'] };
  const isBeforeCommit = (phase, sql) => phase === 'sent' && /^MOVE|_publishing"/.test(sql);
  const rejectRequest = () => Promise.reject(new Error('access denied'));
  const results = new Set();
  for (const onStop of [undefined, rejectRequest]) {
    await forEachStep(CATALOGS['with moves'], async (coordinator, stopAt) => {
      const interrupted = await runLoad(coordinator, { ...load, stopAt, isStep: isBeforeCommit, onStop });
      if (!interrupted.stop) return false;
      const { status } = await runLoad(coordinator, load);
      results.add(`${status} ${formatContents((partition) => coordinator.getIds(partition))}`);
      return true;
    });
  }
  t.strictSame([...results], ['0 d: [1,2,3,4], e: [1,4], f: [4]']);
});
