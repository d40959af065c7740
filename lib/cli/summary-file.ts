/** The files of `--summary`. Make takes FILE as proof of a load, so every other outcome has a suffix. */
import { rmSync } from 'node:fs';
import type { Summary } from '../records/counters.js';
import {
  createReportFile,
  isReport,
  isStreamPath,
  type ReportKind,
  validateReportPath,
} from '../storage/local/report-file.js';
import { type AbortInfo, CommandError, describeSystemError, PostCommitError } from '../util/errors.js';

export const SUMMARY_REPORT: ReportKind = { name: 'summary', signature: /^\{"read":/ };
const FAILURE_REPORT: ReportKind = { name: 'record of a failed run', signature: /^\{"status":\d+,"error":/ };

export interface SummaryFileOptions {
  summary?: string;
  dryRun?: boolean;
}

export interface Failure {
  status: number;
  error: string;
  /** The stage whose failure caused this one. */
  upstream?: AbortInfo;
}

function getSummaryPath(path: string, isDryRun = false): string {
  return isDryRun && !isStreamPath(path) ? `${path}.dry-run` : path;
}

/** Also removes the record of an earlier failure. */
export async function saveSummary(
  { summary: givenPath }: SummaryFileOptions,
  summary: Summary,
  seconds: number,
): Promise<void> {
  if (!givenPath) return;
  const path = getSummaryPath(givenPath, summary.dryRun);
  try {
    if (isReport(`${path}.failed`, FAILURE_REPORT)) rmSync(`${path}.failed`, { force: true });
    const timing = { seconds: Number(seconds.toFixed(3)), rowsPerSecond: Math.round(summary.written / seconds) };
    await writeReport(path, SUMMARY_REPORT, { ...summary, ...timing });
  } catch (cause) {
    const reason = describeSystemError(cause instanceof CommandError ? (cause.cause ?? cause) : cause);
    const message = `the run succeeded, but --summary ${path} could not be written: ${reason}`;
    throw new (summary.dryRun ? CommandError : PostCommitError)(message, { cause });
  }
}

/** A device or a pipe has no other name, so it gets no record. */
export async function saveFailure({ summary: path, dryRun }: SummaryFileOptions, failure: Failure): Promise<void> {
  if (!path || isStreamPath(path)) return;
  const timing = { seconds: Number(process.uptime().toFixed(3)), endedAt: new Date().toISOString() };
  await writeReport(`${getSummaryPath(path, dryRun)}.failed`, FAILURE_REPORT, { ...failure, ...timing });
}

async function writeReport(path: string, kind: ReportKind, content: object): Promise<void> {
  // Another stage may have created the file since the options were checked.
  const file = await createReportFile(validateReportPath(path, kind));
  try {
    await file.write(`${JSON.stringify(content)}\n`);
    await file.commit();
  } finally {
    await file.discard();
  }
}
