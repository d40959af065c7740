/** The first pass: finds the columns and types that can represent every value of the input. */
import { availableParallelism } from 'node:os';
import {
  ARRAY_KIND,
  BOOLEAN_KIND,
  FRACTION_KIND,
  NULL_KIND,
  OBJECT_KIND,
  STRING_KIND,
} from '../../bytes/json-kinds.js';
import type { Column, ColumnType } from '../../records/columns.js';
import { withUniqueNames } from '../../records/unique-names.js';
import { CommandError } from '../../util/errors.js';
import { logVerbose } from '../../util/log.js';
import type { FormatInput } from '../format.js';
import { type MemberSelection, selectPaths } from './selection.js';
import {
  BIG_INTEGER_KIND,
  type CollectedTypes,
  type PathSummary,
  INEXACT_KIND,
  type InferenceSettings,
  TypeCollector,
} from './type-collector.js';

/** For a smaller input, starting a second thread and compiling its code take about as long as the thread saves. */
const MIN_PARALLEL_BYTES = 128 * 1024 * 1024;

function getColumnType(allKinds: number): ColumnType {
  const kinds = allKinds & ~NULL_KIND;
  if (kinds & (OBJECT_KIND | ARRAY_KIND)) return 'json';
  if (kinds === BOOLEAN_KIND) return 'bool';
  if (kinds === 0 || kinds & (STRING_KIND | BOOLEAN_KIND)) return 'string';
  if (kinds & FRACTION_KIND) return kinds & INEXACT_KIND ? 'decimal' : 'double';
  return kinds & BIG_INTEGER_KIND ? 'decimal' : 'long';
}

interface InferredColumn extends Column {
  path: string[];
}

/** A key that also has values other than objects stays one `json` column, so that those values are kept. */
function* listColumns(parent: PathSummary, parentPath: string[]): Generator<InferredColumn> {
  for (const [key, summary] of [...parent.children].sort(([, a], [, b]) => a.rank - b.rank)) {
    if (summary.kinds === 0) continue;
    const path = [...parentPath, key];
    const hasMembers = summary.children.values().some(({ kinds }) => kinds !== 0);
    if (hasMembers && (summary.kinds & ~NULL_KIND) === OBJECT_KIND) yield* listColumns(summary, path);
    else yield { name: path.join('_'), type: getColumnType(summary.kinds), path };
  }
}

/** Numbering them instead would swap two columns on the day that the key order changes. */
function assertDistinctNames(columns: readonly InferredColumn[]): void {
  for (const [name, [first, second]] of Map.groupBy(columns, (column) => column.name)) {
    if (!second) continue;
    throw new CommandError(
      `--flatten gives both ${first.path.join('.')} and ${second.path.join('.')} the name ${name}; omit --flatten, and select them with --columns`,
    );
  }
}

async function collectTypes(input: FormatInput, settings: InferenceSettings): Promise<CollectedTypes> {
  if ((input.totalBytes ?? 0) >= MIN_PARALLEL_BYTES && availableParallelism() > 1) {
    const { collectTypesInParallel } = await import('./parallel-inference.js');
    try {
      return await collectTypesInParallel(input.previewFiles(), settings);
    } catch (error) {
      // Neither thread knows the line numbers, so the pass below finds the error again, with its location.
      if (!(error instanceof CommandError)) throw error;
      logVerbose('repeating the first pass in one thread, to locate an error');
    }
  }
  const collector = new TypeCollector(settings);
  await collector.scanFiles(input.previewFiles());
  return collector.types;
}

export async function inferSelection(
  input: FormatInput,
  settings: InferenceSettings,
): Promise<MemberSelection & { recordCount: number }> {
  const { root, recordCount } = await collectTypes(input, settings);
  const columns = [...listColumns(root, [])];
  assertDistinctNames(columns);
  return {
    columns: withUniqueNames(columns.map(({ name, type }) => ({ name, type }))),
    root: selectPaths(
      columns.map(({ path }) => path),
      undefined,
    ),
    recordCount,
  };
}
