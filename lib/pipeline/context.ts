import type { Clock } from '../time/macros.js';

/** What a connector may know about the process that runs it. */
export interface StageContext {
  /** The command's name. */
  name: string;
  env: NodeJS.ProcessEnv;
  clock: Clock;
  /** Aborts on a signal, and when the command has ended. */
  signal: AbortSignal;
  /** Prints one line on standard error, unless `--quiet` is given. */
  warn: (message: string) => void;
}
