import { defineOptions } from '../options/table.js';
import type { Summary } from '../records/counters.js';
import { validateReportPath } from '../storage/local/report-file.js';
import { formatCount } from '../util/errors.js';
import { formatDuration } from '../util/units.js';
import type { Command } from './command.js';
import { isPipe, printLine } from './stdio.js';
import { saveSummary, SUMMARY_REPORT } from './summary-file.js';

export const summaryOptions = defineOptions({
  summary: {
    value: 'FILE',
    // The file is written after the commit, when it is too late to fail.
    parse: (path: string) => validateReportPath(path, SUMMARY_REPORT),
    minor: true,
    help: 'After a successful run, write its counts here as JSON. A failed run writes FILE.failed instead.',
  },
});

interface SummaryValues {
  quiet: boolean;
  plain?: boolean;
  summary?: string;
}

/** Prints the summary line, unless a later stage or a supervising `datax-run` will, and writes the `--summary` file. */
export async function reportSummary(
  summary: Summary,
  command: Command,
  options: SummaryValues,
  isSupervised: boolean,
): Promise<void> {
  const seconds = process.uptime();
  const isNotable =
    Boolean(summary.destination ?? summary.dryRun) || summary.rejected + summary.skipped + summary.changed > 0;
  const isLastStage = !command.emitsRecords || options.plain === true || !isPipe(1);
  const shouldPrint = command.alwaysSummarizes ?? (isNotable && isLastStage);
  if (shouldPrint && !options.quiet && !isSupervised) await printLine(command.name, formatSummary(summary, seconds));
  await saveSummary(options, summary, seconds);
}

function formatSchemaDrift({ addedColumns, widenedColumns, absentColumns, dryRun }: Summary): string {
  const namesByLabel = {
    [dryRun ? 'columns to add' : 'columns added']: addedColumns,
    [dryRun ? 'columns to widen' : 'columns widened']: widenedColumns,
    'columns absent from the stream': absentColumns,
  };
  return Object.entries(namesByLabel)
    .map(([label, names]) => (names ? `; ${label}: ${names.join(', ')}` : ''))
    .join('');
}

function formatSummary(summary: Summary, seconds: number): string {
  const { written, destination, read, rejected, rejectFiles, filtered, skipped, changed } = summary;
  const counts = [
    `${read} read`,
    `${rejected} rejected${rejected > 0 ? ` to ${rejectFiles.join(' and ')}` : ''}`,
    `${filtered} filtered`,
    skipped > 0 && `${formatCount(skipped, 'empty row')} skipped`,
    changed > 0 && `${formatCount(changed, 'value')} changed to fit`,
  ];
  const timing = `${formatDuration(seconds)}, ${formatCount(Math.round(written / seconds), 'row')}/s`;
  const action = `${summary.dryRun ? 'dry run: would write' : 'wrote'} ${formatCount(written, 'row')}`;
  return `${action}${destination ? ` to ${destination}` : ''} (${counts.filter(Boolean).join(', ')}) in ${timing}${formatSchemaDrift(summary)}`;
}
