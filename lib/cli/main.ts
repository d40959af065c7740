/** The life cycle of a command's process: signals, error output and exit status. */
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { convertProcessSignalToExitCode } from 'node:util';
import manifest from '#package.json' with { type: 'json' };
import type { OptionTable } from '../options/table.js';
import type { Summary } from '../records/counters.js';
import { CommandError, EXIT_STATUS, getErrorMessage, getExitStatus, PostCommitError } from '../util/errors.js';
import { CLEANUP_TIMEOUT_MS } from '../util/limits.js';
import { enableVerboseLog, logVerbose } from '../util/log.js';
import { type Command, commonOptions, type Context } from './command.js';
import { addSubject } from './error-subject.js';
import { exit, exitBySignal } from './exit.js';
import { formatFailureTrailer } from './failure-trailer.js';
import { checkOutputOptions } from './file-conflicts.js';
import { isAmbiguousJobStage, isLegacyJobStage } from './job-stage.js';
import { rejectNearMisses } from './near-misses.js';
import { isFlagSet, parseCommandLine, type ParsedArgs, type ResolvedArgs, resolveOptions } from './parse.js';
import { Progress } from './progress.js';
import { formatStackTrace } from './stack-trace.js';
import { openStdin } from './stdin.js';
import { isTerminal, printLine, redact, writeStderr } from './stdio.js';
import { OutputClosedError, Stdout } from './stdout.js';
import { type Failure, saveFailure, type SummaryFileOptions } from './summary-file.js';
import { reportSummary } from './summary.js';
import { joinSupervisor } from './supervisor.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** The time that a command has to cancel and clean up after a signal. */
const EXIT_TIMEOUT_MS = CLEANUP_TIMEOUT_MS + 2000;
/** The trailer is optional after a signal, because a stream without an `end` line is rejected anyway. */
const TRAILER_TIMEOUT_MS = 1000;

/** A signal aborts a `running` command, but not a `committing` one. The other two states are final. */
type State = 'running' | 'committing' | 'succeeded' | 'failed';

class InterruptedError extends CommandError {
  override readonly status: number;

  constructor(readonly signal: NodeJS.Signals) {
    super(`stopped by ${signal}`);
    this.status = convertProcessSignalToExitCode(signal);
  }
}

export function main<Table extends OptionTable>(command: Command<Table>): void {
  const argv = process.argv.slice(2);
  new CommandProcess(command, parseCommandLine(command, command.normalizeArguments?.(argv) ?? argv)).start();
}

class CommandProcess {
  private readonly controller = new AbortController();
  private readonly stdout = new Stdout();
  private readonly supervisor = joinSupervisor(() => this.hasEnded || this.interrupt('SIGTERM'));
  private state: State = 'running';
  private interruption: InterruptedError | undefined;
  private progress: Progress | undefined;
  /** Set once the command line is known to be valid. */
  private resolved: ResolvedArgs | undefined;
  private epilog = '';

  constructor(
    private readonly command: Command,
    private readonly parsed: ParsedArgs,
  ) {}

  private get hasEnded(): boolean {
    return this.state === 'succeeded' || this.state === 'failed';
  }

  start(): void {
    // Node would otherwise exit with 0 if the promise of `execute` never settled.
    process.exitCode = EXIT_STATUS.failed;
    setMaxListeners(0, this.controller.signal);
    // A repeated signal finds no handler, so it terminates the process immediately.
    for (const signal of SIGNALS) process.once(signal, () => this.interrupt(signal));
    process.on('uncaughtException', (error) => void this.fail(error));
    process.once('beforeExit', () => void this.fail(new Error('the event loop emptied before the command finished')));
    this.execute().catch((error: unknown) => this.fail(error));
  }

  private async execute(): Promise<void> {
    const { command, parsed } = this;
    const usageText = await formatUsageText(command, parsed);
    if (usageText !== undefined) {
      await this.stdout.write(usageText);
      await this.stdout.flush();
      exit(0);
    }
    rejectNearMisses(command, parsed);
    const resolved = resolveOptions(command, parsed, process.env);
    checkOutputOptions(resolved.options, resolved.operands, command.options);
    this.resolved = resolved;
    const context = this.createContext(resolved);
    if (isLegacyJobStage(command.name, parsed)) {
      resolved.options.asDatax = true;
      if (isAmbiguousJobStage(command.name, parsed)) {
        context.warn('this order of options implies --as-datax; give --time-zone first, or compile the job again');
      }
    }
    const summary = await command.run(resolved.options as Parameters<Command['run']>[0], context);
    await this.stdout.flush(this.controller.signal);
    await this.succeed(summary ?? undefined, resolved.options);
  }

