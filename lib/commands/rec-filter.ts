import { type Chunks, countRecordLines } from '../bytes/lines.js';
import { defineCommand } from '../cli/command.js';
import { filterInParallel, MAX_JOB_COUNT } from '../cli/parallel-filter.js';
import { emitOptions, runReader, warnAboutQuotedNumbers } from '../cli/reader.js';
import type { Subprocess } from '../cli/subprocess.js';
import {
  checkJqOutput,
  execOptions,
  getDoubleKeys,
  parseWrappedCommand,
  WRAPPED_OPERANDS,
} from '../cli/wrapped-command.js';
import { trustOptions } from '../cli/writer.js';
import { createIntegerType } from '../options/value-types.js';
import { isProven } from '../pipeline/byte-input.js';
import { parseColumns } from '../records/column-list.js';
import { addCounters, type RecordCounters } from '../records/counters.js';
import { Frame } from '../records/wire/frame.js';
import { readPlainRecords } from '../records/wire/input.js';
import { PrecisionGuard } from '../records/wire/precision-guard.js';

/** Yields the filter's output. `blocks` are read to their end even if the filter exits early. */
async function* runFilter(blocks: Chunks, filter: Subprocess): AsyncGenerator<Buffer> {
  const stdin = filter.stdin!;
  async function writeInput(): Promise<void> {
    for await (const block of blocks) if (stdin.writable) await new Promise((resolve) => stdin.write(block, resolve));
    stdin.end();
  }
  const pendingInput = writeInput();
  pendingInput.catch((error: unknown) => filter.stop(error));
  yield* filter.stdout;
  await pendingInput;
}

export default defineCommand({
  name: 'rec-filter',
  summary: 'run an NDJSON filter such as jq inside the frame',
  operands: WRAPPED_OPERANDS,
  examples: [
    `pg-read --table users | rec-filter jq -c 'select(.age > 30) | del(.email)' | stream-write`,
    "pg-read --table users | rec-filter --exec 'grep alice | sort' | stream-write",
  ],
  options: {
    ...execOptions,
    columns: {
      value: 'NAME:TYPE,…',
      parse: parseColumns,
      help: 'The types of these output columns, instead of inferred ones.',
    },
    jobs: {
      value: 'N',
      ...createIntegerType(1, MAX_JOB_COUNT),
      default: '1',
      help: 'Run this many copies of a filter that processes each record independently. The order is kept.',
    },
    ...emitOptions,
    ...trustOptions,
  },
  emitsRecords: true,
  run: (options, context) =>
    runReader(options, context, async () => {
      const command = parseWrappedCommand(options.exec, context);
      const input = context.stdin();
      const frame = await Frame.open(input);
      const guard = new PrecisionGuard(frame.begin?.columns, (column) => warnAboutQuotedNumbers(column, context));
      const hints = { declared: options.columns, inherited: frame.begin?.columns ?? guard.quotedColumns };
      const doubleKeys = getDoubleKeys(hints);
      let inputCount = 0;
      let inputCounters: RecordCounters;
      async function* readInput(): AsyncGenerator<Buffer> {
        for await (const block of frame.readBlocks()) {
          inputCount += countRecordLines(block);
          const quoted = guard.protectInput(block);
          if (command.runsJq) guard.observeInput(quoted, doubleKeys);
          yield quoted;
        }
        inputCounters = frame.verifyRecordCount(inputCount);
      }
      const output =
        options.jobs > 1
          ? filterInParallel(readInput(), options.jobs, () => command.start('pipe'))
          : runFilter(readInput(), await command.start('pipe'));

      const chunks = command.runsJq ? checkJqOutput(output, guard, hints) : output;
      let changedCount = 0;
      const records = await readPlainRecords(chunks, { zone: context.clock.zone }, hints, () => changedCount++);
      return {
        ...records,
        isValidated: true,
        unproven: !options.trustEof && !isProven(frame, input),
        beginExtensions: frame.begin?.extensions,
        getEndExtensions: () => frame.getEndExtensions(),
        getCounters: () =>
          addCounters(inputCounters, {
            changed: changedCount,
            filtered: Math.max(0, inputCount - records.getRecordCount()),
          }),
      };
    }),
});
