/** Help, completion and syntax errors, from yargs. A run that needs none of them does not load this module. */
import yargs, { type Argv } from 'yargs';
import { UsageError } from '../util/errors.js';
import { formatSuggestion } from '../util/suggest.js';
import type { Command } from './command.js';
import { describeOption, formatSynopsis } from './describe.js';
import { findOptionHint } from './option-hints.js';
import { getParserConfiguration, listOptions, type ParsedArgs } from './parse.js';

const HELP_WIDTH = 100;

/** yargs fills in option names without their dashes. The braces delimit them for `rejectCommandLine`. */
const MESSAGES = {
  'Unknown argument: %s': { one: 'unknown option {%s}', other: 'unknown options {%s}' },
  'Not enough arguments following: %s': '{%s} needs a value',
  'Argument unexpected for: %s': '{%s} takes no value',
};

const formatFlag = (name: string): string => `${name.length > 1 ? '--' : '-'}${name}`;

function createYargs(command: Command): Argv {
  return yargs()
    .locale('en')
    .help(false)
    .version(false)
    .exitProcess(false)
    .parserConfiguration(getParserConfiguration(command));
}

/** Examples first, then every option. */
export async function formatHelp(command: Command): Promise<string> {
  const cli = createYargs(command).wrap(HELP_WIDTH);
  for (const option of listOptions(command)) {
    // yargs has no setting for the placeholder of a value, so that is part of the name.
    cli.option(option.value ? `${option.name} ${option.value}` : option.name, {
      alias: option.short,
      choices: option.choices,
      describe: describeOption(option),
      group: option.minor ? 'Other options:' : 'Options:',
    });
  }
  return [
    `${command.name}: ${command.summary}\n`,
    ...command.examples.map((example) => `  ${example}`),
    `\nUsage: ${formatSynopsis(command)}\n`,
    await cli.getHelp(),
    `\nSee also: man ${command.name}\n`,
  ].join('\n');
}

/** The candidates for the word `current`, one per line. With none, the shell completes file names. */
export async function formatCompletions(command: Command, previous: string, current: string): Promise<string> {
  const options = listOptions(command);
  const expectsChoice = options.some(({ name, choices }) => choices && previous === `--${name}`);
  if (!expectsChoice && !current.startsWith('-')) return '';
  const cli = createYargs(command);
  for (const { name, choices, help } of options) cli.option(name, { choices, describe: help });
  const candidates = await cli.getCompletion(expectsChoice ? [previous, current] : [current]);
  return candidates.map((candidate) => `${candidate}\n`).join('');
}

/** Throws a `UsageError` for a command line that is not well formed. */
export function rejectCommandLine(command: Command, { args }: ParsedArgs): never {
  const options = listOptions(command);
  const cli = createYargs(command)
    .strictOptions()
    .updateStrings(MESSAGES as unknown as Record<string, string>);
  for (const { name, short, takesValue } of options) {
    cli.option(name, { alias: short, type: takesValue ? 'string' : 'boolean' }).nargs(name, Number(takesValue));
  }
  const knownFlags = options.map(({ name }) => formatFlag(name));
  const helpHint = `; see ${command.name} --help`;
  cli
    .fail((message) => {
      const [placeholder, names] = /\{(.*)\}/s.exec(message) ?? ['', ''];
      const flags = names.split(', ').map(formatFlag);
      const form = findOptionHint(command, flags[0]);
      const suggestion = form ? `; ${form}` : formatSuggestion(flags[0], knownFlags) || helpHint;
      const hint = knownFlags.includes(flags[0]) ? '' : suggestion;
      throw new UsageError(message.replace(placeholder, () => flags.join(', ')) + hint);
    })
    .parseSync(args);
  // yargs does not report its own reserved names, such as --$0.
  throw new UsageError(`unknown option${helpHint}`);
}
