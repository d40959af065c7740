/** Turns a command line into option values. It uses only yargs' parser, because loading yargs would slow every start. */
import parser from 'yargs-parser';
import { parseValue } from '../options/parse-value.js';
import { getPlaceholder, type Option, type OptionTable, toKebabCase } from '../options/table.js';
import { fromWallSeconds } from '../time/date-time.js';
import { type Clock, expandMacros } from '../time/macros.js';
import { hostZone } from '../time/zone.js';
import { CommandError, quoteValue, UsageError } from '../util/errors.js';
import { type Command, commonOptions, type CommonValues, getAllOptions } from './command.js';
import { findOperandForm } from './near-misses.js';

export const COMPLETION_FLAG = '--get-yargs-completions';

/** A command line that is split into options and operands, whose values are still text. */
export interface ParsedArgs {
  /** The arguments as yargs must receive them. */
  args: string[];
  /** Keyed by long name, without dashes. */
  given: Partial<Record<string, unknown>>;
  givenFlags: string[];
  operands: string[];
  /** Every option is declared and has the right number of values. If not, yargs reports the error. */
  isWellFormed: boolean;
  /** Set if a completion script runs the command. */
  completion?: [previous: string, current: string];
}

export interface ResolvedArgs {
  options: CommonValues & Record<string, unknown>;
  operands: string[];
  clock: Clock;
}

type NamedOption = Option & { name: string; takesValue: boolean };

export function listOptions(command: Command): NamedOption[] {
  return Object.entries(getAllOptions(command)).map(([key, option]) => ({
    ...option,
    name: toKebabCase(key),
    takesValue: getPlaceholder(option) !== undefined,
  }));
}

/** Every value stays text: by default yargs would turn 1.10 into 1.1, and the value of -p "-Da=1" into flags. */
export function getParserConfiguration({ operands }: Command): Partial<parser.Configuration> {
  return {
    'boolean-negation': false,
    'camel-case-expansion': false,
    'dot-notation': false,
    'greedy-arrays': false,
    'halt-at-non-option': operands?.wraps ?? false,
    'nargs-eats-options': true,
    'parse-numbers': false,
    'parse-positional-numbers': false,
    'short-option-groups': false,
    'strip-aliased': true,
  };
}

/** Never throws, because flags such as `--plain` also determine how a usage error is reported. */
export function parseCommandLine(command: Command, argv: readonly string[]): ParsedArgs {
  const options = listOptions(command);
  const valuedOptions = options.filter(({ takesValue }) => takesValue);
  const { args, givenFlags } = scanArguments(argv, valuedOptions);
  const { argv: parsed, error } = parser.detailed(args, {
    string: valuedOptions.map(({ name }) => name),
    boolean: options.filter(({ takesValue }) => !takesValue).map(({ name }) => name),
    narg: Object.fromEntries(options.map(({ name, takesValue }) => [name, Number(takesValue)])),
    alias: Object.fromEntries(options.flatMap(({ name, short }) => (short ? [[name, short]] : []))),
    configuration: getParserConfiguration(command),
  });
  const { _: operands, ...given } = parsed;
  const isWellFormed = !error && Object.keys(given).every((key) => options.some(({ name }) => name === key));
  const [first, previous = '', current = ''] = argv;
  const completion: ParsedArgs['completion'] = first === COMPLETION_FLAG ? [previous, current] : undefined;
  return { args, given, givenFlags, operands: operands.map(String), isWellFormed, completion };
}

