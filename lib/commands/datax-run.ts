import { defineCommand } from '../cli/command.js';
import { createCompileOptions, jobOptions } from '../cli/job-options.js';
import { isVerboseLevel, launcherOptions, normalizeLauncherArguments } from '../cli/launcher-options.js';
import { runJob } from '../cli/run-job.js';
import { summaryOptions } from '../cli/summary.js';
import { dryRunOptions } from '../cli/writer.js';
import { compileJob } from '../job/compile.js';
import { formatStatistics } from '../job/statistics.js';
import { parseZone } from '../time/zone.js';
import { loadRegistry } from './registry.js';

export default defineCommand({
  name: 'datax-run',
  summary: 'run a DataX job',
  operands: { usage: 'JOB', min: 1, max: 1, literal: true },
  examples: [
    'datax-run jobs/ten-rows.json',
    'datax-run jobs/print-users.json -p "-Dhost=$PGHOST:$PGPORT -Ddb=$PGDATABASE"',
  ],
  options: { ...jobOptions, ...dryRunOptions, ...summaryOptions, ...launcherOptions },
  normalizeArguments: normalizeLauncherArguments,
  alwaysSummarizes: true,
  async run(options, context) {
    if (options.logdir) context.warn('--logdir is ignored; redirect standard error to keep a log');
    const params = [...options.jvm, ...options.params];
    const compileOptions = createCompileOptions({ ...options, params }, context, await loadRegistry());
    const plan = await compileJob(context.operands[0], compileOptions);
    if (plan.isDryRun) return context.warn('the job is valid, and was not run because job.setting.dryRun is true');
    // A writer without the option would reject it, so none can store.
    for (const stages of options.dryRun ? plan.pipelines : []) stages.at(-1)!.options.push(['--dry-run']);
    const isVerbose = options.verbose || isVerboseLevel(options.loglevel);
    const statisticsZone = options.statistics && parseZone(plan.timeZone);
    const result = await runJob(plan, isVerbose ? { DATAX_VERBOSE: '1' } : {}, context);
    if (statisticsZone) context.setEpilog(formatStatistics(result, performance.timeOrigin, Date.now(), statisticsZone));
    return result.summary;
  },
});
