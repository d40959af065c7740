/** Several record streams as one source. */
import type { Chunks } from '../bytes/lines.js';
import type { Batch } from '../records/batch.js';
import type { Column, Extensions } from '../records/columns.js';
import type { ConversionOptions } from '../records/convert/transforms.js';
import { addCounters, createCounters } from '../records/counters.js';
import { mergeColumns } from '../records/merge-columns.js';
import type { Begin } from '../records/wire/control.js';
import { Frame } from '../records/wire/frame.js';
import { readRecords } from '../records/wire/input.js';
import { CommandError, quoteValue, UsageError } from '../util/errors.js';
import { getIncrementStart } from './incremental/control-fields.js';
import { createProjection } from './projection.js';
import type { Source } from './source.js';

export interface StreamInput {
  name: string;
  open(): Chunks;
  /** `open` can be called again, so the input need not stay open while earlier ones are read. */
  isRereadable: boolean;
}

export interface ConcatenateOptions {
  declared: readonly Column[];
  conversionOptions: ConversionOptions;
  warn: (message: string) => void;
}

interface InspectedInput extends Begin {
  name: string;
  getFrame(): Frame | Promise<Frame>;
}

/** Keeps the error's class, which determines the exit status and the `abort` line. */
function addInputName(error: unknown, name: string): unknown {
  if (error instanceof CommandError) error.message = `${name}: ${error.message}`;
  return error;
}

async function inspectInput(input: StreamInput): Promise<InspectedInput> {
  const { name } = input;
  try {
    const chunks = input.open()[Symbol.asyncIterator]();
    const frame = await Frame.open({ [Symbol.asyncIterator]: () => chunks });
    if (!frame.begin) throw new CommandError('expected a begin line, got plain records; frame them with rec-frame');
    if (!input.isRereadable) return { ...frame.begin, name, getFrame: () => frame };
    await chunks.return?.();
    return { ...frame.begin, name, getFrame: createFrameOpener(input) };
  } catch (error) {
    throw addInputName(error, name);
  }
}

/** A closure of `inspectInput` would retain the buffers of the inspected frame. */
function createFrameOpener(input: StreamInput): () => Promise<Frame> {
  return () => Frame.open(input.open());
}

/** Reads every `begin` line first, because the columns of all inputs precede the first record. */
export async function concatenateStreams(
  streams: readonly StreamInput[],
  { declared, conversionOptions, warn }: ConcatenateOptions,
): Promise<Source> {
  const inputs: InspectedInput[] = [];
  for (const stream of streams) inputs.push(await inspectInput(stream));
  const increments = inputs.filter(({ extensions }) => getIncrementStart(extensions));
  if (increments.length > 1) {
    throw new UsageError(
      `${increments[0].name} and ${increments[1].name} are both incremental, but a writer saves one state; load each separately`,
    );
  }
  const columns = mergeColumns(inputs, declared);
  const targets = columns.map((column) => ({ ...column, isDeclared: declared.includes(column) }));
  const missingNames = new Set<string>();
  let counters = createCounters();
  let changedCount = 0;
  let endExtensions: Extensions = {};

  function matchByName(input: InspectedInput): number[] {
    const indexByName = new Map(input.columns.map(({ name }, index) => [name, index]));
    return columns.map(({ name }) => indexByName.get(name) ?? -1);
  }

  async function* readInput(input: InspectedInput): AsyncGenerator<Batch> {
    const sourceIndexes = matchByName(input);
    const project = createProjection(
      input.columns,
      { targets, sourceIndexes },
      conversionOptions,
      () => changedCount++,
    );
    const frame = await input.getFrame();
    const records = await readRecords(frame, conversionOptions, {});
    let rowCount = 0;
    for await (const batch of records.batches) {
      const { locator } = batch;
      batch.locator = (row) => ({ ...locator(row), source: input.name });
      rowCount += batch.rowCount;
      yield project(batch);
      batch.locator = locator;
    }
    counters = addCounters(counters, frame.verifyRecordCount(rowCount));
    endExtensions = { ...frame.getEndExtensions(), ...endExtensions };
    const names = columns.flatMap(({ name }, index) =>
      sourceIndexes[index] < 0 && !missingNames.has(name) ? name : [],
    );
    if (rowCount === 0 || names.length === 0) return;
    for (const name of names) missingNames.add(name);
    warn(
      `${input.name} has no column ${names.map((name) => quoteValue(name)).join(' or ')}; its records have nulls there`,
    );
  }

  async function* readBatches(): AsyncGenerator<Batch> {
    for (const input of inputs) {
      try {
        yield* readInput(input);
      } catch (error) {
        throw addInputName(error, input.name);
      }
    }
  }

  const hasEstimates = inputs.every(({ expected }) => expected !== undefined);
  return {
    columns,
    batches: readBatches(),
    isValidated: true,
    expected: hasEstimates ? inputs.reduce((sum, { expected }) => sum + expected!, 0) : undefined,
    unproven: inputs.some(({ unproven }) => unproven),
    // Of an unknown field in several inputs, the first value is forwarded.
    beginExtensions: inputs.reduce<Extensions>((merged, { extensions }) => ({ ...extensions, ...merged }), {}),
    getEndExtensions: () => endExtensions,
    getCounters: () => ({
      ...addCounters(counters, { changed: changedCount }),
      rejectFiles: [...new Set(counters.rejectFiles)],
    }),
  };
}
