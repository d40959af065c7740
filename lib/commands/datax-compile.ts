import { defineCommand } from '../cli/command.js';
import { createCompileOptions, jobOptions } from '../cli/job-options.js';
import { redact } from '../cli/stdio.js';
import { checkJob, compileJob } from '../job/compile.js';
import { buildScript } from '../job/script.js';
import { listJobFiles } from '../job/source.js';
import { formatCount, UsageError } from '../util/errors.js';
import { redactUrl } from '../util/redact-url.js';
import { loadRegistry } from './registry.js';

export default defineCommand({
  name: 'datax-compile',
  summary: 'turn a DataX job into a shell pipeline',
  operands: { usage: 'JOB…', min: 1, literal: true },
  examples: [
    'datax-compile jobs/print-users.json -p "-Dhost=$PGHOST:$PGPORT -Ddb=$PGDATABASE"',
    'datax-compile --check jobs/ten-rows.json',
  ],
  options: {
    check: { help: 'Print every error and warning in these jobs, or directories of jobs, instead of a script.' },
    ...jobOptions,
  },
  emitsScript: true,
  async run(options, context) {
    const { operands } = context;
    const compileOptions = createCompileOptions(options, context, await loadRegistry());
    if (!options.check) {
      if (operands.length > 1) {
        throw new UsageError(`expected one job, got ${operands.length}; --check accepts several`);
      }
      const plan = await compileJob(operands[0], compileOptions);
      return context.write(buildScript(plan, redactUrl(operands[0]), options.date));
    }
    const files = operands.flatMap(listJobFiles);
    let invalidCount = 0;
    for (const file of files) {
      const { isValid, messages } = await checkJob(file, compileOptions);
      await context.write(messages.map((message) => `${redact(message)}\n`).join(''));
      if (!isValid) invalidCount++;
    }
    if (invalidCount > 0) throw new UsageError(`errors in ${invalidCount} of ${formatCount(files.length, 'job')}`);
    context.warn(`no errors in ${formatCount(files.length, 'job')}`);
  },
});
