/** The options and process wiring of every command that emits records. */
import { defineOptions, type Values } from '../options/table.js';
import { createIntegerType } from '../options/value-types.js';
import { emitRecords } from '../pipeline/reader-loop.js';
import { createDescriptionSource } from '../pipeline/row-source.js';
import type { Source } from '../pipeline/source.js';
import { getConversionOptions, type timeFormatOptions } from '../records/convert/options.js';
import type { Summary } from '../records/counters.js';
import { ignoreDisposalErrors } from '../util/dispose.js';
import type { Context } from './command.js';
import { createRejects, rejectOptions } from './reject-options.js';
import { isPipe, isTerminal } from './stdio.js';
import { summaryOptions } from './summary.js';

export const emitOptions = defineOptions({
  plain: { help: 'Omit the control lines, for jq and other NDJSON tools.' },
  ...rejectOptions,
  ...summaryOptions,
});

export const readerOptions = defineOptions({
  limit: { value: 'N', ...createIntegerType(0), help: 'Stop after this many records.' },
  describe: { help: 'Emit one record for each column, with its name, type and source_type, instead of the rows.' },
  ...emitOptions,
  recordsPerSecond: {
    value: 'N',
    ...createIntegerType(1),
    minor: true,
    help: 'The maximum number of records to read per second.',
  },
  bytesPerSecond: {
    value: 'N',
    ...createIntegerType(1),
    minor: true,
    help: 'The maximum number of bytes of field values to read per second.',
  },
});

type SourceOpener = () => Source | Promise<Source>;
type EmitValues = Values<typeof emitOptions> & Partial<Values<typeof readerOptions> & Values<typeof timeFormatOptions>>;

export function warnAboutQuotedNumbers(column: string, { warn }: Context): void {
  warn(
    `column ${column} contains numbers in quotes, to keep every digit; in jq, keep them quoted, and only compare them through tonumber`,
  );
}

async function describeSource(openSource: SourceOpener): Promise<Source> {
  const source = await openSource();
  await using cleanup = new AsyncDisposableStack();
  cleanup.use(ignoreDisposalErrors(source));
  return createDescriptionSource(source.columns);
}

/** Opens a source and writes its records, or with `--describe` its columns, to standard output. */
export async function runReader(options: EmitValues, context: Context, openSource: SourceOpener): Promise<Summary> {
  const { progress, write, signal } = context;
  await using rejects = createRejects(options, context);
  if (!isPipe(1) && !isTerminal(1)) progress.show();
  return await emitRecords(options.describe ? () => describeSource(openSource) : openSource, {
    isPlain: options.plain,
    maxRecordCount: options.limit ?? Infinity,
    rateLimits: options,
    conversionOptions: getConversionOptions(options, context),
    rejects,
    signal,
    progress,
    write,
    onQuotedNumber: (column) => warnAboutQuotedNumbers(column, context),
  });
}
