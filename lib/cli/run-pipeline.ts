/** Runs one content entry of a job as a shell pipeline. */
import { spawn } from 'node:child_process';
import { addAbortListener, once } from 'node:events';
import { readFileSync, realpathSync } from 'node:fs';
import type { Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import type { CommandInvocation } from '../job/invocation.js';
import type { StageReport } from '../job/outcome.js';
import { buildPipeline } from '../job/script.js';
import { isSecretVariable } from '../job/secret-names.js';
import { formatIsoDateTime } from '../time/date-time.js';
import { getErrorMessage } from '../util/errors.js';
import { logVerbose } from '../util/log.js';
import { quoteShellWord } from '../util/shell-quote.js';
import type { Context } from './command.js';
import { SUPERVISOR_VARIABLE } from './supervisor.js';

/** The descriptor of the socket on which stages send their reports. */
const REPORT_FD = 3;

/** A stage runs from this installation and on this Node, whatever PATH contains. */
function resolveCommand(command: string): string {
  const launcherPath = join(dirname(realpathSync(process.argv[1])), `${command}.cjs`);
  // Naming the Node executable bypasses the `#!` line, so its flags are repeated here.
  const nodeFlags = /^#!.* node (.+)/.exec(readFileSync(launcherPath, 'utf8'))?.[1].split(' ') ?? [];
  return [process.execPath, ...nodeFlags, launcherPath].map((word) => quoteShellWord(word)).join(' ');
}

/** Returns the reports of the stages, in order of arrival. */
export async function runPipeline(
  stages: readonly CommandInvocation[],
  environment: NodeJS.ProcessEnv,
  context: Context,
): Promise<StageReport[]> {
  const secretVariables = stages.flatMap((stage) => stage.secretVariables);
  const variables = Object.entries({ ...environment, [SUPERVISOR_VARIABLE]: String(REPORT_FD) });
  logVerbose(`starting ${stages.map(({ command }) => command).join(' | ')}`);
  const shell = spawn('/bin/sh', {
    env: Object.fromEntries(variables.filter(([name]) => !isSecretVariable(name) || secretVariables.includes(name))),
    stdio: ['pipe', 'inherit', 'inherit', 'pipe'],
  });
  // EPIPE or ECONNRESET means that the shell or a stage has exited, and its missing report fails the entry.
  const logStreamError = (error: Error): void => logVerbose(`lost a pipe to the stages: ${getErrorMessage(error)}`);
  const date = quoteShellWord(formatIsoDateTime(context.clock.now));
  shell.stdin!.on('error', logStreamError).end(`${buildPipeline(stages, { date, secretVariables, resolveCommand })}\n`);

  const socket = shell.stdio[REPORT_FD] as Socket;
  const reports: StageReport[] = [];
  createInterface(socket)
    .on('error', logStreamError)
    .on('line', (line) => {
      const report = JSON.parse(line) as StageReport;
      reports.push(report);
      // A reader that is blocked on a slow query would not detect that its writer has exited.
      if (report.status !== 0 && report.stage === stages.at(-1)!.command) socket.end();
    });
  using cleanup = new DisposableStack();
  cleanup.use(
    addAbortListener(context.signal, () => {
      // The stages stop when this end closes, and only they know whether a commit must finish first.
      context.ignoreSignals();
      socket.end();
    }),
  );
  await once(shell, 'close');
  return reports;
}
