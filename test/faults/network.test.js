// Injects network faults at random points of each reader and writer. No row may be lost or duplicated, and no run may hang.
import * as fc from 'fast-check';
import t from 'tap';
import { CONNECTORS } from '../support/connectors.js';
import { RUN_MULTIPLIER, SEED } from '../support/property.js';
import { startHttpProxy, startTcpProxy } from '../support/proxy.js';
import { splitLines } from '../support/records.js';
import { getStdout, runShell } from '../support/shell.js';
import { LoadTracker } from './load-tracker.js';

const ROW_COUNT = 5000;
const MAX_ATTEMPTS = 4;
/** How a writer reports that it could not determine whether it committed. */
const UNKNOWN_OUTCOME = /outcome is unknown|may or may not|holds either/;
const POST_COMMIT_STATUS = 4;

const truncateBody = (fault) => async (forward) => {
  const response = await forward();
  return { ...response, cutAt: response.body.length >> 1, fault };
};
const replaceResponse = (replacement) => async (forward) => {
  await forward();
  return replacement;
};
const FAULTS = {
  http: {
    reset: () => 'reset',
    stall: () => 'stall',
    429: () => ({ status: 429 }),
    503: () => ({ status: 503 }),
    'empty 200': () => ({}),
    'truncated body': truncateBody('reset'),
    'stalled body': truncateBody('stall'),
    'lost response': replaceResponse('reset'),
    'emptied response': replaceResponse({}),
  },
  tcp: { reset: () => 'reset', close: () => 'close', stall: () => 'stall' },
};
/** The faults after which a reader must retry and succeed. A PostgreSQL read cannot be resumed. */
const RETRIED_FAULTS = { http: ['reset', '429', '503', 'truncated body', 'lost response'], tcp: [] };

/** A proxy that injects the fault that `schedule` has for the index of each request or chunk. */
async function startFaultProxy(t, { protocol, server }) {
  const proxy = {
    arm(schedule = new Map()) {
      Object.assign(this, { schedule, messageCount: 0, injectedFaults: [] });
    },
  };
  function getNextFault() {
    const name = proxy.schedule.get(proxy.messageCount++);
    if (name) proxy.injectedFaults.push(name);
    return FAULTS[protocol][name];
  }
  const target = await server(t);
  const { port } = await (protocol === 'http'
    ? startHttpProxy(t, target, (_, forward) => (getNextFault() ?? forward)(forward))
    : startTcpProxy(t, target, () => getNextFault()?.()));
  return Object.assign(proxy, { port });
}

function assertRead(t, tracker, { status, stdout, stderr, label, mustSucceed }) {
  const [storedState] = tracker.allowedStates;
  if (status === 0 || mustSucceed) {
    t.strictSame({ status, state: tracker.parseState(stdout) }, { status: 0, state: storedState }, label, { stderr });
    return;
  }
  const rows = splitLines(stdout);
  t.equal(status, 3, `${label}: the writer reports incomplete input`, { stderr });
  t.ok(stderr.startsWith(`${tracker.destination.read.split(' ')[0]}: `), 'the reader reports the error', { stderr });
  t.equal(new Set(rows).size, rows.length, 'no row is duplicated');
}

async function assertWrite(t, tracker, { status, stderr, label, operation, loadId }) {
  const { destination } = tracker;
  const [oldState] = tracker.allowedStates;
  const newState = operation === 'append' ? `${oldState},${loadId}` : loadId;
  const isUnknown = status !== 0 && UNKNOWN_OUTCOME.test(stderr);
  tracker.countEvent('unknown outcome', isUnknown);
  if (isUnknown && destination.finish) await getStdout(destination.finish, destination);
  const isCommitted = status === 0 || status === POST_COMMIT_STATUS;
  const allowedStates = isUnknown ? [oldState, newState] : [isCommitted ? newState : oldState];
  const state = await tracker.readState();
  t.ok(allowedStates.includes(state), label, { state, allowedStates, stderr });
  t.ok(status === 0 || stderr !== '', 'a failure is explained');
  tracker.allowedStates = [state];
}

t.jobs = 2;

for (const [index, [name, connector]] of Object.entries(CONNECTORS).entries()) {
  if (!connector.server) continue;
  t.test(`${name} loses and duplicates no row under network faults`, connector.needs, async (t) => {
    const tracker = await LoadTracker.open(t, connector, ROW_COUNT);
    const { destination } = tracker;
    const { protocol, timeoutArgs } = connector;
    const proxy = await startFaultProxy(t, connector);
    const options = { ...destination, env: { ...destination.env, ...connector.getProxyEnv(proxy.port) } };
    const scripts = {
      overwrite: (loadId) => `${tracker.buildSourceCommand(loadId)} | ${destination.write} ${timeoutArgs}`,
      ...(destination.append && {
        append: (loadId) => `${tracker.buildSourceCommand(loadId)} | ${destination.append} ${timeoutArgs}`,
      }),
      ...(!connector.isWriteOnlyServer && { read: () => `${destination.read} ${timeoutArgs} | stream-write` }),
    };

    await tracker.resetState(0);
    const messageCounts = {};
    for (const operation of ['overwrite', 'read'].filter((key) => key in scripts)) {
      proxy.arm();
      await getStdout(scripts[operation](0), options);
      messageCounts[operation] = proxy.messageCount;
    }
    messageCounts.append = messageCounts.overwrite;

    const faultName = fc.constantFrom(...Object.keys(FAULTS[protocol]));
    const roundArbitrary = fc.record({
      operation: fc.constantFrom(...Object.keys(scripts)),
      startPercent: fc.integer({ min: 0, max: 99 }),
      // Closely spaced faults hit the recovery from the first one.
      burst: fc.array(fc.tuple(fc.nat(5), faultName), { minLength: 1, maxLength: 3 }),
    });
    const numRuns = connector.isSlow ? 1 + RUN_MULTIPLIER : 4 * RUN_MULTIPLIER;
    let loadCount = 0;
    for (const round of await fc.sample(fc.noBias(roundArbitrary), { seed: SEED + index, numRuns })) {
      const { operation, startPercent, burst } = round;
      // A warm server needs fewer polls, so a run can end before its first fault. Such a round is repeated earlier.
      for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
        const firstIndex = Math.floor(((startPercent / 100) * messageCounts[operation]) / attempt);
        proxy.arm(new Map(burst.map(([gap, fault], faultIndex) => [firstIndex + faultIndex * gap, fault])));
        const loadId = String(++loadCount);
        const result = await runShell(scripts[operation](loadId), options);
        const label = `${JSON.stringify(round)} gave status ${result.status}`;
        const mustSucceed = proxy.injectedFaults.every((fault) => RETRIED_FAULTS[protocol].includes(fault));
        if (operation === 'read') assertRead(t, tracker, { ...result, label, mustSucceed });
        else await assertWrite(t, tracker, { ...result, label, operation, loadId });
        tracker.countEvent('runs');
        tracker.countEvent('with a fault', proxy.injectedFaults.length > 0);
        tracker.countEvent('succeeded', result.status === 0);
        if (proxy.injectedFaults.length > 0) break;
        messageCounts[operation] = proxy.messageCount;
      }
      t.not(proxy.injectedFaults.length, 0, 'a fault was injected');
    }

    await tracker.assertSelfCleanup(t);
    tracker.printCounts(`network, ${name}`);
  });
}
