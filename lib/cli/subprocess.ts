import { type ChildProcess, spawn } from 'node:child_process';
import { addAbortListener, once } from 'node:events';
import { closeSync } from 'node:fs';
import { Socket } from 'node:net';
import { basename } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { readPipeChunks, readStreamChunks } from '../bytes/read-chunks.js';
import { CommandError, getErrorCode, getErrorMessage, UsageError } from '../util/errors.js';
import { createOsPipes } from '../util/os-pipe.js';

/** These exit with 1 to say that nothing matched. */
const SEARCH_PROGRAMS = ['grep', 'egrep', 'fgrep', 'zgrep', 'rg'];
/** Matches anywhere in a line, because jq's `stderr` builtin writes no line feed. */
const JQ_ERROR = /jq: (?:parse )?error/;
const JQ_ERROR_MAX_LENGTH = 'jq: parse error'.length;

/** A user's command, whose output counts only if it succeeds. */
export interface Subprocess {
  /** Present when the command reads from this process instead of inheriting standard input. */
  stdin: Writable | null;
  /** Ends normally only once the command has succeeded. Each chunk is valid until the next is requested. */
  stdout: AsyncGenerator<Buffer>;
  /** Ends the command, and makes its output fail with `reason`. */
  stop(reason: unknown): void;
}

export type StdinMode = 'pipe' | 'inherit';

/** Runs the command line of `--exec`. Without pipefail, only the last program of a pipeline could fail it. */
export function startShellCommand(commandLine: string, signal: AbortSignal, stdin?: StdinMode): Promise<Subprocess> {
  // Without --norc, bash runs ~/.bashrc when its standard input is a socket, as Node's pipes are.
  return startSubprocess(['bash', '--norc', '-o', 'pipefail', '-c', commandLine], signal, stdin, 'the --exec command');
}

interface SpawnedProcess {
  child: ChildProcess;
  stdin: Writable | null;
  /** Must be called at once, because Node discards the unread output of a child that has exited. */
  readStdout: (signal: AbortSignal) => AsyncGenerator<Buffer>;
  stderr: Readable;
}

/** Connects the process by pipes that it can also open by name, as DuckDB opens /dev/stdin. */
async function spawnWithPipes(program: string, args: string[], stdinMode: StdinMode): Promise<SpawnedProcess> {
  const [output, errors, input] = await createOsPipes(stdinMode === 'pipe' ? 3 : 2);
  const stdio = [input?.readFd ?? stdinMode, output?.writeFd ?? 'pipe', errors?.writeFd ?? 'pipe'] as const;
  const child = spawn(program, args, { stdio: [...stdio] });
  for (const fd of stdio) if (typeof fd === 'number') closeSync(fd);
  // Without a process id, the `error` event follows.
  if (child.pid === undefined) throw (await once(child, 'error'))[0];
  return {
    child,
    stdin: input ? new Socket({ fd: input.writeFd, readable: false }) : child.stdin,
    readStdout: (signal) => (output ? readPipeChunks(output.readFd, signal) : readStreamChunks(child.stdout!, signal)),
    stderr: errors ? new Socket({ fd: errors.readFd, writable: false }) : child.stderr!,
  };
}

/** `label` names the command in errors about its exit status. */
export async function startSubprocess(
  [program, ...args]: readonly string[],
  signal: AbortSignal,
  stdinMode: StdinMode = 'inherit',
  label = program,
): Promise<Subprocess> {
  const { child, stdin, readStdout, stderr } = await spawnWithPipes(program, args, stdinMode).catch(
    (error: unknown) => {
      const hint = /\s/.test(program) ? '; pass a shell command line with --exec' : '';
      throw new UsageError(
        `cannot run ${program}: ${getErrorCode(error) === 'ENOENT' ? 'not found' : getErrorMessage(error)}${hint}`,
        { cause: error },
      );
    },
  );
  const controller = new AbortController();
  const chunks = readStdout(controller.signal);
  const stop = (reason: unknown): void => {
    child.kill();
    controller.abort(reason);
  };
  const abortListener = addAbortListener(signal, () => stop(signal.reason));
  // EPIPE only means that the command stopped reading, as head does; its exit status decides the result.
  stdin?.on('error', () => undefined);
  child.once('exit', () => stdin?.destroy());
  const hasJqError = watchForJqError(stderr);
  const closed = Promise.allSettled([once(child, 'close'), finished(stderr, { writable: false })]);

  async function* readOutput(): AsyncGenerator<Buffer> {
    let isEmpty = true;
    for await (const chunk of chunks) {
      isEmpty = false;
      yield chunk;
    }
    await closed;
    abortListener[Symbol.dispose]();
    const isEmptySearch = child.exitCode === 1 && isEmpty && SEARCH_PROGRAMS.includes(basename(program));
    if (child.signalCode) throw new CommandError(`${label} was killed by ${child.signalCode}`);
    if (child.exitCode !== 0 && !isEmptySearch) throw new CommandError(`${label} failed with status ${child.exitCode}`);
    if (hasJqError()) throw new CommandError('jq failed on a record and dropped it, as its message says');
  }
  return { stdin, stdout: readOutput(), stop };
}

/** Forwards standard error. jq's exit status reflects only its last input, so only its messages reveal an error. */
function watchForJqError(stderr: Readable): () => boolean {
  let tail = '';
  let hasMatched = false;
  stderr.on('data', (chunk: Buffer) => {
    const text = tail + chunk.toString('latin1');
    hasMatched ||= JQ_ERROR.test(text);
    tail = text.slice(-JQ_ERROR_MAX_LENGTH);
  });
  // Each running command adds listeners.
  stderr.pipe(process.stderr.setMaxListeners(0), { end: false });
  return () => hasMatched;
}
