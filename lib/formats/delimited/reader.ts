/** Reads delimited files as one table. */
import type { DecompressedFile } from '../../compression/decompress.js';
import type { Source } from '../../pipeline/source.js';
import { Batch } from '../../records/batch.js';
import type { Column } from '../../records/columns.js';
import { CommandError } from '../../util/errors.js';
import { EmptyFilesError, type FormatInput } from '../format.js';
import { BatchBuilder, type NullRule } from './batch-builder.js';
import { type ColumnMapping, mapColumnsByName, mapColumnsByPosition } from './column-mapping.js';
import { type ColumnSelection, getSelectedNames } from './column-selector.js';
import { RecordCursor, type RecordRules } from './cursor.js';
import { detectDialect, parseRows } from './detect-dialect.js';
import { findHeader, SAMPLE_ROW_COUNT } from './detect-header.js';
import { assertDelimitedText } from './detect-other-text.js';
import { type Dialect, validateDialect } from './dialect.js';
import { assertNotMisreadUtf16 } from './encoding.js';
import { TypeInference } from './infer-types.js';
import { createNumberStyleTransform, type NumberStyle } from './number-style.js';
import { HEAD_BYTES, TextWindow } from './window.js';

export interface ReaderSettings extends ColumnSelection, RecordRules {
  /** Without a delimiter, the dialect is detected from the first file. */
  dialect: Omit<Dialect, 'delimiter'> & { delimiter?: string };
  encoding: string;
  /** What the first row of each file is, if not data. */
  header?: 'names' | 'skip';
  /** Giving it, even as 0, disables the detection of a title. */
  skipLines?: number;
  inferTypes?: boolean;
  nulls: NullRule;
  numberStyle?: NumberStyle;
  warn: (message: string) => void;
}

/** The line with which Excel names a file's delimiter. */
const SEPARATOR_LINE = /^"?sep=([,;|\t])"?\r?\n/i;

const ENCODING_SAMPLE_BYTES = 4096;

/** csv-parse's sample finds most text columns. The others are checked in every row, until one proves them text. */
async function inferColumns(input: FormatInput, settings: ReaderSettings): Promise<Column[] | undefined> {
  // The next pass gives the same warnings.
  await using reader = new DelimitedReader(input.previewFiles(), { ...settings, warn: () => undefined });
  const mapping = await reader.openNextFile();
  if (!mapping) return undefined;
  const columns = [...mapping.columns];
  const declaredNames = new Set(settings.columns?.map(({ name }) => name));
  const inferences = columns.flatMap((column, index) =>
    declaredNames.has(column.name) ? [] : new TypeInference(index),
  );
  const addBatch = (batch: Batch): boolean => {
    for (const inference of inferences) inference.addValues(batch);
    return inferences.some(({ isString }) => !isString);
  };
  if (addBatch(reader.parseSample(mapping))) {
    for await (const batch of reader.readBatches(mapping)) if (!addBatch(batch)) break;
  }
  for (const inference of inferences) {
    columns[inference.columnIndex] = { ...columns[inference.columnIndex], ...inference.getType() };
  }
  return columns;
}

export async function openDelimitedText(input: FormatInput, settings: ReaderSettings): Promise<Source> {
  const { totalBytes } = input;
  const inferredColumns = settings.inferTypes ? await inferColumns(input, settings) : undefined;
  await using stack = new AsyncDisposableStack();
  const reader = stack.use(new DelimitedReader(input.openFiles(), settings));
  const mapping = await reader.openNextFile();
  if (!mapping && settings.header === 'names') {
    throw new EmptyFilesError(`${reader.name} is empty, but --header requires a header row`);
  }
  const columns = inferredColumns ?? (mapping ?? mapColumnsByPosition(settings)).columns;
  const cleanup = stack.move();
  return {
    columns: columns.map((column) => ({ ...column, isFreeText: true })),
    expected: mapping && totalBytes ? reader.estimateRowCount(totalBytes) : undefined,
    batches: mapping ? reader.readBatches({ ...mapping, columns }) : [],
    getCounters: () => ({ skipped: reader.skippedCount }),
    [Symbol.asyncDispose]: () => cleanup[Symbol.asyncDispose](),
  };
}

class DelimitedReader implements AsyncDisposable {
  private readonly window: TextWindow;
  private cursor: RecordCursor;
  private file: DecompressedFile | undefined;
  private mapping: ColumnMapping | undefined;

  constructor(
    private readonly files: AsyncGenerator<DecompressedFile>,
    private readonly settings: ReaderSettings,
  ) {
    this.window = new TextWindow(settings.encoding);
    this.cursor = this.createCursor({ ...settings.dialect, delimiter: settings.dialect.delimiter ?? ',' });
  }

  get name(): string {
    return this.window.name || 'the input';
  }

  get skippedCount(): number {
    return this.cursor.skippedCount;
  }

  /** Opens the next file that is not empty, moves past its header, and returns its column mapping. */
  async openNextFile(): Promise<ColumnMapping | undefined> {
    const { window, settings } = this;
    for (;;) {
      const next = await this.files.next();
      if (next.done) return undefined;
      this.file = next.value;
      await window.open(this.file);
      this.checkEncoding();
      if (settings.skipLines) await this.cursor.skipLines(settings.skipLines);
      if (settings.dialect.delimiter === undefined) await this.resolveDialect();
      const { cursor } = this;
      cursor.nullRowWidth = undefined;
      if (settings.header && !(await cursor.seekRecord())) continue;
      if (settings.header === 'names') {
        this.mapping = this.readHeader();
        this.keepNullRows(() => this.mapping!.width);
        return this.mapping;
      }
      if (settings.header === 'skip') {
        this.keepNullRows(() => cursor.scanner.fieldCount);
        cursor.consumeRecord();
      } else {
        this.keepNullRows(() => settings.columns?.length ?? this.peekWidth());
      }
      if (!(await cursor.seekRecord())) continue;
      return (this.mapping ??= mapColumnsByPosition(
        settings,
        settings.selectors ? [] : cursor.peekRows(settings.columns ? SAMPLE_ROW_COUNT : 1),
      ));
    }
  }

