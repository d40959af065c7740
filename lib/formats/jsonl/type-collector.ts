/** Collects the kinds of value at each path of the records. */
import { FRACTION_KIND, INTEGER_KIND, LONG_NUMBER_KIND } from '../../bytes/json-kinds.js';
import type { DecompressedFile } from '../../compression/decompress.js';
import { EXACT_DIGITS, isProvablyExactAsDouble } from '../../records/convert/exact-double.js';
import { isExactAsDouble } from '../../records/convert/numbers.js';
import { CommandError, quoteValue } from '../../util/errors.js';
import { MAX_COLUMNS } from '../../util/limits.js';
import { type MemberVisitor, ObjectScanner } from './object-scanner.js';
import { type InputSettings, type RecordConsumer, RecordReader } from './record-reader.js';
import { NO_COLUMN } from './selection.js';

/** Further kinds: a number that a double would change, and an integer that needs more than 64 bits. */
export const INEXACT_KIND = 256;
export const BIG_INTEGER_KIND = 512;
/** Every integer of this length fits in 64 bits. */
const MAX_SAFE_LONG_LENGTH = 18;
const BLOCK_RECORD_COUNT = 4096;

export interface InferenceSettings extends InputSettings {
  isFlattened: boolean;
}

/** The values at one path. */
export interface PathSummary {
  /** The kinds seen in valid records. */
  kinds: number;
  /** It orders paths by their first occurrence in the input. */
  rank: number;
  children: Map<string, PathSummary>;
}

export interface CollectedTypes {
  root: PathSummary;
  recordCount: number;
}

const createSummary = (rank: number): PathSummary => ({ kinds: 0, rank, children: new Map() });

export class TypeCollector implements RecordConsumer, MemberVisitor<PathSummary> {
  readonly types: CollectedTypes = { root: createSummary(0), recordCount: 0 };
  private readonly reader: RecordReader;
  readonly scanner = new ObjectScanner(this, this.types.root);
  /** The position in the input of the part being scanned, where two collectors divide it. */
  private partIndex = 0;
  /** What the current record adds. It is applied only if the record is valid. */
  private readonly newKinds = new Map<PathSummary, number>();
  private readonly isFlattened: boolean;
  private pathCount = 0;

  /** `delegate` returns true if another collector will scan the lines. */
  constructor(
    settings: InferenceSettings,
    private readonly delegate?: (lines: Buffer, partIndex: number) => boolean,
  ) {
    this.reader = new RecordReader(settings, BLOCK_RECORD_COUNT);
    this.isFlattened = settings.isFlattened;
  }

  async scanFiles(files: AsyncIterable<DecompressedFile>): Promise<void> {
    for await (const recordCount of this.reader.readBlocks(files, this)) this.types.recordCount += recordCount;
  }

  skipsLines(lines: Buffer): boolean {
    this.partIndex += 2;
    return this.delegate?.(lines, this.partIndex - 1) ?? false;
  }

  /** Scans complete lines that another collector has delegated. */
  scanPart(lines: Buffer, partIndex: number): void {
    this.partIndex = partIndex;
    for (const recordCount of this.reader.readLines(lines, this)) this.types.recordCount += recordCount;
  }

  /** Adds the result of a collector that scanned other parts of the input. */
  merge({ root, recordCount }: CollectedTypes): void {
    const mergeSummary = (target: PathSummary, source: PathSummary): void => {
      target.kinds |= source.kinds;
      target.rank = Math.min(target.rank, source.rank);
      for (const [key, child] of source.children) mergeSummary(this.getChildState(target, key), child);
    };
    mergeSummary(this.types.root, root);
    this.types.recordCount += recordCount;
  }

  startRecord(): void {
    if (this.newKinds.size > 0) this.newKinds.clear();
  }

  /** The second pass reports a bad row. */
  endRecord(reason: string | undefined): void {
    if (reason !== undefined || this.newKinds.size === 0) return;
    for (const [summary, kinds] of this.newKinds) summary.kinds |= kinds;
  }

  getChildState(parent: PathSummary, key: string): PathSummary {
    return parent.children.getOrInsertComputed(key, () => {
      if (++this.pathCount <= MAX_COLUMNS) return createSummary(this.partIndex * MAX_COLUMNS + this.pathCount);
      const remedy = this.isFlattened ? 'omit --flatten, or select keys with --columns' : 'select keys with --columns';
      throw new CommandError(
        `${this.reader.window.formatLocation()}: the key ${quoteValue(key)} is over the limit of ${MAX_COLUMNS} distinct keys; ${remedy}`,
      );
    });
  }

  isExpanded(): boolean {
    return this.isFlattened;
  }

  getColumn(): number {
    return NO_COLUMN;
  }

  getPlainKinds({ kinds }: PathSummary): number {
    const isDecimal = (kinds & INEXACT_KIND) !== 0 && (kinds & (FRACTION_KIND | BIG_INTEGER_KIND)) !== 0;
    return isDecimal ? kinds | LONG_NUMBER_KIND : kinds;
  }

  visitValue(summary: PathSummary, start: number, end: number): void {
    let kinds = this.scanner.kind;
    const mayBeInexact = kinds === FRACTION_KIND || (kinds === INTEGER_KIND && end - start > EXACT_DIGITS);
    if (mayBeInexact) kinds |= this.classifyNumber(start, end, summary.kinds);
    if ((kinds & ~summary.kinds) !== 0) this.newKinds.set(summary, kinds | (this.newKinds.get(summary) ?? 0));
  }

  /** Skips the tests whose result is already in `knownKinds`. */
  private classifyNumber(start: number, end: number, knownKinds: number): number {
    const { bytes, view } = this.reader.window;
    const isExact =
      (knownKinds & INEXACT_KIND) === 0 &&
      (isProvablyExactAsDouble(view, start, end) || isExactAsDouble(bytes.toString('latin1', start, end)));
    const mayOverflow =
      this.scanner.kind === INTEGER_KIND && end - start > MAX_SAFE_LONG_LENGTH && (knownKinds & BIG_INTEGER_KIND) === 0;
    return (isExact ? 0 : INEXACT_KIND) | (mayOverflow && !isLong(bytes, start, end) ? BIG_INTEGER_KIND : 0);
  }
}

const MAX_LONG = Buffer.from('9223372036854775807');
const MIN_LONG = Buffer.from('-9223372036854775808');

function isLong(bytes: Buffer, start: number, end: number): boolean {
  const limit = bytes[start] === MIN_LONG[0] ? MIN_LONG : MAX_LONG;
  if (end - start !== limit.length) return end - start < limit.length;
  let index = 0;
  while (index < limit.length - 1 && bytes[start + index] === limit[index]) index++;
  return bytes[start + index] <= limit[index];
}
