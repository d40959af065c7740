import { convertProcessSignalToExitCode } from 'node:util';
import { addCounters, createCounters, mergeSchemaDrift, type Summary } from '../records/counters.js';
import { type AbortInfo, CommandError, EXIT_STATUS } from '../util/errors.js';
import type { CommandInvocation } from './invocation.js';

/** How one stage ended. A stage that is killed sends no report. */
export interface StageReport {
  stage: string;
  status: number;
  summary?: Summary;
  /** The error of a stage that failed. */
  message?: string;
  /** The size of the batches that the stage received. */
  byteCount?: number;
}

/** The result of a content entry or a job that succeeded. */
export interface JobResult {
  summary: Summary;
  /** The size of the rows as they were read. */
  byteCount: number;
}

/** How one content entry ended: with its writer's summary, or with its first failure. */
export type EntryOutcome = JobResult | { status: number; cause: string; upstream?: AbortInfo };

class JobError extends CommandError {
  constructor(
    message: string,
    override readonly status: number,
    override readonly upstream: AbortInfo | undefined,
  ) {
    super(message);
  }
}

/** Success, and the statuses that another stage's failure can cause. SIGTERM's is that of a stage that we stopped. */
const SECONDARY_STATUSES: readonly number[] = [
  0,
  EXIT_STATUS.incomplete,
  EXIT_STATUS.closedOutput,
  convertProcessSignalToExitCode('SIGTERM'),
];

export function getEntryOutcome(stages: readonly CommandInvocation[], reports: readonly StageReport[]): EntryOutcome {
  const writer = reports.find(({ stage }) => stage === stages.at(-1)!.command);
  const reader = reports.find(({ stage }) => stage === stages[0].command);
  if (writer?.summary) return { summary: writer.summary, byteCount: reader?.byteCount ?? 0 };
  const unreported = stages.find(({ command }) => !reports.some(({ stage }) => stage === command));
  const firstFailure =
    writer?.status === EXIT_STATUS.postCommit
      ? writer
      : (reports.find(({ status }) => !SECONDARY_STATUSES.includes(status)) ??
        (unreported ? undefined : reports.find(({ status }) => status)));
  if (!firstFailure) {
    return { status: EXIT_STATUS.failed, cause: `because ${unreported?.command} was killed or could not start` };
  }
  const { stage, status, message = '' } = firstFailure;
  return { status, cause: `in ${stage}`, upstream: { message, stage, status } };
}

/** Such as `entries 1, 3 are loaded`, or undefined if none is. */
export function describeLoadedEntries(outcomes: readonly EntryOutcome[]): string | undefined {
  const entryNumbers = outcomes.flatMap((outcome, index) =>
    'summary' in outcome && !outcome.summary.dryRun ? index + 1 : [],
  );
  if (entryNumbers.length === 0) return undefined;
  return entryNumbers.length === 1
    ? `entry ${entryNumbers[0]} is loaded`
    : `entries ${entryNumbers.join(', ')} are loaded`;
}

/** The result of a job from the outcomes of the entries that ran, out of `entryCount`. Throws if one failed. */
export function summarizeJob(outcomes: readonly EntryOutcome[], entryCount: number): JobResult {
  const failures = outcomes.flatMap((outcome, index) => ('cause' in outcome ? { ...outcome, index } : []));
  if (failures.length > 0) {
    const causes = failures.map(({ cause, index }) =>
      entryCount > 1 ? `${cause} of content entry ${index + 1}` : cause,
    );
    const loaded = describeLoadedEntries(outcomes);
    const isCommitted = loaded !== undefined || failures.some(({ status }) => status === EXIT_STATUS.postCommit);
    const advice = isCommitted ? `; ${loaded ?? 'its rows are committed'}, so a retry may duplicate rows` : '';
    throw new JobError(
      `the job failed ${causes.join(', and ')}${advice}`,
      isCommitted ? EXIT_STATUS.postCommit : failures[0].status,
      failures[0].upstream,
    );
  }
  const results = outcomes.filter((outcome) => 'summary' in outcome);
  const summaries = results.map(({ summary }) => summary);
  const summary = {
    ...summaries.reduce(addCounters, createCounters()),
    written: summaries.reduce((sum, { written }) => sum + written, 0),
    destination: summaries.flatMap(({ destination }) => destination ?? []).join(' and ') || undefined,
    ...mergeSchemaDrift(summaries),
    dryRun: summaries[0]?.dryRun,
  };
  return { summary, byteCount: results.reduce((sum, { byteCount }) => sum + byteCount, 0) };
}
