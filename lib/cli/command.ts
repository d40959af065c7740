import { defineOptions, type OptionTable, type Values } from '../options/table.js';
import type { ByteInput } from '../pipeline/byte-input.js';
import type { StageContext } from '../pipeline/context.js';
import type { Summary } from '../records/counters.js';
import { parseBaseDate } from '../time/macros.js';
import { parseZone } from '../time/zone.js';
import type { Progress } from './progress.js';

/** The options of every command. */
export const commonOptions = defineOptions({
  date: {
    value: 'DATE',
    parse: parseBaseDate,
    literal: true,
    minor: true,
    help: 'The base date or instant of time macros, instead of the current time.',
  },
  timeZone: {
    value: 'ZONE',
    parse: parseZone,
    literal: true,
    minor: true,
    help: "The zone of time macros and of zoned values shown without an offset, instead of the host's.",
  },
  quiet: { short: 'q', minor: true, help: 'Print errors only.' },
  verbose: {
    env: 'DATAX_VERBOSE',
    minor: true,
    help: 'Log each statement, request, retry and phase, and the stack trace of an error.',
  },
  help: { short: 'h', minor: true, help: 'Print the examples and options.' },
  version: { minor: true, help: 'Print the version.' },
});

export type CommonValues = Values<typeof commonOptions>;

/** A command's interface to its process. */
export interface Context extends StageContext {
  operands: string[];
  progress: Progress;
  stdin: (chunkBytes?: number) => ByteInput;
  /** Writes to standard output. The chunk may be reused once this resolves. */
  write: (chunk: Uint8Array | string) => Promise<void>;
  /** Sets text to print on standard output if the command succeeds, after its summary line. */
  setEpilog: (text: string) => void;
  /** The width of the terminal, if standard output is one. */
  terminalWidth: number | undefined;
  /** From now on a signal does not abort the command, because that could leave a commit partially applied. */
  ignoreSignals: () => void;
}

export interface Operands {
  /** As in the synopsis: `URL…` or `[PATH…]`. */
  usage: string;
  min?: number;
  max?: number;
  /** The operands are another command line, so option parsing stops at the first operand. */
  wraps?: boolean;
  /** Time macros in the operands are not expanded. */
  literal?: boolean;
}

export interface Command<Table extends OptionTable = OptionTable> {
  name: string;
  /** One line, as in `apropos`. */
  summary: string;
  operands?: Operands;
  examples: string[];
  options: Table;
  /** Standard output is a record stream, so a failure appends an `abort` line. */
  emitsRecords?: boolean;
  /** Whether these operands select an action that emits no records, so that a failure appends no `abort` line. */
  omitsRecords?(operands: readonly string[]): boolean;
  /** Standard output is a script, so a failure appends an `exit`: an empty script would succeed under `| sh`. */
  emitsScript?: boolean;
  /** Prints the summary line even if no row was stored or rejected. */
  alwaysSummarizes?: true;
  /** Options for Node, which the build puts on the `#!` line of the executable. */
  nodeFlags?: readonly string[];
  /** Rewrites the arguments before they are parsed. */
  normalizeArguments?(argv: readonly string[]): string[];
  run(options: Values<Table> & CommonValues, context: Context): Promise<Summary | void>;
}

export function defineCommand<const Table extends OptionTable>(command: Command<Table>): Command<Table> {
  return command;
}

/** Whether the operands name files or objects. */
export function takesLocations({ operands }: Command): boolean {
  return /^\[?(?:PATH|URL|FILE|JOB)\b/.test(operands?.usage ?? '');
}

export function getAllOptions(command: Command): OptionTable {
  return { ...command.options, ...commonOptions };
}
