// pg-write determines the outcome of a COMMIT that is interrupted.
import t from 'tap';
import { getService } from '../services/index.js';
import { startTcpProxy } from '../support/proxy.js';
import { assertFailure, createTable, formatRows, postgres } from './write-fixture.js';

const COMMIT_TEXT = { request: 'commit\0', response: 'COMMIT\0' };
const [OLD_ROWS, NEW_ROWS] = ['(1,old,0)', '(2,a,9)(3,b,9)'];

// These tests mostly wait for timeouts and retries.
t.jobs = 5;

/** Overwrites the table through a proxy, without TLS so that `decide` can inspect the traffic. */
async function overwriteThroughProxy(t, { write }, decide) {
  const { port } = await startTcpProxy(t, getService('postgres'), decide);
  const env = { PGPORT: port, PGSSLMODE: 'disable' };
  return write('--mode overwrite --timeout 0.5', formatRows([2, 'a'], [3, 'b']), 't', env);
}

t.test('a COMMIT whose outcome cannot be queried gives status 4 and the transaction id', postgres, async (t) => {
  const fixture = await createTable(t);
  let isUnreachable = false;
  const result = await overwriteThroughProxy(t, fixture, ({ chunk }) => {
    isUnreachable ||= chunk.includes(COMMIT_TEXT.response);
    return isUnreachable && 'reset';
  });
  assertFailure(t, result, /may or may not be committed/, 4);
  t.equal(await fixture.sql(/select txid_status\(\d+\)/.exec(result.stderr)[0]), 'committed');
  t.equal(await fixture.readRows(), NEW_ROWS);
});

t.test('the outcome of a COMMIT is not taken from another server', postgres, async (t) => {
  const fixture = await createTable(t);
  const startTime = 'pg_postmaster_start_time()';
  const result = await overwriteThroughProxy(t, fixture, ({ chunk, connection }) => {
    // Later connections report another start time.
    const offset = connection > 0 ? chunk.indexOf(startTime) : -1;
    if (offset >= 0) chunk.write('now()'.padEnd(startTime.length), offset);
    return chunk.includes(COMMIT_TEXT.response) && 'reset';
  });
  assertFailure(t, result, /may or may not be committed/, 4);
});

for (const [message, fault, expectedStatus, expectedStderr, expectedRows] of [
  ['response', 'reset', 0, /wrote 2 rows/, NEW_ROWS],
  ['response', 'stall', 0, /wrote 2 rows/, NEW_ROWS],
  ['request', 'reset', 1, /nothing was written/, OLD_ROWS],
  ['request', 'stall', 1, /nothing was written/, OLD_ROWS],
]) {
  t.test(`a COMMIT whose ${message} is lost to a ${fault} gives status ${expectedStatus}`, postgres, async (t) => {
    const fixture = await createTable(t);
    let faultCount = 0;
    const { status, stderr } = await overwriteThroughProxy(t, fixture, ({ chunk }) => {
      if (!chunk.includes(COMMIT_TEXT[message])) return undefined;
      faultCount++;
      return fault;
    });
    t.equal(faultCount, 1);
    t.equal(status, expectedStatus);
    t.match(stderr, expectedStderr);
    t.equal(await fixture.readRows(), expectedRows);
  });
}
