// Incremental upserts while the source changes, transactions commit late, and either stage is killed.
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import t from 'tap';
import { skipUnlessRunning } from '../services/index.js';
import { createPreloadEnv } from '../support/files.js';
import { RUN_MULTIPLIER, SEED } from '../support/property.js';
import { spawnShell } from '../support/shell.js';
import { createSource, ENGINES } from './databases.js';

const ROUND_COUNT = 50 * RUN_MULTIPLIER;
/** Each round advances the source's clock by this much, so that the lookback of 15 minutes covers few rounds. */
const ROUND_SECONDS = 300;
const START_MS = Date.parse('2026-01-01T00:00:00Z');
const COLUMNS = 'id, amount, changed_at';

const KILL_BEFORE_SAVE = "fsp.rename = () => process.kill(process.pid, 'SIGKILL')";
const FAULTS = ['none', 'none', 'none', 'reader', 'writer', 'writerAtEnd', 'beforeSave'];

const rounds = await fc.sample(
  fc.record({
    fault: fc.noBias(fc.constantFrom(...FAULTS)),
    delayMs: fc.noBias(fc.nat(40)),
    /** The number of rounds for which a transaction that starts in this round stays open. */
    lateRoundCount: fc.noBias(fc.nat(2)),
    picks: fc.array(fc.noBias(fc.nat()), { minLength: 16, maxLength: 16 }),
  }),
  { seed: SEED, numRuns: ROUND_COUNT },
);

/** Returns the statuses of both stages. The stream passes through this process, which times the kill by its content. */
async function runLoad(source, prefix, { fault, delayMs }) {
  const { cwd, env } = source;
  const reader = spawnShell(
    // The rate limit keeps the reader running after its begin line.
    `exec ${prefix}-read --table source --incremental changed_at --state state.json --records-per-second ${fault === 'reader' ? 20 : 1e6}`,
    { cwd, env, capture: false },
  );
  const writer = spawnShell(`exec ${prefix}-write --table copy --mode upsert --state state.json`, {
    cwd,
    env: { ...env, ...(fault === 'beforeSave' && createPreloadEnv(KILL_BEFORE_SAVE)) },
  });
  const target = { reader, writer, writerAtEnd: writer }[fault];
  const trigger = fault === 'writerAtEnd' ? '["end"' : '["begin"';
  reader.stdout.on('data', (chunk) => {
    writer.stdin.write(chunk);
    if (target && chunk.includes(trigger)) setTimeout(() => target.kill('SIGKILL'), 3 * delayMs);
  });
  reader.stdout.on('end', () => writer.stdin.end());
  const [read, written] = await Promise.all([reader.done, writer.done]);
  return { statuses: `${read.status} ${written.status}`, stderr: read.stderr + written.stderr };
}

for (const name of ['PostgreSQL', 'MySQL']) {
  const engine = ENGINES[name];
  t.test(
    `${name}: after ${ROUND_COUNT} rounds the destination equals the source`,
    skipUnlessRunning(engine.service),
    async (t) => {
      const definition = `(id int primary key, amount int, changed_at ${engine.timestampType})`;
      const source = await createSource(
        t,
        engine,
        `create table source ${definition}; create table copy ${definition}`,
      );
      const [main, ...idleConnections] = await Promise.all(Array.from({ length: 4 }, source.openConnection));
      const counts = { readerKills: 0, writerKills: 0, killsBeforeSave: 0, lateCommits: 0, concurrentChanges: 0 };
      const updatableIds = [];
      let lateTransactions = [];
      let nextId = 0;
      let savedMaximum = '';

      // Whole minutes, so that many rows tie.
      const formatTime = (round, minute) =>
        new Date(START_MS + 1000 * (round * ROUND_SECONDS + 60 * minute)).toISOString().slice(0, 19).replace('T', ' ');

      /** Inserts a row, and updates one that no other open transaction has changed. Returns both ids. */
      async function changeRows(connection, time, pick) {
        const ids = [nextId++, ...updatableIds.splice(pick % Math.max(1, updatableIds.length), 1)];
        await connection.query(`insert into source values (${ids[0]}, 0, '${time}')`);
        await connection.query(
          `update source set amount = amount + 1, changed_at = '${time}' where id = ${ids.at(-1)}`,
        );
        return ids;
      }

      async function commitLateTransactions(round) {
        for (const { connection, ids, time } of lateTransactions.filter(({ endRound }) => endRound <= round)) {
          await connection.query('commit');
          if (time < savedMaximum) counts.lateCommits++;
          updatableIds.push(...ids);
          idleConnections.push(connection);
        }
        lateTransactions = lateTransactions.filter(({ endRound }) => endRound > round);
      }

      for (const [round, plan] of rounds.entries()) {
        await commitLateTransactions(round);
        if (plan.lateRoundCount > 0 && round % 3 === 0) {
          const [connection, time] = [idleConnections.pop(), formatTime(round, 0)];
          await connection.query('begin');
          const ids = await changeRows(connection, time, plan.picks[0]);
          lateTransactions.push({ connection, ids, time, endRound: round + plan.lateRoundCount });
        }
        let isLoading = true;
        const load = runLoad(source, engine.prefix, plan).finally(() => (isLoading = false));
        for (const [index, pick] of plan.picks.entries()) {
          updatableIds.push(...(await changeRows(main, formatTime(round, 1 + (index >> 2)), pick)));
          if (!isLoading) continue;
          counts.concurrentChanges++;
          await sleep(pick % 60);
        }
        const { statuses, stderr } = await load;
        if (statuses === '137 3') counts.readerKills++;
        else if (statuses === '0 137') counts[plan.fault === 'beforeSave' ? 'killsBeforeSave' : 'writerKills']++;
        else if (!['0 0', '137 0'].includes(statuses)) t.fail(`round ${round} exited with ${statuses}`, { stderr });
        if (statuses.endsWith(' 0')) savedMaximum = source.readState().positions[0].maximum ?? '';
      }
      await commitLateTransactions(Infinity);
      const finalLoad = await runLoad(source, engine.prefix, { fault: 'none' });

      t.equal(finalLoad.statuses, '0 0');
      const selectRows = (table) => source.sql(`select ${COLUMNS} from ${table} order by id`);
      t.equal(await selectRows('copy'), await selectRows('source'));
      t.ok(Number(/wrote (\d+) rows/.exec(finalLoad.stderr)[1]) < nextId / 2, 'the last load read only an increment');
      for (const [event, count] of Object.entries(counts)) t.ok(count >= 2, `${event} occurred ${count} times`);
    },
  );
}
