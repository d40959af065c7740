/**
 * The server receives a TIMESTAMP as a local time of the session's zone, which cannot express one of the two hours at the
 * end of daylight saving time. Changing that zone would also change what triggers and defaults store.
 */
import type { Cast } from '../../../records/convert/casts.js';
import { InvalidValueError } from '../../../util/errors.js';
import type { Session } from '../connection/session.js';

const WEEK_SECONDS = 604_800;
/** Offsets and their changes are at multiples of a quarter of an hour. */
const STEP_SECONDS = 900;

/** A derived table of the integers `n` below 10 to the power of `digitCount`. MySQL 5.7 has no recursive queries. */
function buildSequence(digitCount: number): string {
  const digits = Array.from({ length: 10 }, (_, digit) => `select ${digit} as n`).join(' union all ');
  const aliases = Array.from({ length: digitCount }, (_, index) => `d${index}`);
  const sum = aliases.map((alias, index) => `${10 ** index} * ${alias}.n`).join(' + ');
  return `(select ${sum} as n from ${aliases.map((alias) => `(${digits}) as ${alias}`).join(', ')})`;
}

/** The start of each step, in seconds since the epoch, that the session would store as another instant. */
async function queryShiftedSteps(session: Session): Promise<Set<number>> {
  const localSeconds = `timestampdiff(second, from_unixtime(n * ${WEEK_SECONDS}), from_unixtime((n + 1) * ${WEEK_SECONDS}))`;
  const weeks = `select distinct n from ${buildSequence(4)} as weeks where n * ${WEEK_SECONDS} < 1 << 31 and ${localSeconds} < ${WEEK_SECONDS}`;
  // The steps cover each of those weeks, and more than a day on either side.
  const seconds = `weeks.n * ${WEEK_SECONDS} + (steps.n - 150) * ${STEP_SECONDS}`;
  const rows = await session.query(
    `select ${seconds} from (${weeks}) as weeks, ${buildSequence(3)} as steps where unix_timestamp(from_unixtime(${seconds})) <> ${seconds}`,
  );
  return new Set(rows.map(([start]) => Number(start)));
}

/** Rejects each UTC timestamp that the session would shift. Undefined if its zone repeats no hour. */
export async function createRepeatedHourCheck(session: Session): Promise<Cast | undefined> {
  const shiftedSteps = await queryShiftedSteps(session);
  if (shiftedSteps.size === 0) return undefined;
  return {
    rewrite(text) {
      const seconds = Date.parse(`${text}Z`) / 1000;
      if (!shiftedSteps.has(seconds - (seconds % STEP_SECONDS))) return text;
      throw new InvalidValueError(
        `${text}Z`,
        `is in an hour that the session's time zone repeats, and would be stored as another instant; give --session "set time_zone = '+00:00'"`,
      );
    },
  };
}
