// The input of a staging writer that starts before its route is known.
import t from 'tap';
import { ReplayableBatches } from '#lib/connectors/ae/staging/replayable-batches.js';
import { Batch } from '#lib/records/batch.js';

const REJECTION = new Error('the probe failed');
const TOO_LARGE_TO_RECORD = 'x'.repeat(1024 * 1024);

/** Refills one batch with each of `values`, as a source does. It awaits a promise, and throws an error. */
async function* generateBatches(values) {
  const batch = new Batch(1);
  for (const pending of values) {
    const value = await pending;
    if (value instanceof Error) throw value;
    batch.reset();
    batch.addValues([value]);
    yield batch;
  }
}

const readValues = (batches) => Array.fromAsync(batches, (batch) => batch.get(0));

/** Consumes and empties `count` batches, and requests one more. */
async function startRecording(input, count) {
  const confirmation = Promise.withResolvers();
  const batches = input.recordUntil(confirmation.promise);
  for (let index = 0; index < count; index++) (await batches.next()).value.truncate(0);
  return { confirmation, batches, next: batches.next() };
}

for (const [title, values] of [
  ['the end of the input', ['a', 'b']],
  ['a batch that is too large to record', ['a', 'b', TOO_LARGE_TO_RECORD, 'c']],
]) {
  t.test(`${title} waits for the confirmation, and every batch is replayed if that rejects`, async (t) => {
    using input = new ReplayableBatches(generateBatches(values));
    const { confirmation, next } = await startRecording(input, 2);
    setImmediate(() => confirmation.reject(REJECTION));
    await t.rejects(next, REJECTION);
    t.strictSame(await readValues(input.replay()), values);
  });
}

t.test('a batch that is requested before a rejection and arrives after it is replayed once', async (t) => {
  const delayed = Promise.withResolvers();
  using input = new ReplayableBatches(generateBatches(['a', delayed.promise, 'c']));
  const { confirmation, next } = await startRecording(input, 1);
  confirmation.reject(REJECTION);
  await t.rejects(next, REJECTION);
  delayed.resolve('b');
  t.strictSame(await readValues(input.replay()), ['a', 'b', 'c']);
});

t.test('a batch that is requested before the confirmation and arrives after it is yielded once', async (t) => {
  const delayed = Promise.withResolvers();
  using input = new ReplayableBatches(generateBatches(['a', delayed.promise, 'c']));
  const { confirmation, batches, next } = await startRecording(input, 1);
  confirmation.resolve();
  setImmediate(() => delayed.resolve('b'));
  t.strictSame([(await next).value.get(0), ...(await readValues(batches))], ['b', 'c']);
});

t.test('no batch is replayed from an input that has failed', async (t) => {
  const failure = new Error('the reader failed');
  using input = new ReplayableBatches(generateBatches(['a', failure]));
  await t.rejects((await startRecording(input, 1)).next, failure);
  await t.rejects(input.replay().next(), failure);
});
