/** Prevents a command from replacing a file that it also reads, or writes for another purpose. */
import { type OptionTable, toKebabCase } from '../options/table.js';
import { getFileIdentity } from '../storage/local/file-identity.js';
import { isStreamPath } from '../storage/local/report-file.js';
import { UsageError } from '../util/errors.js';

/** One role of a file: a path or a descriptor, and what an error message calls it. */
export type FileUse = [role: string, file: string | number];

const OUTPUT_OPTIONS = ['output', 'rejects', 'summary', 'failedList', 'state'];
const STANDARD_STREAMS: FileUse[] = [
  ['standard input', 0],
  ['standard output', 1],
  ['standard error', 2],
];

function getOptionUses(keys: readonly string[], options: object): FileUse[] {
  return Object.entries(options)
    .filter(([key]) => keys.includes(key))
    .flatMap(([key, paths]) =>
      [(paths ?? []) as string[]].flat().map((path): FileUse => [`--${toKebabCase(key)}`, path]),
    );
}

/** Throws if the path in `output` is the same file as one of `others` or as a standard stream. */
export function checkOutputFile([role, path]: FileUse, others: readonly FileUse[] = []): void {
  const identity = getFileIdentity(path);
  if (identity === undefined || isStreamPath(String(path))) return;
  const conflict = [...others, ...STANDARD_STREAMS].find(([, file]) => getFileIdentity(file) === identity);
  if (conflict) throw new UsageError(`${role} ${path} is the same file as ${conflict[0]}; choose another path`);
}

/** Throws if an output option names one of `paths`, which the command reads or writes. */
export function checkOutputOptions(options: object, paths: readonly string[], table: OptionTable = {}): void {
  const inputKeys = Object.keys(table).filter((key) => table[key].value === 'FILE' && !OUTPUT_OPTIONS.includes(key));
  const inputs = [...getOptionUses(inputKeys, options), ...paths.map((path): FileUse => [`the operand ${path}`, path])];
  const outputs = getOptionUses(OUTPUT_OPTIONS, options);
  outputs.forEach((output, index) => checkOutputFile(output, [...outputs.slice(0, index), ...inputs]));
}