  private createContext({ options, operands, clock }: ResolvedArgs): Context {
    const { name } = this.command;
    const { signal } = this.controller;
    this.progress = new Progress(name, options.quiet);
    if (options.verbose) enableVerboseLog((message) => void printLine(name, `${new Date().toISOString()} ${message}`));
    return {
      name,
      operands,
      env: process.env,
      clock,
      signal,
      progress: this.progress,
      stdin: (chunkBytes) => openStdin(signal, chunkBytes),
      write: (chunk) => this.stdout.write(chunk, signal),
      setEpilog: (text) => void (this.epilog = text),
      terminalWidth: isTerminal(1) ? process.stdout.columns || undefined : undefined,
      warn: (message) => void (options.quiet || printLine(name, message)),
      ignoreSignals: () => {
        if (this.state === 'running') this.state = 'committing';
      },
    };
  }

  private interrupt(signal: NodeJS.Signals): void {
    if (this.state === 'failed') return exitBySignal(signal);
    if (this.state === 'succeeded' || this.interruption) return;
    const interruption = new InterruptedError(signal);
    this.interruption = interruption;
    if (this.state === 'committing') {
      const message = `${signal} came during the commit, which continues; send it again to terminate immediately`;
      return void printLine(this.command.name, message);
    }
    this.controller.abort(interruption);
    setTimeout(() => void (this.state === 'running' && this.fail(interruption)), EXIT_TIMEOUT_MS);
  }

  private async succeed(summary: Summary | undefined, options: ResolvedArgs['options']): Promise<void> {
    if (this.hasEnded) return;
    this.state = 'succeeded';
    this.progress?.hide();
    logVerbose('finished');
    this.controller.abort();
    this.supervisor?.({ stage: this.command.name, status: 0, summary, byteCount: this.progress?.byteCount });
    try {
      if (summary) await reportSummary(summary, this.command, options, this.supervisor !== undefined);
      if (this.epilog) await this.writeEpilog();
    } catch (error) {
      // A reader has emitted `end` by now, so its writer may have committed too.
      await this.printError(error);
      exit(EXIT_STATUS.postCommit);
    }
    exit(0);
  }

  private async fail(thrown: unknown): Promise<void> {
    if (this.hasEnded) return;
    const error = this.state === 'running' ? (this.interruption ?? thrown) : thrown;
    const status = getExitStatus(error);
    this.state = 'failed';
    this.progress?.hide();
    this.controller.abort(error);
    const message = redact(this.describeError(error));
    this.supervisor?.({ stage: this.command.name, status, message });
    if (!(error instanceof OutputClosedError || error instanceof InterruptedError)) await this.printError(error);
    await this.recordFailure({
      status,
      error: message,
      upstream: error instanceof CommandError ? error.upstream : undefined,
    });
    // A slow consumer is awaited indefinitely, unless a signal was received.
    await Promise.race([this.writeTrailer(error), ...(this.interruption ? [sleep(TRAILER_TIMEOUT_MS)] : [])]);
    // A write may still be blocked. A job's shell would print "Terminated" for any signal but SIGPIPE.
    if (error instanceof InterruptedError) exitBySignal(this.supervisor ? 'SIGPIPE' : error.signal);
    else exit(status);
  }

  private describeError(error: unknown): string {
    const message = getErrorMessage(error);
    return this.resolved ? addSubject(message, this.command, this.resolved) : message;
  }

  private async recordFailure(failure: Failure): Promise<void> {
    try {
      await saveFailure((this.resolved?.options ?? {}) as SummaryFileOptions, failure);
    } catch (error) {
      await printLine(this.command.name, `--summary: ${getErrorMessage(error)}`);
    }
  }

  private async printError(error: unknown): Promise<void> {
    await printLine(this.command.name, this.describeError(error), true);
    // The error may be that the options could not be resolved.
    if (isFlagSet('verbose', commonOptions.verbose, this.parsed, process.env)) {
      await writeStderr(formatStackTrace(error, process.env));
    }
  }

  private async writeEpilog(): Promise<void> {
    try {
      await this.stdout.write(this.epilog);
      await this.stdout.flush();
    } catch (cause) {
      // A consumer that has exited, as `grep -q` does, does not need the rest.
      if (cause instanceof OutputClosedError) return;
      throw new PostCommitError(`the run succeeded, but ${getErrorMessage(cause)}`, { cause });
    }
  }

  private async writeTrailer(error: unknown): Promise<void> {
    try {
      await this.stdout.write(isTerminal(1) ? '' : formatFailureTrailer(this.command, this.parsed, error));
      await this.stdout.flush();
    } catch {
      // The consumer may have exited, and `error` determines the exit status either way.
    }
  }
}

/** The output of a command line that requests help, the version or completions. Throws if it has a syntax error. */
async function formatUsageText(command: Command, parsed: ParsedArgs): Promise<string | undefined> {
  const { completion, given, isWellFormed } = parsed;
  if (completion) return (await import('./usage.js')).formatCompletions(command, ...completion);
  if (!isWellFormed) (await import('./usage.js')).rejectCommandLine(command, parsed);
  if (given.help) return (await import('./usage.js')).formatHelp(command);
  return given.version ? `${command.name} (${manifest.name}) ${manifest.version}\n` : undefined;
}
