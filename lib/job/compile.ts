/** Plans the job that an operand names, and reports its diagnostics. */
import { formatCount, UsageError } from '../util/errors.js';
import { redactUrl } from '../util/redact-url.js';
import type { Diagnostic } from './config-node.js';
import { type Plan, planJob, type PlanOptions } from './plan.js';
import { loadJobSource } from './source.js';

export interface CompileOptions extends PlanOptions {
  /** Reads a job file, or standard input for `-`. */
  readFile: (path: string) => Promise<string>;
  warn: (message: string) => void;
}

function formatDiagnostic(operand: string, { line, path, message, isWarning }: Diagnostic): string {
  return `${redactUrl(operand)}:${line}: ${isWarning ? 'warning: ' : ''}${path || 'the file'}: ${message}`;
}

async function planOperand(operand: string, options: CompileOptions): Promise<Plan> {
  return planJob(await loadJobSource(operand, options.readFile), options);
}

/** Passes each warning to `options.warn`, and throws a `UsageError` for the first error. */
export async function compileJob(operand: string, options: CompileOptions): Promise<Plan> {
  const plan = await planOperand(operand, options);
  const { warnings = [], errors = [] } = Object.groupBy(plan.diagnostics, ({ isWarning }) =>
    isWarning ? 'warnings' : 'errors',
  );
  for (const warning of warnings) options.warn(formatDiagnostic(operand, warning));
  if (errors.length === 0) return plan;
  const hint = errors.length > 1 ? ` (datax-compile --check lists all ${formatCount(errors.length, 'error')})` : '';
  throw new UsageError(formatDiagnostic(operand, errors[0]) + hint);
}

/** Returns one message for each warning and error of a job, or one for a job that cannot be read or parsed. */
export async function checkJob(
  operand: string,
  options: CompileOptions,
): Promise<{ isValid: boolean; messages: string[] }> {
  try {
    const { diagnostics } = await planOperand(operand, options);
    return {
      isValid: diagnostics.every(({ isWarning }) => isWarning),
      messages: diagnostics.map((diagnostic) => formatDiagnostic(operand, diagnostic)),
    };
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return { isValid: false, messages: [error.message] };
  }
}
