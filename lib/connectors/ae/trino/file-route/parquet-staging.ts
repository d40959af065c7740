/** Staging of the kind `parquet`: files in the directory of a managed table, which are written while rows stream in. */
import { getDirectory, type PendingFile, type Storage } from '../../../../storage/storage.js';
import { CommandError } from '../../../../util/errors.js';
import { quoteIdentifier, quoteLiteral } from '../../sql.js';
import { getOnlyPartition, hasPartitionField } from '../../staged-load.js';
import { TEMP_TABLE_PREFIX } from '../../table.js';
import type { RowCounts, StagedLoad } from '../../warehouse.js';
import type { Schema } from '../schema.js';
import type { StagedFiles } from './encode-files.js';
import { buildStagedValue, type FileKind, getStagedFileName, type StagingLayout } from './layout.js';
import type { ProbeResult } from './probe.js';
import { normalizeTimeText } from './timestamp-units.js';

/** The server cannot compile a statement with thousands of aggregates. */
const MAX_RANGE_COUNT = 100;

/** The minimum and maximum of a date or timestamp column in each file, normalized and sorted. */
interface ColumnBounds {
  name: string;
  bounds: string[];
}

function sortBounds(texts: readonly (string | null)[]): string[] {
  return texts.flatMap((text) => normalizeTimeText(text) ?? []).sort();
}

function checkRange({ name, bounds }: ColumnBounds, serverBounds: readonly string[]): void {
  for (const [aggregate, index] of Object.entries({ minimum: 0, maximum: -1 })) {
    if (serverBounds.at(index) === bounds.at(index)) continue;
    throw new CommandError(
      `the server reads the staged ${aggregate} of column ${name} as ${serverBounds.at(index) ?? null} instead of ` +
        `${bounds.at(index)}, so nothing was published; use --route sql`,
    );
  }
}

export class ParquetStaging {
  readonly directory: string;
  /** The parent of the directories of managed tables. */
  private readonly schemaDirectory: string;
  private files: StagedFiles = { typed: [], text: [] };
  private fileCount = 0;

  constructor(
    private readonly schema: Schema,
    readonly storage: Storage,
    readonly staging: string,
    readonly layout: StagingLayout,
    readonly probe: ProbeResult,
  ) {
    this.directory = getDirectory(probe.probePath);
    this.schemaDirectory = getDirectory(this.directory.slice(0, -1));
  }

  get hasTextFiles(): boolean {
    return this.files.text.length > 0;
  }

  /** Where the server puts a managed table. */
  getTableDirectory(table: string): string {
    return `${this.schemaDirectory}${table}/`;
  }

  getTypedFilePath(partition: string): string {
    return this.directory + getStagedFileName('typed', this.layout.partitionIndex < 0 ? undefined : partition);
  }

  createFile(kind: FileKind, partition: string | undefined): Promise<PendingFile> {
    const { schemaDirectory } = this;
    const cleanupScope = {
      prefix: schemaDirectory,
      includes: (path: string) => path.includes(TEMP_TABLE_PREFIX, schemaDirectory.length),
    };
    return this.storage.create(this.directory + getStagedFileName(kind, partition), {
      isInOwnDirectory: true,
      permissionsPath: this.probe.probePath,
      cleanupScope: this.fileCount++ === 0 ? cleanupScope : undefined,
    });
  }

  /** Makes the committed `files` the table's only ones, and returns their number of rows. */
  async finishFiles(files: StagedFiles): Promise<number> {
    this.files = files;
    await this.storage.remove([this.probe.probePath]);
    return [...files.typed, ...files.text].reduce((sum, file) => sum + file.rowCount, 0);
  }

  /**
   * Returns the server's row count of each partition. Fails unless, in the same scan, its minimum and maximum of each date
   * and timestamp column are those that were written.
   */
  async verifyRows(load: StagedLoad): Promise<RowCounts> {
    const { schema } = this;
    const [partition, grouping] = hasPartitionField(load)
      ? [buildStagedValue(load.columns.at(-1)!, schema.client), ' GROUP BY 2']
      : [quoteLiteral(getOnlyPartition(load)), ''];
    const uncheckedColumns = this.listColumnBounds();
    for (;;) {
      const columns = uncheckedColumns.splice(0, MAX_RANGE_COUNT);
      const aggregates = columns.flatMap(({ name }) =>
        ['min', 'max'].map((aggregate) => `CAST(${aggregate}(${quoteIdentifier(name)}) AS varchar)`),
      );
      const values = ['count(*)', partition, ...aggregates].join(', ');
      const rows = await schema.queryRows(`SELECT ${values} FROM ${schema.qualifyName(this.staging)}${grouping}`);
      columns.forEach((column, index) => {
        checkRange(column, sortBounds(rows.flatMap((row) => row.slice(2 + 2 * index, 4 + 2 * index))));
      });
      if (uncheckedColumns.length === 0) return new Map(rows.map(([rowCount, value]) => [value!, Number(rowCount)]));
    }
  }

  private listColumnBounds(): ColumnBounds[] {
    const files = [...this.files.typed, ...this.files.text];
    return this.layout.columns.typed.flatMap(({ name }, index) => {
      const ranges = files.flatMap(({ timeRanges }) => timeRanges[index] ?? []);
      return ranges.length > 0 ? { name, bounds: sortBounds(ranges.flatMap(({ min, max }) => [min, max])) } : [];
    });
  }
}