  async *readBatches(firstMapping: ColumnMapping): AsyncGenerator<Batch> {
    const { cursor, settings } = this;
    const builder = new BatchBuilder(cursor, firstMapping, settings.nulls);
    const normalizeNumbers =
      settings.numberStyle && createNumberStyleTransform(firstMapping.columns, settings.numberStyle);
    for (let mapping: ColumnMapping | undefined = firstMapping; mapping; mapping = await this.openNextFile()) {
      while (await cursor.seekRecord()) {
        const batch = builder.buildBatch(mapping);
        normalizeNumbers?.(batch);
        yield batch;
      }
    }
  }

  /** The first buffered rows, without consuming them. The last is omitted, because the buffer may end inside it. */
  parseSample({ fields, width }: ColumnMapping): Batch {
    const batch = new Batch(fields.length);
    const rows = parseRows(this.window.peekText(HEAD_BYTES), this.cursor.dialect, true) ?? [];
    for (const row of rows.slice(0, -1).filter(({ length }) => length === width)) {
      batch.addValues(Array.from(fields, (field) => (row[field] === this.settings.nulls.text ? null : row[field])));
    }
    return batch;
  }

  /** Extrapolates the line count of the buffered start of the first file to `totalBytes`. */
  estimateRowCount(totalBytes: number): number | undefined {
    const { bytes, start, length } = this.window;
    const end = Math.min(length, start + HEAD_BYTES);
    const lineCount = bytes.toString('latin1', start, end).split(this.settings.dialect.lineEnd ?? '\n').length - 1;
    return lineCount > 0 ? (totalBytes * this.file!.getCompressionRatio() * lineCount) / end : undefined;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.window.close();
    await this.files.return(undefined);
  }

  private createCursor(dialect: Dialect): RecordCursor {
    validateDialect(dialect);
    return new RecordCursor(this.window, dialect, this.settings);
  }

  private checkEncoding(): void {
    const { window } = this;
    const { delimiter = '', lineEnd = '' } = this.settings.dialect;
    if ((delimiter + lineEnd).includes('\0')) return;
    assertNotMisreadUtf16(window.name, window.peekText(ENCODING_SAMPLE_BYTES), window.encoding);
  }

  /** The first file with a row determines the dialect of all. */
  private async resolveDialect(): Promise<void> {
    const { window, settings } = this;
    const { header, columns, selectors = [], skipLines, isQuoteExplicit } = settings;
    await window.fill(HEAD_BYTES);
    const text = window.peekText(HEAD_BYTES);
    const sample = { name: window.name, text, isComplete: window.isAtEof && window.pendingBytes <= HEAD_BYTES };
    if (columns?.length !== 1 || columns[0].type !== 'json') assertDelimitedText(window.name, text);
    const declaredDelimiter = SEPARATOR_LINE.exec(text)?.[1];
    if (declaredDelimiter) await this.cursor.skipLines(window.line);
    if (this.mapping) return;
    const defaults = { ...settings.dialect, delimiter: declaredDelimiter ?? ',' };
    const hints = {
      header,
      hasNoTitle: skipLines !== undefined,
      names: getSelectedNames(settings),
      columnCount: columns?.length,
      minWidth: 1 + Math.max(0, ...selectors.map(({ index = 0 }) => index)),
      isQuoteExplicit,
    };
    this.cursor = this.createCursor(declaredDelimiter ? defaults : detectDialect(sample, defaults, hints));
  }

  /** Where an unquoted empty field is null, a row of nulls has no text but its delimiters, as in PostgreSQL's CSV. */
  private keepNullRows(getWidth: () => number): void {
    const { text, matchesQuotedEmpty } = this.settings.nulls;
    if (text === '' && !matchesQuotedEmpty) this.cursor.nullRowWidth = getWidth();
  }

  /** The width of the first row with a value, or else of the first line. */
  private peekWidth(): number {
    const { cursor, window } = this;
    const [row] = cursor.peekRows(1);
    if (row) return row.cells.length;
    cursor.scanner.scan(window.start);
    return cursor.scanner.fieldCount;
  }

  private readHeader(): ColumnMapping {
    const { window, cursor, settings, mapping } = this;
    if (mapping?.header && cursor.hasRawText(mapping.header)) {
      cursor.consumeRecord();
      return mapping;
    }
    const rows = cursor.peekRows(SAMPLE_ROW_COUNT);
    const names = getSelectedNames(settings.selectors ? settings : (mapping ?? settings));
    const headerIndex = settings.skipLines === undefined ? findHeader(rows, names, window.name) : 0;
    if (headerIndex > 0) {
      settings.warn(
        `${window.formatLocation(rows[headerIndex].line)}: using this line as the header, and skipping the title above it`,
      );
    }
    while (cursor.findRecord() && window.line < rows[headerIndex].line) cursor.consumeRecord();
    if (cursor.scanner.quoteError) {
      throw new CommandError(`${window.formatLocation()}: text follows a closing quote in the header`);
    }
    const newMapping = mapColumnsByName(settings, rows.slice(headerIndex), window.formatLocation(), mapping);
    cursor.consumeRecord();
    return newMapping;
  }
}