/** Lists the flags, and splits `-p"-Da=1"`, which DataX's launcher accepts, into the option and its value. */
function scanArguments(
  argv: readonly string[],
  valuedOptions: readonly NamedOption[],
): Pick<ParsedArgs, 'args' | 'givenFlags'> {
  const args: string[] = [];
  const givenFlags: string[] = [];
  for (let index = 0; index < argv.length; index++) {
    const arg = argv[index];
    if (arg === '--') return { args: [...args, ...argv.slice(index)], givenFlags };
    const isJoined = arg.length > 2 && valuedOptions.some(({ short }) => short && arg.startsWith(`-${short}`));
    const words = isJoined ? [arg.slice(0, 2), arg.slice(2)] : [arg];
    args.push(...words);
    if (/^-[^=]+$/.test(words[0])) givenFlags.push(words[0]);
    const takesNext = valuedOptions.some(({ name, short }) => arg === `--${name}` || (short && arg === `-${short}`));
    if (takesNext && index + 1 < argv.length) args.push(argv[++index]);
  }
  return { args, givenFlags };
}

/** Whether the flag `name` is given, or its environment variable is set to anything but `0`. */
export function isFlagSet(name: string, option: Option, { given }: ParsedArgs, env: NodeJS.ProcessEnv): boolean {
  const inherited = option.env && env[option.env];
  return given[name] !== undefined || (Boolean(inherited) && inherited !== '0');
}

/** An option takes precedence over the environment, and the environment over the default. */
export function resolveOptions(command: Command, parsed: ParsedArgs, env: NodeJS.ProcessEnv): ResolvedArgs {
  const resolveTable = (table: OptionTable, clock?: Clock): Record<string, unknown> =>
    Object.fromEntries(
      Object.entries(table).map(([key, option]) => [key, resolveOption(toKebabCase(key), option, parsed, env, clock)]),
    );
  const common = resolveTable(commonOptions) as CommonValues;
  const clock = {
    now: common.date ?? fromWallSeconds(Math.floor(Date.now() / 1000), '', 0),
    zone: common.timeZone ?? hostZone,
  };
  const operands = resolveOperands(command, parsed, clock);
  return { options: { ...resolveTable(command.options, clock), ...common }, operands, clock };
}

function resolveOperands(command: Command, parsed: ParsedArgs, clock: Clock): string[] {
  const { operands } = parsed;
  const { usage, min = 0, max = usage ? Infinity : 0, wraps, literal } = command.operands ?? {};
  if (operands.length < min) throw new UsageError(`${usage} is missing; see ${command.name} --help`);
  if (operands.length > max) {
    // The text after a scheme or an equals sign may be a password.
    const prefix = operands[max].replace(/(:\/\/|=).+/s, '$1…');
    const form = max === 0 ? findOperandForm(command, parsed, operands[0]) : undefined;
    const remedy = form ? `use: ${form}` : 'quote option values that contain spaces';
    throw new UsageError(`unexpected argument ${quoteValue(prefix)}; ${remedy}`);
  }
  return wraps || literal ? operands : operands.map((operand) => expandMacros(operand, clock));
}

function resolveOption(
  name: string,
  option: Option,
  parsed: ParsedArgs,
  env: NodeJS.ProcessEnv,
  clock?: Clock,
): unknown {
  const placeholder = getPlaceholder(option);
  if (placeholder === undefined) return isFlagSet(name, option, parsed, env);

  const texts = [parsed.given[name] ?? []].flat() as string[];
  const inherited = texts.length === 0 && option.env ? env[option.env] : undefined;
  const origin = inherited ? option.env : `--${name}`;
  if (inherited) texts.push(inherited);
  if (texts.length === 0 && option.default !== undefined) texts.push(option.default);
  if (texts.length === 0 && option.required) {
    throw new UsageError(`give --${name} ${placeholder}${option.env ? ` or set ${option.env}` : ''}`);
  }
  if (texts.length > 1 && !option.repeat) throw new UsageError(`--${name} is given twice`);

  const values = texts.map((text) => {
    try {
      return parseValue(text, option, clock);
    } catch (cause) {
      throw cause instanceof CommandError ? new UsageError(`${origin}: ${cause.message}`, { cause }) : cause;
    }
  });
  return option.repeat ? values : values[0];
}
